"""Test clocks: a fixed wall clock, and an event loop that runs on virtual time."""

import asyncio
import functools
import selectors
import time
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Any, ParamSpec, TypeVar
from zoneinfo import ZoneInfo

P = ParamSpec("P")
T = TypeVar("T")


def create_fixed_clock(fixed_time: datetime | None, timezone: str) -> Callable[[], datetime] | None:
    """Return a clock that always gives `fixed_time`. A naive `fixed_time` is interpreted in `timezone`."""
    if fixed_time is None:
        return None
    local_time = (
        fixed_time.astimezone(ZoneInfo(timezone))
        if fixed_time.tzinfo
        else fixed_time.replace(tzinfo=ZoneInfo(timezone))
    )
    return lambda: local_time


class _VirtualTimeSelector(selectors.DefaultSelector):
    def __init__(self, real_time_for_sockets: bool) -> None:
        super().__init__()
        self.now = 0.0
        self.skips_waits = True
        self.real_time_for_sockets = real_time_for_sockets
        self.executor_job_count = 0
        self._last_select_at = time.monotonic()

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        has_registered_socket = len(self.get_map()) > 1  # the loop always registers its own wake-up socket
        if not self.skips_waits or (self.real_time_for_sockets and has_registered_socket):
            ready = super().select(timeout)
            self.now += time.monotonic() - self._last_select_at
        elif self.executor_job_count or timeout is None:
            ready = super().select(0 if timeout == 0 else None)
        elif not (ready := super().select(0)):
            self.now += timeout
        self._last_select_at = time.monotonic()
        return ready


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock jumps to the next timer when all tasks are waiting.

    Executor jobs take no virtual time. With `mind_sockets`, the loop runs in real time while it waits on a
    socket, so that timeouts do not expire before the peer can respond.
    """

    def __init__(self, *, mind_sockets: bool = False) -> None:
        self._clock = _VirtualTimeSelector(mind_sockets)
        super().__init__(self._clock)

    def skip_waits(self, skipping: bool) -> None:
        self._clock.skips_waits = skipping

    def time(self) -> float:
        return self._clock.now

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        future = super().run_in_executor(executor, func, *args)
        self._clock.executor_job_count += 1
        future.add_done_callback(self._handle_executor_job_done)
        return future

    def _handle_executor_job_done(self, _: object) -> None:
        self._clock.executor_job_count -= 1


def virtual_time(test: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Decorate an async test so that it runs on a `VirtualTimeLoop`."""

    @functools.wraps(test)
    def run_test(*args: P.args, **kwargs: P.kwargs) -> T:
        with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
            return runner.run(test(*args, **kwargs))

    return run_test
