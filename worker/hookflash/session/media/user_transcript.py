"""Records the caller's words, masked, in the history, the events and the captions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from livekit.agents.llm import ChatMessage

from hookflash.graph.events import UserEvent
from hookflash.lines.line import Line
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.history import ChatHistory
from hookflash.session.media.user_text_masker import UserTextMasker

InputKind = Literal["speech", "text", "keys"]


@dataclass(frozen=True, kw_only=True)
class UserTranscript:
    line: Line
    stack: ActivationStack
    history: ChatHistory
    text_masker: UserTextMasker
    events: EventBus

    def show_caption(self, text: str) -> None:
        self.line.show({"event": "caption", "role": "caller", "text": self.text_masker.mask_user_text(text)})

    def record_turn(self, text: str, kind: InputKind) -> ChatMessage:
        masked_text = self.text_masker.register_turn(text)
        message = self._add_message("user", f"[keypad] {masked_text}" if kind == "keys" else masked_text)
        self.events.emit_event(UserEvent(masked_text, kind))
        self.line.show({"event": "user", "text": masked_text if self.line.has_audio else text})
        return message

    def record_hold_transcript(self, transcript: Sequence[tuple[str, str]]) -> None:
        """Add each (speaker, text) pair to the history. The caller's name is `caller`."""
        for speaker, masked_text in self.text_masker.register_transcript(transcript):
            if speaker == "caller":
                self._add_message("user", masked_text)
            else:
                self._add_message("assistant", f"[{speaker}] {masked_text}")

    def _add_message(self, role: Literal["user", "assistant"], text: str) -> ChatMessage:
        message = ChatMessage(role=role, content=[text])
        self.history.add_items(self.stack.active.view, message)
        return message
