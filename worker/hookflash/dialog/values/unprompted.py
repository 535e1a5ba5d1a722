"""Extracts values for fields that were not asked. Each needs a keyword, a role or a distinctive format."""

import re
from collections.abc import Sequence
from typing import Any

from hookflash.dialog.values.attribution import find_attributed_spans, get_role_spans
from hookflash.dialog.values.corrections import apply_corrections, is_correction
from hookflash.dialog.values.extractors import EXTRACTORS, find_entities
from hookflash.dialog.values.field_keywords import get_entity_type, get_field_keywords, has_adjacent_keyword
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale, get_distinct_values
from hookflash.dialog.values.vocabulary import split_words
from hookflash.graph.fields import Gather

_SPECIFIC_ENTITY_TYPES = {"choice", "address", "card", "card_expiry", "phone"}
"""An awaited field of these types keeps its value even if the format of another field also matches."""
_KEYWORD_DISTANCE_WORDS = 5


def extract_unprompted_values(
    utterance: NormalizedText, fields: Sequence[Gather], awaited_field: Gather | None, locale: Locale
) -> tuple[dict[str, Any], NormalizedText]:
    """Return the values found for `fields` other than `awaited_field`, and `utterance` with them blanked."""
    unprompted_fields = [
        field
        for entity_type in EXTRACTORS
        for field in fields
        if get_entity_type(field) == entity_type and not (awaited_field and field.name == awaited_field.name)
    ]
    all_fields = [*unprompted_fields, awaited_field] if awaited_field else unprompted_fields
    original = utterance
    values: dict[str, Any] = {}
    for by_format in (False, True):
        for field in unprompted_fields:
            if field.name in values:
                continue
            rivals = [other for other in all_fields if other is not field and _shares_format(field, other)]
            spans = [
                span
                for span in find_attributed_spans(utterance, field, locale)
                if field.kind != "choice" or span.is_distinctive or not by_format
            ]
            if by_format:
                matches = _select_by_format(utterance, spans, field, rivals, awaited_field, locale)
            else:
                role_spans = get_role_spans(original, field, locale) if rivals else []
                matches = [
                    span
                    for span in spans
                    if span in role_spans or _has_own_keyword(utterance.normalized, span, field, rivals)
                ]
            matches = _add_continuations(utterance.normalized, spans, matches)
            candidates = get_distinct_values(apply_corrections(utterance.normalized, matches))
            if len(candidates) == 1:
                values[field.name] = candidates[0]
            for span in matches:
                utterance = utterance.blank_span(span.start, span.end)
    return values, utterance


def _shares_format(field: Gather, other: Gather) -> bool:
    """Whether one value could be meant for either field."""
    entity_types = {get_entity_type(field), get_entity_type(other)}
    if entity_types == {"choice"}:
        return not {option.lower() for option in field.options}.isdisjoint(map(str.lower, other.options))
    return len(entity_types) == 1 or entity_types == {"date", "time_words"}


def _has_own_keyword(normalized: str, span: EntitySpan, field: Gather, rivals: list[Gather]) -> bool:
    """Whether a keyword assigns `span` to `field` and not to a rival: "work phone", but not "phone"."""
    if not has_adjacent_keyword(normalized, span, field):
        return False
    nearby_words = {
        word.removesuffix("s") for word in split_words(normalized[: span.start])[-_KEYWORD_DISTANCE_WORDS:]
    }
    keywords = get_field_keywords(field)
    return all(
        nearby_words & (keywords - get_field_keywords(rival))
        or (
            keywords < get_field_keywords(rival)
            and nearby_words.isdisjoint(get_field_keywords(rival) - keywords)
        )
        for rival in rivals
        if has_adjacent_keyword(normalized, span, rival)
    )


def _select_by_format(
    utterance: NormalizedText,
    spans: list[EntitySpan],
    field: Gather,
    rivals: list[Gather],
    awaited_field: Gather | None,
    locale: Locale,
) -> list[EntitySpan]:
    """Return the items of `spans` whose format fits only `field`."""
    entity_type = get_entity_type(field)
    awaited_type = awaited_field and get_entity_type(awaited_field)
    if (
        (rivals and entity_type not in {"id", "choice"})  # an ID is distinctive by its field's own prefix
        or (entity_type == "phone" and awaited_type in {"id", "number"})
        or (entity_type == "card" and awaited_type == "id")
        or (entity_type == "choice" and awaited_type in {"string", "name"})
    ):
        return []
    claimants = [*rivals] if entity_type == "choice" else []
    if awaited_field and awaited_type in _SPECIFIC_ENTITY_TYPES:
        claimants.append(awaited_field)
    claimed_spans = [
        span
        for claimant in claimants
        for span in find_entities(utterance, claimant, locale)
        if span.values or span.partial_value
    ]
    return [span for span in spans if span.is_distinctive and not any(map(span.overlaps, claimed_spans))]


def _add_continuations(
    normalized: str, spans: list[EntitySpan], matches: list[EntitySpan]
) -> list[EntitySpan]:
    """Return `matches` with the items of `spans` that correct them or are alternatives to them."""
    extended: list[EntitySpan] = []
    for span in spans:
        is_continuation = bool(extended) and (
            is_correction(normalized, extended[-1], span)
            or re.fullmatch(r"[ ,]*or[ ,]*", normalized[extended[-1].end : span.start]) is not None
        )
        if span in matches or is_continuation:
            extended.append(span)
    return extended
