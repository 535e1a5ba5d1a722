"""Tracks the users of one call whose audio leg has not connected yet."""

import asyncio


class PendingJoins:
    """Holds at most one join task per user, until that task finishes."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def __contains__(self, user: str) -> bool:
        return user in self._tasks

    def add_join(self, user: str, task: asyncio.Task[None]) -> None:
        """Register `task`. The previous join of `user` must have been cancelled with `cancel_join`."""
        self._tasks[user] = task
        task.add_done_callback(lambda _: self._tasks.pop(user))

    async def cancel_join(self, user: str) -> None:
        """Return once `user` has no pending join, including one that started during the wait."""
        while (task := self._tasks.get(user)) is not None:
            task.cancel()
            await asyncio.wait([task])
