"""Energy-based silence detection starts the STT before the VAD's hangover ends, and loses no words."""

import asyncio

import numpy as np
import pytest

from hookflash import Agent, Handoff, Intent
from hookflash.audio.format import SAMPLE_RATE
from hookflash.speech.energy_silence import EnergySilenceDetector
from hookflash.tasks import now
from hookflash.testing import ScriptedCall, ScriptedSTT, ScriptedVAD, virtual_time
from hookflash.testing.sound import spoken
from tests.support.factories import create_front_agent, get_history_texts


class HangoverVAD(ScriptedVAD):
    """Reports speech for three windows after it ends, as a real VAD does."""

    hangover = 0

    def predict(self, window):
        self.hangover = 4 if super().predict(window) else max(0, self.hangover - 1)
        return float(self.hangover > 0)


class TimedSTT(ScriptedSTT):
    def __init__(self):
        super().__init__()
        self.request_times = []

    async def _recognize_impl(self, buffer, **options):
        self.request_times.append(now())
        return await super()._recognize_impl(buffer, **options)


def make_constant_pcm(level, seconds):
    return np.full(round(seconds * SAMPLE_RATE), level, np.int16).tobytes()


@pytest.mark.parametrize(
    ("noise_level", "speculate", "min_delay_seconds", "max_delay_seconds"),
    [(0, True, 0, 0.045), (400, True, 0.12, 0.18), (0, False, 0.24, 0.3)],
)
@virtual_time
async def test_stt_request_delay_after_end_of_speech(
    noise_level, speculate, min_delay_seconds, max_delay_seconds
):
    stt = TimedSTT()
    async with ScriptedCall(create_front_agent(), stt=stt, vad=HangoverVAD(), speculate=speculate) as call:
        await call.settle()
        await call.line.send(
            make_constant_pcm(0, 0.024) + spoken("where is my order")
        )  # a whole number of frames
        ended_at = now()
        await call.line.send(make_constant_pcm(noise_level, 1))
        await call.settle()
        assert get_history_texts(call, "user") == ["where is my order"]
        (requested_at,) = stt.request_times
        assert min_delay_seconds <= requested_at - ended_at <= max_delay_seconds


@pytest.mark.parametrize("gap_seconds", [0.02, 0.03, 0.05, 0.08, 0.11, 0.14, 0.2])
@pytest.mark.parametrize("offset_seconds", [0, 0.007, 0.015, 0.026])
@pytest.mark.parametrize("streaming", [False, True])
@virtual_time
async def test_speech_after_short_silence_is_transcribed_once(gap_seconds, offset_seconds, streaming):
    stt = ScriptedSTT(streaming=streaming)
    async with ScriptedCall(create_front_agent(), stt=stt, vad=HangoverVAD(), speculate=True) as call:
        await call.settle()
        await call.line.send(
            make_constant_pcm(0, offset_seconds)
            + spoken("where is")
            + make_constant_pcm(0, gap_seconds)
            + spoken("my order")
        )
        await call.settle()
        assert get_history_texts(call, "user") == ["where is my order"]


@virtual_time
async def test_many_short_silences_cause_few_stt_requests():
    stt = TimedSTT()
    async with ScriptedCall(create_front_agent(), stt=stt, vad=HangoverVAD(), speculate=True) as call:
        await call.settle()
        await call.line.send((spoken("tick") + make_constant_pcm(0, 0.05)) * 20)
        await call.settle()
        assert get_history_texts(call, "user") == [" ".join(["tick"] * 20)]
        assert len(stt.request_times) <= 3


@virtual_time
async def test_endpointing_delay_starts_at_actual_end_of_speech():
    charges = Intent("billing", "Charges and refunds.", examples=["I was charged twice"])
    router = create_front_agent(handoffs=[Handoff(Agent("billing"), intent=charges)])
    async with ScriptedCall(router, stt=ScriptedSTT(delay=0), vad=HangoverVAD()) as call:
        await call.settle()
        await call.speak("I was charged twice for one order.")
        await asyncio.sleep(0.22)
        assert get_history_texts(call, "user") == []
        await asyncio.sleep(0.09)
        assert get_history_texts(call, "user") == ["I was charged twice for one order."]


@pytest.mark.parametrize(
    ("level", "seconds", "is_pause"),
    [(20, 0.01, False), (20, 0.02, True), (-100, 0.05, False), (-32_768, 0.05, False), (20, 0.3, False)],
)
def test_silence_is_likely_pause_when_deep_and_shorter_than_vad_hangover(level, seconds, is_pause):
    detector = EnergySilenceDetector()
    detector.push(make_constant_pcm(10_000, 0.1) + make_constant_pcm(level, seconds))
    assert detector.is_likely_pause is is_pause


@virtual_time
async def test_line_is_reported_idle_only_far_from_speech():
    async with ScriptedCall(create_front_agent(), vad=HangoverVAD()) as call:
        await call.settle()
        idle_reports = []
        call.line.note_idle = lambda is_idle: idle_reports.append((now(), is_idle))
        await asyncio.sleep(0.5)
        started_at = now()
        await call.speak("where is my order")
        ended_at = now()
        await asyncio.sleep(2)
    active_times = [timestamp for timestamp, is_idle in idle_reports if not is_idle]
    assert started_at < active_times[0] < started_at + 0.07
    assert ended_at + 1 < active_times[-1] < ended_at + 1.2
    assert not any(
        is_idle for timestamp, is_idle in idle_reports if active_times[0] <= timestamp <= active_times[-1]
    )
