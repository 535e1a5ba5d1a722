"""Applies commands to a `DialogState`. It is the only writer of the values that a caller gives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hookflash.dialog.commands import (
    AppendFragment,
    Cancel,
    Clarify,
    Command,
    Confirm,
    CorrectField,
    Deny,
    Digress,
    GoBack,
    Repeat,
    Route,
    SetField,
    Skip,
    Wait,
)
from hookflash.dialog.context import DialogContext
from hookflash.dialog.derived_values import invalidate_derived_values
from hookflash.dialog.slot_filling import is_valid_value
from hookflash.dialog.state import DialogState, ExitRequest, NoMatch
from hookflash.graph.fields import Gather

_LLM_STATUSES = ("nothing", "unknown", "other_subject")
_MAX_FREE_DIGRESSIONS = 3
"""Side questions at one field that use no retry, if there is no LLM to answer them."""


def apply_commands(
    commands: Sequence[Command],
    dialog_state: DialogState,
    context: DialogContext,
    *,
    can_use_llm: bool = False,
) -> list[str]:
    """Apply `commands` in order, and return the names of the fields whose values were invalid.

    `can_use_llm` is whether the LLM may be given the turn if `commands` do not account for it.
    """
    executor = _CommandExecutor(dialog_state, context, can_use_llm)
    for command in commands:
        executor.apply_command(command)
    return executor.invalid_names


class _CommandExecutor:
    def __init__(self, dialog_state: DialogState, context: DialogContext, can_use_llm: bool) -> None:
        self._state = dialog_state
        self._context = context
        self._can_use_llm = can_use_llm
        self._asked_field = dialog_state.awaited_field
        self.invalid_names: list[str] = []
        # Unless a command answers it, the pending question is asked again.
        self._repetition = replace(
            dialog_state.no_match or NoMatch("repeat"), status="repeat", needs_llm=False
        )
        dialog_state.no_match = self._repetition if self._asked_field else None

    def apply_command(self, command: Command) -> None:
        state = self._state
        match command:
            case SetField(field, value, needs_read_back):
                self._set_field(field, value, needs_read_back)
            case CorrectField(field, value):
                self._correct_field(field, value)
            case AppendFragment(text):
                state.partial, state.no_match = text, NoMatch("fragment")
            case Confirm():
                self._confirm_value()
            case Deny() if self._asked_field:
                self._deny_value(self._asked_field)
            case Skip() if self._asked_field:
                self._skip_field(self._asked_field)
            case GoBack(is_restart=True) if not state.has_value_in_progress:
                state.cancel_form()
                state.is_cancelled = False
            case GoBack(field):
                self._go_back(field or self._get_latest_field())
            case Cancel(ends_call):
                state.request_exit(ExitRequest.END_CALL if ends_call else ExitRequest.CANCEL)
            case Repeat(result_text):
                state.result_to_repeat = result_text
            case Wait() if self._asked_field:
                state.no_match = replace(self._repetition, status="wait")
            case Digress():
                self._digress()
            case Route(intent, confidence):
                state.set_intent(intent, confidence)
            case Clarify(status, options, candidates):
                self._clarify(NoMatch(status, options, candidates))

    def _set_field(self, field: Gather, value: Any, needs_read_back: bool) -> None:
        state, is_asked = self._state, field is self._asked_field
        is_new = state.fields.get(field.name) != value
        if not self._store_value(field, value, needs_read_back):
            return
        if needs_read_back:
            state.unverified.add(field.name)
        if is_asked:
            self._close_question()
        elif is_new and field.name in state.fields:
            state.unverified.add(field.name)

    def _correct_field(self, field: Gather, value: Any) -> None:
        state = self._state
        if not self._store_value(field, value, needs_read_back=field.name in state.unconfirmed):
            if field is not self._asked_field:
                self._go_back(field)
                state.awaited_field, state.no_match = field, NoMatch("invalid")
        elif field is self._asked_field and field.name in state.unconfirmed:
            self._record_failure(NoMatch("corrected"))
        else:
            state.corrected_field = field
            if field is self._asked_field:
                self._close_question()

    def _store_value(self, field: Gather, value: Any, needs_read_back: bool) -> bool:
        state = self._state
        if not is_valid_value(field, value, state, self._context):
            self.invalid_names.append(field.name)
            if field is self._asked_field:
                state.unconfirmed.pop(field.name, None)
                state.partial = ""
                self._record_failure(NoMatch("invalid"))
            return False
        state.is_cancelled = False
        if state.fields.get(field.name) == value:
            return True
        repeats_action = field.name in state.fields and invalidate_derived_values(field, state)
        state.discard_value(field.name)
        if field.confirm or needs_read_back or repeats_action:
            state.unconfirmed[field.name] = value
        else:
            state.fields[field.name] = value
        return True

    def _confirm_value(self) -> None:
        state = self._state
        if state.played_read_back is None:
            return
        name, value = state.played_read_back
        if name in state.unconfirmed and state.unconfirmed[name] == value:
            state.fields[name] = state.unconfirmed.pop(name)
            state.unverified.discard(name)
            self._close_question()

    def _deny_value(self, field: Gather) -> None:
        invalidate_derived_values(field, self._state)
        self._state.discard_value(field.name)
        self._state.partial = ""
        self._record_failure(NoMatch("denied"))

    def _skip_field(self, field: Gather) -> None:
        if field.required:
            self._record_failure(NoMatch("required"))
            return
        self._state.clear_field(field.name)
        self._state.skipped.add(field.name)
        self._close_question()

    def _get_latest_field(self) -> Gather | None:
        state = self._state
        return state.awaited_field if state.has_value_in_progress else next(iter(state.get_answers()), None)

    def _go_back(self, field: Gather | None) -> None:
        state = self._state
        state.is_cancelled, state.partial = False, ""
        if field is None:
            return
        invalidate_derived_values(field, state)
        state.discard_value(field.name)
        state.reset_retries(field.name)
        state.reopened_field = field
        self._close_question()

    def _digress(self) -> None:
        state, field = self._state, self._state.awaited_field
        if self._can_use_llm:
            state.no_match = replace(
                self._repetition if field else NoMatch(""), status="digression", needs_llm=True
            )
        elif field is not None:
            state.no_match = replace(self._repetition, status="digression")
            state.digression_counts[field.name] += 1
            if state.digression_counts[field.name] > _MAX_FREE_DIGRESSIONS:
                state.retries[field.name] += 1

    def _clarify(self, no_match: NoMatch) -> None:
        if self._can_use_llm and no_match.status in _LLM_STATUSES:
            self._state.no_match = replace(self._repetition, status=no_match.status, needs_llm=True)
            if no_match.status == "unknown" and self._asked_field:  # the LLM cannot supply the value either
                self._state.retries[self._asked_field.name] += 1
        elif no_match.status in ("wait", "repeat"):
            self._state.no_match = replace(self._repetition, status=no_match.status)
        else:
            self._state.partial = ""
            self._record_failure(no_match)

    def _record_failure(self, no_match: NoMatch) -> None:
        self._state.no_match = no_match
        if self._asked_field is not None:
            self._state.retries[self._asked_field.name] += 1

    def _close_question(self) -> None:
        self._state.clear_pending_question()
        self._state.partial = ""
