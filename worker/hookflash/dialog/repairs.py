"""Reads a turn that corrects an earlier answer, and finds the field that it refers to."""

import difflib
import re
from dataclasses import dataclass
from typing import Any, TypeGuard

from hookflash.dialog import values
from hookflash.dialog.commands import Command, CorrectField, GoBack, SetField
from hookflash.dialog.state import DialogState
from hookflash.dialog.utterances import is_question, is_request
from hookflash.dialog.value_edits import describes_digit_edit, edit_value, replace_word
from hookflash.dialog.values.extractors import find_entities
from hookflash.dialog.values.field_keywords import get_entity_type, get_field_keywords
from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.vocabulary import get_content_words, make_word_set, split_words
from hookflash.graph.fields import Gather

_INTERJECTIONS = re.compile(
    r"(?i)(?:\W*\b(?:(?P<editing_term>no|nope|wait|sorry|actually|oops|whoops|h(?:ang|old) on"
    r"|my (?:mistake|bad))|oh|um+|uh+m?|well|okay|ok|hmm|yes|yeah|and|but|i'm(?= sorry))\b(?!['-]))*\W*"
)
_REPLACEMENT = re.compile(
    r"(?i)\b(?:i meant(?: to say)?|i mean|i said|(?:make|change|switch) (?:that|it)(?: to)?|scratch that"
    r"|correction|(?:that|it) should (?:be|have been))\b\W*"
)
_TRAILING_WORDS = re.compile(r"(?i)(?:\W*\b(?:instead|please|sorry|actually)\b)*\W*$")
_REVISION = re.compile(
    r"(?i)\b(?:wrong|incorrect|mistake|change|correct|fix|update|redo|back to|should (?:be|have been)"
    r"|not right|isn't right|misspoke)\b"
)
_REVISION_WORDS = make_word_set("""
    wrong incorrect mistake change correct fix update redo back misspoke gave told want need made name
    date address instead earlier before
""")
_ERROR_WORDS = make_word_set("wrong incorrect mistake misspoke made")
_NAME_PARTS = make_word_set("first last given family surname")
_VALUE_INTRODUCTION = re.compile(r"(?i)\b(?:should (?:be|have been)|is|was|it's|to)\b(?: actually)?\W*")
_CONTRASTS = (
    re.compile(r"(?i)(?:it's |it is )?not (?P<old>.+?)(?:,| but| it's| it is) (?P<new>.+)"),
    re.compile(r"(?i)(?P<new>.+?),? (?:not|instead of) (?P<old>.+)"),
)
_SPELLING_INTRODUCTION = re.compile(r"(?i)\bspel|^\W*that's\b")
_MIN_RESTATEMENT_SIMILARITY = 0.7
_LEADING_CARRIER = re.compile(r"(?i)^(?:it's|it is|it was|that's)\s+")
_FIELD_STATEMENT = re.compile(
    r"(?i)(?:the |my )?(?P<subject>[a-z' ]+?)(?: actually)?(?: is| was|'s| should be)(?: actually)? "
    r"(?P<value>.+)"
)
_GENERIC_LABEL_WORDS = make_word_set("number id code date")
_MIN_CARD_DIGIT_COUNT = 14
_MAX_FREE_TEXT_WORDS = 6
_MAX_UNEXPLAINED_WORDS = 2


@dataclass(frozen=True)
class RepairTurn:
    text: str
    body: str
    """`text` without the words that announce a correction."""
    has_editing_term: bool
    """It begins with a word such as "sorry" or "actually", as a first answer also can."""
    is_replacement: bool
    """It says that it replaces something: "I meant", "make that", "instead"."""


def parse_repair_turn(text: str) -> RepairTurn:
    interjections = _INTERJECTIONS.match(text)
    assert interjections is not None
    body = text[interjections.end() :]
    has_editing_term = interjections["editing_term"] is not None
    replacement = _REPLACEMENT.search(body)
    # After content, the marker corrects this same turn: "Monday, I mean Tuesday".
    if replacement and set(get_content_words(body[: replacement.start()])) <= _REVISION_WORDS:
        is_filler = replacement[0].lower().startswith("i mean ") and not has_editing_term
        body, is_replacement = body[replacement.end() :], not is_filler
    else:
        is_replacement = "instead" in split_words(body)
    return RepairTurn(text, _TRAILING_WORDS.sub("", body), has_editing_term, is_replacement)


def read_repair(text: str, dialog_state: DialogState, locale: values.Locale) -> Command | None:
    """Return the command for a turn that is about an earlier answer, or None for any other turn."""
    turn, awaited_field = parse_repair_turn(text), dialog_state.awaited_field
    answers = {
        field: value for field, value in dialog_state.get_answers().items() if field is not awaited_field
    }
    named_fields = [field for field in answers if _names_field(text, field, awaited_field)]
    is_marked = turn.has_editing_term or turn.is_replacement or bool(_REVISION.search(text))
    is_edit = is_marked or _SPELLING_INTRODUCTION.search(text) or describes_digit_edit(text)
    if awaited_field and not named_fields and not dialog_state.is_reading_back and describes_digit_edit(text):
        stated_value = _parse_value(re.split(r"[,.;] |\bno\b", text)[0], awaited_field, locale)
        if stated_value is not None and (edited := edit_value(text, awaited_field, stated_value, locale)):
            return SetField(awaited_field, edited, needs_read_back=True)
    if is_edit and (named_fields or not dialog_state.has_value_in_progress):
        for field in named_fields or answers:
            if (edited := edit_value(text, field, answers[field], locale)) is not None:
                return CorrectField(field, edited)
    for field, value in answers.items():
        if (new_value := _read_contrast(turn, field, value, locale)) is not None:
            return CorrectField(field, new_value)
    if _accepts_any_digits(awaited_field) and (
        command := _read_field_statement(turn, answers, awaited_field, locale)
    ):
        return command
    if not is_marked:
        return None
    for field in named_fields:
        if command := _read_named_repair(turn, field, answers[field], locale):
            return command
    if named_fields:
        return None
    if awaited_field is not None and dialog_state.is_reading_back:
        # The field that is read back has first claim on a replacement.
        if not turn.is_replacement or _parse_value(turn.body, awaited_field, locale) is not None:
            return None
        typed_answers = {field: value for field, value in answers.items() if not _accepts_any_text(field)}
        return _read_unnamed_repair(turn, typed_answers, dialog_state, locale)
    content_words = set(get_content_words(turn.body))
    is_open_question = awaited_field is not None and awaited_field.kind not in ("yes_no", "choice")
    if is_open_question and answers and content_words and content_words <= _ERROR_WORDS:
        return GoBack()
    return _read_unnamed_repair(turn, answers, dialog_state, locale)


def is_parent_repair(
    text: str, dialog_state: DialogState, parent_state: DialogState, locale: values.Locale
) -> bool:
    """Whether `text`, said to a child agent, names and corrects an answer that its parent was given."""
    own_fields = dialog_state.gather
    command = read_repair(text, parent_state, locale)
    if not isinstance(command, CorrectField | GoBack) or command.field is None:
        return False
    return bool(own_fields) and all(_names_field(text, command.field, field) for field in own_fields)


def _get_label_words(field: Gather) -> set[str]:
    words = {*get_field_keywords(field), *get_content_words(field.label)}
    return {word.removesuffix("s") for word in words}


def _names_field(text: str, field: Gather, awaited_field: Gather | None) -> bool:
    label_words = _get_label_words(field) - (_get_label_words(awaited_field) if awaited_field else set())
    return not label_words.isdisjoint(word.removesuffix("'s").removesuffix("s") for word in split_words(text))


def _accepts_any_text(field: Gather) -> bool:
    return get_entity_type(field) in ("string", "name")


def _accepts_any_digits(field: Gather | None) -> TypeGuard[Gather]:
    """Whether the digits of another field's value could be read as a value of `field`."""
    return field is not None and get_entity_type(field) in ("id", "number", "money")


def _get_subject_words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in get_content_words(text)} - _GENERIC_LABEL_WORDS


def _read_field_statement(
    turn: RepairTurn, answers: dict[Gather, Any], awaited_field: Gather, locale: values.Locale
) -> Command | None:
    """Read "the expiry is 05 30", whose subject occurs in the label or the prompt of an earlier field."""
    statement = _FIELD_STATEMENT.fullmatch(turn.body)
    if statement is None or not (subject_words := _get_subject_words(statement["subject"])):
        return None
    fields = [
        field
        for field in (awaited_field, *answers)
        if subject_words <= _get_label_words(field) | _get_subject_words(field.prompt)
    ]
    field = max(fields, key=lambda item: len(subject_words & get_field_keywords(item)), default=awaited_field)
    if field is awaited_field or field.kind == "yes_no" or _accepts_any_text(field):
        return None
    value_words = get_content_words(normalize_text(statement["value"]).normalized)
    if not value_words or any(word.isalpha() for word in value_words):
        return None  # other words may answer the awaited field as well
    value = _parse_value(statement["value"], field, locale)
    return GoBack(field) if value is None else CorrectField(field, value)


def _read_card_repair(turn: RepairTurn, answers: dict[Gather, Any], locale: values.Locale) -> Command | None:
    """The length and the checksum of a card number identify its field, whichever field is awaited."""
    field = next((field for field in answers if field.kind == "card"), None)
    if field is None:
        return None
    if (value := _parse_value(turn.body, field, locale)) is not None:
        return CorrectField(field, value)
    digit_count = sum(character.isdigit() for character in normalize_text(turn.body).normalized)
    return GoBack(field) if turn.is_replacement and digit_count >= _MIN_CARD_DIGIT_COUNT else None


def _parse_value(text: str, field: Gather, locale: values.Locale) -> Any:
    if _accepts_any_text(field):
        if is_question(text) or is_request(text):
            return None
        text = _LEADING_CARRIER.sub("", text)
    return values.extract_values(text, [], field, locale).values.get(field.name)


def _count_unexplained_words(text: str, field: Gather, locale: values.Locale) -> int:
    """Count the content words of `text` that are neither a value of `field` nor its label."""
    utterance = normalize_text(text)
    for span in find_entities(utterance, field, locale):
        utterance = utterance.blank_span(span.start, span.end)
    return len(set(get_content_words(utterance.normalized)) - _get_label_words(field) - _REVISION_WORDS)


def _read_contrast(turn: RepairTurn, field: Gather, old_value: Any, locale: values.Locale) -> Any:
    """Return the new value of a turn that rejects `old_value`: "metformin, not lisinopril"."""
    match = next(filter(None, (pattern.fullmatch(turn.body) for pattern in _CONTRASTS)), None)
    if match is None or field.kind == "yes_no":
        return None
    if str(_parse_value(match["old"], field, locale)).casefold() == str(old_value).casefold():
        return _parse_value(match["new"], field, locale)
    return replace_word(match["old"], match["new"], field, old_value)


def _read_named_repair(
    turn: RepairTurn, field: Gather, old_value: Any, locale: values.Locale
) -> Command | None:
    label_words = _get_label_words(field)
    content_words = {word.removesuffix("s") for word in get_content_words(turn.body)}
    if _REVISION.search(turn.text) and content_words <= label_words | _REVISION_WORDS:
        return GoBack(field)
    value_text = turn.body
    if _accepts_any_text(field):
        if (value_start := _find_value_start(turn, label_words)) is None:
            return None
        other_words = set(get_content_words(turn.body[:value_start])) - _REVISION_WORDS - _NAME_PARTS
        if {word.removesuffix("s") for word in other_words} - label_words:
            return None  # the label is a part of a longer statement
        value_text = turn.body[value_start:]
    elif field.kind == "yes_no" or describes_digit_edit(turn.text):
        return GoBack(field) if _REVISION.search(turn.text) or field.kind != "yes_no" else None
    value = _parse_value(value_text, field, locale)
    if value is None and not _accepts_any_text(field):
        value = _parse_value(re.split(r"[,.;] ", value_text)[-1], field, locale)
    if value is None or (
        not _accepts_any_text(field)
        and _count_unexplained_words(turn.body, field, locale) > _MAX_UNEXPLAINED_WORDS
    ):
        return None
    return CorrectField(field, _merge_name(turn.text, old_value, value) if field.kind == "name" else value)


def _find_value_start(turn: RepairTurn, label_words: set[str]) -> int | None:
    """Return the index in `turn.body` of the new text of the field that `label_words` name, or None."""
    label_pattern = rf"(?:{'|'.join(map(re.escape, label_words))})"
    label = re.search(rf"(?i)\b{label_pattern}", turn.body)
    if label is None:  # it preceded the replacement marker: "wrong name, it should be Jo"
        return 0 if turn.is_replacement else None
    for introduction in _VALUE_INTRODUCTION.finditer(turn.body, label.end()):
        if not _REVISION.match(turn.body, introduction.end()):
            return introduction.end()
    imperative = re.search(rf"(?i)\bmake (?:the|my) (?:(?:{label_pattern}|name)\b\W*)+", turn.body)
    return imperative.end() if imperative else None


def _merge_name(text: str, old_name: str, new_name: str) -> str:
    """Keep the rest of `old_name` if `text` corrects only the first name or the last name."""
    parts = old_name.split()
    if len(parts) > 1 and " " not in new_name:
        if re.search(r"(?i)\b(?:last name|surname|family name)\b", text):
            return " ".join([*parts[:-1], new_name])
        if re.search(r"(?i)\b(?:first|given) name\b", text):
            return " ".join([new_name, *parts[1:]])
    return new_name


def _read_unnamed_repair(
    turn: RepairTurn, answers: dict[Gather, Any], dialog_state: DialogState, locale: values.Locale
) -> Command | None:
    """The awaited field has first claim on the value, unless the turn says that it replaces one."""
    awaited_field = dialog_state.awaited_field
    if not (turn.has_editing_term or turn.is_replacement) or not answers:
        return None
    if _accepts_any_digits(awaited_field) and (command := _read_card_repair(turn, answers, locale)):
        return command
    if awaited_field is not None and awaited_field.kind != "yes_no" and not _accepts_any_text(awaited_field):
        status = values.extract_values(turn.body, [], awaited_field, locale).status
        if status in ("value", "partial", "ambiguous"):
            is_retry = dialog_state.no_match is not None and dialog_state.no_match.is_failed_answer
            previous_field = next(iter(answers))
            if is_retry or not turn.is_replacement:
                return None
            if _accepts_any_digits(awaited_field):
                answers = {field: value for field, value in answers.items() if not _accepts_any_text(field)}
            elif _accepts_any_text(previous_field):
                return None
            else:
                answers = {previous_field: answers[previous_field]}
    unexplained_counts = {
        field: _count_unexplained_words(turn.body, field, locale)
        for field in answers
        if field.kind != "yes_no" and not _accepts_any_text(field)
    }
    has_competitor = awaited_field is None or _accepts_any_text(awaited_field)
    max_unexplained_count = 0 if has_competitor and not turn.is_replacement else _MAX_UNEXPLAINED_WORDS
    # "March third" is a date, although "third" alone would select an option.
    for field in sorted(unexplained_counts, key=unexplained_counts.__getitem__):
        value = _parse_value(turn.body, field, locale)
        if value not in (None, answers[field]) and unexplained_counts[field] <= max_unexplained_count:
            return CorrectField(field, value)
    is_short = len(split_words(turn.body)) <= _MAX_FREE_TEXT_WORDS
    latest_field = next((field for field in answers if field.kind != "yes_no"), None)
    if latest_field is None or not _accepts_any_text(latest_field) or not is_short:
        return None
    value = _parse_value(turn.body, latest_field, locale) if get_content_words(turn.body) else None
    if value is None:
        return None
    similarity = difflib.SequenceMatcher(None, str(value).lower(), str(answers[latest_field]).lower()).ratio()
    is_correction = turn.is_replacement or similarity >= _MIN_RESTATEMENT_SIMILARITY
    return CorrectField(latest_field, value) if is_correction else None
