"""The real Whisper and Piper. The first run downloads them."""

import asyncio
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from livekit import rtc

from hookflash import Agent, AuthorError
from hookflash.graph.graph import Graph
from hookflash.providers import disk_cache
from hookflash.providers.downloads import fetch_hub_file
from hookflash.providers.local import conversion, whisper
from hookflash.providers.local.piper import PiperTTS
from hookflash.providers.local.whisper_network import WhisperNetwork
from hookflash.providers.local.whisper_segments import (
    Segment,
    drop_invented_segments,
    has_repetition,
    is_doubtful,
)
from hookflash.providers.startup import prepare_models
from hookflash.providers.voices import VOICES
from hookflash.session.warmup import cache_fixed_messages
from tests.providers.model_requests import synthesize_text, transcribe_audio

pytestmark = [pytest.mark.realtime, pytest.mark.cpu_heavy]

WHISPER = "local/whisper-base.en"
TIME = np.arange(24_000) / 16_000
NOISE = np.random.default_rng(0).normal(size=len(TIME))


@pytest.fixture(autouse=True)
def deterministic_voices(monkeypatch):
    """Disables Piper's noise, without which its output differs on every run."""
    for name in VOICES["local"][:2]:
        config = PiperTTS(name).load().model.config
        monkeypatch.setattr(config, "noise_scale", 0.0)
        monkeypatch.setattr(config, "noise_w_scale", 0.0)


def to_audio_frame(samples, rate=16_000):
    return rtc.AudioFrame((samples * 32767).astype("<i2").tobytes(), rate, 1, len(samples))


def to_samples(frame):
    return np.frombuffer(frame.data, np.int16) / 32768


def split_words(text):
    return re.findall(r"\w+", text.lower())


async def test_whisper_transcribes_each_voice_and_voices_differ(models):
    low_band_ratios = []
    for voice in ("voice:1", "voice:2"):
        speech = await synthesize_text(models.get_tts(voice), "I would like to ask about my last payment.")
        assert {"ask", "about", "last"} <= set(
            split_words(await transcribe_audio(models.get_stt(WHISPER), speech))
        )
        power = np.abs(np.fft.rfft(to_samples(speech), 4 * speech.sample_rate)) ** 2
        low_band_ratios.append(power[4 * 70 : 4 * 140].sum() / power[4 * 70 : 4 * 300].sum())
    assert low_band_ratios[1] > 3 * low_band_ratios[0]  # the second voice has more power below 140 Hz


async def test_speech_has_no_leading_silence_and_short_trailing_silence(models):
    speech = await synthesize_text(models.get_tts("voice:2"), "Good morning.")
    audible = np.flatnonzero(np.abs(to_samples(speech)) > 0.02) / speech.sample_rate
    assert audible[0] < 0.02
    assert 0.15 < speech.duration - audible[-1] < 0.25


async def test_text_without_words_is_silence(models):
    assert not to_samples(await synthesize_text(models.get_tts("voice:1"), "...")).any()


@pytest.mark.parametrize(
    "samples",
    [
        0 * TIME,
        0.05 * NOISE,
        0.004 * NOISE,
        0.3 * np.sin(2 * np.pi * 440 * TIME),
        0.2 * NOISE * np.exp(-12 * TIME),
    ],
    ids=["silence", "hiss", "faint hiss", "tone", "knock"],
)
async def test_non_speech_audio_has_empty_transcript(models, samples):
    assert await transcribe_audio(models.get_stt(WHISPER), to_audio_frame(samples)) == ""


@pytest.mark.parametrize(
    ("text", "pattern", "expected_count"),
    [
        ("My number is five five five, two one two, five five five five.", r"5|five", 7),
        ("I lost my card. I lost my card.", r"lost", 2),
        ("Hi, my name is Mary Brown. I lost my credit card. Can you send me a new one?", r"lost", 1),
        ("No.", r"\bnow?\b", 1),
    ],
)
async def test_whisper_repeats_only_spoken_repetitions(models, text, pattern, expected_count):
    transcript = await transcribe_audio(
        models.get_stt(WHISPER), await synthesize_text(models.get_tts("voice:1"), text)
    )
    assert len(re.findall(pattern, transcript.lower())) == expected_count, transcript


@pytest.mark.parametrize(
    ("second_segment", "is_kept"),
    [
        (Segment(" My number is 555-0123.", 5.6, 8.0), False),
        (Segment(" 0123", 6.0, None), False),
        (Segment(" Thank you.", 6.2, 8.0), False),
        (Segment(" Thanks.", 5.6, 6.0), True),
        (Segment(" 555-0123.", 3.5, 6.0), True),
    ],
)
def test_segments_after_the_end_of_the_speech_are_dropped(second_segment, is_kept):
    segments = [Segment(" My number is 555-0123.", 0.0, second_segment.start), second_segment]
    assert drop_invented_segments(segments, speech_end=6.0) == segments[: 1 + is_kept]


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        (Segment(" It is 555-0123.", 0.0, 4.0), False),
        (Segment(" It is 005 3075 375375", 0.0, 4.0), True),
        (Segment(" Smart electric, electric, electric, electric, electric.", 0.0, 4.0), True),
        (Segment(" Hi, my name is", 0.0, None), True),
        (Segment(" Hi, my name is", 0.0, 25.0), True),
        (Segment(" Hi, my name is", 0.0, 2.0), True),
    ],
)
def test_repetition_or_truncation_is_decoded_again(segment, expected):
    assert is_doubtful([segment], speech_end=4.0) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi, my name is Mary Brown. I lost my card. Can you send me a new one?", False),
        ("Hi, my name is Mary Brown. I lost my card. Can you send me a new one? Hi, my name is", True),
        ("Nope Nope", True),
        ("$50. $50.", True),
        ("0992993933230", True),
    ],
)
def test_repetitions_of_any_length_are_detected(text, expected):
    assert has_repetition(text) is expected


async def test_speech_longer_than_whisper_window_is_fully_transcribed(models):
    first = await synthesize_text(models.get_tts("voice:1"), "The weather was lovely this morning.")
    last = await synthesize_text(models.get_tts("voice:1"), "Please send me another letter tomorrow.")
    rate = first.sample_rate
    long_audio = np.concatenate([to_samples(first), np.zeros(30 * rate), to_samples(last)])
    assert {"morning", "tomorrow"} <= set(
        split_words(await transcribe_audio(models.get_stt(WHISPER), to_audio_frame(long_audio, rate)))
    )


def test_long_audio_is_split_at_a_pause_without_loss():
    speech = np.full(40 * 16_000, 0.5, np.float32)
    speech[20 * 16_000 : 21 * 16_000] = 0
    first, second = whisper.split_audio(speech)
    assert first[-1] == second[0] == 0
    assert len(first) + len(second) == len(speech)


async def test_request_cancelled_while_queued_is_not_run(models, monkeypatch):
    release_worker, sample_counts = threading.Event(), []
    monkeypatch.setattr(
        whisper.WhisperSTT, "_transcribe", lambda _, samples, *__: sample_counts.append(len(samples))
    )
    with ThreadPoolExecutor(1) as workers:
        monkeypatch.setattr(whisper, "_executor", workers)
        workers.submit(release_worker.wait)
        cancelled_request = asyncio.create_task(
            transcribe_audio(models.get_stt(WHISPER), to_audio_frame(0.1 * NOISE[:100]))
        )
        await asyncio.sleep(0)
        cancelled_request.cancel()
        await asyncio.wait([cancelled_request])
        release_worker.set()
        await transcribe_audio(models.get_stt(WHISPER), to_audio_frame(0.1 * NOISE[:200]))
    assert sample_counts == [200]


@pytest.mark.parametrize(("method_name", "call_count"), [("encode", 1), ("predict_next_token", 3)])
async def test_cancellation_aborts_a_running_request(models, monkeypatch, method_name, call_count):
    is_running, is_cancelled, completed_calls = threading.Event(), threading.Event(), []
    speech = await synthesize_text(models.get_tts("voice:1"), "I would like to order a new card.")
    whisper.WhisperSTT().load()
    run_model = getattr(WhisperNetwork, method_name)

    def run_model_after_cancellation(*arguments):
        if len(completed_calls) == call_count - 1:
            is_running.set()
            is_cancelled.wait()
        completed_calls.append(run_model(*arguments))
        return completed_calls[-1]

    monkeypatch.setattr(WhisperNetwork, method_name, run_model_after_cancellation)
    with ThreadPoolExecutor(1) as workers:
        monkeypatch.setattr(whisper, "_executor", workers)
        request = asyncio.create_task(transcribe_audio(models.get_stt(WHISPER), speech))
        await asyncio.to_thread(is_running.wait)
        request.cancel()
        await asyncio.wait([request])
        is_cancelled.set()
    assert len(completed_calls) == call_count - 1


def test_concurrent_conversions_leave_one_complete_model(tmp_path, monkeypatch):
    barrier = threading.Barrier(2)

    def convert(_, output_directory):
        output_directory.mkdir()
        barrier.wait()
        (output_directory / "model.bin").write_text("whole")

    monkeypatch.setattr(conversion, "_convert", convert)
    monkeypatch.setattr(conversion, "cached_assets_path", lambda *_: tmp_path)
    with ThreadPoolExecutor(2) as threads:
        [output_directory] = set(threads.map(conversion.get_converted_model, ["whisper-base.en"] * 2))
    assert (output_directory / "model.bin").read_text() == "whole"
    assert list(tmp_path.iterdir()) == [output_directory]


def test_downloaded_file_needs_no_network(monkeypatch):
    file = ("openai/whisper-base.en", "config.json")
    downloaded, attempts = fetch_hub_file(*file), []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))
    monkeypatch.setattr(socket.socket, "send", lambda *_: attempts.append("send"))
    assert fetch_hub_file(*file) == downloaded
    assert not attempts


async def test_missing_voice_file_is_reported_at_startup(tmp_path):
    with pytest.raises(AuthorError, match=r"mine\.onnx, which does not exist"):
        await prepare_models(Graph.of(Agent("desk", tts=f"local/piper:{tmp_path}/mine.onnx")))


async def test_only_static_prompts_are_cached_on_disk(models, tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr("hookflash.session.warmup._MAX_CACHED_SENTENCES", 1)
    first = await synthesize_text(models.get_tts("voice:1"), "Kept on disk.")
    assert not list(tmp_path.iterdir())

    await cache_fixed_messages(Graph.of(Agent("desk", greeting="Kept on disk.")))
    assert len(list(tmp_path.iterdir())) == 1

    monkeypatch.setattr(PiperTTS(VOICES["local"][0]).load().model, "phoneme_ids_to_audio", None)
    with disk_cache.enable_disk_cache():
        assert (await synthesize_text(models.get_tts("voice:1"), "Kept on disk.")).data == first.data
