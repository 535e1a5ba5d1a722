"""A caller's line that can outlive its connection, so that a human agent stays on the call."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from hookflash.lines.line import Line, LineEventHandler, TransferOutcome

RECONNECT_TIMEOUT_SECONDS = 20.0
_RECOVERABLE_REASONS = frozenset({"connection_lost", "superseded"})
_MAX_MISSED_NOTICE_COUNT = 50


class ReconnectableLine(Line):
    """If `should_wait()` when the connection is lost, the hang-up is delayed for `replace_connection`."""

    def __init__(self, connection: Line, should_wait: Callable[[], bool]) -> None:
        super().__init__(connection.caller)
        self.kind, self.has_audio, self.lead = connection.kind, connection.has_audio, connection.lead
        self._connection = connection
        self._should_wait = should_wait
        self._reconnect_timer: asyncio.TimerHandle | None = None
        self._disconnected = asyncio.Event()
        self._missed_notices: deque[Mapping[str, Any]] = deque(maxlen=_MAX_MISSED_NOTICE_COUNT)

    @property
    def prompts_silence(self) -> bool:  # type: ignore[override]
        return self._connection.prompts_silence

    @property
    def is_awaiting_reconnect(self) -> bool:
        return self._reconnect_timer is not None and self.end_reason is None

    def replace_connection(self, connection: Line) -> None:
        self._cancel_timer()
        self._connection, self._disconnected = connection, asyncio.Event()
        while self._missed_notices:
            connection.show(self._missed_notices.popleft())
        connection.attach(self)

    async def wait_until_disconnected(self) -> None:
        """Return when the current connection has ended."""
        await self._disconnected.wait()

    def attach(self, owner: LineEventHandler) -> None:
        super().attach(owner)
        self._connection.attach(self)

    def on_audio(self, pcm: bytes) -> None:
        if self.owner is not None:
            self.owner.on_audio(pcm)

    def on_text(self, text: str) -> None:
        if self.owner is not None:
            self.owner.on_text(text)

    def on_key(self, key: str) -> None:
        if self.owner is not None:
            self.owner.on_key(key)

    def on_hangup(self, reason: str) -> None:
        if reason in _RECOVERABLE_REASONS and self._should_wait():
            loop = asyncio.get_running_loop()
            self._reconnect_timer = loop.call_later(RECONNECT_TIMEOUT_SECONDS, self.ended, reason)
        else:
            self.ended(reason)
        self._disconnected.set()

    def play(self, pcm: bytes) -> None:
        self._connection.play(pcm)

    def clear(self) -> None:
        self._connection.clear()

    async def hang_up(self, reason: str) -> None:
        self._cancel_timer()
        self._disconnected.set()
        await self._connection.hang_up(reason)

    def show(self, notice: Mapping[str, Any]) -> None:
        if self.is_awaiting_reconnect:
            self._missed_notices.append(notice)
        else:
            self._connection.show(notice)

    def note_idle(self, is_idle: bool) -> None:
        self._connection.note_idle(is_idle)

    async def send_keys(self, keys: str) -> None:
        await self._connection.send_keys(keys)

    async def transfer(self, address: str) -> TransferOutcome:
        return await self._connection.transfer(address)

    def _cancel_timer(self) -> None:
        if self._reconnect_timer is not None:
            self._reconnect_timer.cancel()
            self._reconnect_timer = None
