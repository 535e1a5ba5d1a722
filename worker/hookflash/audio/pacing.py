"""Real-time pacing of outbound audio."""

from typing import Protocol

from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.tasks import get_next_tick, now, sleep_until

CLOCK_TOLERANCE_SECONDS = 0.002
"""A timer may fire this much before its deadline."""
_MIN_CHUNK_BYTES = BYTES_PER_SECOND // 100
_REFILL_INTERVAL_RATIO = 0.4
"""The interval between refills of the sink's buffer, relative to the lead."""


class AudioSink(Protocol):
    """The outbound half of a line."""

    @property
    def lead(self) -> float:
        """Seconds of audio that may be sent ahead of real time."""

    def play(self, pcm: bytes) -> None: ...

    def clear(self) -> None: ...


class PlayoutPacer:
    """Tracks when the audio sent to `sink` finishes playing, so that a sender stays within its lead.

    A timer-driven sender uses `get_writable_byte_count` and `get_refill_time`. A coroutine uses `play`.
    """

    def __init__(self, sink: AudioSink) -> None:
        self._sink = sink
        self._ends_at = now()
        self._reduced_lead_until = float("-inf")

    @property
    def ends_at(self) -> float:
        """The event loop time at which the audio sent so far ends, or ended."""
        return self._ends_at

    def send(self, pcm: bytes) -> None:
        """Send `pcm` immediately, after the audio that the sink has buffered."""
        starts_at = max(self._ends_at, now())
        self._sink.play(pcm)
        self._ends_at = starts_at + len(pcm) / BYTES_PER_SECOND

    async def play(self, pcm: bytes) -> None:
        """Send one short chunk, and wait until the sink has no more than its lead buffered."""
        self.send(pcm)
        await sleep_until(self._ends_at - self._get_lead(now()))

    async def drain(self) -> None:
        """Wait until the audio sent so far has been played."""
        await sleep_until(self._ends_at)

    def clear(self) -> None:
        """Discard the audio that the sink has not played."""
        self._sink.clear()
        self._ends_at = min(self._ends_at, now())

    def reduce_lead(self, duration_seconds: float) -> None:
        """Halve the lead for `duration_seconds`."""
        self._reduced_lead_until = now() + duration_seconds

    def get_writable_byte_count(self) -> int:
        """Return how many bytes can be sent now without exceeding the lead, in multiples of 10 ms."""
        current_time = now()
        limit = current_time + self._get_lead(current_time) + CLOCK_TOLERANCE_SECONDS
        byte_count = int((limit - max(self._ends_at, current_time)) * BYTES_PER_SECOND)
        return max(0, byte_count - byte_count % _MIN_CHUNK_BYTES)

    def get_refill_time(self, after: float) -> float:
        """Return the first refill tick after `after`. All calls share the ticks, which saves wake-ups."""
        return get_next_tick(self._get_lead(now()) * _REFILL_INTERVAL_RATIO, after)

    def _get_lead(self, current_time: float) -> float:
        return self._sink.lead / 2 if current_time < self._reduced_lead_until else self._sink.lead
