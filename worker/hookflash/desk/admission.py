"""Admission control: limits new calls by call count and event loop lag."""

import asyncio
from collections import deque
from contextlib import suppress

from hookflash.desk.errors import CallRefused, RefusalReason
from hookflash.observability.metrics import REFUSED_CALLS
from hookflash.tasks import now

PROBE_INTERVAL_SECONDS = 0.2
PROBE_COUNT = 15
LAG_THRESHOLD_SECONDS = 0.04
"""Playout is sent 100 ms ahead of real time, so this much lag is still inaudible."""


class EventLoopLagMonitor:
    """Detects sustained lag: more than half of the last `PROBE_COUNT` timers fired late."""

    def __init__(self) -> None:
        self._late_probes = deque([False] * PROBE_COUNT, maxlen=PROBE_COUNT)

    @property
    def is_lagging(self) -> bool:
        return sum(self._late_probes) > PROBE_COUNT // 2

    def record_lag(self, lag_seconds: float) -> None:
        self._late_probes.append(lag_seconds > LAG_THRESHOLD_SECONDS)

    async def run(self) -> None:
        while True:
            deadline = now() + PROBE_INTERVAL_SECONDS
            await asyncio.sleep(PROBE_INTERVAL_SECONDS)
            self.record_lag(now() - deadline)


class AdmissionController:
    """Counts the calls that are live or being dialed, and decides whether to admit another."""

    def __init__(self, lag_monitor: EventLoopLagMonitor, max_calls: int, min_calls_for_overload: int) -> None:
        self._lag_monitor = lag_monitor
        self._max_calls = max_calls
        self._min_calls_for_overload = min_calls_for_overload
        self._is_draining = False
        self._call_count = 0
        self._idle = asyncio.Event()
        self._idle.set()

    @property
    def max_calls(self) -> int:
        return self._max_calls

    @property
    def is_draining(self) -> bool:
        return self._is_draining

    @property
    def refusal_reason(self) -> RefusalReason | None:
        """The reason for which a new call would be refused, or None if it would be admitted."""
        if self._is_draining:
            return "draining"
        if self._call_count >= self._max_calls:
            return "full"
        if self._call_count >= self._min_calls_for_overload and self._lag_monitor.is_lagging:
            return "overloaded"
        return None

    @property
    def load(self) -> float:
        """The used fraction of `max_calls`, or 1 while new calls are refused."""
        return 1.0 if self.refusal_reason else self._call_count / self._max_calls

    def set_max_calls(self, max_calls: int) -> None:
        self._max_calls = max_calls

    def set_draining(self, is_draining: bool) -> None:
        self._is_draining = is_draining

    def acquire_slot(self, *, is_reserved: bool = False) -> None:
        """Count one more call, or raise `CallRefused`. A call with `is_reserved` is never refused."""
        if not is_reserved and (reason := self.refusal_reason) is not None:
            REFUSED_CALLS.labels(reason).inc()
            raise CallRefused(reason)
        self._call_count += 1
        self._idle.clear()

    def release_slot(self) -> None:
        self._call_count -= 1
        if self._call_count == 0:
            self._idle.set()

    async def wait_until_idle(self, timeout: float) -> bool:
        """Return whether all slots were released within `timeout` seconds."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), timeout)
        return self._idle.is_set()
