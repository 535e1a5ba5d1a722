"""Estimates from a transcript whether the utterance is complete."""

import re

from hookflash.dialog.values.extraction import extract_values
from hookflash.dialog.values.extractors import find_entities
from hookflash.dialog.values.field_keywords import (
    get_entity_type,
    is_birth_date,
    is_street_only,
    split_field_name,
)
from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.roles import get_field_role
from hookflash.dialog.values.types import MAX_TEXT_CHARS, Locale
from hookflash.dialog.values.vocabulary import (
    CURRENCY,
    MINOR_CURRENCY_UNIT,
    get_content_words,
    make_word_set,
    split_words,
)
from hookflash.graph.fields import Gather

_NON_FINAL_WORDS = make_word_set("""
    and or but because the my your our their an um umm uhm uh er erm if i'm it's that's i've i'd double triple
    dash hyphen dot underscore slash between whether regarding although unless
""")
_RARELY_FINAL_WORDS = make_word_set("a i is was are to of for with at about from than point")
_NEEDS_COMPLEMENT = re.compile(
    r"(?:\b(?:would|'d) (?:just |also )?like|\b(?:i|we) (?:just |also |really )?(?:want|wanted|need|needed)"
    r"|\bwondering|\b(?:can|could|would|will) (?:you|i)(?: please| tell(?: me)?| get| have)?"
    r"|(?:^|\b(?:wondering|know|see|ask) )if (?:you|i)(?: could| can)?"
    r"|\bif (?:you|i)|\b(?:and|but|so) (?:i|we) (?:would|was|am|have)"
    r"|\bto (?:get|make|have|ask|see|find out)|\ba new)$"
)
_IS_COMPLETE_RELATIVE_CLAUSE = re.compile(r"\b(?:what|all|that's|everything|nothing|one|else)\b")
_ALLOWS_STRANDING = re.compile(
    r"\b(?:what|who|where|which|how|when|someone|somebody|(?:it|that) is$|it was$)\b"
)
_ENDS_IN_MERIDIEM = re.compile(r"(?:[0-9k]\W*[ap]\.? ?m|noon|midnight|morning|evening)(?:\W+please)?\W*$")
_ENDS_IN_AMOUNT = re.compile(
    rf"(?:{CURRENCY}|{MINOR_CURRENCY_UNIT}|\.[0-9]{{2}}|[$£€][0-9,]*(?:[1-9]|[1-9]0))(?:\W+please)?\W*$"
)
"""A round "$100" does not match, because an STT also writes it for the start of "a hundred and five"."""
_SELF_CORRECTION = re.compile(r"[0-9]\W+(?:no|sorry|i mean|wait|actually)\W*$")


def is_utterance_complete(text: str, awaited_field: Gather | None, locale: Locale) -> bool | None:
    """Return True if the value for `awaited_field` is complete, False if `text` is incomplete, else None."""
    text = text[-MAX_TEXT_CHARS:].rstrip()
    if _has_incomplete_ending(text):
        return False
    if awaited_field is None:
        return None
    result = extract_values(text, [], awaited_field, locale)
    if result.status == "partial":
        return False
    if result.status != "value":
        return None
    normalized = normalize_text(text).normalized
    match get_entity_type(awaited_field):
        # A lone "Yes" may continue with "that's right", which would be taken as the next answer.
        case "yes_no":
            return True if 1 < len(split_words(text)) <= 3 else None
        case "choice":
            return _is_choice_complete(text, awaited_field, locale)
        case "id":
            return True if awaited_field.length else None
        case "phone":  # digits may follow "on this number"
            return True if re.search("[0-9]", normalized) else None
        case "card" | "card_expiry":
            return True
        case "address":
            return None if is_street_only(awaited_field) else True
        case "time" | "string":
            if awaited_field.kind == "string" and "time" not in split_field_name(awaited_field.name):
                return None
            return True if _ENDS_IN_MERIDIEM.search(normalized) else None
        case "money":
            return True if _ENDS_IN_AMOUNT.search(normalized) else None
        case "email":
            return True if result.values[awaited_field.name].endswith((".com", ".org", ".net")) else None
        case "date" | "time_words":
            return _is_date_complete(text, normalized, awaited_field)
    return None


def _is_choice_complete(text: str, field: Gather, locale: Locale) -> bool | None:
    """Return True if `text` ends with the option, or with one more word such as "account"."""
    utterance = normalize_text(text)
    spans = find_entities(utterance, field, locale)
    if get_field_role(field) and len(spans) == 1 and "from" in split_words(text):
        return None  # "from checking" usually continues with "to savings"
    is_at_end = bool(spans) and len(get_content_words(utterance.normalized[spans[-1].end :])) <= 1
    return True if is_at_end else None


def _has_incomplete_ending(text: str) -> bool:
    words = split_words(text)
    if not words:
        return False
    if text.endswith(("...", "\u2026", ",", "-", "\u2014")):
        return True
    if _SELF_CORRECTION.search(normalize_text(text).normalized):
        return True
    if words[-1] in _NON_FINAL_WORDS:
        return words[-2:] != ["uh", "uh"]
    clause = " ".join(split_words(re.split(r"[.?!,]\s", text)[-1]))
    if _NEEDS_COMPLEMENT.search(clause):
        return not _IS_COMPLETE_RELATIVE_CLAUSE.search(clause)
    is_letter = re.search(r"(?:\w.* |-)A\W*$|\b\w[ \-]I\W*$|^A\W*$", text) is not None
    is_stranded = text.endswith("?") or _ALLOWS_STRANDING.search(" ".join(words)) is not None
    return words[-1] in _RARELY_FINAL_WORDS and not is_letter and not is_stranded


def _is_date_complete(text: str, normalized: str, field: Gather) -> bool | None:
    if is_birth_date(field) and re.search(r"(?i)\b(?:nineteen|19)\W*$", text):
        return False
    if re.search(r"(?i)(?:ty|thousand|\b20)\W*$", text):
        return None  # "nineteen eighty" may continue with "five"
    return True if is_birth_date(field) or re.search(r"(?:19|20) ?[0-9]{2}\W*$", normalized) else None
