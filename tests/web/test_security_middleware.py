import aiohttp
import pytest

from hookflash.graph.errors import AuthorError
from hookflash.settings import read_settings
from hookflash.web.address_limits import AddressLimiter
from hookflash.web.settings import WebSettings
from tests.support.web_servers import run_server

pytestmark = pytest.mark.realtime

EMBEDDING_ORIGIN = "https://shop.example"


async def get_status(http, server, path, **headers):
    async with http.get(server.url + path, headers=headers) as response:
        return response.status


async def test_only_known_host_names_are_served(http):
    async with run_server(allowed_hosts="Calls.example", public_url="https://voice.example/") as server:
        for host in ("localhost:1", "127.0.0.1", "[::1]:8080", "calls.example", "voice.example"):
            assert await get_status(http, server, "/", Host=host) == 200, host
        for host in ("rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example", "a:b:c"):
            assert await get_status(http, server, "/", Host=host) in (400, 403), host


@pytest.mark.parametrize("origin", [EMBEDDING_ORIGIN, "null", "http://localhost:1"])
async def test_another_site_cannot_call_by_default(server, place_call, origin):
    with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
        await place_call(server.url, {"Origin": origin})
    assert refusal.value.status == 403


@pytest.mark.parametrize("allowed", [f"{EMBEDDING_ORIGIN}/, https://other.example", "*"])
async def test_an_allowed_site_can_call_but_never_reaches_the_console(http, place_call, allowed):
    async with run_server(allowed_origins=allowed) as server:
        await (await place_call(server.url, {"Origin": EMBEDDING_ORIGIN})).wait_for_utterance("Hello.")
        for path in ("/api/me", "/api/live/stream", "/console", "/calls"):
            assert await get_status(http, server, path, Origin=EMBEDDING_ORIGIN) == 403, path


async def test_pages_forbid_inline_scripts_and_framing(http, server):
    for path in ("/", "/console"):
        async with http.get(server.url + path) as response:
            policy = response.headers["Content-Security-Policy"]
        assert (
            "default-src 'self'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )


async def test_one_address_is_limited_and_cannot_spoof_another(place_call):
    async with run_server(calls_per_address=1) as server:
        await (await place_call(server.url, {"X-Forwarded-For": "192.0.2.1"})).wait_for_utterance("Hello.")
        second = await place_call(server.url, {"X-Forwarded-For": "192.0.2.9, 192.0.2.1"})
        assert await second.wait_for_close() == (1013, "too_many_calls")
        await (await place_call(server.url, {"X-Forwarded-For": "192.0.2.2"})).wait_for_utterance("Hello.")


@pytest.mark.parametrize(
    ("header", "first", "same_client", "other_client"),
    [
        ("X-Forwarded-For", "192.0.2.1:50001", "192.0.2.1:50002", "192.0.2.2:50001"),
        ("X-Forwarded-For", "[2001:db8::1]:50001", "2001:db8::2, 127.0.0.1:80", "[2001:db8:1::1]"),
        ("X-Real-IP", "192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2"),
        ("Forwarded", "for=192.0.2.1;proto=https", 'for="x, by=_a;For="192.0.2.1:80"', "for=192.0.2.2"),
        ("Forwarded", "for=_hidden1", "for=_hidden2", "for=192.0.2.2"),
    ],
)
async def test_limits_apply_behind_each_proxy_format(place_call, header, first, same_client, other_client):
    async with run_server(calls_per_address=1) as server:
        await (await place_call(server.url, {header: first})).wait_for_utterance("Hello.")
        second = await place_call(server.url, {header: same_client})
        assert await second.wait_for_close() == (1013, "too_many_calls")
        await (await place_call(server.url, {header: other_client})).wait_for_utterance("Hello.")


async def test_header_that_the_proxy_passes_through_changes_no_limit(place_call):
    async with run_server(calls_per_address=1) as server:
        first = await place_call(server.url, {"X-Real-IP": "192.0.2.1", "X-Forwarded-For": "192.0.2.2"})
        await first.wait_for_utterance("Hello.")
        second = await place_call(server.url, {"X-Real-IP": "192.0.2.1", "X-Forwarded-For": "192.0.2.3"})
        assert await second.wait_for_close() == (1013, "too_many_calls")
        await (await place_call(server.url, {"X-Real-IP": "192.0.2.2"})).wait_for_utterance("Hello.")


async def test_proxy_without_a_client_header_is_logged(place_call, caplog):
    async with run_server(allowed_hosts="calls.example") as server:
        await (await place_call(server.url, {"Host": "calls.example"})).wait_for_utterance("Hello.")
    assert "without X-Forwarded-For" in caplog.text


def test_the_rate_limit_is_per_subnet_and_exempts_loopback():
    limits = AddressLimiter(WebSettings(calls_per_minute=2))
    assert [limits.admit_call({"": f"2001:db8::{n}"}) for n in range(3)] == [True, True, False]
    assert limits.admit_call({"": "2001:db8:1::1"})
    assert all(limits.admit_call({"": address}) for address in ("127.0.0.1", "::1", "::ffff:127.0.0.1") * 60)


def test_a_call_slot_is_released_when_the_call_ends():
    limits = AddressLimiter(WebSettings(calls_per_address=1))
    with limits.hold_slot({"": "192.0.2.1"}):
        assert not limits.admit_call({"": "192.0.2.1"})
    assert limits.admit_call({"": "192.0.2.1"})


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("HOOKFLASH_ALLOWED_ORIGINS", "shop.example")
    with pytest.raises(AuthorError, match=r"HOOKFLASH_ALLOWED_ORIGINS: 'shop\.example' is not an address"):
        read_settings(WebSettings)
