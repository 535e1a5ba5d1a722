"""Applies a spoken edit to part of a value: one digit, or the spelling of one word."""

import difflib
import re
from typing import Any

from hookflash.dialog import values
from hookflash.dialog.values.field_keywords import get_entity_type, get_field_keywords
from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.vocabulary import get_content_words, make_word_set, split_words
from hookflash.graph.fields import Gather

_DIGIT_ENTITY_TYPES = ("id", "phone", "card")
_TEXT_ENTITY_TYPES = ("name", "string", "address")
_COPULA = r"(?:is|was|are|were|should be|should have been|'s|to)(?: actually)?(?: an?(?= [0-9]))?"
_CHARACTERS = r"(?P<new>[0-9](?:[ ,-]*[0-9])*|[a-z])(?![\w'])"
_EDIT_BY_POSITION = re.compile(
    r"\b(?:(?P<last>last|final)|(?P<ordinal>[0-9]+)(?:st|nd|rd|th))(?: (?P<count>[2-9]))?"
    rf"(?: (?:digit|number|one|1|character|letter)s?)?(?: (?:of|in) (?:\w+ ){{0,2}}\w+)?"
    rf" ?{_COPULA} {_CHARACTERS}"
)
_EDIT_AT_BOUNDARY = re.compile(
    rf"\b(?:(?P<last>end)|start|begin)s? (?:in|with)(?: an?(?= [0-9]))? {_CHARACTERS}"
)
_SUBSTITUTIONS = (
    re.compile(
        r"(?<![0-9] )\b(?P<new>[0-9]{1,2}),? (?:not|instead of) (?:an? |the )?(?P<old>[0-9]{1,2})\W*$"
    ),
    re.compile(rf"\bthe (?P<old>[0-9]{{1,2}}) {_COPULA} (?P<new>[0-9]{{1,2}})\W*$"),
)
_SPELLED_WORD = re.compile(r"(?<![\w'])[a-z](?:[ ,.-]+[a-z](?![\w'])){2,}")
_SPELLING_WORDS = make_word_set("spelled spelt spell spelling name surname last 1th wrong capital hang hold")
_MIN_WORD_SIMILARITY = 0.5


def edit_value(text: str, field: Gather, value: Any, locale: values.Locale) -> Any:
    """Return `value` with the edit that `text` describes, or None if there is no unambiguous edit."""
    normalized = normalize_text(text).normalized
    if get_entity_type(field) in _DIGIT_ENTITY_TYPES:
        characters = re.sub(r"[\W_]", "", values.verbalize_value(value, field))
        edited = _replace_characters(normalized, characters)
        if edited is None:
            return None
        return values.extract_values(edited, [], field, locale).values.get(field.name)
    if get_entity_type(field) in _TEXT_ENTITY_TYPES:
        return _respell_word(normalized, field, str(value))
    return None


def replace_word(old_text: str, new_text: str, field: Gather, value: Any) -> str | None:
    """Return the text `value` with one word replaced: "14 Main Street, not 12"."""
    if get_entity_type(field) not in _TEXT_ENTITY_TYPES:
        return None
    value_words, old_words = split_words(str(value)), get_content_words(old_text)
    new_words = [word for word in new_text.split() if set(get_content_words(word)) - set(value_words)]
    if len(old_words) != 1 or len(new_words) != 1 or value_words.count(old_words[0]) != 1:
        return None
    return re.sub(rf"(?i)\b{re.escape(old_words[0])}\b", lambda _: new_words[0].strip(",."), str(value))


def describes_digit_edit(text: str) -> bool:
    """Whether the digits in `text` are a part of an earlier value, and so are not a new value."""
    normalized = normalize_text(text).normalized
    return bool(_EDIT_BY_POSITION.search(normalized) or _EDIT_AT_BOUNDARY.search(normalized))


def _replace_characters(normalized: str, characters: str) -> str | None:
    if match := _EDIT_BY_POSITION.search(normalized) or _EDIT_AT_BOUNDARY.search(normalized):
        replacement, groups = re.sub(r"\W", "", match["new"]).upper(), match.groupdict()
        start = len(characters) - len(replacement) if match["last"] else int(groups.get("ordinal") or 1) - 1
        end = start + len(replacement)
        if start < 0 or end > len(characters) or len(replacement) != int(groups.get("count") or end - start):
            return None
        return characters[:start] + replacement + characters[end:]
    for pattern in _SUBSTITUTIONS:
        if (match := pattern.search(normalized)) and characters.count(match["old"]) == 1:
            return characters.replace(match["old"], match["new"])
    return None


def _respell_word(normalized: str, field: Gather, value: str) -> str | None:
    spelled = _SPELLED_WORD.search(normalized)
    words = re.findall(r"[^\W\d_]+", value)
    if spelled is None or not words:
        return None
    letters = re.sub(r"\W", "", spelled[0])
    other_words = set(get_content_words(normalized.replace(spelled[0], " ")))
    other_words -= {*_SPELLING_WORDS, *get_field_keywords(field), *split_words(value)}
    old_word = max(words, key=lambda word: _get_similarity(word, letters))
    if any(_get_similarity(word, letters) < _MIN_WORD_SIMILARITY for word in (old_word, *other_words)):
        return None
    new_word = letters if old_word.islower() else letters.capitalize()
    return re.sub(rf"\b{old_word}\b", new_word, value, count=1)


def _get_similarity(word: str, letters: str) -> float:
    return difflib.SequenceMatcher(None, word.lower(), letters).ratio()
