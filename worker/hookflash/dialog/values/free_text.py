"""Extracts free text and time expressions, which are stored verbatim."""

import dataclasses
import re
from collections.abc import Iterator

from hookflash.dialog.values.dates import find_dates
from hookflash.dialog.values.field_keywords import get_field_keywords, is_birth_date, split_field_name
from hookflash.dialog.values.non_answers import find_non_answer
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.dialog.values.vocabulary import FILLERS, get_content_words, make_word_set, split_words
from hookflash.graph.fields import Gather

_CARRIER_PHRASE = re.compile(
    r"(?i)^(?:\W*(?:u+h*m+|uh+|erm?|h?mm+|okay|alright)\b|\W*(?:oh|well|so|ok|okay|yes|yeah|sure),)*[\s,.;]*"
)
_COURTESY_SUFFIX = re.compile(r"(?i)(?:[\s,.]+(?:please|thanks|thank you|u+h*m+|uh+))+\W*$")
_OPEN_QUESTION = re.compile(r"(?i)\b(?:what|which|where|when|who|why|how|describe|tell)\b")
_NON_ANSWER_WORDS = make_word_set("yes yeah yep no nope sure you")
_VAGUE_TIME = re.compile(
    r"\b(?:(?:earlier |early |late )?(?:last|this|next|over the|on the|at the|the other) "
    r"(?:week(?:end)?|month|year|day|spring|summer|fall|autumn|winter)"
    r"|(?:(?:a|an|few|couple|of|several|half|[0-9]+|or) )+(?:minute|hour|day|night|week|month|year"
    r"|while)s? (?:ago|back)"
    r"|just now|christmas(?: eve| day)?|new year'?s(?: eve| day)?|thanksgiving|easter|halloween)\b"
)
_TIME_OF_DAY = re.compile(
    r"(?: (?:in the )?(?:morning|afternoon|evening|night))?"
    r"(?:,? (?:at|around|about) (?:noon|midnight|night|[0-9]{1,2}(?:[: ][0-9]{2})?(?: ?[ap]\.?m\b"
    r"| o'clock)?)(?!\w))?"
)


def find_stated_text(text: str, field: Gather) -> str | None:
    """Return what follows a label such as "the company name is", or None if no label starts `text`."""
    words = split_field_name(field.name)
    head = next((word for word in reversed(words) if word != "name"), "name")
    modifiers = "|".join(map(re.escape, words))
    label = rf"(?:name of (?:the|my) )?(?:(?:{modifiers}) )*{re.escape(head)}(?:'s)?(?: name)?"
    pattern = rf"(?i)\b(?:(?:my|the|our) {label}(?:(?: is|'s| would be)(?: called)?\b|\W*$)|the name is\b)"
    labels = list(re.finditer(pattern, text))
    if not labels or get_content_words(find_non_answer(text[: labels[0].start()])[1]):
        return None
    last_label = labels[0]
    for repeated in labels[1:]:
        if not get_content_words(text[last_label.end() : repeated.start()]):
            last_label = repeated
    rest = text[last_label.end() :]
    non_answer, remainder = find_non_answer(rest)
    return "" if non_answer and not get_content_words(remainder) else rest


def extract_free_text(text: str, field: Gather) -> str | None:
    """Return `text` without its carrier phrase, or None if it has no content."""
    ignored_words = FILLERS | _NON_ANSWER_WORDS if _OPEN_QUESTION.search(field.prompt) else FILLERS
    if ignored_words.issuperset(split_words(text)):
        return None
    answer = _COURTESY_SUFFIX.sub("", _CARRIER_PHRASE.sub("", text)).rstrip(" \t\r\n.,;!?")
    # Strip "it's" from "It's Boston", but keep it as the subject of "it's making a noise".
    value = re.sub(r"^(?i:it['\u2019]s|it is|that['\u2019]s|that would be) (?=[A-Z0-9]|\S+$)", "", answer)
    return value or None


def find_time_expressions(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    """Yield the exact and approximate time expressions in `utterance`, for a string field."""
    is_birth_field = is_birth_date(field)
    spans = (
        []
        if is_birth_field
        else [EntitySpan(*match.span(), ()) for match in _VAGUE_TIME.finditer(utterance.normalized)]
    )
    for span in find_dates(utterance, field, locale):
        words = utterance.normalized[span.start : span.end]
        if any(span.overlaps(vague_span) for vague_span in spans) or (
            words == "today" and _has_unrelated_words(utterance, field)
        ):
            continue
        if not span.values and (is_birth_field or not re.search("[a-z]", words)):
            yield span
        else:
            spans.append(span)
    for span in _merge_adjacent_spans(utterance.normalized, sorted(spans, key=lambda item: item.start)):
        time_of_day = _TIME_OF_DAY.match(utterance.normalized, span.end)
        end = time_of_day.end() if time_of_day else span.end
        yield EntitySpan(
            span.start, end, (utterance.get_original_text(span.start, end),), span.is_distinctive
        )


def _has_unrelated_words(utterance: NormalizedText, field: Gather) -> bool:
    """Whether `utterance` has content unrelated to `field`, so that "today" is probably not its value."""
    return bool(
        set(get_content_words(utterance.normalized))
        - get_field_keywords(field)
        - {"today", "happened", "earlier"}
    )


def _merge_adjacent_spans(normalized: str, spans: list[EntitySpan]) -> list[EntitySpan]:
    """Merge adjacent spans such as "yesterday, March 3rd" and "Monday or Tuesday"."""
    merged: list[EntitySpan] = []
    for span in spans:
        if merged and normalized[merged[-1].end : span.start].strip(" ,") in {"", "or", "on", "of"}:
            merged[-1] = dataclasses.replace(merged[-1], end=span.end)
        else:
            merged.append(span)
    return merged
