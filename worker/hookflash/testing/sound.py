"""A lossless encoding of words as audio, so that tests detect a single lost or duplicated word."""

import itertools
import zlib
from collections import Counter

import numpy as np

from hookflash.audio.format import SAMPLE_RATE

WORD_SECONDS = 0.25
LOUD = 500

_WORD_SAMPLES = int(WORD_SECONDS * SAMPLE_RATE)
_GAP_SAMPLES = 160
_GAP_LEVEL, _COUGH_LEVEL, _FIRST_WORD_LEVEL = 600, 700, 1000
_words_by_level: dict[int, str] = {}
_voices_by_level: dict[int, str] = {}


def _assign_level(name: str, names_by_level: dict[int, str]) -> int:
    start = _FIRST_WORD_LEVEL + zlib.crc32(name.encode()) % 20_000
    return next(level for level in itertools.count(start) if names_by_level.setdefault(level, name) == name)


def _create_constant_pcm(level: int, sample_count: int) -> bytes:
    return np.full(sample_count, level, np.int16).tobytes()


def spoken(text: str) -> bytes:
    """Encode `text` as PCM. Each word is a run of samples at a level that is unique to it."""
    gap = _create_constant_pcm(_GAP_LEVEL, _GAP_SAMPLES)
    return b"".join(
        _create_constant_pcm(_assign_level(word, _words_by_level), _WORD_SAMPLES - _GAP_SAMPLES) + gap
        for word in text.split()
    )


def cough(seconds: float) -> bytes:
    return _create_constant_pcm(_COUGH_LEVEL, int(seconds * SAMPLE_RATE))


def words_in(pcm: bytes) -> str:
    """Decode the complete words in `pcm`."""
    samples = np.frombuffer(pcm, np.int16)
    runs = np.split(samples, np.flatnonzero(np.diff(samples)) + 1)
    complete_levels = (int(run[0]) for run in runs if len(run) >= _WORD_SAMPLES - _GAP_SAMPLES)
    return " ".join(_words_by_level[level] for level in complete_levels if level in _words_by_level)


def voiced(voice: str, seconds: float) -> bytes:
    return _create_constant_pcm(_assign_level(voice, _voices_by_level), int(seconds * SAMPLE_RATE))


def voice_in(pcm: bytes) -> str:
    """Return the voice that `pcm` encodes.

    This uses the most common non-zero level at the start, because a resampler adds dither and a TTS may pad
    with silence.
    """
    levels = Counter(filter(None, np.frombuffer(pcm, np.int16)[:_GAP_SAMPLES].tolist()))
    return _voices_by_level.get(max(levels, key=levels.__getitem__, default=0), "unknown")
