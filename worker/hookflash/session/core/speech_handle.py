"""The handle that `say` and `generate_reply` return."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

from hookflash.session.core.user_code import get_current_user_code, pause_timeout
from hookflash.speech.playout import PlayoutQueue
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import StateCondition


class SpeechHandle:
    """A reply's handle has no `segment` until its generation starts, which `start_reply` forces."""

    def __init__(
        self,
        playout: PlayoutQueue,
        changes: StateCondition,
        segment: SpeechSegment | None = None,
        *,
        instructions: str = "",
        start_reply: Callable[[], None] = lambda: None,
    ) -> None:
        self.segment = segment
        self.instructions = instructions
        self.is_dropped = False
        self._playout = playout
        self._changes = changes
        self._start_reply = start_reply

    def done(self) -> bool:
        return self.is_dropped or (self.segment is not None and self.segment.finished.is_set())

    @property
    def interrupted(self) -> bool:
        return self.is_dropped or (self.segment is not None and self.segment.interrupted)

    def interrupt(self) -> None:
        self.is_dropped = self.is_dropped or not self.done()
        self._playout.interrupt(lambda segment: segment is self.segment)

    async def wait_for_playout(self) -> None:
        """Return when the speech has been played, interrupted or dropped."""
        if self.segment is None and not self.is_dropped and get_current_user_code():
            self._start_reply()  # the turn loop waits for the hook or tool that is now waiting for this
        with pause_timeout():
            await self._changes.wait_until(self.done)

    def __await__(self) -> Generator[Any, None, None]:
        return self.wait_for_playout().__await__()

    def attach_segment(self, segment: SpeechSegment) -> None:
        self.segment = segment

    def drop(self) -> None:
        self.is_dropped = True

    def copy_request(self) -> SpeechHandle:
        """Return a new handle with the same instructions and no segment."""
        return SpeechHandle(self._playout, self._changes, instructions=self.instructions)
