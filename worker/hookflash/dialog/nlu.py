"""Natural language understanding: reads a user turn as commands, and has the executor apply them."""

import unicodedata
from collections.abc import Sequence

from hookflash.dialog import values
from hookflash.dialog.always_rules import apply_intent_verdicts, find_always_route
from hookflash.dialog.answers import read_answer, read_confirmation, read_unprompted_values
from hookflash.dialog.command_executor import apply_commands
from hookflash.dialog.commands import (
    Cancel,
    Clarify,
    Command,
    Confirm,
    CorrectField,
    Digress,
    GoBack,
    Repeat,
    Route,
    SetField,
)
from hookflash.dialog.compound_requests import Request, split_requests
from hookflash.dialog.context import DialogContext
from hookflash.dialog.dtmf_commands import read_dtmf
from hookflash.dialog.intents import IntentMatch, classify_intent
from hookflash.dialog.plain_answers import is_open_ended
from hookflash.dialog.repairs import read_repair
from hookflash.dialog.result_requests import find_requested_result
from hookflash.dialog.rules import get_intents
from hookflash.dialog.state import DialogState
from hookflash.dialog.utterances import parse_control_phrase
from hookflash.dialog.values.types import MAX_TEXT_CHARS
from hookflash.graph.agent import Agent
from hookflash.graph.fields import FREE_TEXT_KINDS, Gather

_MAX_YES_NO_WORDS = 3
"""A longer yes or no answer may also contain a request: "no, my bill is wrong"."""
_UNEXPLAINED_TURN_COMMANDS = (Digress(), Clarify("nothing"), Clarify("other_subject"))


async def interpret_turn(
    text: str,
    dialog_state: DialogState,
    context: DialogContext,
    *,
    is_dtmf: bool = False,
    can_confirm: bool = True,
    results: Sequence[str] = (),
) -> list[Request]:
    """Update `dialog_state` from `text`. If it makes several requests, read the first and return all.

    `can_confirm` is False if the read-back has not been played yet. `results` are the responses of
    earlier `Complete` rules, oldest first, which the caller may ask to hear again.
    """
    text = unicodedata.normalize("NFC", text)
    match, always_route = IntentMatch(), None
    if not is_dtmf:
        match = await classify_intent(text, get_intents(dialog_state.agent, context.always))
        always_route = await find_always_route(text, dialog_state, context)
    is_open_turn = not (is_dtmf or always_route or dialog_state.awaited_field)
    if requests := await split_requests(text, dialog_state) if is_open_turn else []:
        text, match = requests[0].text, requests[0].match
    awaited_field, ambiguous_intents = dialog_state.awaited_field, dialog_state.ambiguous_intents
    dialog_state.begin_turn(text, is_dtmf=is_dtmf, can_confirm=can_confirm)
    choice_index = _parse_intent_choice(text, ambiguous_intents, is_dtmf) if ambiguous_intents else None
    commands: list[Command]
    if always_route is not None:
        commands = [*filter(_is_typed_value, _read_fields(text, dialog_state, context)), always_route]
    elif choice_index is not None:
        commands = [Route(ambiguous_intents[choice_index], 1.0)]
    elif is_dtmf:
        commands = read_dtmf(text, dialog_state, context)
    elif result_text := find_requested_result(text, results):
        commands = [Repeat(result_text)]
    else:
        commands = _read_speech(text, match, dialog_state, context)
    can_use_llm = context.has_llm and _can_show_llm(text, awaited_field, context)
    apply_commands(commands, dialog_state, context, can_use_llm=can_use_llm)
    apply_intent_verdicts(dialog_state, context)
    if choice_index is not None or (awaited_field is not None and dialog_state.no_match is None):
        dialog_state.input_keys = ""  # DTMF input that was an answer must not also select a route
    if not (commands or awaited_field or dialog_state.intent):
        dialog_state.ambiguous_intents = list(match.ambiguous_intents)
        dialog_state.is_cancelled &= context.has_llm  # with no LLM, the form is all that it can offer
    return requests


def fill_unprompted_fields(text: str, dialog_state: DialogState, context: DialogContext) -> None:
    """Store the values in `text`, which was said before any question of this agent."""
    awaited_field, no_match = dialog_state.awaited_field, dialog_state.no_match
    dialog_state.await_field(None)
    apply_commands(read_unprompted_values(text, dialog_state, context), dialog_state, context)
    dialog_state.awaited_field, dialog_state.no_match = awaited_field, no_match


def _can_show_llm(text: str, awaited_field: Gather | None, context: DialogContext) -> bool:
    if awaited_field is None or not awaited_field.sensitive:
        return True
    return values.mask_sensitive_values(text, [awaited_field], awaited_field, context.locale) == text


def _read_speech(
    text: str, match: IntentMatch, dialog_state: DialogState, context: DialogContext
) -> list[Command]:
    commands, field = _read_fields(text, dialog_state, context), dialog_state.awaited_field
    if match.name is None or any(intent.name == match.name for intent in get_intents(None, context.always)):
        return commands
    route = Route(match.name, match.confidence)
    if any(isinstance(command, CorrectField | GoBack) for command in commands):
        return commands
    if field is None or not _has_answer(commands, field):
        return _add_route(route, commands, text, field)
    # An answer such as "AUTO-123" or "no thanks" can match an intent without being a new request.
    if dialog_state.is_reading_back or field.kind == "yes_no":
        return commands if len(text.split()) <= _MAX_YES_NO_WORDS else [*commands, route]
    if dialog_state.intent is None:
        is_doubtful = any(isinstance(item, SetField) and item.needs_read_back for item in commands)
        return _add_route(route, commands, text, field) if is_doubtful else [*commands, route]
    if field.kind in FREE_TEXT_KINDS and dialog_state.intent != route.intent and not _has_digits(text):
        return [route]
    return commands


def _read_fields(text: str, dialog_state: DialogState, context: DialogContext) -> list[Command]:
    field = dialog_state.awaited_field
    if len(text) <= MAX_TEXT_CHARS:
        is_in_form = field is not None or dialog_state.is_cancelled
        if is_in_form and (command := _read_control_phrase(text, field, dialog_state, context)):
            return [command]
        if command := read_repair(text, dialog_state, context.locale):
            return [command]
    if field is None:
        return read_unprompted_values(text, dialog_state, context)
    if dialog_state.is_reading_back:
        return read_confirmation(text, field, dialog_state, context)
    return read_answer(text, field, dialog_state, context)


def _read_control_phrase(
    text: str, field: Gather | None, dialog_state: DialogState, context: DialogContext
) -> Command | None:
    """The awaited field has first claim: "cancel" may be an option, or the action that it asks about."""
    command = parse_control_phrase(text)
    if command is None or field is None:
        return command
    if dialog_state.is_reading_back or field.kind not in ("choice", "yes_no"):
        return command
    if field.kind == "yes_no" and "cancel" in text.lower() and "cancel" in field.prompt.lower():
        return Clarify("nothing")
    is_answer = values.extract_values(text, [], field, context.locale).status == "value"
    return None if is_answer and (field.kind == "choice" or not isinstance(command, GoBack)) else command


def _add_route(route: Route, commands: list[Command], text: str, field: Gather | None) -> list[Command]:
    """Return `route` after those of `commands` that are not another reading of the same words."""
    if field is not None and field.kind in FREE_TEXT_KINDS and not _has_digits(text):
        return [route]
    return [
        *(
            item
            for item in commands
            if item not in _UNEXPLAINED_TURN_COMMANDS and not isinstance(item, Cancel)
        ),
        route,
    ]


def _is_typed_value(command: Command) -> bool:
    """Whether `command` stores a value that cannot be another reading of a request's words."""
    return (
        isinstance(command, SetField) and not is_open_ended(command.field) and command.field.kind != "yes_no"
    )


def _has_answer(commands: list[Command], field: Gather) -> bool:
    return any(item == Confirm() or (isinstance(item, SetField) and item.field is field) for item in commands)


def _has_digits(text: str) -> bool:
    return any(character.isdigit() for character in text)


def _parse_intent_choice(text: str, ambiguous_intents: list[str], is_dtmf: bool) -> int | None:
    if is_dtmf:
        return int(text) - 1 if text.isdigit() and 0 < int(text) <= len(ambiguous_intents) else None
    return values.parse_choice(text, [name.replace("_", " ") for name in ambiguous_intents])


async def should_return_to_router(
    dialog_state: DialogState, router: Agent, routed_intent: str | None
) -> bool:
    """Whether the last input matches an intent of `router` other than `routed_intent`."""
    intents = get_intents(router, ())
    if not dialog_state.input_text or not intents:
        return False
    return (await classify_intent(dialog_state.input_text, intents)).name not in (None, routed_intent)
