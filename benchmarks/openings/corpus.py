"""Extracts each call's opening request from the Gridspace-Stanford Harper Valley corpus."""

import io
import itertools
import json
import re
import subprocess
import wave
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.calls.synthesis import AUDIBLE_AMPLITUDE, SAMPLE_RATE
from hookflash.audio.resampler import Resampler

CREDIT = (
    "Gridspace-Stanford Harper Valley corpus (Wu, Nafziger, Scodary and Maas, 2020), CC BY 4.0, "
    "github.com/cricketclub/gridspace-stanford-harper-valley"
)
FRAME_SECONDS = 0.02
_FRAME_SAMPLES = round(FRAME_SECONDS * SAMPLE_RATE)
_LEAD_MS, _TAIL_MS = 400, 200
_SPEECH_POWER_RATIO = 1000
"""A frame within 30 dB of the loudest frame is speech."""
_NOISE_FRAME_COUNT = 5
_ANNOTATION = re.compile(r"\[[^]]*\]|<[^>]*>")
_BACKCHANNELS = {"okay", "ok", "mhm", "mm", "hmm", "uh", "um", "huh", "yes", "yeah", "alright", "sure"}

Segment = dict[str, Any]


class CorpusError(Exception):
    pass


@dataclass(frozen=True)
class Opening:
    """A caller's answer to "How can I help you?". Times are in seconds from the start of `pcm`."""

    call_id: str
    speaker_id: int
    task: str
    pcm: bytes
    line_noise: bytes
    """The quietest 100 ms of `pcm`. It is looped before and after the opening."""
    is_speech: np.ndarray
    """One flag for each frame of `FRAME_SECONDS`."""
    word_times: np.ndarray
    """The centre of each word's energy."""

    @property
    def duration(self) -> float:
        return len(self.pcm) / 2 / SAMPLE_RATE

    @property
    def speech_end(self) -> float:
        return (int(np.flatnonzero(self.is_speech)[-1]) + 1) * FRAME_SECONDS


def load_openings(corpus: Path, count: int, is_selected: Callable[[int], bool]) -> list[Opening]:
    """Returns up to `count` openings of the speaker ids that pass `is_selected`."""
    openings = (_load_opening(corpus, call) for call in _interleave_speakers(corpus, is_selected))
    return list(itertools.islice(filter(None, openings), count))


def find_opening_segments(transcript: Sequence[Segment]) -> list[Segment]:
    """Returns the caller's segments between the agent's offer of help and its next turn.

    Noise annotations and the agent's backchannels do not end the opening. The closing
    "Is there anything else I can help with?" does not begin one.
    """
    opening: list[Segment] = []
    is_help_offered = False
    for segment in sorted(transcript, key=lambda each: each["start_ms"]):
        words = set(_split_words(segment["human_transcript"]))
        if segment["speaker_role"] == "caller":
            if words and is_help_offered:
                opening.append(segment)
        elif (opening and words - _BACKCHANNELS) or "else" in words:
            break
        elif words & {"help", "assist"}:
            is_help_offered = True
    return opening


def _split_words(text: str) -> list[str]:
    return _ANNOTATION.sub("", text).split()


def _interleave_speakers(corpus: Path, is_selected: Callable[[int], bool]) -> Iterator[dict[str, Any]]:
    """Yields call metadata round-robin by speaker, so that frequent callers do not dominate a sample."""
    paths = _run_git(corpus, "ls-tree", "--name-only", "HEAD:data/metadata").decode().split()
    calls_by_speaker = defaultdict(list)
    for content in _read_files(corpus, [f"data/metadata/{path}" for path in paths]):
        call = json.loads(content)
        if is_selected(speaker_id := call["caller"]["speaker_id"]):
            calls_by_speaker[speaker_id].append(call)
    for calls in itertools.zip_longest(*calls_by_speaker.values()):
        yield from filter(None, calls)


def _load_opening(corpus: Path, call: dict[str, Any]) -> Opening | None:
    """Returns None if the call has no opening, or its recording is inaudible."""
    call_id = call["sid"]
    paths = [f"data/transcript/{call_id}.json", f"data/audio/caller/{call_id}.wav"]
    transcript, audio = _read_files(corpus, paths)
    segments = find_opening_segments(json.loads(transcript))
    if not segments:
        return None
    start_ms = max(0, segments[0]["offset_ms"] - _LEAD_MS)
    frames = _decode_frames(
        audio, start_ms, segments[-1]["offset_ms"] + segments[-1]["duration_ms"] + _TAIL_MS
    )
    power = np.square(frames, dtype=np.float64).mean(axis=1)
    word_times = _locate_words(segments, start_ms, power)
    if not word_times.size or frames.max() <= AUDIBLE_AMPLITUDE:
        return None
    noise_index = np.convolve(power, np.ones(_NOISE_FRAME_COUNT), "valid").argmin()
    return Opening(
        call_id,
        speaker_id=call["caller"]["speaker_id"],
        task=call["tasks"][0]["task_type"].replace(" ", "_"),
        pcm=frames.tobytes(),
        line_noise=frames[noise_index : noise_index + _NOISE_FRAME_COUNT].tobytes(),
        is_speech=power >= power.max() / _SPEECH_POWER_RATIO,
        word_times=word_times,
    )


def _decode_frames(audio: bytes, start_ms: int, end_ms: int) -> np.ndarray:
    with wave.open(io.BytesIO(audio)) as reader:
        rate = reader.getframerate()
        pcm = reader.readframes(end_ms * rate // 1000)[2 * (start_ms * rate // 1000) :]
    samples = np.frombuffer(Resampler(rate, SAMPLE_RATE).convert(pcm), "<i2")
    return samples[: len(samples) - len(samples) % _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)


def _locate_words(segments: Sequence[Segment], start_ms: int, power: np.ndarray) -> np.ndarray:
    """The corpus's word intervals can include silence, so each word is placed at its energy centroid."""
    frame_times = (np.arange(len(power)) + 0.5) * FRAME_SECONDS
    word_times = []
    for segment in segments:
        timings = segment["transcript"].split(), segment["word_offsets_ms"], segment["word_durations_ms"]
        for word, offset_ms, duration_ms in zip(*timings, strict=False):
            start = (segment["offset_ms"] + offset_ms - start_ms) / 1000
            weights = power * ((frame_times >= start) & (frame_times < start + duration_ms / 1000))
            if _split_words(word) and weights.any():
                word_times.append(np.average(frame_times, weights=weights))
    return np.sort(word_times)


def _read_files(corpus: Path, paths: Sequence[str]) -> Iterator[bytes]:
    names = "".join(f"HEAD:{path}\n" for path in paths).encode()
    output = io.BytesIO(_run_git(corpus, "cat-file", "--batch=%(objectsize)", stdin=names))
    for path in paths:
        size = output.readline().strip()
        if not size.isdigit():
            raise CorpusError(f"{path} is missing from the corpus at {corpus}")
        yield output.read(int(size) + 1)[:-1]


def _run_git(corpus: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    result = subprocess.run(["git", "-C", corpus, *arguments], input=stdin, capture_output=True, check=False)
    if result.returncode:
        cause = result.stderr.decode().strip()
        raise CorpusError(f"{corpus} is not a clone or git directory of the Harper Valley corpus: {cause}")
    return result.stdout
