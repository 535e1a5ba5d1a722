"""Conversation threads, which let a caller resume after a lost connection."""

import asyncio
import hashlib
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hookflash.graph.calls import CheckpointStore, load_with_timeout
from hookflash.lines.line import Line

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ConversationThread:
    token: str
    """The secret that the client presents to resume."""
    resumed: bool

    @property
    def id(self) -> str:
        """The stored ID. It is a hash, so it does not reveal `token` or collide with a `chat --thread` ID."""
        return "web-" + hashlib.sha256(self.token.encode(errors="replace")).hexdigest()[:40]


class ConversationThreadRegistry:
    def __init__(self, checkpoints: CheckpointStore | None) -> None:
        self._checkpoints = checkpoints
        self._active_lines: dict[str, tuple[Line, asyncio.Event]] = {}

    @asynccontextmanager
    async def claim_thread(self, token: str | None, line: Line) -> AsyncIterator[ConversationThread]:
        """Assign the thread of `token` to `line`, after hanging up any other line that holds it."""
        thread = await self.get_or_create_thread(token)
        while thread.id in self._active_lines:
            old_line, released = self._active_lines[thread.id]
            await old_line.hang_up("superseded")
            await released.wait()
        released = asyncio.Event()
        self._active_lines[thread.id] = line, released
        try:
            yield thread
        finally:
            del self._active_lines[thread.id]
            released.set()

    async def get_or_create_thread(self, token: str | None) -> ConversationThread:
        """Return the thread of `token`, or a new thread if it is unknown, so clients cannot choose tokens."""
        if token:
            thread = ConversationThread(token, resumed=True)
            if thread.id in self._active_lines or await self._is_resumable(thread):
                return thread
        return ConversationThread(secrets.token_urlsafe(32), resumed=False)

    async def _is_resumable(self, thread: ConversationThread) -> bool:
        """False if the thread is unknown, its call has ended, or the store is unavailable."""
        if self._checkpoints is None:
            return False
        try:
            snapshot = await load_with_timeout(self._checkpoints, thread.id)
        except Exception as error:
            logger.error("starting a new call, because the checkpoint could not be loaded: %r", error)
            return False
        return snapshot is not None and not snapshot.get("ended")
