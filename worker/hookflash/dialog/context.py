"""The call-level inputs to a dialog decision, and the variable scope that is built from them."""

import dataclasses
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hookflash.dialog.state import DialogState
from hookflash.dialog.values import Locale
from hookflash.graph.calls import Caller
from hookflash.graph.fields import Gather
from hookflash.graph.rules import Rule


@dataclass(frozen=True)
class DialogContext:
    state: Mapping[str, Any]
    caller: Caller
    now: datetime
    region: str
    has_llm: bool
    always: tuple[Rule, ...]
    is_open: bool = True
    open_queues: Mapping[str, bool] = dataclasses.field(default_factory=dict)
    """Whether each declared queue is open, by name."""
    intent_verdicts: Mapping[str, bool] = dataclasses.field(default_factory=dict)
    """Whether the LLM found each `decide="llm"` intent in the turn, for those that it decided."""

    @property
    def locale(self) -> Locale:
        return Locale(self.now.date(), self.region, self.caller.number)

    def build_scope(self, dialog_state: DialogState, /, **extra: Any) -> Mapping[str, Any]:
        """Return the variables for conditions and templates. `extra` takes precedence."""
        builtin_variables = {
            "intent": {"category": dialog_state.intent, "confidence": dialog_state.confidence},
            "caller": self.caller,
            "payload": dialog_state.payload,
            "state": self.state,
            "step": dialog_state.step.name if dialog_state.step else None,
            "key": dialog_state.input_keys or None,
            "input": dialog_state.input_text or None,
            "today": self.now.date(),
            "now": self.now,
            "is_open": self.is_open,
            "queues": {name: {"is_open": is_open} for name, is_open in self.open_queues.items()},
        }
        return VariableScope(extra, dialog_state.fields, dict(self.state), builtin_variables)

    def get_missing_field(self, dialog_state: DialogState) -> Gather | None:
        """Return the next field to read back or prompt for. A falsy value in `state` counts as unset."""
        reopened_name = dialog_state.reopened_field.name if dialog_state.reopened_field else None
        for field in dialog_state.gather:
            if field.name in dialog_state.unconfirmed or field.name == reopened_name:
                return field
        for field in dialog_state.gather:
            if (
                (field.required or (field.ask and field.name not in dialog_state.skipped))
                and dialog_state.fields.get(field.name) is None
                and not self.state.get(field.name)
            ):
                return field
        return None


class VariableScope(ChainMap[str, Any]):
    """Supports `scope.name` as well as `scope["name"]`. An unset attribute is None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)
