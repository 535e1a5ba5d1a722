"""The untimed parts of the real-caller benchmark, on a generated corpus whose words are noise bursts."""

import json
import subprocess
import wave
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from benchmarks.calls.synthesis import SAMPLE_RATE
from benchmarks.openings.corpus import CorpusError, find_opening_segments, load_openings
from benchmarks.openings.playback import Outcome
from benchmarks.openings.recognizer import OpeningRecognizer
from benchmarks.openings.report import summarize_measurement
from benchmarks.openings.systems import Measurement
from benchmarks.openings.transcripts import TranscribedOpening, split_phrases

CORPUS_RATE = 8000
WORD_MS = 300
TEXTS = {(0, 2): "Hi, Sam.", (2, 6): "Please pay my bill.", (0, 6): "Hi Sam, please pay my bill."}


def build_segment(role: str, start_ms: int, text: str) -> dict:
    word_count = len(text.split())
    return {
        "speaker_role": role,
        "start_ms": start_ms,
        "offset_ms": start_ms,
        "duration_ms": word_count * WORD_MS,
        "human_transcript": text,
        "transcript": text,
        "word_offsets_ms": [index * WORD_MS for index in range(word_count)],
        "word_durations_ms": [WORD_MS] * word_count,
    }


def write_call(data_directory: Path, call_index: int, speaker_id: int) -> None:
    segments = [build_segment("caller", 2000, "hi sam"), build_segment("caller", 3400, "please pay my bill")]
    random = np.random.default_rng(call_index)
    amplitude = np.full(6000, 20.0)  # one value for each millisecond
    for segment in segments:
        start, duration = segment["offset_ms"], segment["duration_ms"]
        amplitude[start : start + duration] = random.uniform(1000, 9000, duration // 50).repeat(50)
    samples = amplitude.repeat(CORPUS_RATE // 1000) * random.uniform(-1, 1, 6 * CORPUS_RATE)
    name = f"call{call_index}"
    with wave.open(str(data_directory / "audio" / "caller" / f"{name}.wav"), "wb") as writer:
        writer.setparams((1, 2, CORPUS_RATE, 0, "NONE", ""))
        writer.writeframes(samples.astype("<i2").tobytes())
    transcript = [build_segment("agent", 0, "how can i help"), *segments]
    metadata = {"sid": name, "caller": {"speaker_id": speaker_id}, "tasks": [{"task_type": "pay bill"}]}
    (data_directory / "transcript" / f"{name}.json").write_text(json.dumps(transcript))
    (data_directory / "metadata" / f"{name}.json").write_text(json.dumps(metadata))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("corpus")
    for directory in ("audio/caller", "transcript", "metadata"):
        (root / "data" / directory).mkdir(parents=True)
    for call_index, speaker_id in enumerate([1, 1, 2, 3]):
        write_call(root / "data", call_index, speaker_id)
    git = ["git", "-C", root, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Add calls"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return root


@pytest.mark.parametrize("subdirectory", ["", ".git"])
def test_openings_alternate_between_selected_speakers(corpus: Path, subdirectory: str) -> None:
    openings = load_openings(corpus / subdirectory, 10, lambda speaker_id: speaker_id != 3)
    assert [opening.speaker_id for opening in openings] == [1, 2, 1]
    assert openings[0].task == "pay_bill"
    assert openings[0].speech_end == pytest.approx(3.0, abs=0.03)
    assert [(phrase.first_word, phrase.end_word) for phrase in split_phrases(openings[0])] == [(0, 2), (2, 6)]


def test_other_directory_is_rejected(tmp_path: Path) -> None:
    with pytest.raises(CorpusError, match="not a clone or git directory"):
        load_openings(tmp_path, 1, lambda _: True)


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (
            ["c hello", "a can i help", "c [noise]", "c hi", "a okay", "c my card", "a which"],
            ["hi", "my card"],
        ),
        (["a hello", "c my card", "a anything else i can help with", "c no thanks"], []),
    ],
)
def test_opening_follows_first_offer_of_help(turns: list[str], expected: list[str]) -> None:
    roles = {"a": "agent", "c": "caller"}
    transcript = [build_segment(roles[turn[0]], 2000 * index, turn[2:]) for index, turn in enumerate(turns)]
    assert [segment["human_transcript"] for segment in find_opening_segments(transcript)] == expected


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (0.0, 3.2, "Hi Sam, please pay my bill."),
        (0.103, 1.3, "Hi, Sam."),
        (1.5, 3.1, "Please pay my bill."),
        (1.5, 2.4, "Please pay."),
        (0.0, 2.1, "Hi Sam, please."),
        (1.1, 1.7, ""),
    ],
)
@pytest.mark.parametrize("appended_silence", [b"", bytes(SAMPLE_RATE)], ids=["unpadded", "padded"])
def test_stt_returns_only_words_in_clip(
    corpus: Path, start: float, end: float, expected: str, appended_silence: bytes
) -> None:
    other, opening = load_openings(corpus, 2, lambda _: True)
    clip = opening.pcm[2 * round(start * SAMPLE_RATE) : 2 * round(end * SAMPLE_RATE)] + appended_silence
    recognizer = OpeningRecognizer()
    with (
        recognizer.activate(TranscribedOpening(other, dict.fromkeys(TEXTS, "Another call."))),
        recognizer.activate(TranscribedOpening(opening, TEXTS)),
    ):
        assert recognizer.transcribe(clip, SAMPLE_RATE) == expected
    assert "inexact" not in recognizer.match_counts


def test_waits_exclude_cut_off_calls() -> None:
    calls = [(-900, "pay_bill"), (300, "pay_bill"), (400, "order_checks"), (1100, "front_desk")]
    outcomes = [Outcome("id", "pay_bill", wait_ms, True, agent, [], 0) for wait_ms, agent in calls]
    summary = summarize_measurement("hookflash-intents", Measurement(outcomes, request_counts=Counter(stt=6)))
    expected = {
        "cut_off_percent": 25,
        "median_wait_ms": 400,
        "mean_wait_ms": 600,
        "routed_right_percent": 50,
        "routed_wrong_percent": 25,
        "requests_per_call": 1.5,
    }
    assert {key: summary[key] for key in expected} == expected
