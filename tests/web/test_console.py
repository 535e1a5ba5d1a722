import pytest
from playwright.async_api import expect

from hookflash.graph.desk_phrases import DeskPhrases
from tests.support.browser import (
    AUDIBLE_AMPLITUDE,
    RAW_MICROPHONE_SCRIPT,
    XSS_PAYLOAD,
    assert_no_markup_ran,
    get_button,
    go_on_duty,
    launch_chromium,
    type_in_widget,
    wait_for_caption,
    wait_for_tone_playback,
)
from tests.support.polling import wait_until
from tests.support.tone_analysis import generate_tone, write_wav

pytestmark = [pytest.mark.realtime, pytest.mark.cpu_heavy]

# Far apart, because a CPU-starved browser drops frames, which spreads a tone's spectrum.
CALLER_HZ, HUMAN_HZ, SUPERVISOR_HZ = 900, 1900, 4300


def get_link(page, name):
    return page.get_by_role("link", name=name)


async def test_a_caller_and_a_human_hear_each_other_and_only_the_human_hears_a_whisper(server, tmp_path):
    def launch_with_tone(frequency_hz):
        return launch_chromium(
            microphone=write_wav(tmp_path / f"{frequency_hz}.wav", generate_tone(frequency_hz))
        )

    async with (
        launch_with_tone(CALLER_HZ) as open_caller_page,
        launch_with_tone(HUMAN_HZ) as open_human_page,
        launch_with_tone(SUPERVISOR_HZ) as open_supervisor_page,
    ):
        human = await open_human_page(await server.create_login_link("dana", "agent"), RAW_MICROPHONE_SCRIPT)
        await go_on_duty(human)
        await expect(human.locator("nav a")).to_have_text(["live"])
        caller = await open_caller_page(server.url, RAW_MICROPHONE_SCRIPT)
        await get_button(caller, "Call").click()
        await type_in_widget(caller, "a person please")
        await get_button(human, "Accept").click()
        await expect(human.locator(".briefing")).to_contain_text("Said: a person please")
        await wait_for_tone_playback(human, CALLER_HZ)
        await wait_for_tone_playback(caller, HUMAN_HZ)

        supervisor = await open_supervisor_page(
            await server.create_login_link("sam", "supervisor"), RAW_MICROPHONE_SCRIPT
        )
        await get_link(supervisor, "Web caller").click()
        await get_button(supervisor, "Listen").click()
        await wait_for_tone_playback(supervisor, CALLER_HZ)
        await wait_for_tone_playback(supervisor, HUMAN_HZ)
        await get_button(supervisor, "Whisper").click()
        await wait_for_tone_playback(human, SUPERVISOR_HZ)
        await caller.wait_for_function(
            "count => played.length > count + 5", arg=await caller.evaluate("played.length")
        )
        assert await caller.evaluate(f"loudest({SUPERVISOR_HZ})") < AUDIBLE_AMPLITUDE
        await get_button(supervisor, "Barge").click()
        await wait_for_tone_playback(caller, SUPERVISOR_HZ)
        await get_button(supervisor, "Leave").click()

        await get_button(human, "Hand back").click()
        await human.get_by_role("dialog").get_by_role("combobox").select_option("billing")
        await human.get_by_label("Note for the agent").fill("Wants a refund")
        await get_button(human.get_by_role("dialog"), "Hand back").click()
        await wait_for_caption(caller, "Which invoice?")
        await expect(human.locator(".headset")).to_be_hidden()
        await expect(supervisor.locator(".transcript")).to_contain_text("Wants a refund")
        await get_link(supervisor, "audit").click()
        await expect(supervisor.get_by_role("row").filter(has_text="Listen")).to_contain_text("sam")


async def test_a_supervisor_steers_a_call_and_finds_its_record_and_caller_markup_is_escaped(
    server, open_page, place_call
):
    page = await open_page(await server.create_login_link("sam", "supervisor"))
    await expect(page.get_by_text("No calls right now.")).to_be_visible()
    assert "login" not in page.url
    caller = await place_call(server.url)
    await get_link(page, "Web caller").click()
    active = page.locator('.call [data-state="active"]')
    await expect(active).to_have_attribute("data-node", "front_desk")

    await get_button(page, "Swap agent").click()
    await get_button(page, "Swap now").click()
    await caller.wait_for_utterance("Which invoice?")
    await expect(active).to_have_attribute("data-node", "billing")
    await caller.send_text("4071")
    await expect(page.locator(".facts")).to_contain_text("4071")
    await caller.send_text(XSS_PAYLOAD)
    await expect(page.locator(".words.caller").last).to_contain_text(XSS_PAYLOAD)
    await page.locator(".tool summary").click()
    await expect(page.locator(".tool pre")).to_contain_text("noted <img")
    await page.get_by_label("Whisper to the AI").fill("Be brief")
    await get_button(page, "Whisper").click()
    await expect(page.locator(".transcript")).to_contain_text("Be brief")
    await get_button(page, "Take over").click()
    await expect(page.locator(".headset")).to_contain_text("Talking to")
    await get_button(page, "End").click()
    await get_button(page, "End call").click()
    assert await caller.wait_for_close() == (1000, "ended")
    await assert_no_markup_ran(page)

    await wait_until(lambda: not server.host.calls)
    await server.host.store.flush()
    await get_link(page, "history").click()
    await page.get_by_label("Search calls").fill("unsaid")
    await expect(page.get_by_text("No calls match.")).to_be_visible()
    await page.get_by_label("Search calls").fill("onerror")
    await get_link(page, "Web caller").click()
    await expect(page.locator(".stay")).to_have_text(["Front desk", "Billing", "Front desk", "Sam"])
    await expect(page.locator(".record .words.caller").last).to_contain_text(XSS_PAYLOAD)
    await expect(page.locator(".turn")).to_have_count(2)
    await assert_no_markup_ran(page)
    await get_button(page, "Delete").click()
    await get_button(page.get_by_role("dialog"), "Delete").click()
    await expect(page.get_by_text("No calls match.")).to_be_visible()


async def test_a_callback_request_shows_and_can_be_closed(server, open_page, place_call):
    page = await open_page(await server.create_login_link("dana", "agent"))
    caller = await place_call(server.url)
    await caller.send_text(f"a person {XSS_PAYLOAD}")
    await caller.wait_for_utterance(DeskPhrases.offer_callback)
    await caller.send_text("yes")
    await caller.wait_for_utterance(DeskPhrases.ask_number)
    await caller.socket.send_json({"event": "keys", "keys": "2025550143#"})
    await expect(page.locator(".callbacks")).to_contain_text("2025550143")
    await assert_no_markup_ran(page)
    await get_button(page, "Done").click()
    await get_button(page, "Close callback").click()
    await expect(page.locator(".callbacks li")).to_have_count(0)


async def test_a_new_user_signs_in_once_with_a_link_from_the_team_screen(server, open_page):
    page = await open_page(await server.create_login_link("sam", "supervisor"))
    await get_link(page, "team").click()
    await get_button(page, "Add a person").click()
    await page.get_by_label("Name", exact=True).fill("dana")
    await get_button(page, "Add").click()
    address = await page.get_by_role("textbox", name="Login link").input_value()

    dana = await open_page(f"{server.url}/console")
    await dana.get_by_label("Login link").fill(address)
    await get_button(dana, "Sign in").click()
    await expect(dana.locator(".me")).to_have_text("danaagent")
    await get_button(dana, "Sign out").click()
    await expect(get_button(dana, "Sign in")).to_be_visible()
    await dana.goto(address)
    await expect(dana.get_by_role("alert")).to_contain_text("used")
