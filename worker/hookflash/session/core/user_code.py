"""Runs a user's hook or tool with a timeout, and captures its result or exception."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from hookflash.graph.errors import HookError
from hookflash.livekit_compat.agent_binding import translate_agent_task_error
from hookflash.session.core.event_bus import EventBus
from hookflash.tasks import StateCondition, TaskSet, maybe_await, now

_current_task: ContextVar[UserCodeTask | None] = ContextVar("hookflash_user_code_task", default=None)


def get_current_user_code() -> UserCodeTask | None:
    """Return the unfinished hook or tool that the calling code is part of."""
    task = _current_task.get()
    return task if task is not None and not task.is_done else None


@contextmanager
def pause_timeout() -> Iterator[None]:
    """Exclude the block, such as a wait for playout, from the current hook's or tool's timeout."""
    task = get_current_user_code()
    if task is not None:
        task.pause_timer()
    try:
        yield
    finally:
        if task is not None:
            task.resume_timer()


class UserCodeTask:
    def __init__(
        self,
        name: str,
        function: Callable[[], Any],
        timeout: float,
        tasks: TaskSet,
        changes: StateCondition,
        *,
        blocks_transitions: bool,
    ) -> None:
        self.name = name
        self.blocks_transitions = blocks_transitions
        """No other agent can be entered while it runs."""
        self.is_done = False
        self.error: BaseException | None = None
        self.has_child = False
        """It awaits an agent that talks to the caller, so its own transition must not await it."""
        self._changes = changes
        self._timeout = self._remaining_seconds = timeout
        self._pause_count = 0
        self._timer = asyncio.get_running_loop().call_later(timeout, self._expire)
        self._task = tasks.spawn(self._run(function))
        self._task.add_done_callback(lambda _: self._finish(asyncio.CancelledError()))

    @property
    def failure(self) -> Exception | None:
        """The exception or timeout that ended it. Cancellation is not a failure."""
        return self.error if isinstance(self.error, Exception) else None

    async def wait(self) -> None:
        await self._changes.wait_until(lambda: self.is_done)

    def mark_has_child(self) -> None:
        self.has_child = True
        self._changes.notify()

    def cancel(self) -> None:
        """Cancel on the next loop iteration, so that a hook that was due always starts."""
        asyncio.get_running_loop().call_soon(self._cancel_now)

    def pause_timer(self) -> None:
        self._pause_count += 1
        if self._pause_count == 1:
            self._remaining_seconds = self._timer.when() - now()
            self._timer.cancel()

    def resume_timer(self) -> None:
        self._pause_count -= 1
        if not self._pause_count and not self.is_done:
            self._timer = asyncio.get_running_loop().call_later(self._remaining_seconds, self._expire)

    async def _run(self, function: Callable[[], Any]) -> None:
        _current_task.set(self)
        try:
            await maybe_await(function())
        except Exception as error:
            self._finish(error)
        except SystemExit as error:  # asyncio would stop the event loop, and with it every call
            self._finish(RuntimeError(f"{self.name} called sys.exit({error.code!r})"))
        else:
            self._finish(None)

    def _finish(self, error: BaseException | None) -> None:
        if not self.is_done:
            self.is_done, self.error = True, error
            self._timer.cancel()
            self._changes.notify()

    def _expire(self) -> None:
        self._finish(TimeoutError(f"{self.name} exceeded its timeout of {self._timeout:g} s"))
        self._task.cancel()

    def _cancel_now(self) -> None:
        if not self.is_done:
            self._task.cancel()
            self._finish(asyncio.CancelledError())


@dataclass(frozen=True, kw_only=True)
class UserCodeRunner:
    hook_timeout: float
    tasks: TaskSet
    changes: StateCondition
    events: EventBus

    def start(
        self,
        name: str,
        function: Callable[[], Any],
        timeout: float | None = None,
        *,
        blocks_transitions: bool = False,
    ) -> UserCodeTask:
        """`timeout` defaults to `hook_timeout`."""
        timeout = self.hook_timeout if timeout is None else timeout
        return UserCodeTask(
            name, function, timeout, self.tasks, self.changes, blocks_transitions=blocks_transitions
        )

    async def run_blocking_hook(
        self, name: str, agent_name: str, function: Callable[[], Any]
    ) -> HookError | None:
        """Run a hook during which no agent can be entered. Report and return its failure."""
        task = self.start(name, function, blocks_transitions=True)
        await task.wait()
        return self.report_hook_failure(task, agent_name)

    def report_hook_failure(self, task: UserCodeTask, agent_name: str) -> HookError | None:
        if task.failure is None:
            return None
        error = HookError(f"{task.name} of {agent_name} failed: {translate_agent_task_error(task.failure)!r}")
        error.__cause__ = task.failure
        self.events.report_error("hook", error, agent_name)
        return error
