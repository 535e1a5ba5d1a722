"""The provider's STT: it locates a request's audio in the openings being played, and returns those words."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from benchmarks.calls.synthesis import SAMPLE_RATE
from benchmarks.calls.transcripts import STEPS_PER_SECOND, compute_envelope
from benchmarks.openings.transcripts import TranscribedOpening

_MAX_RELATIVE_ERROR = 0.1
"""The squared error of a match, over the clip's energy, above which the match is reported as inexact."""


class _Match(NamedTuple):
    squared_error: float
    start: float
    source: TranscribedOpening


class OpeningRecognizer:
    def __init__(self) -> None:
        self.match_counts: Counter[str] = Counter()
        self._active: dict[str, tuple[TranscribedOpening, np.ndarray]] = {}

    @contextmanager
    def activate(self, source: TranscribedOpening) -> Iterator[None]:
        """Makes `source` a candidate for the duration of its call."""
        self._active[source.opening.call_id] = source, compute_envelope(source.opening.pcm, SAMPLE_RATE)
        try:
            yield
        finally:
            del self._active[source.opening.call_id]

    def transcribe(self, pcm: bytes, rate: int) -> str:
        # Pipecat appends digital silence, which is not in the recording.
        clip = np.trim_zeros(compute_envelope(pcm, rate).astype(np.float64))
        if not clip.size or not self._active:
            return ""
        matches = (_locate_clip(clip, *candidate) for candidate in self._active.values())
        match = min(matches, key=lambda each: each.squared_error)
        text = match.source.get_text(match.start, match.start + len(clip) / STEPS_PER_SECOND)
        if text:
            is_exact = match.squared_error <= _MAX_RELATIVE_ERROR * (clip @ clip)
            self.match_counts["exact" if is_exact else "inexact"] += 1
        return text


def _locate_clip(clip: np.ndarray, source: TranscribedOpening, envelope: np.ndarray) -> _Match:
    """Finds the least-squares alignment. `clip` may extend into the line noise on either side."""
    noise_level = compute_envelope(source.opening.line_noise, SAMPLE_RATE).mean()
    padded = np.pad(envelope.astype(np.float64), len(clip), constant_values=noise_level)
    energy = np.concatenate([[0], np.cumsum(padded**2)])
    errors = energy[len(clip) :] - energy[: -len(clip)] - 2 * np.correlate(padded, clip) + clip @ clip
    index = int(errors.argmin())
    return _Match(errors[index], (index - len(clip)) / STEPS_PER_SECOND, source)
