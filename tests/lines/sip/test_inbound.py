"""Calls from sipp to a real endpoint, with no session behind it."""

import asyncio
import random
import socket

import pytest

from hookflash.graph.calls import Caller
from tests.support.polling import wait_until
from tests.support.sip import scenarios as sip
from tests.support.sip.rtp_endpoint import assert_two_way_audio
from tests.support.tone_analysis import generate_tone, measure_tone_seconds

pytestmark = pytest.mark.realtime


async def test_a_call_carries_audio_and_caller_id(endpoint, sipp):
    await endpoint.open(numbers=["+14155550100"], headers=["X-Account"])
    scenario = sip.place_call("x-account: Zoë 7", "X-Other: no") + sip.wait_for_trigger("bye") + sip.hang_up()
    await sipp.place_call(endpoint.get_uri("14155550100"), scenario)
    handler = await endpoint.wait_for_call()
    assert handler.line.caller == Caller(
        "+14155550123", "+14155550100", "Test Caller", {"X-Account": "Zoë 7"}
    )
    await assert_two_way_audio(handler, sipp.rtp)
    await sipp.send_trigger("bye")
    assert await handler.wait_for_hangup() == "hangup"
    await sipp.assert_finished()
    await handler.line.hang_up("again")


@pytest.mark.parametrize("transport", ["u1", "t1"])
@pytest.mark.latency_sensitive
async def test_bye_is_sent_after_playout_ends(endpoint, sipp, transport):
    await sipp.place_call(await endpoint.open(), sip.place_call() + sip.expect_bye(), "-t", transport)
    handler = await endpoint.wait_for_call()
    await wait_until(lambda: sipp.rtp.received_audio)
    handler.line.play(generate_tone(800, 0.3))
    await handler.line.hang_up("done")
    await sipp.assert_finished()
    assert await handler.wait_for_hangup() == "done"
    assert measure_tone_seconds(800, sipp.rtp.received_audio, 8000) >= 0.2


@pytest.mark.latency_sensitive
async def test_a_late_offer_loses_none_of_the_greeting(endpoint, sipp):
    scenario = sip.send_invite(body=sip.NO_BODY) + sip.expect_answer(ack=sip.build_sdp()) + sip.expect_bye()

    await sipp.place_call(await endpoint.open(), scenario)
    handler = await endpoint.wait_for_call()
    handler.line.play(generate_tone(1500, 0.2))
    await wait_until(lambda: measure_tone_seconds(1500, sipp.rtp.received_audio, 8000) >= 0.18)
    await assert_two_way_audio(handler, sipp.rtp)


@pytest.mark.latency_sensitive
async def test_clear_drops_what_is_queued_and_not_what_follows(endpoint, sipp):
    await sipp.place_call(await endpoint.open(), sip.place_call() + sip.expect_bye())
    handler = await endpoint.wait_for_call()
    await wait_until(lambda: sipp.rtp.received_audio)
    handler.line.play(generate_tone(500, 1.5))
    handler.line.clear()
    handler.line.play(generate_tone(900, 0.2))
    await wait_until(lambda: measure_tone_seconds(900, sipp.rtp.received_audio, 8000) >= 0.18)
    assert measure_tone_seconds(500, sipp.rtp.received_audio, 8000) < 0.5


async def test_hold_outlasts_the_rtp_timeout_and_audio_resumes(endpoint, sipp):
    hold = sip.wait_for_trigger("hold") + sip.send_reinvite(2, sip.build_sdp("sendonly", 2))
    resume = sip.wait_for_trigger("resume") + sip.send_reinvite(3, sip.build_sdp("sendrecv", 3))
    await sipp.place_call(
        await endpoint.open(rtp_timeout=2), sip.place_call() + hold + resume + sip.expect_bye()
    )
    handler = await endpoint.wait_for_call()
    await assert_two_way_audio(handler, sipp.rtp)
    await sipp.send_trigger("hold")
    await sipp.wait_for_trigger_point("resume")
    sipp.rtp.sending = False
    await asyncio.sleep(3.2)
    handler.line.play(generate_tone(1500, 0.5))
    await sipp.send_trigger("resume")
    sipp.rtp.sending = True
    await assert_two_way_audio(handler, sipp.rtp, 600)
    assert measure_tone_seconds(1500, sipp.rtp.received_audio, 8000) == 0
    assert handler.end_reason is None


async def test_the_hold_timeout_ends_the_call(endpoint, sipp):
    scenario = sip.place_call() + sip.send_reinvite(2, sip.build_sdp("inactive", 2)) + sip.expect_bye()
    await sipp.place_call(await endpoint.open(hold_timeout=0.3), scenario)
    assert await (await endpoint.wait_for_call()).wait_for_hangup() == "timeout"
    await sipp.assert_finished()


async def test_a_change_of_codec_keeps_the_pitch(endpoint, sipp):
    scenario = (
        sip.place_call(body=sip.build_sdp(codec=9))
        + sip.wait_for_trigger("change")
        + sip.send_reinvite(2, sip.build_sdp(version=2))
    )
    await sipp.place_call(await endpoint.open(), scenario + sip.expect_bye())
    handler = await endpoint.wait_for_call()
    await wait_until(lambda: handler.received_audio)
    await sipp.send_trigger("change")
    await assert_two_way_audio(handler, sipp.rtp)


@pytest.mark.parametrize("ever_sent", [True, False])
async def test_missing_rtp_yields_silence_and_then_times_out(endpoint, sipp, ever_sent):
    sipp.rtp.sending = ever_sent
    await sipp.place_call(await endpoint.open(rtp_timeout=1), sip.place_call() + sip.expect_bye())
    handler = await endpoint.wait_for_call()
    await wait_until(lambda: handler.received_audio)
    sipp.rtp.sending = False
    assert await handler.wait_for_hangup() == "timeout"
    assert handler.received_audio.endswith(bytes(8000))
    await sipp.assert_finished()


async def test_dtmf_is_sent_and_received(endpoint, sipp):
    by_info = sip.send_request(
        "INFO",
        2,
        body="Content-Type: application/dtmf-relay\nContent-Length: [len]\n\nSignal=7\nDuration=100",
    )
    scenario = (
        sip.place_call() + sip.wait_for_trigger("info") + by_info + sip.expect_message(200) + sip.expect_bye()
    )
    await sipp.place_call(await endpoint.open(), scenario)
    handler = await endpoint.wait_for_call()
    await sipp.rtp.send_dtmf("400*#")
    await wait_until(lambda: handler.keys == "400*#")
    await sipp.send_trigger("info")
    await wait_until(lambda: handler.keys == "400*#7")
    await handler.line.send_keys("99#")
    await wait_until(lambda: sipp.rtp.keys == "99#")
    with pytest.raises(ValueError, match="keys are"):
        await handler.line.send_keys("1x")


@pytest.mark.latency_sensitive
async def test_five_percent_loss_drops_neither_dtmf_nor_the_call(endpoint, new_sipp):
    sipp = await new_sipp(loss=0.05)
    await sipp.place_call(await endpoint.open(), sip.place_call() + sip.expect_bye())
    handler = await endpoint.wait_for_call()
    await sipp.rtp.send_audio(generate_tone(400, 1, 8000))
    await sipp.rtp.send_dtmf("0303198#")
    await wait_until(lambda: handler.keys == "0303198#")
    assert sipp.rtp.lost >= 4
    assert measure_tone_seconds(400, handler.received_audio) >= 0.7


async def test_garbage_datagrams_disturb_no_call(endpoint, new_sipp):
    first, second = await new_sipp(), await new_sipp()
    uri = await endpoint.open()
    await first.place_call(uri, sip.place_call() + sip.expect_bye())
    handler = await endpoint.wait_for_call()
    media = await wait_until(lambda: first.rtp.remote_address)
    rng = random.Random(1)
    garbage = [b"", b"\r\n\r\n", b"INVITE ", f"INVITE {uri} SIP/2.0\r\nContent-Length: 9999\r\n\r\n".encode()]
    garbage += [rng.randbytes(rng.randrange(1, 1400)) for _ in range(100)]
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        for datagram in garbage:
            for port in (endpoint.port, media[1], media[1] + 1):
                udp.sendto(datagram, ("127.0.0.1", port))
            await asyncio.sleep(0.001)
    await assert_two_way_audio(handler, first.rtp)
    await second.place_call(uri, sip.place_call() + sip.hang_up())
    await second.assert_finished()


async def test_cancel_while_ringing_ends_the_line(endpoint, sipp):
    lines = []

    async def never_answer(line):
        lines.append(line)
        await line.settled.wait()

    scenario = (
        sip.send_invite() + sip.expect_message(180) + sip.wait_for_trigger("cancel") + sip.send_cancel()
    )
    await sipp.place_call(await endpoint.open(answer=never_answer), scenario)
    await wait_until(lambda: lines)
    await sipp.send_trigger("cancel")
    await sipp.assert_finished()
    await wait_until(lambda: lines[0].end_reason == "hangup")


async def test_closing_the_endpoint_hangs_up(endpoint, sipp):
    await sipp.place_call(await endpoint.open(), sip.place_call() + sip.expect_bye())
    handler = await endpoint.wait_for_call()
    await wait_until(lambda: handler.received_audio)
    await endpoint.cleanup.aclose()
    assert await handler.wait_for_hangup() == "shutdown"
    await sipp.assert_finished()


async def test_a_handler_that_raises_ends_only_its_own_call(endpoint, new_sipp):
    uri, handlers = await endpoint.open(), []
    for sipp in (failing := await new_sipp(), healthy := await new_sipp()):
        await sipp.place_call(uri, sip.place_call() + sip.expect_bye())
        handlers.append(await endpoint.wait_for_call())
    handlers[0].received_audio = None
    assert await handlers[0].wait_for_hangup() == "error"
    await failing.assert_finished()
    await assert_two_way_audio(handlers[1], healthy.rtp)
