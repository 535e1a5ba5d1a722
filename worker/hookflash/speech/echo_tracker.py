"""Follows one line's echo: its delay, its filter, and how much of it the filter leaves."""

from collections import deque
from dataclasses import dataclass
from statistics import median

from hookflash.speech.echo_path import (
    MAIN_TAP,
    SEARCH_SAMPLES,
    TAP_COUNT,
    EchoPath,
    Samples,
    find_echo,
    get_power,
)
from hookflash.speech.echo_reference import EchoReference

MAX_SEARCH_WINDOW = 4096
"""Inbound samples in one search: 256 ms."""
_DETECTION_CORRELATION = 0.45
"""For a window of `MAX_SEARCH_WINDOW`. Unrelated speech exceeds 0.32 in 1% of searches."""
_UNEXPECTED_CORRELATION = 0.65
"""On a line that has shown no echo, where a false detection would mute a quiet caller."""
_REALIGNMENT_CORRELATION = 0.36
_PURE_ECHO_CORRELATION = 0.78
"""Audio that matches this well at the known delay, yet was not cancelled, shows a misadjusted filter."""
_PERSISTENT_CORRELATION = 0.22
"""Enough for a weak echo in noise, if consecutive searches over `_PERSISTENCE_SAMPLES` agree on its delay."""
_PERSISTENCE_SAMPLES = 3072
_CORRELATION_EXPONENT = 0.4
"""Chance correlation grows as the window shrinks, by about this power of its length."""
_TRAINING_PASSES = 3
_ENVELOPE_FRAME = 256
_ENVELOPE_BEFORE, _ENVELOPE_AFTER = 2560, 1024
"""Reference samples before and after a block's start that bound its reverberation and jitter."""
_LEAK_MARGIN = 16.0
"""How far the residual's power may exceed its median and still be echo."""
_MAX_LEAK = 6.0
"""The limit of that threshold, relative to the power of the uncancelled echo."""
_LEAK_HISTORY = 48
_MIN_ENVELOPE_POWER = 1e5
_CANCELLED_RATIO = 0.25
"""A block of which the subtraction leaves less power than this is echo."""
_INITIAL_LEAK = 2.0
_CONVERGENCE_DECAY = 0.95
"""A new filter is assumed to leave `_INITIAL_LEAK` of the echo's power, times this for each block."""


@dataclass(frozen=True)
class Cancellation:
    """The result of subtracting the predicted echo from one inbound block."""

    output: Samples
    echo_power_limit: float
    """The power of `output` up to which residual echo explains it."""
    energy_change: float
    """From the subtraction: near `-predicted_energy` at the right delay, and positive at a wrong one."""
    predicted_energy: float


class EchoTracker:
    """`index` arguments count inbound samples from the start of the call."""

    def __init__(self, reference: EchoReference) -> None:
        self._reference = reference
        self._path: EchoPath | None = None
        self._offset = 0
        """A reference index minus the inbound index of its echo."""
        self._candidate: tuple[int, int] | None = None
        """The offset that the latest searches agree on, and the index at which the first one ended."""
        self._leaks: deque[float] = deque(maxlen=_LEAK_HISTORY)
        self._unconverged_leak = _INITIAL_LEAK

    @property
    def has_echo(self) -> bool:
        return self._path is not None

    def search(self, inbound: Samples, index: int, *, is_echo_expected: bool) -> bool:
        """Look for `inbound` in the reference. Return whether an echo, or a new delay for it, was found."""
        start = self._reference.get_search_start()
        reference = self._reference.read(start, SEARCH_SAMPLES)
        threshold = _DETECTION_CORRELATION if is_echo_expected else _UNEXPECTED_CORRELATION
        if self._path is not None:
            reference, threshold = self._path.filter_reference(reference), _REALIGNMENT_CORRELATION
        position, correlation, gain = find_echo(inbound, reference)
        if correlation > _PURE_ECHO_CORRELATION and start + position - index == self._offset:
            self._unconverged_leak = _INITIAL_LEAK
        correlation *= (len(inbound) / MAX_SEARCH_WINDOW) ** _CORRELATION_EXPONENT
        offset, end = start + position - index, index + len(inbound)
        if correlation < _PERSISTENT_CORRELATION:
            self._candidate = None
            return False
        if self._candidate is None or abs(offset - self._candidate[0]) > 1:
            self._candidate = (offset, end)
        if correlation < threshold and end - self._candidate[1] < _PERSISTENCE_SAMPLES:
            return False
        self._offset = offset
        if self._path is None:
            self._path = EchoPath(gain)
            for _ in range(_TRAINING_PASSES):
                self._leaks.clear()
                for first in range(0, len(inbound), TAP_COUNT):
                    self.cancel(inbound[first : first + TAP_COUNT], index + first)
            self._unconverged_leak = _INITIAL_LEAK
        return True

    def cancel(self, block: Samples, index: int) -> Cancellation:
        """Subtract the echo from at most `TAP_COUNT` samples, and adapt to them."""
        if self._path is None:
            return Cancellation(block, 0.0, 0.0, 0.0)
        start, count = index + self._offset, len(block)
        span = self._reference.read(start - _ENVELOPE_BEFORE, _ENVELOPE_BEFORE + _ENVELOPE_AFTER)
        envelope = float((span**2).reshape(-1, _ENVELOPE_FRAME).mean(axis=1).max())
        reference = span[: _ENVELOPE_BEFORE + count + MAIN_TAP][-2 * TAP_COUNT :]
        predicted = self._path.predict_echo(reference, count)
        residual = block - predicted
        self._path.adapt(reference, residual)

        block_power, residual_power = get_power(block), get_power(residual)
        # At a stale delay the subtraction would add the agent's voice to the block.
        output = residual if residual_power < block_power + get_power(predicted) / 2 else block
        gain = self._path.power_gain
        leak = min(
            _LEAK_MARGIN * median(self._leaks or [0]) + self._unconverged_leak * gain, _MAX_LEAK * gain
        )
        if envelope > _MIN_ENVELOPE_POWER:
            if get_power(output) <= leak * envelope:  # more is the caller, and must not raise the limit
                self._leaks.append(get_power(output) / envelope)
            self._unconverged_leak *= _CONVERGENCE_DECAY
        limit = max(leak * envelope, _CANCELLED_RATIO * block_power)
        energy_change = count * (residual_power - block_power)
        return Cancellation(output, limit, energy_change, count * get_power(predicted))
