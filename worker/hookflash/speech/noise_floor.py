"""Tracks the level of a line's stationary noise."""

import math

from hookflash.audio.format import SAMPLE_RATE

_INTERVAL_SAMPLES = SAMPLE_RATE


class NoiseFloor:
    """The lowest mean power of any block in the last 1 to 2 s of audio."""

    def __init__(self) -> None:
        self.power = math.inf
        self._interval_minimum = math.inf
        self._interval_samples = 0

    def update(self, power: float, sample_count: int) -> None:
        self.power = min(self.power, power)
        self._interval_minimum = min(self._interval_minimum, power)
        self._interval_samples += sample_count
        if self._interval_samples >= _INTERVAL_SAMPLES:
            self.power, self._interval_minimum, self._interval_samples = self._interval_minimum, math.inf, 0
