"""The caller's turns. Each stays queued until an agent answers it, so no handoff can lose one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from livekit.agents.llm import ChatMessage

from hookflash.session.core.activation import Activation, TurnReading
from hookflash.session.core.playout_snapshot import PlayoutSnapshot


@dataclass(eq=False)
class UserTurn:
    text: str
    """Unmasked, unlike `message`."""
    message: ChatMessage
    masked_text: str
    playout: PlayoutSnapshot
    """Taken when the caller began this turn."""
    is_dtmf: bool = False
    audio: bytes = b""
    is_continuation: bool = False
    """The previous turn was a false ending, and this is the rest of it."""
    reader: Activation | None = None

    def replace_text(self, text: str) -> None:
        self.text = self.masked_text = text

    def prepend_earlier_parts(self, reading: TurnReading) -> None:
        self.text = f"{reading.text} {self.text}"
        self.masked_text = f"{reading.masked_text} {self.masked_text}"

    def narrow_text(self, text: str) -> None:
        """Keep only the part `text`. If the turn was masked, its masked form stays whole."""
        self.text, self.masked_text = text, text if self.masked_text == self.text else self.masked_text

    def mark_read(self, reader: Activation) -> None:
        self.reader, self.is_continuation = reader, False


@dataclass(frozen=True)
class DeferredRequest:
    """A later request of a turn that made several. It waits until the one before it has been served."""

    turn: UserTurn
    intent: str | None
    reader: Activation
    """The activation that read the turn. Its agent routes this request too."""


class UserTurnQueue:
    def __init__(self) -> None:
        self._deferred_requests: list[DeferredRequest] = []
        self._unanswered: list[UserTurn] = []
        self.last_turn: UserTurn | None = None
        self.turn_count = 0
        self.tool_round_count = 0
        """Batches of tools that the LLM has run since `last_turn`."""

    def append_turn(self, turn: UserTurn) -> None:
        self._unanswered.append(turn)
        self.last_turn = turn
        self.turn_count += 1
        self.tool_round_count = 0

    @property
    def next_request(self) -> DeferredRequest | None:
        return next(iter(self._deferred_requests), None)

    def defer_request(self, turn: UserTurn, text: str, intent: str | None, reader: Activation) -> None:
        """Queue `text`, which is a part of `turn`."""
        part = replace(turn, is_continuation=False, reader=None)
        part.narrow_text(text)
        self._deferred_requests.append(DeferredRequest(part, intent, reader))

    def discard_requests(self, is_obsolete: Callable[[DeferredRequest], bool]) -> None:
        self._deferred_requests = [request for request in self._deferred_requests if not is_obsolete(request)]

    def resume_next_request(self) -> None:
        """Make `next_request` the latest turn, as if the caller had just said it."""
        self.append_turn(self._deferred_requests.pop(0).turn)

    def record_tool_round(self) -> None:
        self.tool_round_count += 1

    def get_unanswered_messages(self) -> list[ChatMessage]:
        return [turn.message for turn in self._unanswered]

    def get_unread_turns(self, reader: Activation) -> list[UserTurn]:
        return [turn for turn in self._unanswered if turn.reader is not reader]

    def take_turns(self, reader: Activation) -> list[UserTurn]:
        """Remove and return the turns that `reader` has read, because it is answering them."""
        read_turns = [turn for turn in self._unanswered if turn.reader is reader]
        self._unanswered = self.get_unread_turns(reader)
        return read_turns

    def restore_turns(self, turns: Sequence[UserTurn]) -> None:
        self._unanswered[:0] = turns

    def requeue_last_turn(self) -> None:
        if self.last_turn is not None and self.last_turn not in self._unanswered:
            self._unanswered.append(self.last_turn)

    def discard_turn(self, turn: UserTurn) -> None:
        self._unanswered = [other for other in self._unanswered if other is not turn]

    def clear_turns(self) -> None:
        self._unanswered.clear()
