"""Masks every attribute of an event that is not known to be metadata, so a new event is masked by default."""

from dataclasses import fields, replace
from functools import cache
from typing import Any

from hookflash.graph.events import EVENT_METADATA_KEYS, CloseEvent, ErrorEvent, Event, get_json_key
from hookflash.session.core.masking import SensitiveValueMasker


def mask_event(event: Event, masker: SensitiveValueMasker) -> Event:
    if isinstance(event, CloseEvent):
        return event
    if isinstance(event, ErrorEvent):
        return replace(event, message=masker.mask_diagnostic(event.message))
    changes: dict[str, Any] = {}
    event_type: type = type(event)
    for name in _list_content_attributes(event_type):
        value = getattr(event, name)
        masked_value = masker.mask_output_data(value)
        if name == "detail":
            masked_value |= {key: item for key, item in value.items() if key in EVENT_METADATA_KEYS}
        if masked_value is not value:
            changes[name] = masked_value
    return replace(event, **changes) if changes else event


@cache
def _list_content_attributes(event_type: type) -> list[str]:
    return [field.name for field in fields(event_type) if get_json_key(field.name) not in EVENT_METADATA_KEYS]
