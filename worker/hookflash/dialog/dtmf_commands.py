"""Reads DTMF input as commands."""

from hookflash.dialog import values
from hookflash.dialog.commands import Clarify, Command, Confirm, CorrectField, Deny, SetField
from hookflash.dialog.context import DialogContext
from hookflash.dialog.state import DialogState
from hookflash.graph.fields import Gather

_YES_NO_FIELD = Gather("answer", type="yes_no")


def read_dtmf(keys: str, dialog_state: DialogState, context: DialogContext) -> list[Command]:
    field, no_match = dialog_state.awaited_field, dialog_state.no_match
    if field is None:
        return []
    if dialog_state.is_reading_back:
        return [_read_confirmation(keys, field, dialog_state, context)]
    if no_match and (option_index := values.parse_choice(keys, list(no_match.options))) is not None:
        return [SetField(field, no_match.candidates[option_index])]
    result = values.parse_dtmf(keys, field, context.locale)
    if field.name in result.values:
        return [SetField(field, result.values[field.name])]
    return [Clarify(result.status, tuple(result.options), tuple(result.candidates))]


def _read_confirmation(
    keys: str, field: Gather, dialog_state: DialogState, context: DialogContext
) -> Command:
    is_affirmed = values.parse_dtmf(keys, _YES_NO_FIELD, context.locale).values.get(_YES_NO_FIELD.name)
    if is_affirmed is not None:
        return Confirm() if is_affirmed else Deny()
    value = values.parse_dtmf(keys, field, context.locale).values.get(field.name)
    if value is None:
        return Clarify("unconfirmed")
    return Confirm() if value == dialog_state.unconfirmed[field.name] else CorrectField(field, value)
