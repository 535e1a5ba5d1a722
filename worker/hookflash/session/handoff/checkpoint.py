"""Saves a call as JSON data, from which a later call on its thread resumes."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from livekit.agents import llm
from pydantic import TypeAdapter

from hookflash.graph.calls import FINAL_CLOSE_REASONS, CheckpointStore, load_with_timeout
from hookflash.graph.errors import AuthorError, HookflashError
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.checkpoint_masking import mask_snapshot
from hookflash.session.core.escalation import SavedEscalation
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.history import ChatHistory, HistoryView, has_content
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.phases import Phase, PhaseMachine
from hookflash.session.core.rule_progress import get_rule_progress
from hookflash.session.core.tool_journal import ToolJournal
from hookflash.session.core.user_state import UserState
from hookflash.session.handoff.snapshot_frames import FrameConverter, convert_to_json

VERSION = 2
COMMIT_TIMEOUT_SECONDS = 3.0
ESCALATION_EXPIRY_SECONDS = 300.0
"""A caller who returns later than this after leaving is no longer queued."""
_CHAT_ITEMS = TypeAdapter(list[llm.ChatItem])
_EMPTY_SNAPSHOT: dict[str, Any] = {"version": VERSION, "state": {}, "history": [], "stack": [], "tools": []}


@dataclass(eq=False, kw_only=True)
class Checkpointer:
    store: CheckpointStore
    thread_id: str
    call_id: str
    frames: FrameConverter
    journal: ToolJournal
    stack: ActivationStack
    history: ChatHistory
    user_state: UserState
    masker: SensitiveValueMasker
    phases: PhaseMachine
    events: EventBus
    escalation: SavedEscalation | None = field(init=False, default=None)
    _is_enabled: bool = field(init=False, default=False)
    _epoch: int = field(init=False, default_factory=lambda: time.time_ns() // 1000)
    """Greater than that of every earlier session on the thread, so that the store can reject their writes."""
    _last_snapshot: dict[str, Any] = field(init=False, default_factory=_EMPTY_SNAPSHOT.copy)
    """The latest snapshot that was taken outside a swap."""
    _closing_stack: Sequence[Activation] = field(init=False, default=())

    async def load_checkpoint(self) -> list[Activation]:
        """Return the saved stack as far as its agents can be entered. It may be empty.

        If the store is unavailable, the call starts anew and is never saved, so it cannot be resumed.
        """
        try:
            snapshot = await load_with_timeout(self.store, self.thread_id)
        except Exception as error:
            message = f"the checkpoint could not be loaded, so this call cannot be resumed: {error!r}"
            self.events.report_error("session", HookflashError(message))
            self._end_thread()
            return []
        if snapshot and snapshot.get("version") not in (1, VERSION):
            raise AuthorError(
                f"this thread was saved in format {snapshot.get('version')}; upgrade hookflash to open it"
            )
        activations = self._restore_snapshot(snapshot) if snapshot else []
        self._is_enabled = True
        return activations

    def set_escalation(self, escalation: SavedEscalation | None) -> None:
        if not self.phases.is_closing:
            self.escalation = escalation
            self.save_checkpoint()

    def save_checkpoint(self) -> None:
        """Queue a write. A failure is reported and does not end the call."""
        if not self._is_enabled:
            return
        try:
            self.store.save(self.thread_id, self.call_id, self._build_current_snapshot())
        except Exception as error:
            self.events.report_error("session", error)

    async def commit_checkpoint(self) -> None:
        """Return when the store has the checkpoint. A store without `commit` only queues it."""
        if not self._is_enabled:
            return
        snapshot = self._build_current_snapshot()
        if commit := getattr(self.store, "commit", None):
            async with asyncio.timeout(COMMIT_TIMEOUT_SECONDS):
                await commit(self.thread_id, self.call_id, snapshot)
        else:
            self.store.save(self.thread_id, self.call_id, snapshot)

    def prepare_close(self, reason: str) -> None:
        """End the thread, or keep the stack for later saves. Call this before the phase is `CLOSING`."""
        if not self._is_enabled:
            return
        # A caller who was cut off during the result of a tool must hear it, and not start the request anew.
        completion = get_rule_progress(self.stack.active).completion
        has_unheard_result = bool(completion and completion.rule and completion.rule.call)
        if reason in FINAL_CLOSE_REASONS or (self.phases.phase is Phase.ENDING and not has_unheard_result):
            self._end_thread()
            return
        self._closing_stack = self._get_stable_stack()

    def _end_thread(self) -> None:
        self._is_enabled = False
        try:
            snapshot = _EMPTY_SNAPSHOT | {"ended": True, "epoch": self._epoch}
            self.store.save(self.thread_id, self.call_id, snapshot)
        except Exception as error:
            self.events.report_error("session", error)

    def _get_stable_stack(self) -> Sequence[Activation]:
        """Return nothing during a swap, and the stack as it was at the close once that has begun."""
        if self.phases.is_closing:
            return self._closing_stack
        return () if self.phases.phase is Phase.SWAPPING else tuple(self.stack.activations)

    def _build_current_snapshot(self) -> dict[str, Any]:
        if activations := self._get_stable_stack():
            self._last_snapshot = self._build_snapshot(activations)
            return self._last_snapshot
        # The last snapshot has no result of a later tool, so the outcome of such a tool is unknown.
        records = {record["key"]: record for record in self._last_snapshot["tools"]}
        for record in self.journal.to_json():
            if not records.get(record["key"], {}).get("succeeded"):
                records[record["key"]] = record | {"succeeded": False}
        return self._last_snapshot | {"tools": list(records.values()), "epoch": self._epoch}

    def _build_snapshot(self, activations: Sequence[Activation]) -> dict[str, Any]:
        items_by_id: dict[str, llm.ChatItem] = {}
        frames: list[dict[str, Any]] = []
        for activation in activations:
            if activation.link and activation.link.result:  # the code that awaits it does not survive
                break
            max_item_count = self.frames.graph.app.limits.context_items
            items = list(filter(has_content, activation.view.items[-max_item_count:]))
            items_by_id |= {item.id: item for item in items}
            frame = self.frames.create_frame(activation) | {"view": [item.id for item in items]}
            if frames and frame["route"] in frames[-1]["suppressed"]:
                frames[-1]["suppressed"].remove(frame["route"])  # it fires again if the child is not restored
            frames.append(frame)
        snapshot = {
            "version": VERSION,
            "epoch": self._epoch,
            "state": convert_to_json(dict(self.user_state.state)),
            "history": _CHAT_ITEMS.dump_python(
                list(items_by_id.values()), mode="json", exclude_none=True, fallback=str
            ),
            "stack": frames,
            "unsaved_agents": [activation.agent.name for activation in activations[len(frames) :]],
            "tools": self.journal.to_json(),
        }
        if self.escalation is not None:
            left_at = time.time() if self.phases.is_closing else None
            snapshot["escalation"] = self.escalation.metadata | {"left_at": left_at}
            frames[0]["fields"]["escalation"] = self.frames.serialize_values(self.escalation.fields)
        return mask_snapshot(snapshot, self.masker)

    def _restore_snapshot(self, snapshot: dict[str, Any]) -> list[Activation]:
        self._epoch = max(self._epoch, snapshot.get("epoch", 0) + 1)
        if snapshot.get("ended"):
            return []
        self._last_snapshot = {"tools": []} | snapshot
        self.user_state.restore_state(self.frames.graph.app, snapshot.get("state") or {})
        self.journal.restore_records(snapshot.get("tools") or [])
        items_by_id = {item.id: item for item in _CHAT_ITEMS.validate_python(snapshot.get("history") or [])}
        self.history.restore_items(items_by_id.values())
        frames = snapshot["stack"]
        activations: list[Activation] = []
        for frame in frames:
            items = [items_by_id[item_id] for item_id in frame["view"] if item_id in items_by_id]
            view = HistoryView(items[1:] if items and items[0].type == "function_call_output" else items)
            parent = activations[-1] if activations else None
            if (activation := self.frames.restore_frame(frame, snapshot["version"], view, parent)) is None:
                break
            activations.append(activation)
        lost_names = [frame["agent"] for frame in frames[len(activations) :]]
        self.journal.record_lost_agents([*lost_names, *snapshot.get("unsaved_agents", ())])
        metadata = snapshot.get("escalation")
        if metadata and time.time() - (metadata["left_at"] or math.inf) < ESCALATION_EXPIRY_SECONDS:
            if metadata["then"] not in self.frames.graph.agents:
                metadata = metadata | {"then": None}
            self.escalation = SavedEscalation(metadata, (frames[0].get("fields") or {}).get("escalation", {}))
        return activations
