"""Extracts the values of a set of fields from one user turn."""

import dataclasses
import re
from collections.abc import Sequence

from hookflash.dialog.values.attribution import find_attributed_spans
from hookflash.dialog.values.corrections import apply_corrections
from hookflash.dialog.values.dates import expand_day_abbreviations
from hookflash.dialog.values.field_keywords import (
    get_entity_type,
    get_field_keywords,
    has_adjacent_keyword,
    is_locality_field,
)
from hookflash.dialog.values.free_text import extract_free_text, find_stated_text
from hookflash.dialog.values.identifiers import count_alphanumerics
from hookflash.dialog.values.non_answers import find_non_answer
from hookflash.dialog.values.normalization import NormalizedText, normalize_text
from hookflash.dialog.values.types import (
    MAX_TEXT_CHARS,
    EntitySpan,
    ExtractionResult,
    Locale,
    Status,
    get_distinct_values,
)
from hookflash.dialog.values.unprompted import extract_unprompted_values
from hookflash.dialog.values.verbalization import verbalize_value
from hookflash.dialog.values.vocabulary import FILLERS, get_content_words, split_words
from hookflash.dialog.values.yes_no import parse_yes_no
from hookflash.graph.fields import Gather

_MAX_OPTIONS = 3
_NUMBER_HOMOPHONES = {"for": "4", "to": "2", "too": "2", "won": "1", "ate": "8"}
_NUMBER_IDIOMS = {"none": "0", "just the one": "1", "only the one": "1", "a dozen": "12"}


def extract_values(
    text: str, fields: Sequence[Gather], awaited_field: Gather | None, locale: Locale
) -> ExtractionResult:
    """Extract values for `fields` and `awaited_field` from `text`. The status refers to `awaited_field`."""
    if len(text) > MAX_TEXT_CHARS:
        if awaited_field is not None and get_entity_type(awaited_field) == "string":
            return ExtractionResult({awaited_field.name: text.strip()}, "value")
        return ExtractionResult()
    non_answer, rest = find_non_answer(text)
    if awaited_field is not None and awaited_field.kind == "number":
        rest = (_NUMBER_HOMOPHONES | _NUMBER_IDIOMS).get(" ".join(split_words(rest)), rest)
    if awaited_field is not None and awaited_field.kind == "date":
        rest = expand_day_abbreviations(rest)
    utterance = normalize_text(rest)
    values, remainder = extract_unprompted_values(utterance, fields, awaited_field, locale)
    if awaited_field is None:
        return ExtractionResult(values)

    if get_entity_type(awaited_field) == "address" and any(map(is_locality_field, fields)):
        awaited_field = dataclasses.replace(awaited_field, prompt="street")  # other fields hold the rest
    spans = _find_answer_spans(text, non_answer, remainder, awaited_field, locale)
    candidates = get_distinct_values(spans) if spans else None
    if candidates is None or len(candidates) > _MAX_OPTIONS:
        return ExtractionResult(
            values,
            non_answer
            or ("nothing" if values or candidates else _classify_no_match(remainder, awaited_field)),
        )
    if not candidates:
        status: Status = "invalid" if spans[-1].is_invalid else "partial"
        return ExtractionResult(values, non_answer or status, partial_value=spans[-1].partial_value)
    if len(candidates) > 1:
        return ExtractionResult(
            values, "ambiguous", [verbalize_value(item, awaited_field) for item in candidates], candidates
        )
    return ExtractionResult({**values, awaited_field.name: candidates[0]}, "value")


def _find_answer_spans(
    text: str, non_answer: Status | None, remainder: NormalizedText, field: Gather, locale: Locale
) -> list[EntitySpan]:
    """Return the spans that answer the prompt for `field`."""
    entity_type = get_entity_type(field)
    if entity_type == "yes_no":
        # "I don't have one" answers "Do you have an account?".
        is_affirmative = (
            None if non_answer and " have" not in text.lower() else parse_yes_no(text, field.prompt)
        )
        return [] if is_affirmative is None else [EntitySpan(0, len(remainder.normalized), (is_affirmative,))]
    if entity_type == "string":
        if (stated_text := find_stated_text(text, field)) is not None:
            answer = extract_free_text(stated_text, field)
            return [EntitySpan(0, len(remainder.normalized), () if answer is None else (answer,))]
        answer = (
            extract_free_text(text, field) if _has_free_text_content(non_answer, remainder, field) else None
        )
        return [] if answer is None else [EntitySpan(0, len(remainder.normalized), (answer,))]
    if (
        non_answer
        and entity_type == "name"
        and not re.search(r"\b(?:it's|it is|name)\b", remainder.normalized)
    ):
        return []
    spans = [
        item
        for item in find_attributed_spans(remainder, field, locale)
        if not _is_incidental(remainder, item, field)
    ]
    retained = apply_corrections(remainder.normalized, spans)
    if (
        entity_type == "id"
        and retained
        and retained[0] is not spans[0]
        and _is_partial_correction(retained[0], spans[0])
    ):
        return []
    return [span for span in retained if has_adjacent_keyword(remainder.normalized, span, field)] or retained


def _is_partial_correction(correction: EntitySpan, original: EntitySpan) -> bool:
    """Whether `correction` replaces only some digits of `original`, at an unknown position: "4071, no, 2"."""
    return any(2 * len(new) <= len(old) for new in correction.values for old in original.values)


def _has_free_text_content(non_answer: Status | None, remainder: NormalizedText, field: Gather) -> bool:
    """Whether `remainder` has content: "I don't know" has none, but "I don't know my password" does."""
    remaining_words = set(get_content_words(remainder.normalized)) - get_field_keywords(field)
    if non_answer is None:
        only_names_another_field = "|" in remainder.normalized and len(remaining_words) <= 1
        return not only_names_another_field
    if non_answer == "unknown":
        return bool(
            remaining_words - {"really", "exactly", "honestly", "honest", "yet", "called", "afraid", "now"}
        )
    return non_answer != "other_subject" and len(remaining_words) > 2


def _is_incidental(utterance: NormalizedText, span: EntitySpan, field: Gather) -> bool:
    """Whether `span` is part of a clause that is unrelated to `field`: "I have 2 other problems"."""
    words = utterance.normalized[span.start : span.end]
    if span.is_distinctive or has_adjacent_keyword(utterance.normalized, span, field):
        return False
    clause_before = re.split(r"[,.;|!?]|\b(?:and|but)\b", utterance.normalized[: span.start])[-1]
    clause_after = re.split(r"[,.;|!?]|\b(?:and|but)\b", utterance.normalized[span.end :])[0]
    prompt_words = {word.removesuffix("s") for word in split_words(field.prompt)}
    expected_words = prompt_words | get_field_keywords(field)
    clause_words = get_content_words(f"{clause_before} {clause_after}")
    unrelated_words = [
        word for word in clause_words if word.isalpha() and word.removesuffix("s") not in expected_words
    ]
    if get_entity_type(field) in {"number", "money", "time"}:
        return len(unrelated_words) > 2 or (
            len(unrelated_words) == 2 and bool(get_content_words(clause_after))
        )
    if get_entity_type(field) == "choice":
        return len(unrelated_words) > 2
    if get_entity_type(field) == "address":
        is_fragment = not span.values and span.partial_value is None
        is_statement = re.search(r"\b(?:i|we|you) (?!live|am at|are at)", clause_before) is not None
        return is_fragment and (is_statement or len(unrelated_words) > 1)
    is_short_id = get_entity_type(field) == "id" and count_alphanumerics(words) < 4
    return bool(unrelated_words) and (not span.values or is_short_id)


def _classify_no_match(utterance: NormalizedText, field: Gather) -> Status:
    words = [word for word in split_words(utterance.normalized) if word not in FILLERS]
    topic_words = [word for word in get_content_words(utterance.normalized) if word.isalpha()]
    is_about_field = get_field_keywords(field).union({"last", "latest", "recent"}).issuperset(
        topic_words
    ) or (any(character.isdigit() for character in utterance.normalized) and len(topic_words) < 2)
    return "other_subject" if len(words) >= 3 and not is_about_field else "nothing"
