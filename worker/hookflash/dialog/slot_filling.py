"""Validates field values, and stores those that come from a tool or another agent."""

from typing import Any

from hookflash.dialog import values
from hookflash.dialog.context import DialogContext
from hookflash.dialog.state import DialogState
from hookflash.graph.conditions import parse_condition
from hookflash.graph.fields import Gather
from hookflash.graph.graph import get_fields

_YES_NO_FIELD = Gather("answer", type="yes_no")


def is_valid_value(field: Gather, value: Any, dialog_state: DialogState, context: DialogContext) -> bool:
    if isinstance(field.validate, str):
        scope = context.build_scope(dialog_state, **{field.name: value, "value": value})
        return parse_condition(field.validate).is_satisfied(scope)
    return field.validate is None or bool(field.validate(value))


def store_trusted_values(
    trusted_values: dict[str, Any], dialog_state: DialogState, context: DialogContext
) -> list[str]:
    """Store and lock values from another agent or a tool, and return the stored names.

    A value that fails coercion or validation is skipped, so that its field is prompted for.
    """
    declared_fields = {field.name: field for field in get_fields(dialog_state.agent)}
    stored_names = []
    for name, value in trusted_values.items():
        if value is None:
            continue
        if (field := declared_fields.get(name)) and field.option_source is None:
            try:
                value = values.coerce_value(value, field, context.locale)
            except ValueError:
                continue
            if not is_valid_value(field, value, dialog_state, context):
                continue
        dialog_state.discard_value(name)
        dialog_state.fields[name] = value
        dialog_state.locked.add(name)
        stored_names.append(name)
    return stored_names


def get_unlocked_fields(dialog_state: DialogState) -> list[Gather]:
    return [
        field
        for field in dialog_state.gather
        if field.name not in dialog_state.locked and not field.needs_options
    ]


def classify_non_answer(text: str, context: DialogContext) -> str:
    """Return the status of a turn that contains no value, such as `wait` or `repeat`."""
    return values.extract_values(text, [], _YES_NO_FIELD, context.locale).status
