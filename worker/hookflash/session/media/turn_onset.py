"""When the caller's current turn began, relative to playout and to their previous turn."""

from hookflash.session.core.playout_snapshot import PlayoutSnapshot
from hookflash.speech.playout import PlayoutQueue

_MAX_CONTINUATIONS = 3
"""A continuation costs no retry, so without a limit a caller could guess a validated value for free."""


class TurnOnset:
    def __init__(self, playout: PlayoutQueue) -> None:
        self._playout = playout
        self._spoken_turn_end: PlayoutSnapshot | None = None
        self._continuation_count = 0
        self.utterance_start = self.keys_start = PlayoutSnapshot.take(playout)
        self.is_continuation = False

    def record_utterance_start(self) -> None:
        self.utterance_start = PlayoutSnapshot.take(self._playout)
        turn_end = self._spoken_turn_end
        self.is_continuation = turn_end is not None and self.utterance_start.is_continuation_of(turn_end)

    def record_first_key(self) -> None:
        self.keys_start = PlayoutSnapshot.take(self._playout)

    def record_commit(self, *, is_speech: bool) -> bool:
        """Return whether the committed turn continues the previous one."""
        is_continuation, self.is_continuation = self.is_continuation and is_speech, False
        self._continuation_count = self._continuation_count + 1 if is_continuation else 0
        can_continue = is_speech and self._continuation_count < _MAX_CONTINUATIONS
        self._spoken_turn_end = PlayoutSnapshot.take(self._playout) if can_continue else None
        return is_continuation
