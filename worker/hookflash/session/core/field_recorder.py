"""Publishes changes of fields, and keeps the masked value of each for the call's record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hookflash.dialog.slot_filling import store_trusted_values
from hookflash.dialog.state import DialogState
from hookflash.graph.events import FieldEvent
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.masking import SensitiveValueMasker


@dataclass(eq=False, kw_only=True)
class FieldRecorder:
    contexts: DialogContextFactory
    masker: SensitiveValueMasker
    events: EventBus
    _masked_values: dict[str, Any] = field(init=False, default_factory=dict)

    def get_masked_values(self) -> dict[str, Any]:
        """Mask the values again, because one may hold a value that was found to be sensitive later."""
        masked_values: dict[str, Any] = self.masker.mask_output_data(self._masked_values)
        return masked_values

    def record_changes(self, dialog_state: DialogState, fields_before: Mapping[str, Any]) -> None:
        self.masker.register_values(dialog_state)
        for name, value in dialog_state.fields.items():
            if name not in fields_before or fields_before[name] != value:
                [self._masked_values[name]] = self.masker.mask_output_data({name: value}).values()
                self.events.emit_event(FieldEvent(dialog_state.agent.name, name, self._masked_values[name]))

    def store_and_record(self, dialog_state: DialogState, values: dict[str, Any]) -> list[str]:
        """Store `values` from a tool or another agent, and return the names of those that were valid."""
        fields_before = dict(dialog_state.fields)
        stored_names = store_trusted_values(values, dialog_state, self.contexts.create_context(dialog_state))
        self.record_changes(dialog_state, fields_before)
        return stored_names
