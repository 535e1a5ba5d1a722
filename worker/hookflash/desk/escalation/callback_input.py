"""Groups the caller's speech, text and DTMF into turns for the callback dialog."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

MAX_PENDING_TURNS = 8
MAX_TEXT_LENGTH = 1000


@dataclass(frozen=True)
class CallerTurn:
    text: str
    is_dtmf: bool = False


class CallbackInput:
    """`get_key_timeout(keys)` returns the seconds to wait for another key."""

    def __init__(self, get_key_timeout: Callable[[str], float]) -> None:
        self._get_key_timeout = get_key_timeout
        self._turns: asyncio.Queue[CallerTurn] = asyncio.Queue(MAX_PENDING_TURNS)
        self._keys = ""
        self._key_timer: asyncio.TimerHandle | None = None
        self._has_input = asyncio.Event()

    @property
    def has_input(self) -> bool:
        return self._has_input.is_set()

    def add_text(self, text: str) -> None:
        self._add_turn(CallerTurn(text[:MAX_TEXT_LENGTH]))

    def add_key(self, key: str) -> None:
        """A # with no keys before it is ignored, because it ends keys that were already complete."""
        if key != "#":
            self._keys += key
            self._has_input.set()
        self.cancel_key_timer()
        if key != "#" and (timeout := self._get_key_timeout(self._keys)):
            self._key_timer = asyncio.get_running_loop().call_later(timeout, self._commit_keys)
        elif self._keys:
            self._commit_keys()

    def cancel_key_timer(self) -> None:
        if self._key_timer is not None:
            self._key_timer.cancel()

    async def wait_for_input(self) -> None:
        """Return when a turn has begun, which for DTMF is at its first key."""
        await self._has_input.wait()

    async def take_turn(self) -> CallerTurn:
        turn = await self._turns.get()
        if self._turns.empty() and not self._keys:
            self._has_input.clear()
        return turn

    def _commit_keys(self) -> None:
        keys, self._keys = self._keys, ""
        self._add_turn(CallerTurn(keys, is_dtmf=True))

    def _add_turn(self, turn: CallerTurn) -> None:
        with suppress(asyncio.QueueFull):
            self._turns.put_nowait(turn)
        self._has_input.set()
