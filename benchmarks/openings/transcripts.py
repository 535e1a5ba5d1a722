"""Transcribes each run of phrases in an opening with local Whisper, before the timed part, and caches it."""

import hashlib
import itertools
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from livekit import rtc
from livekit.agents import stt

from benchmarks.calls.synthesis import OUTPUT_DIRECTORY, SAMPLE_RATE
from benchmarks.openings.corpus import FRAME_SECONDS, Opening
from hookflash.providers.local.whisper import WhisperSTT

MODEL = "whisper-base.en"
_CACHE_DIRECTORY = OUTPUT_DIRECTORY / "transcripts" / MODEL
_MIN_PAUSE_SECONDS = 0.15
_MAX_PAUSE_COUNT = 5
"""Limits the Whisper runs for one opening to 21."""
_PADDING_SECONDS = 0.3
_RETRY_SECONDS = 24


@dataclass(frozen=True)
class Phrase:
    """Speech between pauses: a half-open range of word indices, and its padded interval in seconds."""

    first_word: int
    end_word: int
    start: float
    end: float


@dataclass(frozen=True)
class TranscribedOpening:
    opening: Opening
    texts: dict[tuple[int, int], str]
    """Whisper's text for each run of consecutive phrases, by its half-open range of word indices."""

    def get_text(self, start: float, end: float) -> str:
        """Returns the words between `start` and `end` seconds.

        An interval that splits a phrase gets the matching share of the shortest run that contains it,
        with a full stop, as a recognizer writes a fragment.
        """
        first_word, end_word = np.searchsorted(self.opening.word_times, [start, end]).tolist()
        if first_word == end_word:
            return ""
        if (first_word, end_word) in self.texts:
            return self.texts[first_word, end_word]
        run_first = max(first for first, _ in self.texts if first <= first_word)
        run_end = min(last for _, last in self.texts if last >= end_word)
        tokens = self.texts[run_first, run_end].split()
        first_token = len(tokens) * (first_word - run_first) // (run_end - run_first)
        end_token = len(tokens) * (end_word - run_first) // (run_end - run_first)
        text = " ".join(tokens[first_token:end_token]).rstrip(",")
        if not text:
            return ""
        return text[0].upper() + text[1:] + ("" if text[-1] in ".?!" else ".")


def split_phrases(opening: Opening) -> list[Phrase]:
    """Splits `opening` at its longest pauses. Every phrase has at least one word."""
    speech_times = np.flatnonzero(opening.is_speech) * FRAME_SECONDS
    gaps = [(before + FRAME_SECONDS, after) for before, after in itertools.pairwise(speech_times.tolist())]
    pauses: dict[int, tuple[float, float]] = {}
    for start, end in sorted(gaps, key=lambda gap: gap[0] - gap[1]):
        if end - start < _MIN_PAUSE_SECONDS or len(pauses) == _MAX_PAUSE_COUNT:
            break
        next_word = int(np.searchsorted(opening.word_times, (start + end) / 2))
        if 0 < next_word < len(opening.word_times):
            pauses.setdefault(next_word, (start, end))
    phrases, first_word, phrase_start = [], 0, 0.0
    for next_word, (start, end) in sorted(pauses.items()):
        padding = min(_PADDING_SECONDS, 0.75 * (end - start))
        phrases.append(Phrase(first_word, next_word, phrase_start, start + padding))
        first_word, phrase_start = next_word, end - padding
    return [*phrases, Phrase(first_word, len(opening.word_times), phrase_start, opening.duration)]


async def transcribe_openings(openings: Sequence[Opening]) -> list[TranscribedOpening]:
    whisper = WhisperSTT(MODEL)
    _CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    transcribed = []
    for opening in openings:
        texts = {}
        for first, last in itertools.combinations_with_replacement(split_phrases(opening), 2):
            pcm = opening.pcm[
                2 * math.floor(first.start * SAMPLE_RATE) : 2 * math.ceil(last.end * SAMPLE_RATE)
            ]
            word_count = last.end_word - first.first_word
            texts[first.first_word, last.end_word] = await _transcribe_run(whisper, pcm, word_count)
        transcribed.append(TranscribedOpening(opening, texts))
        if len(transcribed) % 10 == 0:
            print(f"Transcribed {len(transcribed)} of {len(openings)} openings.", file=sys.stderr)
    return transcribed


async def _transcribe_run(recognizer: stt.STT, pcm: bytes, word_count: int) -> str:
    """In a short window Whisper can repeat or omit sentences, which a hosted STT rarely does.

    If the text's length is far from the corpus's `word_count`, `pcm` is decoded again in a long window.
    """

    def measure_length_error(text: str) -> int:
        return abs(len(text.split()) - word_count)

    text = await _transcribe_cached(recognizer, pcm)
    if measure_length_error(text) <= max(2, word_count / 3):
        return text
    retried = await _transcribe_cached(recognizer, pcm.ljust(2 * _RETRY_SECONDS * SAMPLE_RATE, b"\0"))
    return min(text, retried, key=measure_length_error)


async def _transcribe_cached(recognizer: stt.STT, pcm: bytes) -> str:
    path = _CACHE_DIRECTORY / f"{hashlib.sha256(pcm).hexdigest()[:24]}.txt"
    if not path.exists():
        event = await recognizer.recognize(rtc.AudioFrame(pcm, SAMPLE_RATE, 1, len(pcm) // 2))
        path.write_text(event.alternatives[0].text)
    return path.read_text()
