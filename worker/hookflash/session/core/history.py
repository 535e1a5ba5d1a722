"""The call's chat history, and the view of it that each activation may see."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from livekit.agents.llm import ChatContext, ChatItem, ChatMessage

from hookflash.graph.history import History
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.speech.segment import SpeechSegment

_MAX_ANCESTOR_COUNT = 8


@dataclass(eq=False)
class HistoryView:
    """All the items that one activation's LLM may be sent."""

    items: list[ChatItem] = field(default_factory=list)
    ancestors: list[HistoryView] = field(default_factory=list)
    """Views that this one inherited whole. Their late tool results are added here too."""

    def get_last_agent_text(self) -> str:
        for item in reversed(self.items):
            if isinstance(item, ChatMessage) and item.role == "assistant" and item.content:
                return item.text_content or ""
        return ""

    def has_item(self, item_id: str) -> bool:
        return any(item.id == item_id for item in self.items)

    def add_missing(self, items: Iterable[ChatItem]) -> None:
        known_ids = {item.id for item in self.items}
        self.items += [item for item in items if item.id not in known_ids]


class ChatHistory:
    def __init__(self, masker: SensitiveValueMasker) -> None:
        self.items: list[ChatItem] = []
        self._masker = masker
        self._queued_segments: dict[str, SpeechSegment] = {}

    def add_items(self, view: HistoryView, *items: ChatItem) -> None:
        self.items += items
        view.items += items

    def restore_items(self, items: Iterable[ChatItem]) -> None:
        self.items += items

    def add_note(self, view: HistoryView, text: str) -> None:
        """Add a system message, which the LLM sees and the caller does not hear."""
        self.add_items(view, ChatMessage(role="system", content=[self._masker.mask_text(text)]))

    def add_tool_result(self, view: HistoryView, live_views: Iterable[HistoryView], *items: ChatItem) -> None:
        """Add `items` to `view`, and to each of `live_views` that inherited it whole."""
        self.add_items(view, *items)
        for live_view in live_views:
            if view in live_view.ancestors:
                live_view.items += items

    def add_queued_speech(self, view: HistoryView, segment: SpeechSegment) -> ChatMessage:
        """Append an empty assistant message, whose content `set_played_text` sets when playout ends."""
        message = ChatMessage(role="assistant", content=[], extra={"agent": segment.agent})
        self._queued_segments[message.id] = segment
        self.add_items(view, message)
        return message

    def set_played_text(self, message: ChatMessage, played_text: str, interrupted: bool) -> None:
        del self._queued_segments[message.id]
        message.content = [played_text] if played_text else []
        message.interrupted = interrupted

    def get_llm_items(self, view: HistoryView, limit: int) -> list[ChatItem]:
        """Return the newest `limit` items, masked, assuming that queued speech will be played whole."""
        newest_first: list[ChatItem] = []
        for item in reversed(view.items):
            if (segment := self._queued_segments.get(item.id)) and (text := segment.text.strip()):
                item = ChatMessage(id=item.id, role="assistant", content=[text])
            if has_content(item):
                newest_first.append(self._mask_item(item))
            if len(newest_first) >= limit and item.type != "function_call_output":  # keep the call too
                break
        return newest_first[::-1]

    def inherit_view(self, source: HistoryView, policy: History, has_summary: bool) -> HistoryView:
        if policy.mode == "full":
            return HistoryView(list(source.items), [*source.ancestors[-_MAX_ANCESTOR_COUNT:], source])
        if policy.mode == "last_n" or (policy.mode == "auto" and not has_summary):
            messages = [item for item in source.items if is_dialogue(item) and self._has_text(item)]
            return HistoryView(messages[-policy.count :])
        return HistoryView()

    def _mask_item(self, item: ChatItem) -> ChatItem:
        """Mask again, because a value may have been found to be sensitive after `item` was added."""
        changes: dict[str, object] = {}
        if item.type == "message":
            changes["content"] = [
                self._masker.mask_text(part) if isinstance(part, str) else part for part in item.content
            ]
        elif item.type == "function_call":
            changes["arguments"] = self._masker.mask_json(item.arguments)
        elif item.type == "function_call_output":
            changes["output"] = self._masker.mask_text(item.output)
        is_changed = any(getattr(item, name) != value for name, value in changes.items())
        return item.model_copy(update=changes) if is_changed else item

    def _has_text(self, item: ChatItem) -> bool:
        segment = self._queued_segments.get(item.id)
        return bool(segment.text.strip()) if segment else has_content(item)


def create_chat_context(items: Iterable[ChatItem]) -> ChatContext:
    return ChatContext(list(filter(has_content, items)))


def has_content(item: ChatItem) -> bool:
    return not isinstance(item, ChatMessage) or bool(item.content)


def is_dialogue(item: ChatItem) -> bool:
    return isinstance(item, ChatMessage) and item.role in ("user", "assistant")
