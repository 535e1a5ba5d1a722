"""Finds the field values in an LLM's tool arguments that the caller has not confirmed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hookflash.dialog.state import DialogState
from hookflash.graph.fields import Gather

_MIN_PHONE_DIGIT_COUNT = 7


def find_unconfirmed_arguments(json_arguments: str, dialog_state: DialogState) -> list[str]:
    """Return the fields that need a read-back and match an argument by name or by value."""
    try:
        arguments = list(_iter_scalars("", json.loads(json_arguments)))
    except ValueError:
        return []  # the tool's own argument validation rejects the call
    pending_values = {
        name: value for name, value in dialog_state.fields.items() if name in dialog_state.unverified
    } | dialog_state.unconfirmed
    return [
        field.name
        for field in dialog_state.gather
        if field.name in pending_values
        and any(
            name == field.name or _matches_value(argument, pending_values[field.name], field)
            for name, argument in arguments
        )
    ]


def _iter_scalars(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield each scalar in the JSON `value`, with the key of the innermost object that holds it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _iter_scalars(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _iter_scalars(name, item)
    elif value is not None:
        yield name, value


def _matches_value(argument: Any, value: Any, field: Gather) -> bool:
    """Ignore case, punctuation and a country code. A boolean is too common to identify a field."""
    if isinstance(argument, bool) or isinstance(value, bool):
        return False
    if field.kind in ("number", "money"):
        try:
            return float(re.sub(r"[^\w.-]", "", str(argument))) == float(value)
        except ValueError:
            return False
    argument_text, value_text = (re.sub(r"\W", "", str(item)).casefold() for item in (argument, value))
    if field.kind == "phone" and len(argument_text) >= _MIN_PHONE_DIGIT_COUNT:
        return value_text.endswith(argument_text)
    return argument_text == value_text
