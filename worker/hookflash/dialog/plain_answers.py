"""Separates the parts of a turn that answer the pending question from those that may be a request."""

import re

from hookflash.dialog.backchannels import is_backchannel
from hookflash.dialog.intents import compute_intent_similarity, compute_similarity
from hookflash.dialog.values import Locale
from hookflash.dialog.values.extractors import find_entities
from hookflash.dialog.values.field_keywords import get_entity_type
from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.vocabulary import STOP_WORDS, split_words
from hookflash.graph.fields import Gather
from hookflash.graph.intents import Intent

_OPEN_ENTITY_TYPES = ("string", "name", "address")
"""Types that accept nearly any words, so that finding a value does not show that a turn is an answer."""
_SELF_EVIDENT_FIELDS = (Gather("email", type="email"), Gather("day", type="date"))
_MIN_LEAD_OVER_QUESTION = 0.05
_YES_OR_NO = re.compile(
    r"(?:(?:no|nope|nah|yes|yeah|please|thanks|thank you|(?:that's|that is|it's|it is) (?:not )?)\s*"
    r"|(?:correct|right|wrong|fine)\s*)+"
)
_FINITE_CLAUSE_MARKER = re.compile(
    r"\b(?:not|i|we|he|she|they|you|me|there's|(?:am|is|are|was|were|can|could|do|does|did|will|would|have|has)"
    r"(?:n't)?|can't|cannot|won't|my \w+ (?:just )?\w+ed)\b"
)
_ANSWER_FRAME = re.compile(
    r"(?:(?:it|that|this)(?:'s| is| was| would be)|i(?:'m| am) an?|i work"
    r"|(?:i have|i've got|i take|i use|i need|i want|i'd like|i would like)(?! to\b| you\b))\b"
)


def is_noun_phrase(clause: str, field: Gather | None) -> bool:
    """Whether `clause` names a thing, alone or in a frame such as "it's ...", and is not a statement."""
    return _FINITE_CLAUSE_MARKER.search(_remove_answer_frame(clause, field)) is None


def is_open_ended(field: Gather | None) -> bool:
    return field is not None and get_entity_type(field) in _OPEN_ENTITY_TYPES


def remove_values(clause: str, field: Gather | None, locale: Locale) -> str:
    """Return `clause` without dates, email addresses and values of `field`, or "" if it says no more."""
    if is_backchannel(clause) or _YES_OR_NO.fullmatch(" ".join(split_words(clause))):
        return ""
    fields = [*_SELF_EVIDENT_FIELDS, *([field] if field and not is_open_ended(field) else [])]
    utterance, characters = normalize_text(clause), list(clause)
    spans = [span for each in fields for span in find_entities(utterance, each, locale)]
    if not spans:
        return clause
    for span in spans:
        start, end = utterance.get_source_range(span.start, span.end)
        characters[start:end] = " " * (end - start)
    remainder = " ".join("".join(characters).split())
    label_words = split_words(field.label) if field else []
    has_content = any(word not in STOP_WORDS and word not in label_words for word in split_words(remainder))
    return remainder if has_content else ""


async def is_closer_to_question(clause: str, intent: Intent, field: Gather) -> bool:
    """Whether `clause` is about the subject of `field`, as "sleeping pills" is about a medication."""
    intent_similarity = await compute_intent_similarity(clause, intent)
    question_similarity = await compute_similarity(clause, [field.label, field.prompt or field.label])
    return intent_similarity < question_similarity + _MIN_LEAD_OVER_QUESTION


def _remove_answer_frame(clause: str, field: Gather | None) -> str:
    text = " ".join(split_words(clause))
    if field is not None and (label_words := split_words(field.label)):
        text = re.sub(rf"\b(?:my|the) (?:\w+ ){{0,3}}{re.escape(label_words[-1])} (?:is|was)\b", "", text)
    return _ANSWER_FRAME.sub("", text, count=1)
