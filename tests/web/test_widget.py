from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from playwright.async_api import expect
from yarl import URL

from hookflash.lines.websocket import WebSocketLine
from hookflash.web.http_listener import HttpListener
from tests.support.browser import (
    XSS_PAYLOAD,
    assert_no_markup_ran,
    get_button,
    launch_chromium,
    type_in_widget,
    wait_for_caption,
    wait_for_tone_playback,
)
from tests.support.polling import wait_until
from tests.support.ports import find_free_port
from tests.support.web_project import BILLING_HZ, FRONT_DESK_HZ
from tests.support.web_servers import run_server

pytestmark = [pytest.mark.realtime, pytest.mark.cpu_heavy]


def get_heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


@asynccontextmanager
async def serve_embedding_site(scripts):
    """Serve a cross-origin page whose styles would hide the widget if they applied to it."""

    async def handle_page(_):
        html = f"<!doctype html><style>button, p {{ display: none }}</style><body>{scripts[0]}"
        return web.Response(text=html, content_type="text/html")

    app = web.Application()
    app.router.add_get("/", handle_page)
    async with HttpListener("127.0.0.1", 0) as listener:
        await listener.serve(app)
        yield listener.url


async def test_a_call_by_keypad_and_typing_and_caller_markup_is_escaped(server, open_page):
    page = await open_page(server.url)
    await get_button(page, "Call").click()
    await wait_for_caption(page, "Hello.")
    await wait_for_tone_playback(page, FRONT_DESK_HZ)
    await get_button(page, "Keypad").click()
    await get_button(page, "1").click()
    await expect(get_heading(page, "Billing")).to_be_visible()
    await wait_for_tone_playback(page, BILLING_HZ)
    await wait_for_caption(page, "Which invoice?")
    assert (await page.locator(".captions p").all_inner_texts())[-3:] == [
        "One moment.",
        "Billing joined",
        "Which invoice?",
    ]
    await get_button(page, "Keypad").click()
    await type_in_widget(page, "4071")
    await wait_for_caption(page, "What about it?")
    await type_in_widget(page, XSS_PAYLOAD)
    await expect(page.locator(".line.caller").last).to_contain_text(XSS_PAYLOAD)
    await wait_for_caption(page, "Noted for 4071: <img")
    await assert_no_markup_ran(page)
    await get_button(page, "Hang up").click()
    await expect(get_heading(page, "Call ended")).to_be_visible()
    await wait_until(lambda: not server.host.calls)


async def test_mute_sends_silence(server, open_page, monkeypatch):
    frames = []
    monkeypatch.setattr(WebSocketLine, "_receive_audio", lambda line, pcm: frames.append(any(pcm)))
    page = await open_page(server.url)
    await get_button(page, "Call").click()
    await wait_until(lambda: any(frames))
    await expect(page.locator(".meter .caller").first).to_be_attached()
    await get_button(page, "Mute").click()
    await expect(page.get_by_text("Your microphone is off")).to_be_visible()
    await wait_until(
        lambda: len(frames) > 75 and not any(frames[-75:])
    )  # the fake device beeps twice a second
    await get_button(page, "Unmute").click()
    await wait_until(lambda: any(frames[-75:]))


async def test_a_denied_microphone_offers_typing(server):
    async with launch_chromium(allow_microphone=False) as open_page:
        page = await open_page(server.url)
        await get_button(page, "Call").click()
        await expect(get_heading(page, "Microphone blocked")).to_be_visible()
        assert not server.host.calls
        await get_button(page, "Type instead").click()
        await type_in_widget(page, "goodbye")
        await wait_for_caption(page, "Bye.")
        await expect(get_heading(page, "Call ended")).to_be_visible()


async def test_a_full_server_is_explained(open_page, place_call):
    async with run_server(max_calls=1) as server:
        other = await place_call(server.url)
        page = await open_page(server.url)
        await get_button(page, "Call").click()
        await expect(get_heading(page, "All lines are busy")).to_be_visible()
        await other.socket.close()
        await wait_until(lambda: server.host.is_accepting)
        await get_button(page, "Try again").click()
        await wait_for_caption(page, "Hello.")


async def test_a_lost_connection_resumes_with_the_same_agent_after_a_restart(open_page):
    async with run_server(port=find_free_port()) as server:
        page = await open_page(server.url)
        await get_button(page, "Call").click()
        await type_in_widget(page, "billing")
        await wait_for_caption(page, "Which invoice?")
        await type_in_widget(page, "4071")
        await wait_for_caption(page, "What about it?")
    await expect(page.locator(".status")).to_have_text("Reconnecting…")
    async with run_server(port=URL(server.url).port):
        await expect(page.get_by_text("Reconnected")).to_be_visible()
        await type_in_widget(page, "the total")
        await wait_for_caption(page, "Noted for 4071: the total")


async def test_an_allowed_site_embeds_it_and_a_phone_sized_keyboard_user_can_call(open_page):
    scripts = []
    async with (
        serve_embedding_site(scripts) as allowed,
        serve_embedding_site(scripts) as other,
        run_server(allowed_origins=allowed) as server,
    ):
        scripts.append(f'<script src="{server.url}/widget.js" data-label="Ring us" async></script>')
        page = await open_page(allowed, viewport={"width": 360, "height": 640})
        await expect(get_button(page, "Ring us")).to_be_visible()
        for key in ("Tab", "Enter", "Enter"):
            await page.keyboard.press(key)
        await wait_for_caption(page, "Hello.")
        await expect(get_button(page, "Hang up")).to_be_in_viewport(ratio=1)
        await page.keyboard.press("Tab")
        await page.keyboard.type("billing\n")
        await wait_for_caption(page, "Which invoice?")
        await page.keyboard.press("Escape")
        await expect(get_button(page, "On a call")).to_be_focused()

        page = await open_page(other)
        await get_button(page, "Ring us").click()
        await get_button(page, "Call").click()
        await expect(get_heading(page, "Could not connect")).to_be_visible()
        assert len(server.host.calls) == 1


async def test_when_the_retries_run_out_reconnect_still_resumes(open_page):
    short_timers_script = (
        "const later = setTimeout; window.setTimeout = (run, ms) => later(run, ms < 7000 ? 10 : ms);"
    )
    async with run_server(port=find_free_port()) as server:
        page = await open_page(server.url, short_timers_script)
        await get_button(page, "Call").click()
        await type_in_widget(page, "billing")
        await wait_for_caption(page, "Which invoice?")
    await expect(get_heading(page, "Connection lost")).to_be_visible()
    async with run_server(port=URL(server.url).port):
        await get_button(page, "Reconnect").click()
        await type_in_widget(page, "4071")
        await wait_for_caption(page, "What about it?")
