"""Discards values that are outdated ("my old number was"), a third party's, or in the opposite role."""

import re

from hookflash.dialog.values.extractors import find_entities
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.roles import Role, get_field_role, get_span_roles
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.graph.fields import Gather

_FORMER = r"(?:old|former|previous)"
_RELATIVE = (
    r"(?:wife|husband|partner|spouse|son|daughter|m[ou]m|mother|dad|father|brother|sister|friend|boss)"
)
_RELATIVE_POSSESSIVE = rf"{_RELATIVE}'?s"
_ASKS_FOR_FORMER = re.compile(r"\b(?:old|former|previous|prior|before|was|were|did|used to|on file)\b")
_ASKS_ABOUT_OTHERS = re.compile(rf"\byour (?:\w+ )?\w+'s\b|\b(?:{_RELATIVE}|emergency|kin|their|his|her)\b")
_CONTEXT_CHARS = 60


def find_attributed_spans(utterance: NormalizedText, field: Gather, locale: Locale) -> list[EntitySpan]:
    """Return the spans of the type of `field` that the text does not attribute to something else."""
    field_role = get_field_role(field)
    return [
        span
        for span, role in _find_spans_with_roles(utterance, field, locale)
        if role in (None, field_role) and not _is_misattributed(utterance.normalized, span, field)
    ]


def get_role_spans(utterance: NormalizedText, field: Gather, locale: Locale) -> list[EntitySpan]:
    """Return the spans that have the role of `field`, such as "savings" in "to savings" for a destination."""
    field_role = get_field_role(field)
    spans = _find_spans_with_roles(utterance, field, locale) if field_role else []
    return [span for span, role in spans if role == field_role]


def _find_spans_with_roles(
    utterance: NormalizedText, field: Gather, locale: Locale
) -> list[tuple[EntitySpan, Role | None]]:
    spans = find_entities(utterance, field, locale)
    roles = get_span_roles(utterance.normalized, spans) if get_field_role(field) else []
    # A lone "to" gives a date no role: "move it to Friday" may answer a question about the start date.
    has_roles = {"source", "destination"} <= set(roles) or (roles and field.kind == "choice")
    return list(zip(spans, roles if has_roles else [None] * len(spans), strict=True))


def _is_misattributed(normalized: str, span: EntitySpan, field: Gather) -> bool:
    """Whether the value in `span` is outdated or a third party's, unless `field` asks for such a value."""
    field_text = f"{field.name} {field.prompt}".lower().replace("_", " ").replace("\u2019", "'")
    before, after = normalized[max(span.start - _CONTEXT_CHARS, 0) : span.start], normalized[span.end :]
    if before.endswith("used to be ") or _has_label(_FORMER, before, after):
        return not _ASKS_FOR_FORMER.search(field_text)
    if _has_label(_RELATIVE_POSSESSIVE, before, after):
        return bool(re.search(r"\byour?\b", field_text)) and not _ASKS_ABOUT_OTHERS.search(field_text)
    return False


def _has_label(label: str, before: str, after: str) -> bool:
    return bool(
        re.search(rf"\bmy {label}(?: [a-z]+){{0,3}} (?:is|was),? $", before)
        or re.match(rf" (?:is|was) my {label}\b", after)
    )
