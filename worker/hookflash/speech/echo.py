"""Removes the echo of a line's playout from its inbound audio, before the VAD and the STT get it.

A block that an echo could explain is buffered until a search of the playout has decided what it is. It is
then muted or released intact, so no word is lost. A line that has shown no echo is not buffered or altered.
"""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hookflash.audio.format import SAMPLE_RATE
from hookflash.speech.echo_path import TAP_COUNT, Samples, get_power
from hookflash.speech.echo_reference import EchoReference
from hookflash.speech.echo_tracker import MAX_SEARCH_WINDOW, Cancellation, EchoTracker
from hookflash.speech.noise_floor import NoiseFloor

_PROBATION_SAMPLES = round(1.2 * SAMPLE_RATE)
"""Inbound audio during playout after which a line with no echo found counts as echo-free."""
_MAX_ECHO_GAIN = 0.5
"""Amplitude ratio, with room for a filter to raise the peaks. A louder block is never buffered."""
_NOISE_MARGIN = 3.0
_SILENCE_POWER = 64.0
_SEARCH_INTERVAL_SAMPLES = 1024
_MAX_SEARCH_INTERVAL_SAMPLES = 2 * SAMPLE_RATE
_MIN_SPEECH_SAMPLES = 1280
"""Less audio than this above the residual echo, 80 ms, is an error of the filter and not a word."""
_HANGOVER_SAMPLES = SAMPLE_RATE // 5
"""Nothing is muted or buffered for this long after the caller's speech, which keeps its weak sounds."""
_ALIGNED_ERROR_RATIO = -0.3
_MIN_MEASURABLE_SHARE = 0.01
_MIN_BLOCK_SAMPLES = 128
_STALL_TIMEOUT_SECONDS = 0.3


@dataclass(frozen=True)
class _Block:
    index: int
    samples: Samples
    cancellation: Cancellation
    is_explained: bool
    """Noise and residual echo account for all of its power."""


class EchoCanceller:
    """Passes on as many samples as it is given, in order. Indices count inbound samples."""

    def __init__(self, on_audio: Callable[[bytes], None]) -> None:
        self._on_audio = on_audio
        self._reference = EchoReference()
        self._tracker = EchoTracker(self._reference)
        self._noise_floor = NoiseFloor()
        self._index = 0
        self._history = b""
        """The `MAX_SEARCH_WINDOW` samples before `_index`, or as many as arrived since playout began."""
        self._remainder = b""
        self._buffered: list[_Block] = []
        self._output: list[Samples] = []
        self._probation_samples = _PROBATION_SAMPLES
        self._hangover_end = 0
        self._next_search = 0
        self._search_interval = _SEARCH_INTERVAL_SAMPLES
        self._stall_timer: asyncio.TimerHandle | None = None

    def add_playout(self, pcm: bytes) -> None:
        self._reference.append(pcm)

    def push(self, pcm: bytes) -> None:
        amplitude = self._reference.get_amplitude()
        if amplitude and (self._tracker.has_echo or self._probation_samples > 0):
            self._filter_audio(pcm, _MAX_ECHO_GAIN * amplitude)
            return
        if self._buffered or self._remainder:
            self._flush_buffers()
        self._index += len(pcm) // 2
        self._on_audio(pcm)
        if amplitude and pcm:
            self._monitor_line(pcm)
        else:
            self._history = b""

    def _monitor_line(self, pcm: bytes) -> None:
        """Search an echo-free line with backoff while it is not silent: a speakerphone may be switched on."""
        self._append_history(pcm)
        power = get_power(np.frombuffer(pcm, np.int16).astype(np.float32))
        self._noise_floor.update(power, len(pcm) // 2)
        if power <= self._get_noise_limit():
            return
        if self._index - self._hangover_end > _MAX_SEARCH_INTERVAL_SAMPLES // 2:
            self._search_interval = MAX_SEARCH_WINDOW // 2
            self._next_search = self._index + self._search_interval
        self._hangover_end = self._index
        if self._index >= self._next_search:
            self._search_echo(MAX_SEARCH_WINDOW, self._search_interval)
            self._search_interval = min(2 * self._search_interval, _MAX_SEARCH_INTERVAL_SAMPLES)

    def _filter_audio(self, pcm: bytes, max_echo_amplitude: float) -> None:
        pcm, self._remainder = self._remainder + pcm, b""
        sample_count = len(pcm) // 2
        if sample_count < _MIN_BLOCK_SAMPLES:
            self._remainder = pcm
        else:
            for samples in np.array_split(np.frombuffer(pcm, np.int16), math.ceil(sample_count / TAP_COUNT)):
                self._append_history(samples.tobytes())
                block = self._analyze_block(self._index, samples.astype(np.float32))
                self._index += len(samples)
                self._route_block(block, max_echo_amplitude)
        if self._stall_timer is not None:
            self._stall_timer.cancel()
        if self._buffered:  # a client that is muted in mid-word sends nothing more
            self._stall_timer = asyncio.get_running_loop().call_later(
                _STALL_TIMEOUT_SECONDS, self._flush_buffers
            )
        self._emit_output()

    def _analyze_block(self, index: int, samples: Samples) -> _Block:
        cancellation = self._tracker.cancel(samples, index)
        self._noise_floor.update(get_power(cancellation.output), len(samples))
        # An echo that is no louder than the noise can trigger the VAD, so the first searches cover noise too.
        noise_limit = self._get_noise_limit() if self._tracker.has_echo else _SILENCE_POWER
        limit = cancellation.echo_power_limit + noise_limit
        return _Block(index, samples, cancellation, get_power(cancellation.output) <= limit)

    def _route_block(self, block: _Block, max_echo_amplitude: float) -> None:
        is_loud = not block.is_explained and np.ptp(block.samples) / 2 > max_echo_amplitude
        if not self._buffered and not block.is_explained and block.index >= self._hangover_end:
            self._next_search = block.index + _SEARCH_INTERVAL_SAMPLES
        self._buffered.append(block)
        if is_loud or block.index < self._hangover_end:
            self._pass_double_talk(block)
            return
        if self._reference.is_playing:
            self._probation_samples -= len(block.samples)
        self._drop_explained_blocks()
        if not self._buffered:
            return
        if self._index >= self._next_search:
            self._search_buffered_blocks()
        if not self._buffered:
            return
        is_full = self._index - self._buffered[0].index >= MAX_SEARCH_WINDOW
        if is_full and not self._tracker.has_echo:
            self._release_blocks(1)  # an echo may begin in the newer blocks
        elif is_full or (
            _count_unexplained(self._buffered) >= _MIN_SPEECH_SAMPLES and _is_aligned(self._buffered)
        ):
            self._release_blocks(len(self._buffered))
            self._hangover_end = self._index + _HANGOVER_SAMPLES

    def _pass_double_talk(self, block: _Block) -> None:
        self._release_blocks(len(self._buffered))
        if block.is_explained:
            return
        self._hangover_end = self._index + _HANGOVER_SAMPLES
        if self._index >= self._next_search and not _is_aligned([block]):
            self._search_echo(MAX_SEARCH_WINDOW, MAX_SEARCH_WINDOW // 2)

    def _search_buffered_blocks(self) -> None:
        if self._search_echo(
            max(self._index - self._buffered[0].index, _SEARCH_INTERVAL_SAMPLES), _SEARCH_INTERVAL_SAMPLES
        ):
            self._buffered = [self._analyze_block(block.index, block.samples) for block in self._buffered]
            self._drop_explained_blocks()

    def _search_echo(self, sample_count: int, next_interval: int) -> bool:
        self._next_search = self._index + next_interval
        inbound = np.frombuffer(self._history[-2 * sample_count :], np.int16).astype(np.float32)
        if len(inbound) < _SEARCH_INTERVAL_SAMPLES:
            return False
        return self._tracker.search(
            inbound, self._index - len(inbound), is_echo_expected=self._probation_samples > 0
        )

    def _drop_explained_blocks(self) -> None:
        """Output the leading buffered blocks that hold no speech, muted if the line has an echo."""
        blocks, has_echo = self._buffered, self._tracker.has_echo
        unexplained = [position for position, block in enumerate(blocks) if not block.is_explained]
        count = unexplained[0] if unexplained else len(blocks)
        if has_echo and unexplained and _count_unexplained(blocks) < _MIN_SPEECH_SAMPLES:
            has_ended = self._index - blocks[unexplained[-1]].index >= _MIN_SPEECH_SAMPLES
            count = len(blocks) if has_ended else count
        self._output += [
            np.zeros_like(block.samples) if has_echo else block.samples for block in blocks[:count]
        ]
        del blocks[:count]

    def _release_blocks(self, count: int) -> None:
        self._output += [block.cancellation.output for block in self._buffered[:count]]
        del self._buffered[:count]

    def _flush_buffers(self) -> None:
        self._release_blocks(len(self._buffered))
        self._output.append(np.frombuffer(self._remainder, np.int16).astype(np.float32))
        self._index += len(self._remainder) // 2
        self._append_history(self._remainder)
        self._remainder = b""
        self._emit_output()

    def _emit_output(self) -> None:
        output, self._output = self._output, []
        if output and len(samples := np.concatenate(output)):
            self._on_audio(samples.clip(-32768, 32767).astype(np.int16).tobytes())

    def _append_history(self, pcm: bytes) -> None:
        self._history = (self._history + pcm)[-2 * MAX_SEARCH_WINDOW :]

    def _get_noise_limit(self) -> float:
        return _NOISE_MARGIN * self._noise_floor.power + _SILENCE_POWER


def _count_unexplained(blocks: list[_Block]) -> int:
    return sum(len(block.samples) for block in blocks if not block.is_explained)


def _is_aligned(blocks: list[_Block]) -> bool:
    """Return whether the predicted echo is in `blocks`, in which case the delay has not changed."""
    predicted_energy = sum(block.cancellation.predicted_energy for block in blocks)
    energy_change = sum(block.cancellation.energy_change for block in blocks)
    inbound_energy = sum(float(block.samples.dot(block.samples)) for block in blocks)
    is_measurable = predicted_energy > _MIN_MEASURABLE_SHARE * inbound_energy
    return is_measurable and energy_change < _ALIGNED_ERROR_RATIO * predicted_energy
