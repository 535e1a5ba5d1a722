"""Finds the values of sensitive fields in a transcript, and lists the ways in which a value is written."""

import dataclasses
import datetime
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hookflash.dialog.values.dates import MONTH
from hookflash.dialog.values.extraction import extract_values
from hookflash.dialog.values.extractors import find_entities
from hookflash.dialog.values.field_keywords import get_entity_type, get_keyword_pattern, is_birth_date
from hookflash.dialog.values.non_answers import find_non_answer
from hookflash.dialog.values.normalization import NormalizedText, normalize_text
from hookflash.dialog.values.sensitive_numbers import NumberKind, find_labelled_kinds, find_sensitive_numbers
from hookflash.dialog.values.types import MAX_TEXT_CHARS, Locale
from hookflash.dialog.values.verbalization import verbalize_value
from hookflash.dialog.values.vocabulary import get_content_words
from hookflash.graph.fields import MASK, Gather
from hookflash.graph.templates import render_template

TextRange = tuple[int, int]

_NUMERIC_ENTITY_TYPES = {
    "id",
    "number",
    "money",
    "phone",
    "date",
    "time_words",
    "time",
    "card",
    "card_expiry",
}
_VALUE_TOKEN = re.compile(rf"\b[^\W0-9]*+[0-9]\w*|{MONTH}(?! i\b)|(?<!')\b[b-hj-z]\b")
_VALUE_STATEMENT = re.compile(r"(?: \w+){0,2}?(?: is| was|'s|:) (.*\w)")
_VALUE_REQUEST = re.compile(
    r"\b(?:what|tell|give|confirm|verify|have|get|read|spell|need|and your)\b|^your\b"
)
_CORRECTION_CUE = re.compile(
    r"\b(?:meant?|correction|should (?:be|have been)|(?:make|scratch|change) (?:that|it))\b"
)
_WEAK_CORRECTION_CUE = re.compile(r"\b(?:no|not|sorry|actually|wait|oops|wrong|mistake|instead)\b")
"""These words also occur in other answers, so they mark a correction only together with a number."""
_QUESTION = re.compile(
    r"\b(?:how|why|what|where|who|which|when)\b|\b(?:is|are|do|does|will|would) (?:this|that|it|you|my|i)\b"
)
_MIN_SENSITIVE_DIGITS = 4
_DATE_FORMATS = (
    "{0.year} {0.month} {0.day}",
    "{0:%m %d %Y}",
    "{0:%d %m %Y}",
    "{0.month} {0.day} {0.year}",
    "{0.day} {0.month} {0.year}",
    "{0:%B} {0.day} {0.year}",
    "{0:%B %d %Y}",
    "{0:%b} {0.day} {0.year}",
    "{0:%b %d %Y}",
    "{0.day} {0:%B %Y}",
    "{0:%d %B %Y}",
)


def replace_ranges(text: str, ranges: Iterable[TextRange]) -> str:
    """Replace `ranges` with `MASK`. Ranges that overlap, or have only separators between them, become one."""
    parts: list[str] = []
    offset = 0
    for start, end in sorted(ranges):
        if not parts or text[offset:start].strip(" ,.-/"):
            parts += [text[offset:start], MASK]
        offset = max(offset, end)
    return "".join(parts) + text[offset:] if parts else text


def mask_sensitive_values(
    text: str, sensitive_fields: Sequence[Gather], awaited_field: Gather | None, locale: Locale
) -> str:
    return replace_ranges(text, find_sensitive_ranges(text, sensitive_fields, awaited_field, locale))


def mask_sensitive_numbers(text: str) -> str:
    """Mask card and social security numbers, for text that is stored where no call's masker is available."""
    return replace_ranges(text, [(number.start, number.end) for number in find_sensitive_numbers(text)])


def find_sensitive_ranges(
    text: str, sensitive_fields: Sequence[Gather], awaited_field: Gather | None, locale: Locale
) -> list[TextRange]:
    if awaited_field is not None and (
        awaited_field.sensitive or any(item.name == awaited_field.name for item in sensitive_fields)
    ):
        if text.strip() and not _is_safe_to_log(text, awaited_field, locale):
            return [(0, len(text))]
        awaited_field = None
    if not sensitive_fields:
        return []
    if len(text) > MAX_TEXT_CHARS:
        return [(0, len(text))]
    utterance = normalize_text(text)
    return [
        utterance.get_source_range(*bounds)
        for field in sensitive_fields
        for bounds in _iter_sensitive_ranges(utterance, field, awaited_field, locale)
    ]


def find_correction_ranges(text: str, field: Gather, locale: Locale, *, is_latest: bool) -> list[TextRange]:
    """Return the ranges of `text` that may correct the value of the sensitive `field`.

    `is_latest` means that no field was set after `field`, so the correction can be a part of its value.
    """
    utterance = normalize_text(text[:MAX_TEXT_CHARS])
    has_cue = _CORRECTION_CUE.search(utterance.normalized) is not None
    if not has_cue and not _WEAK_CORRECTION_CUE.search(utterance.normalized):
        return []
    ranges = find_sensitive_ranges(text, [field], None, locale)
    if is_latest and get_entity_type(field) in _NUMERIC_ENTITY_TYPES:
        tokens = _VALUE_TOKEN.finditer(utterance.normalized)
        return ranges + [utterance.get_source_range(*token.span()) for token in tokens]
    return [(0, len(text))] if is_latest and has_cue else ranges


def list_corrected_spellings(text: str, field: Gather, locale: Locale, *, is_latest: bool) -> list[str]:
    """Return the spellings of the value with which `text` corrects a `field` whose values have digits."""
    utterance = normalize_text(text[:MAX_TEXT_CHARS])
    is_target = is_latest or re.search(get_keyword_pattern(field), utterance.normalized)
    if not is_target or get_entity_type(field) not in _NUMERIC_ENTITY_TYPES:
        return []
    if not find_correction_ranges(text, field, locale, is_latest=True):
        return []
    value = extract_values(text, [field], field, locale).values.get(field.name)
    if sum(map(str.isdigit, str(value))) < min(field.length or math.inf, _MIN_SENSITIVE_DIGITS):
        return []
    spans = [span for span in find_entities(utterance, field, locale) if value in span.values]
    return list_spellings(value, field) + [utterance.normalized[span.start : span.end] for span in spans]


def find_requested_field(prompt: str, sensitive_fields: Sequence[Gather]) -> Gather | None:
    """Return the field that a human agent's `prompt` asks for."""
    normalized = normalize_text(prompt[-MAX_TEXT_CHARS:]).normalized if sensitive_fields else ""
    if not _VALUE_REQUEST.search(normalized):
        return None
    return next((item for item in sensitive_fields if re.search(get_keyword_pattern(item), normalized)), None)


def extract_named_values(
    text: str, sensitive_fields: Sequence[Gather], requested_field: Gather | None, locale: Locale
) -> dict[str, Any]:
    """Return the values in `text` of `requested_field`, and of the fields that `text` names."""
    if not sensitive_fields or len(text) > MAX_TEXT_CHARS:
        return {}
    normalized = normalize_text(text).normalized
    named_fields = [item for item in sensitive_fields if re.search(get_keyword_pattern(item), normalized)]
    if not named_fields and requested_field is None:
        return {}
    return extract_values(text, named_fields, requested_field, locale).values


def find_embedded_spellings(text: str, sensitive_fields: Sequence[Gather], locale: Locale) -> Iterator[str]:
    """Yield the parts of the free-text value `text` that must be masked wherever they are copied.

    A part with few digits, such as "Friday" or "wrong", is common elsewhere in a call. It is yielded only
    together with the keyword that makes it sensitive.
    """
    if len(text) > MAX_TEXT_CHARS:
        yield text
        return
    utterance = normalize_text(text)
    for field in sensitive_fields:
        keyword = re.search(get_keyword_pattern(field), utterance.normalized)
        ranges = list(_iter_sensitive_ranges(utterance, field, None, locale))
        if field.length and not keyword:  # a number of another length is not this field's value
            ranges = [
                (start, end)
                for start, end in ranges
                if sum(map(str.isalnum, utterance.normalized[start:end])) == field.length
            ]
        specific_ranges = [item for item in ranges if _is_specific(utterance.normalized[slice(*item)])]
        yield from (utterance.get_original_text(*item) for item in specific_ranges)
        for start, end in ranges:
            is_covered = any(first <= start and end <= last for first, last in specific_ranges)
            if keyword and not is_covered:
                yield utterance.get_original_text(min(start, keyword.start()), max(end, keyword.end()))


def find_note_ranges(text: str, sensitive_fields: Sequence[Gather], locale: Locale) -> list[TextRange]:
    """Return the ranges of the fields without digits that `text` names, which no extractor can read."""
    text_fields = [field for field in sensitive_fields if get_entity_type(field) not in _NUMERIC_ENTITY_TYPES]
    return find_sensitive_ranges(text, text_fields, None, locale)


def list_candidates(
    text: str, ranges: Iterable[TextRange], sensitive_fields: Sequence[Gather], locale: Locale
) -> list[str]:
    """Return the `ranges` of `text`, and the spellings of any value that a field could read in it."""
    candidates = [text[start:end] for start, end in ranges]
    if len(text) <= MAX_TEXT_CHARS:
        for field in sensitive_fields:
            values = [extract_values(text, [field], field, locale).values.get(field.name)]
            values += [
                item for span in find_entities(normalize_text(text), field, locale) for item in span.values
            ]
            candidates += [spelling for value in values for spelling in list_spellings(value, field)]
    return candidates


def list_spellings(value: Any, field: Gather | None) -> list[str]:
    """Return the forms in which code, templates and read-backs write `value`."""
    if value is None or isinstance(value, bool):
        return []
    spellings = [str(value), render_template("{{ value }}", {"value": value})]
    if field is not None:
        spellings.append(verbalize_value(value, field))
    if isinstance(value, datetime.date):
        spellings += [date_format.format(value) for date_format in _DATE_FORMATS]
    return spellings


def get_number_kinds(sensitive_fields: Iterable[Gather]) -> frozenset[NumberKind]:
    """Return the kinds of number for which one of `sensitive_fields` is declared."""
    labels = (label for field in sensitive_fields for label in (field.name, str(field.kind)))
    return frozenset(kind for label in labels for kind in find_labelled_kinds(label))


def _is_specific(text: str) -> bool:
    """Whether `text` is unlikely to occur elsewhere in a call with another meaning."""
    return sum(map(str.isdigit, text)) >= _MIN_SENSITIVE_DIGITS or "@" in text


def _is_safe_to_log(text: str, field: Gather, locale: Locale) -> bool:
    """Whether `text` is clearly a non-answer, request or question. Other text may be a misheard value."""
    if len(text) > MAX_TEXT_CHARS:
        return False
    status = extract_values(text, [], field, locale).status
    non_answer, rest = find_non_answer(text)
    normalized = normalize_text(rest).normalized
    if status in {"value", "partial", "ambiguous"} or _VALUE_TOKEN.search(normalized):
        return False
    if non_answer and not get_content_words(normalized):
        return True
    is_request = re.search(
        r"\b(?:i (?:want|need|have|would)|i'd|can (?:i|you)|could (?:i|you)|let me)\b", normalized
    )
    return get_entity_type(field) in _NUMERIC_ENTITY_TYPES and bool(
        is_request or _QUESTION.search(normalized)
    )


def _iter_sensitive_ranges(
    utterance: NormalizedText, field: Gather, awaited_field: Gather | None, locale: Locale
) -> Iterator[tuple[int, int]]:
    entity_type = get_entity_type(field)
    keyword = re.search(get_keyword_pattern(field), utterance.normalized)
    if keyword and entity_type in _NUMERIC_ENTITY_TYPES:
        yield from (match.span() for match in _VALUE_TOKEN.finditer(utterance.normalized))
    statement = _VALUE_STATEMENT.match(utterance.normalized, keyword.end()) if keyword else None
    if statement and (entity_type not in _NUMERIC_ENTITY_TYPES or not _VALUE_TOKEN.search(statement[1])):
        yield statement.span(1)
    answers = (
        [item for item in find_entities(utterance, awaited_field, locale) if item.values]
        if awaited_field
        else []
    )
    for span in find_entities(utterance, dataclasses.replace(field, length=None), locale):
        digit_count = sum(character.isdigit() for character in utterance.normalized[span.start : span.end])
        min_digit_count = (
            (field.length or _MIN_SENSITIVE_DIGITS) if entity_type == "id" else _MIN_SENSITIVE_DIGITS
        )
        if entity_type == "date":
            matches_format = bool(span.values) and (digit_count >= min_digit_count or is_birth_date(field))
        else:
            matches_format = digit_count >= min_digit_count
        is_other_field_value = any(span.overlaps(answer) for answer in answers)
        if (
            span.is_distinctive
            or (keyword and entity_type != "name")
            or (matches_format and not is_other_field_value)
        ):
            yield span.start, span.end
