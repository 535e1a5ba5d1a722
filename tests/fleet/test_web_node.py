"""The token endpoint, and the widget in a real browser."""

import time

import jwt
import pytest
from aiohttp.test_utils import TestClient, TestServer
from playwright.async_api import expect

from hookflash.desk.host import CallHost
from hookflash.graph.events import UserEvent
from hookflash.store.store import Store
from hookflash.web import livekit_token
from hookflash.web.app import create_app
from hookflash.web.settings import WebSettings
from tests.fleet import project
from tests.support.browser import (
    get_button,
    launch_chromium,
    type_in_widget,
    wait_for_caption,
    wait_for_tone_playback,
)
from tests.support.polling import wait_until
from tests.support.tone_analysis import SAMPLE_RATE, write_wav
from tests.support.tone_models import QUESTION, synthesize_speech

pytestmark = pytest.mark.realtime

REMOTE_CLIENT_HEADERS = {"X-Forwarded-For": "203.0.113.7"}


@pytest.fixture
async def node(host, livekit, monkeypatch):
    """A web node that shares the worker's store and runs no calls."""
    monkeypatch.setattr(livekit_token, "ROOM_POLL_INTERVAL_SECONDS", 0.2)
    settings = WebSettings(
        calls_per_address=1, calls_per_minute=10_000, allowed_origins=["https://shop.example"]
    )
    async with (
        Store(host.store.settings) as store,
        CallHost(project.app, store=store) as own_host,
        TestClient(TestServer(create_app(own_host, settings, livekit=livekit))) as client,
    ):
        yield client


async def test_a_token_is_short_lived_and_opens_one_fresh_room(node, callers):
    first, second = [await (await node.post("/call/token")).json() for _ in range(2)]
    claims, other = (
        jwt.decode(answer["token"], options={"verify_signature": False}) for answer in (first, second)
    )
    assert claims["exp"] <= time.time() + 60
    assert claims["video"]["room"] != other["video"]["room"]
    granted = {name for name, value in claims["video"].items() if value is True}
    assert granted == {"roomJoin", "canPublish", "canSubscribe", "canPublishData"}
    assert "roomConfig" not in claims, "or each use of the token would bring an agent"
    assert await wait_until((await callers.join(first["token"])).get_final_transcripts) == ["Front desk."]


async def test_tokens_have_the_origin_and_address_limits_of_the_call_socket(node, callers):
    assert (await node.post("/call/token", headers={"Origin": "https://other.example"})).status == 403
    allowed = await node.post(
        "/call/token", headers={"Origin": "https://shop.example"} | REMOTE_CLIENT_HEADERS
    )
    assert allowed.headers["Access-Control-Allow-Origin"] == "https://shop.example"
    caller = await callers.join((await allowed.json())["token"])
    await wait_until(caller.get_final_transcripts)
    assert (await node.post("/call/token", headers=REMOTE_CLIENT_HEADERS)).status == 429

    async def is_token_issued():
        return (await node.post("/call/token", headers=REMOTE_CLIENT_HEADERS)).status == 200

    await caller.hang_up()
    await wait_until(is_token_issued)


async def test_a_leg_needs_a_signed_in_user(node):
    assert (await node.get("/api/live/rooms/0123")).status == 401


@pytest.mark.cpu_heavy
async def test_the_widget_speaks_types_and_resumes_through_livekit(node, host, tmp_path):
    microphone = write_wav(
        tmp_path / "caller.wav", bytes(4 * SAMPLE_RATE) + synthesize_speech(QUESTION) + bytes(4 * SAMPLE_RATE)
    )
    async with launch_chromium(microphone) as open_page:
        page = await open_page(str(node.make_url("/")))
        await get_button(page, "Call").click()
        await wait_for_caption(page, "Front desk.")
        await wait_for_caption(page, QUESTION)
        await get_button(page, "Mute").click()
        await wait_for_caption(page, "Billing, invoice none.")
        await wait_for_tone_playback(page, project.BILLING_HZ)
        await type_in_widget(page, "typed words")
        await wait_for_caption(page, "typed words")

        (first,) = host.calls.values()
        assert first.session.line.kind == "room"
        await first.session.aclose("shutdown")
        (second,) = await wait_until(lambda: [call for call in host.calls.values() if call is not first])
        await wait_until(lambda: second.session.path and second.session.agent.name == "billing")

        events = []
        second.session.subscribe(events.append)
        await expect(get_button(page, "Keypad")).to_be_enabled()
        await get_button(page, "Keypad").click()
        await get_button(page, "5").click()
        await wait_until(lambda: any(isinstance(event, UserEvent) and "5" in event.text for event in events))
        await get_button(page, "Hang up").click()
        await wait_until(lambda: not host.calls)
