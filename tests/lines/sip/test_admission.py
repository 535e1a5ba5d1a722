"""INVITE filtering and validation of the SIP settings."""

import logging
import socket
import subprocess
import sys

import pytest

from hookflash.graph.errors import AuthorError
from hookflash.lines.sip.endpoint import SipEndpoint
from hookflash.lines.sip.uris import SipAddress, parse_sip_address
from tests.support.sip import scenarios as sip

pytestmark = pytest.mark.realtime

SECRET = "0123456789abcdef0123"


async def test_an_unknown_number_is_not_found(endpoint, sipp):
    await endpoint.open()
    await sipp.place_call(endpoint.get_uri("900555"), sip.send_invite() + sip.expect_rejection(404))
    await sipp.assert_finished()
    assert endpoint.calls.empty()


async def test_a_forwarded_call_goes_by_its_request_uri(endpoint, sipp):
    await endpoint.open(numbers=["200"])
    invite = sip.send_invite(to="sip:100@pbx.example").replace(
        "@[remote_ip]:[remote_port] SIP", "@agents.example SIP"
    )
    await sipp.place_call(endpoint.get_uri("200"), invite + sip.expect_answer() + sip.hang_up())
    await sipp.assert_finished()
    assert (await endpoint.wait_for_call()).line.caller.dialled == "200"


async def test_compact_headers_are_read(endpoint, sipp):
    invite = sip.send_invite(to=f"sip:hookflash@host;secret={SECRET}")
    compact = invite.replace("From:", "f:").replace("To:", "t:")
    await sipp.place_call(
        await endpoint.open(secret=SECRET), compact + sip.expect_message(180) + sip.expect_message(200)
    )
    await sipp.assert_finished()
    assert (await endpoint.wait_for_call()).line.caller.name == "Test Caller"


@pytest.mark.parametrize(
    "call",
    [
        sip.place_call(f"X-Hookflash-Secret: {SECRET}"),
        sip.place_call(to=f"sip:hookflash@host;secret={SECRET}"),
    ],
    ids=["header", "uri"],
)
async def test_the_secret_admits_the_call_and_is_not_exposed(endpoint, sipp, call, caplog):
    caplog.set_level(logging.DEBUG)
    uri = await endpoint.open(secret=SECRET, headers=["To", "X-Hookflash-Secret"])
    await sipp.place_call(uri, call + sip.hang_up())
    await sipp.assert_finished()
    assert SECRET not in repr((await endpoint.wait_for_call()).line.caller) + caplog.text + uri


@pytest.mark.parametrize(
    "invite",
    [
        sip.send_invite(),
        sip.send_invite(f"X-Hookflash-Secret: {SECRET[:-1]}é"),
        sip.send_invite(to=f"sip:hookflash@host;secret={SECRET}0"),
    ],
    ids=["none", "header", "uri"],
)
async def test_a_wrong_secret_is_refused(endpoint, sipp, invite, caplog):
    await sipp.place_call(await endpoint.open(secret=SECRET), invite + sip.expect_rejection(486))
    await sipp.assert_finished()
    assert endpoint.calls.empty()
    assert "the secret is missing or wrong" in caplog.text


async def test_a_call_that_cannot_start_is_refused_and_not_answered(endpoint, sipp):
    async def failing(line):
        raise RuntimeError("no models")

    await sipp.place_call(await endpoint.open(answer=failing), sip.send_invite() + sip.expect_rejection(486))
    await sipp.assert_finished()


@pytest.mark.parametrize(
    ("settings", "codec"), [({}, 18), ({"codecs": ["pcma"]}, 0), ({"srtp": "required"}, 0)], ids=str
)
async def test_unsupported_media_is_refused(endpoint, sipp, settings, codec):
    await sipp.place_call(
        await endpoint.open(**settings),
        sip.send_invite(body=sip.build_sdp(codec=codec)) + sip.expect_rejection(488),
    )
    await sipp.assert_finished()


async def test_an_inbound_refer_is_declined(endpoint, new_sipp):
    caller, refer_target = await new_sipp(), await new_sipp()
    await refer_target.listen(sip.expect_invite())
    refer = sip.send_request("REFER", 2, f"Refer-To: <{refer_target.uri}>") + sip.expect_message(202)
    accept_notify = sip.expect_message("NOTIFY") + sip.send_response("200 OK")
    await caller.place_call(
        await endpoint.open(), sip.place_call() + refer + accept_notify + accept_notify + sip.hang_up()
    )
    await caller.assert_finished()
    assert "SIP/2.0 603" in caller.messages
    assert "INVITE" not in refer_target.messages


def test_a_non_loopback_address_needs_a_secret():
    with pytest.raises(AuthorError, match="HOOKFLASH_SIP_SECRET"):
        SipEndpoint("0.0.0.0:5060", answer=None)  # refused before anything is bound


@pytest.mark.parametrize("address", ["5060", "pbx.example:5060", "127.0.0.1:0", "127.0.0.1:sip", ""])
def test_a_bad_address_is_named(address):
    with pytest.raises(AuthorError, match=r"SIP (address|port)"):
        SipEndpoint(address, answer=None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SECRET", "hunter2"),
        ("TRUNK_PASSWORD", 'hunter2"'),
        ("TRUNK", "pbx.example"),
        ("TRUNK", "user:hunter2@pbx.example"),
        ("CODECS", "pcmu,g729"),
        ("NUMBERS", "100,2 00"),
        ("HEADERS", "X-One:"),
        ("RTP_PORTS", "20000-10000"),
        ("CERTIFICATE", "missing.pem"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(monkeypatch, name, value):
    monkeypatch.setenv(f"HOOKFLASH_SIP_{name}", value)
    with pytest.raises(AuthorError, match=f"HOOKFLASH_SIP_{name}") as error:
        SipEndpoint("127.0.0.1:5060", answer=None)
    assert "hunter2" not in str(error.value)
    assert error.value.__cause__ is None


async def test_a_port_in_use_is_named(endpoint):
    with socket.socket(type=socket.SOCK_DGRAM) as occupied_socket:
        occupied_socket.bind(("127.0.0.1", endpoint.port))
        with pytest.raises(AuthorError, match=f"127.0.0.1:{endpoint.port}.*in use"):
            await endpoint.open()
    await endpoint.open()


def test_without_the_extra_the_error_says_what_to_install():
    code = "import sys; sys.modules['baresip'] = None; import hookflash.lines.sip.endpoint"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'hookflash[sip]'" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("header", "party"),
    [
        ("sip:100@pbx.example;tag=1", SipAddress(None, "100", "pbx.example")),
        (
            "Front Desk <sips:%2B1415@[::1]:5061;transport=tls>",
            SipAddress("Front Desk", "+1415", "[::1]:5061"),
        ),
        (r'"A \"B\" <sip:1@x>" <sip:2;isub=7@y>;tag=1', SipAddress('A "B" <sip:1@x>', "2", "y")),
        ("<tel:+14155550123;phone-context=x>", SipAddress(None, "+14155550123")),
        ("<sip:a%0D%0Ab@x>", SipAddress(None, "ab", "x")),
        ("<sip:pbx.example>", SipAddress()),
        ("", SipAddress()),
    ],
)
def test_sip_address_parsing(header, party):
    assert parse_sip_address(header) == party


async def test_an_address_that_no_interface_has_is_named(endpoint):
    with pytest.raises(AuthorError, match="no network interface"):
        await SipEndpoint(f"127.0.0.77:{endpoint.port}", answer=None).__aenter__()
    await endpoint.open()
