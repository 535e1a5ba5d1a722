"""Reads an idle socket in batches, because a wake-up for each 20 ms frame is a call's largest CPU cost."""

import asyncio

from hookflash.audio.pacing import CLOCK_TOLERANCE_SECONDS
from hookflash.tasks import get_next_tick, now

_READ_INTERVAL_SECONDS = 0.08
"""Shorter than the speech that causes a barge-in, so batching has ended by then."""


class IdleReadThrottle:
    def __init__(self, transport: asyncio.Transport | None) -> None:
        self._transport = transport
        self._timer: asyncio.TimerHandle | None = None

    def pause_reading(self) -> None:
        """Pause reading until the next tick."""
        if self._timer is None and self._transport is not None and self._transport.is_reading():
            self._transport.pause_reading()
            self._timer = asyncio.get_running_loop().call_at(
                get_next_tick(_READ_INTERVAL_SECONDS, now() + CLOCK_TOLERANCE_SECONDS), self.resume_reading
            )

    def resume_reading(self) -> None:
        if self._timer is not None and self._transport is not None:
            self._timer.cancel()
            self._timer = None
            if not self._transport.is_closing():
                self._transport.resume_reading()
