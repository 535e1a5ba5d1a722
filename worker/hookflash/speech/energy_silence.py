"""Detects a pause from the audio level, which on a quiet line is about 0.1 s earlier than a VAD."""

import numpy as np
from numpy.typing import NDArray

from hookflash.audio.format import SAMPLE_RATE

_SILENCE_RATIO = 250
"""The utterance's peak amplitude over that of silence: 48 dB. On a noisier line only the VAD applies."""
_PAUSE_STEP_SECONDS = 0.02
_MAX_PAUSE_SECONDS = 0.2
"""If the VAD still reports speech after this long, the low level is very quiet speech."""


class EnergySilenceDetector:
    """Measures the trailing audio of an utterance whose level is too low to contain speech."""

    def __init__(self) -> None:
        self._peak_amplitude = 0
        self._silent_sample_count = 0
        self._min_pause_seconds = _PAUSE_STEP_SECONDS

    @property
    def duration_seconds(self) -> float:
        return self._silent_sample_count / SAMPLE_RATE

    @property
    def is_likely_pause(self) -> bool:
        return self._min_pause_seconds <= self.duration_seconds <= _MAX_PAUSE_SECONDS

    def push(self, pcm: bytes) -> bool:
        """Return whether `pcm` contains sound, which ends the current silence."""
        if not pcm:
            return False
        samples = np.frombuffer(pcm, np.int16)
        self._peak_amplitude = max(self._peak_amplitude, samples.item(samples.argmax()))
        silent_sample_count = _count_trailing_silence(samples, self._peak_amplitude // _SILENCE_RATIO)
        if silent_sample_count == len(samples):
            self._silent_sample_count += silent_sample_count
            return False
        if self.is_likely_pause:  # the silence was a stop consonant, so require a longer one
            self._min_pause_seconds += _PAUSE_STEP_SECONDS
        self._silent_sample_count = silent_sample_count
        return True

    def reset(self) -> None:
        self._silent_sample_count = 0


def _count_trailing_silence(samples: NDArray[np.int16], max_amplitude: int) -> int:
    if abs(samples.item(-1)) > max_amplitude:  # the common case during speech
        return 0
    (loud_indices,) = (np.abs(samples, dtype=np.int32) > max_amplitude).nonzero()
    return len(samples) - 1 - int(loud_indices[-1]) if loud_indices.size else len(samples)
