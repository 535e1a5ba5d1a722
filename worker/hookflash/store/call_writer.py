"""Converts one call's events to rows.

Only counting runs on the event loop. Redaction and JSON encoding run on the writer thread.
"""

import time
from functools import cached_property, partial
from typing import Any

from hookflash.graph.calls import Caller
from hookflash.graph.events import (
    AgentEvent,
    ErrorEvent,
    EscalationEvent,
    Event,
    HandoffCompletedEvent,
    UserEvent,
)
from hookflash.store.caller_key import normalize_caller_number
from hookflash.store.history import split_words
from hookflash.store.store import Store
from hookflash.store.tables import calls, events

SEARCHABLE_KEYS = {"user": "text", "say": "text", "field": "value", "escalation": "reason"}
"""For each event type, the key whose value is indexed for search."""
SUMMARY_EVENT_TYPES = {*SEARCHABLE_KEYS, "agent", "handoff_completed", "error"}
MAX_SEARCH_WORDS = 5_000


class CallWriter:
    def __init__(
        self, store: Store, call_id: str, line: str, caller: Caller, *, region: str, recorded: bool = False
    ) -> None:
        self._store = store
        self._call_id = call_id
        self._caller = caller
        self._region = region
        self._seq = 0
        self._closed_at: float | None = None
        self._summary: dict[str, Any] = {
            "id": call_id,
            "worker": store.worker_id,
            "status": "live",
            "line": line,
            "number": caller.number,
            "dialled": caller.dialled,
            "started_at": time.time(),
            "ended_at": None,
            "end_reason": None,
            "agent": None,
            "path": (),
            "turns": 0,
            "handoffs": 0,
            "errors": 0,
            "queue": None,
            "recorded": recorded,
        }
        self._search_words: dict[str, None] = {}  # accessed only by the writer thread
        # This write has no key, so no later summary replaces it and it stays ahead of the call's events.
        store.enqueue_write(
            store.build_insert_ignore(calls), partial(self._build_call_row, dict(self._summary))
        )

    def add(self, event: Event) -> None:
        self._seq += 1
        row = partial(self._build_event_row, self._seq, time.time(), event.to_json())
        self._store.enqueue_write(self._store.build_insert_ignore(events), row)
        if event.event in SUMMARY_EVENT_TYPES:
            self._update_summary(event)
            self._save_summary()
        elif event.event == "close":
            self._closed_at = time.time()

    def end(self, reason: str) -> None:
        self._summary.update(status="ended", ended_at=self._closed_at or time.time(), end_reason=reason)
        self._save_summary()

    def _update_summary(self, event: Event) -> None:
        summary = self._summary
        match event:
            case UserEvent():
                summary["turns"] += 1
            case AgentEvent(agent=agent) if agent != summary["agent"]:
                summary.update(agent=agent, path=(*summary["path"], agent))
            case HandoffCompletedEvent(outcome="success"):
                summary["handoffs"] += 1
            case ErrorEvent():
                summary["errors"] += 1
            case EscalationEvent(queue=queue) if queue:
                summary["queue"] = queue

    def _save_summary(self) -> None:
        row = partial(self._build_call_row, dict(self._summary))
        self._store.enqueue_write(self._store.build_upsert(calls), row, key=(calls.name, self._call_id))

    def _build_event_row(self, seq: int, timestamp: float, event: dict[str, Any]) -> dict[str, Any]:
        data = self._store.redaction.filter_event(event)
        searchable_value = data.get(SEARCHABLE_KEYS.get(data["event"], ""))
        if searchable_value is not None and len(self._search_words) < MAX_SEARCH_WORDS:
            self._search_words.update(dict.fromkeys(split_words(str(searchable_value))))
        return {"call_id": self._call_id, "seq": seq, "at": timestamp, "data": data}

    def _build_call_row(self, summary: dict[str, Any]) -> dict[str, Any]:
        caller_key, name = self._caller_key_and_name
        labels = [caller_key, name, summary["number"], summary["dialled"], *summary["path"]]
        words = dict.fromkeys(split_words(" ".join(filter(None, labels)))) | self._search_words
        return {**summary, "caller_key": caller_key, "name": name, "words": " ".join(words)}

    @cached_property
    def _caller_key_and_name(self) -> tuple[str | None, str | None]:
        number, name = self._caller.number, self._caller.name
        caller_key = number and normalize_caller_number(number, self._region)
        return caller_key, name and self._store.redaction.apply_hook(name)
