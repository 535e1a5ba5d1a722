"""Task ownership, waiting and periodic work on the event loop."""

import asyncio
import inspect
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

logger = logging.getLogger(__name__)

_MAX_CANCEL_ATTEMPTS = 4
_CANCEL_TIMEOUT_SECONDS = 0.25


def now() -> float:
    """Return the event loop's time, so that tests can run on virtual time."""
    return asyncio.get_running_loop().time()


async def maybe_await(result: Any) -> Any:
    """Return the result of a user function, which may be sync or async."""
    return await result if inspect.iscoroutine(result) else result


async def sleep_until(deadline: float) -> None:
    if deadline > now():
        await asyncio.sleep(deadline - now())


def get_next_tick(period: float, after: float) -> float:
    """Return the first multiple of `period` after `after`. Calls that share ticks share loop wake-ups."""
    return (after // period + 1) * period


async def run_until_first_done(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Run `coroutines` until one returns or raises `ConnectionError`, and cancel the others."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(coroutine) for coroutine in coroutines]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
    except* ConnectionError:
        pass


class TaskHealth:
    """The outcome of the latest run of each recurring background task."""

    def __init__(self) -> None:
        self._errors: dict[str, Exception] = {}
        self._started_at: dict[str, float] = {}

    @property
    def errors(self) -> Mapping[str, Exception]:
        """The exception of each task whose latest run failed, by task name."""
        return self._errors

    def get_running_seconds(self, name: str) -> float:
        """Return the duration of the current run of the task `name`, or 0 if it is not running."""
        started_at = self._started_at.get(name)
        return 0.0 if started_at is None else time.monotonic() - started_at

    @contextmanager
    def track_run(self, name: str, expected_errors: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Record and suppress an exception of the block.

        Consecutive failures of one type are logged once. `expected_errors` are logged without a traceback.
        """
        self._started_at[name] = time.monotonic()  # not `now`: metrics are collected in another thread
        try:
            yield
        except Exception as error:
            if type(self._errors.get(name)) is not type(error):
                logger.error("%s failed: %s", name, error, exc_info=not isinstance(error, expected_errors))
            self._errors[name] = error
        else:
            self._errors.pop(name, None)
        finally:
            self._started_at.pop(name, None)


@asynccontextmanager
async def run_periodically(
    name: str,
    interval_seconds: float,
    work: Callable[[], Awaitable[object]],
    *,
    expected_errors: tuple[type[Exception], ...] = (),
    health: TaskHealth | None = None,
) -> AsyncIterator[None]:
    """Call `work` on entry and then at each interval, until exit. `health` tracks each run."""
    health = health or TaskHealth()

    async def repeat_work() -> None:
        while True:
            with health.track_run(name, expected_errors):
                await work()
            await asyncio.sleep(interval_seconds)

    task = asyncio.create_task(repeat_work(), name=name)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


class TaskSet:
    """Owns tasks. It passes their exceptions to `on_crash`, and cancels and awaits them on close."""

    def __init__(self, on_crash: Callable[[BaseException], None]) -> None:
        self._on_crash = on_crash
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(coroutine)
        self._running.add(task)
        task.add_done_callback(self._handle_task_done)
        return task

    def on_close(self, release: Callable[[], Coroutine[Any, Any, None]]) -> Callable[[], object]:
        """Run `release` when this set closes, or earlier if the returned function is called."""

        async def release_on_cancel() -> None:
            try:
                await asyncio.Event().wait()
            finally:
                await release()

        task = self.spawn(release_on_cancel())
        return lambda: asyncio.get_running_loop().call_soon(task.cancel)

    def owns_current(self) -> bool:
        return asyncio.current_task() in self._running

    def _handle_task_done(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._on_crash(error)

    async def wait_finished(self, timeout: float) -> None:
        """Wait for the tasks to finish, and cancel those that are still running after `timeout` seconds."""
        if self._running:
            await asyncio.wait(self._running, timeout=timeout)
        await self.aclose()

    async def aclose(self) -> None:
        """Cancel and await the tasks. The wait is bounded, because user code may suppress cancellation."""
        for _ in range(_MAX_CANCEL_ATTEMPTS):
            if not self._running:
                return
            for task in self._running:
                task.cancel()
            await asyncio.wait(self._running, timeout=_CANCEL_TIMEOUT_SECONDS)


class StateCondition:
    """Lets tasks wait for a predicate on shared state. Code that changes the state calls `notify`."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()

    def notify(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def wait_until(self, predicate: Callable[[], object], timeout: float | None = None) -> bool:
        """Return False if `timeout` expired before `predicate` was true."""
        try:
            async with asyncio.timeout(timeout):
                while not predicate():
                    await self._changed.wait()
        except TimeoutError:
            return False
        return True
