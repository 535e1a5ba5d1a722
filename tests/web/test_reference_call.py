"""The first call: `hookflash serve`, the local models, and Chromium with a speech file for a microphone."""

import asyncio
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from playwright.async_api import expect

from tests.support.browser import get_button, launch_chromium, wait_for_caption
from tests.support.tone_analysis import write_wav
from tests.support.web_servers import run_serve_command, wait_for_output

pytestmark = [pytest.mark.realtime, pytest.mark.cpu_heavy]

piper = pytest.importorskip("piper", reason="the local extra is not installed")

ANSWERS = {
    "4 0 7 1. Is that right?": "Yes, that's right.",
    "Is that right?": "No, that's wrong.",
    "birth": "March third, nineteen eighty five.",
    "number": "Four zero seven one.",
    "": "I was charged twice.",
}
# Four turns are needed. A CPU-starved browser drops microphone audio, and the caller then repeats.
MAX_TURNS = 7

# Returns the last agent caption, once there are more than `seen` captions and the status is Listening.
PROMPT_SCRIPT = """seen => {
  const widget = document.querySelector("hookflash-widget").shadowRoot;
  const log = widget.querySelector(".captions");
  if (log.textContent.includes("refunded")) return "refunded";
  const last = log.lastElementChild;
  const waiting = widget.querySelector(".status").textContent === "Listening";
  const finished = last?.matches(".agent:not([aria-hidden])");
  return waiting && finished && log.childElementCount > seen && last.textContent;
}"""

# Chromium plays its microphone file from the start each time the device is opened. So the widget gets a
# persistent stream, and each turn reopens the device into it, independent of the last turn's duration.
PER_TURN_MICROPHONE_SCRIPT = """
const openDevice = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (constraints) => {
  const context = new AudioContext();
  const wire = context.createMediaStreamDestination();
  let device;
  window.closeDevice = () => device?.getTracks().forEach((track) => track.stop());
  window.speak = async () => {
    device = await openDevice(constraints);
    (window.source = context.createMediaStreamSource(device)).connect(wire);
  };
  return wire.stream;
};
"""


def synthesize_answer(text):
    from hookflash.providers.local.piper import PiperTTS

    voice = PiperTTS("en_US-ljspeech-medium").load().model
    deterministic_config = piper.SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.1)
    rate = voice.config.sample_rate
    silence = bytes(2 * (rate // 4))
    return silence + b"".join(
        chunk.audio_int16_bytes for chunk in voice.synthesize(text, deterministic_config)
    ) + silence, rate


async def measure_voice(page, speaker):
    """Return the median pitch and the duration of the audio played while the widget showed `speaker`."""
    blocks = await page.evaluate(
        """speaker => played
          .filter((block) => block.speaker === speaker && block.samples.some((value) => value > 0.1))
          .map(({ rate, samples }) => [rate / 4, samples.filter((_, i) => i % 4 === 0).join(" ")])""",
        speaker,
    )
    pitches, seconds = [], 0
    for rate, text in blocks:
        samples = np.array(text.split(), float)
        autocorrelation = np.correlate(samples, samples, "full")[len(samples) - 1 :]
        shortest, longest = int(rate / 350), int(rate / 70)
        pitches.append(rate / (shortest + autocorrelation[shortest:longest].argmax()))
        seconds += len(samples) / rate
    return np.median(pitches), seconds


async def test_a_spoken_call_is_handed_to_a_second_voice_and_refunded(tmp_path):
    microphone = tmp_path / "microphone.wav"
    async with (
        launch_chromium(microphone=f"{microphone}%noloop") as open_page,
        run_serve_command(tmp_path, "--port", "0", HOOKFLASH_DATA_DIR=str(tmp_path)) as server,
    ):
        url = await wait_for_output(server, r"Call +(\S+)")
        page = await open_page(url, PER_TURN_MICROPHONE_SCRIPT)
        await get_button(page, "Call").click()
        seen = 0
        for _ in range(MAX_TURNS):
            prompt = await (await page.wait_for_function(PROMPT_SCRIPT, arg=seen, polling=100)).json_value()
            if prompt == "refunded":
                break
            seen = await page.locator(".captions > *").count()
            answer = next(words for cue, words in ANSWERS.items() if cue in prompt)
            await page.evaluate("closeDevice()")
            write_wav(microphone, *await asyncio.to_thread(synthesize_answer, answer))
            await page.evaluate("speak()")
        await expect(page.get_by_role("log")).to_contain_text("refunded")
        await wait_for_caption(page, "Transferring you to billing.")

        front_pitch, front_seconds = await measure_voice(page, "Front desk")
        billing_pitch, billing_seconds = await measure_voice(page, "Billing")
        assert front_seconds > 1.5 and billing_seconds > 3
        assert front_pitch > 170 and billing_pitch < 140  # a woman's voice, then a man's

    with closing(sqlite3.connect(tmp_path / "business.db")) as business:
        refunds = business.execute("SELECT cents FROM refunds WHERE invoice_id = '4071'").fetchall()
    assert refunds == [(4900,)]
