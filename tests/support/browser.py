"""Real Chromium, with capture of the audio that its pages play."""

import shutil
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.network_lock import lock_network_interfaces

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--use-fake-device-for-media-stream",
    "--autoplay-policy=no-user-gesture-required",
]
BROWSER_TIMEOUT_MS = 60_000
AUDIBLE_AMPLITUDE = 0.03  # test tones are played at 0.24
XSS_PAYLOAD = '<img src=x onerror="window.pwned=1"><script>window.pwned=1</script> {{7*7}}'

# Records each block of played audio, with the speaker name that the widget showed at the time.
AUDIO_CAPTURE_SCRIPT = """
window.played = [];
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target, ...rest) {
  if (target instanceof AudioDestinationNode) {
    const tap = this.context.createScriptProcessor(4096, 1, 1);
    tap.onaudioprocess = ({ inputBuffer }) => {
      const speaker = document.querySelector("hookflash-widget")?.shadowRoot.querySelector("h2").textContent;
      played.push({ speaker, rate: inputBuffer.sampleRate, samples: inputBuffer.getChannelData(0).slice() });
    };
    connect.call(connect.call(this, tap), target);
  }
  return connect.call(this, target, ...rest);
};
const strength = ({ samples, rate }, hertz) => {
  const step = 2 * Math.PI * hertz / rate;
  const along = (wave) => samples.reduce((sum, value, i) => sum + value * wave(step * i), 0);
  return 2 * Math.hypot(along(Math.sin), along(Math.cos)) / samples.length;
};
window.loudest = (hertz) => Math.max(...played.map((block) => (block[hertz] ??= strength(block, hertz))));
"""

# Noise suppression would remove a steady tone.
RAW_MICROPHONE_SCRIPT = """
const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = () =>
  getUserMedia({ audio: { echoCancellation: false, noiseSuppression: false, autoGainControl: false } });
"""


@asynccontextmanager
async def launch_chromium(microphone=None, allow_microphone=True):
    """Yield `open_page(url)`. A script error or a CSP violation fails the test."""
    executable = shutil.which("chromium")
    if executable is None:
        pytest.skip("chromium is not installed")
    flags = [
        *CHROMIUM_FLAGS,
        "--use-fake-ui-for-media-stream" if allow_microphone else "--deny-permission-prompts",
    ]
    if microphone:
        flags.append(f"--use-file-for-fake-audio-capture={microphone}")
    expect.set_options(timeout=BROWSER_TIMEOUT_MS)
    page_errors = []

    async def open_page(url, script="", **options):
        page = await browser.new_page(reduced_motion="reduce", **options)
        page.set_default_timeout(BROWSER_TIMEOUT_MS)
        page.on("pageerror", page_errors.append)
        page.on(
            "console", lambda line: "Content Security Policy" in line.text and page_errors.append(line.text)
        )
        await page.add_init_script(AUDIO_CAPTURE_SCRIPT + script)
        await page.goto(url)
        return page

    async with AsyncExitStack() as stack:
        stack.enter_context(lock_network_interfaces(exclusive=False))
        playwright = await stack.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(executable_path=executable, args=flags)
        try:
            yield open_page
        finally:
            await browser.close()
    assert not page_errors


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def type_in_widget(page, text):
    await page.get_by_label("Type a message").fill(text)
    await get_button(page, "Send").click()


async def wait_for_caption(page, text):
    """Wait until a final caption of the widget contains `text`."""
    await expect(page.locator(".line:not([aria-hidden])").filter(has_text=text).last).to_be_visible()


async def wait_for_tone_playback(page, frequency_hz):
    await page.wait_for_function(f"() => loudest({frequency_hz}) > {AUDIBLE_AMPLITUDE}", polling=200)


async def assert_no_markup_ran(page):
    assert await page.evaluate("window.pwned") is None
    await expect(page.locator('img[src="x"]')).to_have_count(0)


async def go_on_duty(page):
    await page.get_by_role("switch").click()
    await expect(page.get_by_role("switch")).to_be_checked()
