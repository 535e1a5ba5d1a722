"""The audio recently sent down a line, in which an echo canceller looks for the source of an echo."""

from collections import deque

import numpy as np

from hookflash.audio.format import SAMPLE_RATE
from hookflash.speech.echo_path import SEARCH_SAMPLES, Samples
from hookflash.tasks import now

_MAX_ECHO_DELAY_SECONDS = 0.8
"""Seconds from playout until the echo arrives, including the network's round trip."""
_MAX_LEAD_SECONDS = 0.35
_HISTORY_BYTES = 4 * SEARCH_SAMPLES
_MIN_AMPLITUDE = 200
"""The echo of weaker audio is below the level at which the VAD runs."""


class EchoReference:
    """Samples are indexed from the start of the call, with silence in the gaps between playouts.

    Audio that `Line.clear` dropped stays here, because the far end may have played it. If it did not, the
    echo's delay appears to change, which the canceller handles as it does jitter.
    """

    def __init__(self) -> None:
        self._pcm = bytearray()
        self._end_index = 0
        self._end_time = 0.0
        self._amplitudes: deque[tuple[float, int]] = deque()
        """(expiry time, amplitude) of the chunks that can still echo, in decreasing order of amplitude."""

    @property
    def is_playing(self) -> bool:
        return self._end_time > now()

    def append(self, pcm: bytes) -> None:
        if not pcm:
            return
        current_time = now()
        gap_samples = self._count_gap_samples(current_time)
        self._pcm += bytes(min(2 * gap_samples, _HISTORY_BYTES))
        self._pcm += pcm
        del self._pcm[:-_HISTORY_BYTES]
        samples = np.frombuffer(pcm, np.int16)
        self._end_index += gap_samples + len(samples)
        start_time = min(max(self._end_time, current_time), current_time + _MAX_LEAD_SECONDS)
        self._end_time = start_time + len(samples) / SAMPLE_RATE

        amplitude = (samples.item(samples.argmax()) - samples.item(samples.argmin())) // 2
        if amplitude >= _MIN_AMPLITUDE:
            while self._amplitudes and self._amplitudes[-1][1] <= amplitude:
                self._amplitudes.pop()
            self._amplitudes.append((self._end_time + _MAX_ECHO_DELAY_SECONDS, amplitude))

    def get_amplitude(self) -> int:
        """Return the largest amplitude of the audio whose echo can arrive now, or 0 if there is none."""
        while self._amplitudes and self._amplitudes[0][0] < now():
            self._amplitudes.popleft()
        return self._amplitudes[0][1] if self._amplitudes else 0

    def get_search_start(self) -> int:
        """Return the index of the first of the latest `SEARCH_SAMPLES` samples."""
        return self._end_index + self._count_gap_samples(now()) - SEARCH_SAMPLES

    def read(self, start: int, count: int) -> Samples:
        """Return `count` samples from index `start`, with zeros outside the stored range."""
        samples = np.zeros(count, np.float32)
        offset = start - (self._end_index - len(self._pcm) // 2)
        stored = np.frombuffer(self._pcm[2 * max(0, offset) : 2 * max(0, offset + count)], np.int16)
        samples[max(0, -offset) :][: len(stored)] = stored
        return samples

    def _count_gap_samples(self, current_time: float) -> int:
        return max(0, round((current_time - self._end_time) * SAMPLE_RATE))
