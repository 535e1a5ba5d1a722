"""Reads a turn as the answer to the awaited field or to its read-back. It changes no state."""

import re
from collections.abc import Mapping
from typing import Any

from hookflash.dialog import values
from hookflash.dialog.commands import (
    AppendFragment,
    Cancel,
    Clarify,
    Command,
    Confirm,
    CorrectField,
    Deny,
    Digress,
    Repeat,
    SetField,
    Skip,
    Wait,
)
from hookflash.dialog.context import DialogContext
from hookflash.dialog.repairs import parse_repair_turn
from hookflash.dialog.slot_filling import classify_non_answer, get_unlocked_fields
from hookflash.dialog.state import DialogState
from hookflash.dialog.utterances import is_question, is_request, parse_control_phrase, split_clauses
from hookflash.dialog.value_edits import describes_digit_edit, edit_value
from hookflash.dialog.values.field_keywords import get_entity_type
from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.vocabulary import get_content_words, make_word_set, split_words
from hookflash.graph.fields import FREE_TEXT_KINDS, Gather

_OPEN_ENDED_FIELD = re.compile(
    r"(?i)\b(?:question|message|problem|issue|reason|descri\w+|comment|feedback|note|query|request|summary"
    r"|detail|symptom|topic|complaint|tell me|help|wrong|happen\w*|why|about|anything)s?\b"
)
_RESERVATION = re.compile(r"(?i)\b(?:instead|rather|actually|but|wait|first|before)\b")
_ALTERNATIVE = re.compile(r"(?i)\b(?:instead|only if|unless|as long as|on second thoughts?)\b")
_REFUSAL = re.compile(r"(?i)\W*(?:no|nope|none|no,? thanks?(?: you)?|not really)\W*")
_RETRACTION = re.compile(r"(?i)\W*(?:oh\W+)?(?:no|wait|oops)\b(?:,| wait| no| sorry)")
_LEADING_EDITING_TERMS = re.compile(r"(?i)^(?:\W*\b(?:actually|oops|(?:sorry|wait|no)(?=,)|no wait)\b)+\W*")
_POLITE_ORDER = re.compile(r"(?i)(?:can|could|may) i (?:please )?(?:get|have|order) (?P<item>.+)")
_HESITATION = re.compile(r"(?i)\W*(?:\w+\W+)?let(?: me|'s) (?:see|think)[,.]+ (?P<answer>\S+(?: \S+){0,2})")
_ECHO_QUESTION = re.compile(r"(?i)\W*(?:sorry\W+)?(?:what(?:'s| is) that|(?:the|my) what)\W*")
_CLOSING_WORDS = make_word_set("all everything done nothing else nope finished whole thing")
_COMMANDS_BY_STATUS: dict[str, Command] = {"wait": Wait(), "repeat": Repeat()}


def read_unprompted_values(text: str, dialog_state: DialogState, context: DialogContext) -> list[Command]:
    fields = get_unlocked_fields(dialog_state)
    return _build_set_commands(values.extract_values(text, fields, None, context.locale).values, fields)


def read_answer(text: str, field: Gather, dialog_state: DialogState, context: DialogContext) -> list[Command]:
    no_match = dialog_state.no_match
    if no_match and (option_index := values.parse_choice(text, list(no_match.options))) is not None:
        return [SetField(field, no_match.candidates[option_index])]
    if not field.required and field.kind != "yes_no" and _REFUSAL.fullmatch(text):
        return [Skip()]
    fields = get_unlocked_fields(dialog_state)
    if field.kind in FREE_TEXT_KINDS and (hesitation := _HESITATION.fullmatch(text)):
        text = hesitation["answer"] if get_content_words(hesitation["answer"]) else text
    result = values.extract_values(_strip_editing_terms(text, field), fields, field, context.locale)
    if dialog_state.partial and (commands := _join_fragment(text, result, field, dialog_state, context)):
        return commands
    if field.name in result.values:
        if get_entity_type(field) == "string":  # "a headache since Monday" does not change the day
            fields = [other for other in fields if other is field or other.name not in dialog_state.fields]
        return _account_for_turn(text, field, _build_set_commands(result.values, fields), context)
    new_values = {
        name: value for name, value in result.values.items() if dialog_state.fields.get(name) != value
    }
    commands = _build_set_commands(new_values, fields)
    if _ECHO_QUESTION.fullmatch(text):
        return [Repeat()]
    if command := _COMMANDS_BY_STATUS.get(result.status):
        return [*commands, command]
    if result.status == "unknown" and not field.required:
        return [*commands, Skip()]
    if result.status == "partial" and not dialog_state.partial:
        return [*commands, AppendFragment(text)]
    if result.status in ("nothing", "other_subject"):
        if (
            not (commands or context.has_llm)
            and parse_control_phrase(re.split(r"[,.;]", text)[0]) == Cancel()
        ):
            return [Cancel()]  # "forget it, I'll do it online"
        if is_question(text):
            return [*commands, Digress()] if not commands or context.has_llm else commands
        if commands:
            return commands
    return [*commands, Clarify(result.status, tuple(result.options), tuple(result.candidates))]


def read_confirmation(
    text: str, field: Gather, dialog_state: DialogState, context: DialogContext
) -> list[Command]:
    current_value = dialog_state.unconfirmed[field.name]
    edited = edit_value(text, field, current_value, context.locale)
    if edited is not None and edited != current_value:
        return [CorrectField(field, edited)]
    confirmation = values.parse_confirmation(text, field, context.locale, current_value)
    has_side_request = is_question(text) or is_request(text)
    if confirmation.corrected is not None and confirmation.corrected != current_value:
        is_whole_value = not describes_digit_edit(text) and not (
            has_side_request and get_entity_type(field) == "string"
        )
        return [CorrectField(field, confirmation.corrected) if is_whole_value else Deny()]
    if confirmation.answer == "no":
        return [Deny()]
    if confirmation.answer == "yes" and not _has_reservation(text, has_side_request):
        other_fields = [
            other
            for other in get_unlocked_fields(dialog_state)
            if other is not field and other.kind != "yes_no"
        ]
        other_values = values.extract_values(text, other_fields, None, context.locale).values
        return [Confirm(), *_build_set_commands(other_values, other_fields)]
    if command := _COMMANDS_BY_STATUS.get(classify_non_answer(text, context)):
        return [command]
    return [Digress() if has_side_request else Clarify("unconfirmed")]


def _is_open_ended(field: Gather) -> bool:
    """Whether a whole sentence, even a question or a request, is an answer to `field`."""
    return _OPEN_ENDED_FIELD.search(f"{field.label} {field.prompt}") is not None


def _strip_editing_terms(text: str, field: Gather) -> str:
    """Free text is stored as said, so "actually" and "I meant" must not be a part of it."""
    if get_entity_type(field) != "string" or _is_open_ended(field):
        return text
    turn = parse_repair_turn(text)
    return (turn.body if turn.is_replacement else _LEADING_EDITING_TERMS.sub("", text)) or text


def _build_set_commands(extracted: Mapping[str, Any], fields: list[Gather]) -> list[Command]:
    return [SetField(field, extracted[field.name]) for field in fields if field.name in extracted]


def _has_reservation(text: str, has_side_request: bool) -> bool:
    """Whether the rest of the turn takes a "yes" back: "yes, actually can I move it instead"."""
    return bool(_ALTERNATIVE.search(text) or (has_side_request and _RESERVATION.search(text)))


def _account_for_turn(
    text: str, field: Gather, commands: list[Command], context: DialogContext
) -> list[Command]:
    """Return `commands` if they explain all of `text`. Otherwise defer to the LLM, or ask the caller."""
    answer = next(item for item in commands if isinstance(item, SetField) and item.field is field)
    if get_entity_type(field) == "string":
        if _is_open_ended(field):
            return commands
        if not context.has_llm and (order := _POLITE_ORDER.match(str(answer.value))):
            return [SetField(field, order["item"], needs_read_back=True)]
        if is_question(str(answer.value)):
            return [Digress()]
        is_explained = not (is_request(str(answer.value)) or _RETRACTION.match(text))
    else:
        has_side_request = any(
            (is_question(clause) or is_request(clause))
            and len(get_content_words(clause)) > 0
            and not _has_value(clause, field, commands, context)
            for clause in split_clauses(text)
        )
        if answer.value is True and _has_reservation(text, has_side_request):
            return [Digress()]
        if has_side_request and not _RESERVATION.search(text):
            return [*commands, Digress()]
        is_digit_edit = field.kind in ("id", "number", "money") and describes_digit_edit(text)
        is_explained = not (has_side_request or is_digit_edit) or answer.value is False
    if is_explained:
        return commands
    if context.has_llm and not field.sensitive:
        return [Digress()]
    return [
        SetField(field, answer.value, needs_read_back=True) if item is answer else item for item in commands
    ]


def _has_value(clause: str, field: Gather, commands: list[Command], context: DialogContext) -> bool:
    """Whether `clause` states one of the values in `commands`: "can I come on Friday?"."""
    fields = [item.field for item in commands if isinstance(item, SetField)]
    awaited_field = None if field.kind == "yes_no" else field
    return bool(values.extract_values(clause, fields, awaited_field, context.locale).values)


def _join_fragment(
    text: str,
    result: values.ExtractionResult,
    field: Gather,
    dialog_state: DialogState,
    context: DialogContext,
) -> list[Command]:
    """Read `text`, which alone gave `result`, as the next part of a value. Return [] if it is not one."""
    turn = parse_repair_turn(text)
    earlier_words, new_words = split_words(dialog_state.partial), split_words(turn.body)
    is_repetition = len(new_words) > len(earlier_words) and new_words[: len(earlier_words)] == earlier_words
    is_closing = _CLOSING_WORDS.issuperset(get_content_words(normalize_text(text).normalized))
    if is_closing and result.status in ("nothing", "other_subject") and not is_question(text):
        # The caller has nothing to add, such as the postal code of an address.
        earlier_result = values.extract_values(dialog_state.partial, [], field, context.locale)
        if earlier_result.partial_value is not None:
            return [SetField(field, earlier_result.partial_value, needs_read_back=True)]
    if turn.has_editing_term or turn.is_replacement or is_repetition:
        if result.status == "partial":
            return [AppendFragment(text)]
        return [Deny()] if result.status in ("nothing", "other_subject") and not is_question(text) else []
    if result.status in ("wait", "repeat") or is_question(text):
        return []
    fragment = text if re.match(r"(?i)\W*oh\b", text) else turn.body  # "oh" may be a zero
    joined_text = f"{dialog_state.partial.rstrip(' .,')} {fragment}"
    joined = values.extract_values(joined_text, [], field, context.locale)
    if joined.status == "value":
        return [SetField(field, joined.values[field.name])]
    if joined.status in ("ambiguous", "invalid") and result.status != "value":
        return [Clarify(joined.status, tuple(joined.options), tuple(joined.candidates))]
    has_content = result.status == "partial" or _adds_characters(fragment, field)
    if joined.status == "partial" and result.status != "value" and has_content:
        return [AppendFragment(joined_text)]
    return []


def _adds_characters(fragment: str, field: Gather) -> bool:
    """Whether `fragment` can extend a value, although it is too short to be the start of one."""
    if get_entity_type(field) == "address":
        return bool(get_content_words(normalize_text(fragment).normalized))
    normalized = normalize_text(fragment).normalized
    return re.search(r"[0-9]|(?<![\w'])[b-hj-z](?![\w'])", normalized) is not None
