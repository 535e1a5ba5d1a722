"""Filters conversation data before it is stored, according to HOOKFLASH_TRANSCRIPTS and `App.redact`."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from hookflash.graph.events import EVENT_METADATA_KEYS

logger = logging.getLogger(__name__)

REDACTION_FAILED = "[redaction failed]"

HISTORY_METADATA_KEYS = frozenset({"id", "type", "role", "call_id", "name", "agent", "created_at"})


@dataclass
class RedactionPolicy:
    transcripts: bool = True
    redact: Callable[[str], str] | None = None

    def filter_text(self, text: str) -> str:
        return self.apply_hook(text) if self.transcripts else ""

    def filter_data(self, value: Any) -> Any:
        """Return JSON `value` with each string and number redacted, or None if transcripts are disabled."""
        return self._redact_data(value) if self.transcripts else None

    def filter_event(self, event: Mapping[str, Any]) -> dict[str, Any]:
        filtered = {}
        for key, value in event.items():
            if key in EVENT_METADATA_KEYS or (key == "reason" and event.get("event") == "close"):
                filtered[key] = value
            elif key == "detail":
                filtered[key] = self.filter_event(value)
            elif self.transcripts:
                filtered[key] = self._redact_data(value)
        return filtered

    def filter_snapshot(self, snapshot: dict[str, Any]) -> dict[str, Any]:
        """Filter the parts of a checkpoint that hold conversation data: `history`, `state` and `fields`."""
        if self.transcripts and self.redact is None:
            return snapshot
        return snapshot | {
            "history": self._redact_data(snapshot["history"], HISTORY_METADATA_KEYS)
            if self.transcripts
            else [],
            "state": self._omit_redacted_values(snapshot["state"]),
            "stack": [
                frame | {"fields": self._filter_fields(frame["fields"])} for frame in snapshot["stack"]
            ],
        }

    def apply_hook(self, text: str) -> str:
        """Apply the `redact` hook, whether or not transcripts are enabled.

        If the hook fails, return `REDACTION_FAILED`. Its error message may contain `text`, so only the error
        type is logged.
        """
        if self.redact is None:
            return text
        try:
            result = self.redact(text)
            if not isinstance(result, str):
                raise TypeError
        except Exception as error:
            logger.error("App.redact must return a string, but failed with %s", type(error).__name__)
            return REDACTION_FAILED
        return result

    def _filter_fields(self, groups: dict[str, Any]) -> dict[str, Any]:
        if not self.transcripts:
            return {}
        return {
            name: self._omit_redacted_values(group) if isinstance(group, dict) else self._redact_data(group)
            for name, group in groups.items()
        }

    def _omit_redacted_values(self, values: dict[str, Any]) -> dict[str, Any]:
        """Omit the values that the hook would change.

        A resumed call would treat a masked value as real, but asks again for a missing one.
        """
        return {name: value for name, value in values.items() if self._redact_data(value) == value}

    def _redact_data(self, value: Any, metadata_keys: Collection[str] = ()) -> Any:
        if self.redact is None or value is None or isinstance(value, bool):
            return value
        if isinstance(value, Mapping):
            return {
                key: item if key in metadata_keys else self._redact_data(item, metadata_keys)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._redact_data(item, metadata_keys) for item in value]
        redacted = self.apply_hook(str(value))
        return value if redacted == str(value) else redacted
