"""Placed calls, trunks and transfers."""

import asyncio
import logging
import time

import pytest

from hookflash.graph.errors import AuthorError
from tests.support.polling import wait_until
from tests.support.sip import scenarios as sip
from tests.support.sip.rtp_endpoint import assert_two_way_audio

pytestmark = pytest.mark.realtime

PASSWORD = "correct horse;battery"


def create_trunk_settings(sipp, **overrides):
    return {"trunk": f"127.0.0.1:{sipp.port}", "trunk_user": "acme", "trunk_password": PASSWORD} | overrides


def challenge_request(method):
    return sip.expect_message(method) + sip.send_response(
        "401 Unauthorized", sip.CHALLENGE, tag=sip.LOCAL_TAG
    )


REGISTERED = sip.send_response("200 OK", "[last_Contact:]", "Expires: 300", tag=sip.LOCAL_TAG)


async def test_a_placed_call_carries_audio(endpoint, sipp):
    await endpoint.open()
    await sipp.listen(
        sip.expect_invite() + sip.answer_call() + sip.wait_for_trigger("bye") + sip.hang_up(tag=sip.LOCAL_TAG)
    )
    outcome, handler = await endpoint.dial(sipp.uri)
    assert (outcome, handler.line.caller.number) == ("answered", "peer")
    await assert_two_way_audio(handler, sipp.rtp)
    await sipp.send_trigger("bye")
    assert await handler.wait_for_hangup() == "hangup"


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        ("486 Busy Here", "busy"),
        ("480 Temporarily Unavailable", "no_answer"),
        ("603 Decline", "refused"),
        ("404 Not Found", "failed"),
    ],
)
async def test_each_failure_has_its_own_outcome(endpoint, sipp, status, outcome):
    await endpoint.open()
    await sipp.listen(sip.expect_invite() + sip.reject_call(status))
    assert await endpoint.dial(sipp.uri) == (outcome, None)
    await sipp.assert_finished()


async def test_an_answer_is_not_lost_while_the_event_loop_is_blocked(endpoint, sipp):
    await endpoint.open()
    await sipp.listen(
        sip.expect_invite()
        + sip.answer_call()
        + sip.expect_message("REFER")
        + sip.send_response("403 Forbidden")
    )
    dial_task = asyncio.create_task(endpoint.dial(sipp.uri, timeout=10))
    while not dial_task.done():
        time.sleep(0.03)  # noqa: ASYNC251 - the stack's events pile up meanwhile
        await asyncio.sleep(0)
    outcome, handler = dial_task.result()
    assert outcome == "answered"
    await handler.line.transfer("200")
    await sipp.assert_finished()


async def test_a_redirect_is_not_followed(endpoint, new_sipp):
    callee, redirect_target = await new_sipp(), await new_sipp()
    await endpoint.open()
    await redirect_target.listen(sip.expect_invite())
    redirect = sip.reject_call("302 Moved").replace(sip.CONTACT, f"Contact: <{redirect_target.uri}>")
    await callee.listen(sip.expect_invite() + redirect)
    assert await endpoint.dial(callee.uri, timeout=5) == ("failed", None)
    assert "INVITE" not in redirect_target.messages


async def test_ringing_stops_at_the_timeout(endpoint, sipp):
    await endpoint.open()
    await sipp.listen(sip.expect_invite() + sip.ring_until_cancelled())
    assert await endpoint.dial(sipp.uri, timeout=0.3) == ("no_answer", None)
    await sipp.assert_finished()


@pytest.mark.parametrize("immediately", [True, False])
async def test_cancelling_stops_the_ringing(endpoint, sipp, immediately):
    await endpoint.open()
    await sipp.listen(sip.expect_invite() + sip.pause(200) + sip.ring_until_cancelled())
    dial_task = asyncio.create_task(endpoint.dial(sipp.uri))
    await (asyncio.sleep(0) if immediately else wait_until(lambda: "180 Ringing" in sipp.messages))
    dial_task.cancel()
    await sipp.assert_finished()
    assert dial_task.cancelled()


async def test_a_number_needs_a_trunk(endpoint):
    await endpoint.open()
    with pytest.raises(AuthorError, match="HOOKFLASH_SIP_TRUNK"):
        await endpoint.dial("+14155550142")


@pytest.mark.parametrize(("transport", "mode"), [("udp", "u1"), ("tcp", "t1")])
async def test_a_number_goes_to_the_trunk_with_its_password(endpoint, sipp, transport, mode):
    scenario = (
        challenge_request("INVITE")
        + sip.expect_message("ACK")
        + sip.expect_authenticated_request("INVITE", "u7", PASSWORD)
    )
    await sipp.listen(scenario + sip.answer_call() + sip.expect_bye(), "-t", mode)
    await endpoint.open(
        **create_trunk_settings(sipp, trunk_register=False, trunk_auth_user="u7", trunk_transport=transport)
    )
    outcome, handler = await endpoint.dial("+1 (415) 555-0142")
    assert outcome == "answered"
    await handler.line.hang_up("done")
    await sipp.assert_finished()
    assert f"INVITE sip:+14155550142@127.0.0.1:{sipp.port}" in sipp.messages


async def test_only_the_trunk_gets_a_digest_of_its_password(endpoint, new_sipp):
    other_peer = await new_sipp()
    await other_peer.listen(challenge_request("INVITE") + sip.expect_message("ACK") + sip.pause(5000))
    await endpoint.open(**create_trunk_settings(await new_sipp(), trunk_register=False))
    assert (await endpoint.dial(other_peer.uri, timeout=1))[0] != "answered"
    assert "acme" not in other_peer.messages


async def test_a_registered_trunk_sends_calls_to_our_contact(endpoint, new_sipp, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    registrar, known, unknown = await new_sipp(), await new_sipp(), await new_sipp()
    register = (
        challenge_request("REGISTER")
        + sip.expect_authenticated_request("REGISTER", "acme", PASSWORD)
        + REGISTERED
    )
    await registrar.listen(
        register + sip.expect_message("REGISTER") + sip.send_response("200 OK", tag=sip.LOCAL_TAG)
    )
    await endpoint.open(numbers=["+14155550100"], **create_trunk_settings(registrar))
    contact = endpoint.get_uri(registrar.messages.split("Contact: <sip:")[1].split("@")[0])

    await known.place_call(contact, sip.place_call(to="sip:14155550100@pbx.example") + sip.hang_up())
    await unknown.place_call(
        contact, sip.send_invite(to="sip:900555@pbx.example") + sip.expect_rejection(486)
    )
    await known.assert_finished()
    await unknown.assert_finished()
    assert (await endpoint.wait_for_call()).line.caller.dialled == "+14155550100"

    await endpoint.cleanup.aclose()
    await registrar.assert_finished()
    assert "expires=0" in registrar.messages
    assert PASSWORD not in caplog.text + "".join(capfd.readouterr())


async def test_a_wrong_password_stops_the_start(endpoint, sipp, caplog):
    await sipp.listen(
        challenge_request("REGISTER") + sip.expect_authenticated_request("REGISTER", "acme", "another")
    )
    with pytest.raises(AuthorError, match=r"403.*PASSWORD") as error:
        await endpoint.open(**create_trunk_settings(sipp))
    assert PASSWORD not in caplog.text + str(error.value)


async def test_a_transfer_that_is_accepted_ends_our_leg(endpoint, sipp):
    await sipp.place_call(
        await endpoint.open(), sip.place_call() + sip.accept_refer("200 OK") + sip.expect_bye()
    )
    handler = await endpoint.wait_for_call()
    assert await handler.line.transfer("200") == "transferred"
    assert await handler.wait_for_hangup() == "transferred"
    await sipp.assert_finished()
    assert f"sip:200@127.0.0.1:{sipp.port}" in sipp.messages.split("Refer-To:")[1].splitlines()[0]


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (sip.expect_message("REFER") + sip.send_response("403 Forbidden"), "refused"),
        (sip.accept_refer("486 Busy Here"), "refused"),
        (sip.expect_message("REFER") + sip.send_response("202 Accepted"), "unknown"),
    ],
    ids=["forbidden", "target busy", "no result"],
)
async def test_the_call_continues_after_a_failed_transfer(endpoint, sipp, response, outcome):
    uri = await endpoint.open(transfer_timeout=0.5 if outcome == "unknown" else 30)
    await sipp.place_call(uri, sip.place_call() + response + sip.expect_bye())
    handler = await endpoint.wait_for_call()
    assert await handler.line.transfer("sip:sales@pbx.example") == outcome
    await assert_two_way_audio(handler, sipp.rtp)


async def test_a_hang_up_during_a_transfer_ends_it(endpoint, sipp):
    scenario = (
        sip.place_call() + sip.expect_message("REFER") + sip.send_response("202 Accepted") + sip.hang_up()
    )
    await sipp.place_call(await endpoint.open(), scenario)
    handler = await endpoint.wait_for_call()
    assert await handler.line.transfer("200") == "unknown"
    assert await handler.wait_for_hangup() == "hangup"
