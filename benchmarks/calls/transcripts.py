"""An STT for known recordings. It locates a clip by its amplitude envelope, and returns its words."""

from collections.abc import Sequence

import numpy as np

from benchmarks.calls.recordings import Recording
from benchmarks.calls.synthesis import SAMPLE_RATE

STEPS_PER_SECOND = 100
_VOICED_THRESHOLD = 12
"""On the envelope's scale, which is the square root of the mean amplitude."""
_GAP = np.zeros(STEPS_PER_SECOND // 2, np.float32)


def compute_envelope(pcm: bytes, rate: int) -> np.ndarray:
    step = rate // STEPS_PER_SECOND
    samples = np.frombuffer(pcm, "<i2", len(pcm) // 2 // step * step).astype(np.float32)
    return np.sqrt(np.abs(samples).reshape(-1, step).mean(axis=1))


class Transcriber:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        pieces, word_centers, self._words, offset = [_GAP], [], [], len(_GAP)
        for recording in recordings:
            for word, center in recording.words:
                self._words.append(word)
                word_centers.append(offset + center * STEPS_PER_SECOND)
            pieces += [compute_envelope(recording.pcm, SAMPLE_RATE), _GAP]
            offset += len(pieces[-2]) + len(_GAP)
        self._envelope = np.concatenate(pieces)
        self._energy = np.concatenate([[0], np.cumsum(self._envelope.astype(np.float64) ** 2)])
        self._word_centers = np.array(word_centers)

    def transcribe(self, pcm: bytes, rate: int) -> str:
        """Ends a fragment with a period, as a real STT does, so punctuation does not reveal a pause."""
        clip = compute_envelope(pcm, rate)
        voiced = np.flatnonzero(clip > _VOICED_THRESHOLD)
        if not voiced.size:
            return ""
        clip = clip[voiced[0] : voiced[-1] + 1]
        energy = self._energy[len(clip) :] - self._energy[: -len(clip)]
        start = np.argmin(energy - 2 * np.correlate(self._envelope, clip))  # the least squared difference
        first, last = np.searchsorted(self._word_centers, [start, start + len(clip)])
        text = " ".join(self._words[first:last]).rstrip(",")
        return text if not text or text[-1] in ".?" else f"{text}."
