"""Compares a text with a speech model's transcript of its own audio."""

import re
from dataclasses import dataclass

from text_to_num import alpha2digit

_LANGUAGES = ("en", "es", "fr", "de", "pt", "it", "nl")
_SILENT_ZEROS = re.compile(r"[.:]00\b|\b0\.(?=\d\d\b)0?")
"""Zeros that are written and not spoken, as in 9:00 and $0.50."""
_LEADING_ZERO_OF_CENTS = re.compile(r"(?<=\d)\.0(?=\d\b)")
_OH_AS_ZERO = re.compile(r"(?<=\d)[ ,-]+(?:oh\b[ ,-]*)+|(?:\boh[ -]+)+(?=\d)")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}\b)")


@dataclass(frozen=True)
class _Numbers:
    """The digits of a text in order, and the indexes at which a number or an integer part ends."""

    digits: str
    end_indexes: frozenset[int]
    decimal_point_indexes: frozenset[int]

    def matches(self, other: "_Numbers") -> bool:
        return (
            self.digits == other.digits
            and self.decimal_point_indexes <= other.end_indexes
            and other.decimal_point_indexes <= self.end_indexes
        )


def has_digits(text: str) -> bool:
    return any(character.isdecimal() for character in text)


def is_verbatim(text: str, transcript: str) -> bool:
    """Ignores case, spacing, punctuation and whether an English number is in words or in digits."""
    return _normalize_text(text) == _normalize_text(transcript) and has_same_numbers(text, transcript)


def has_same_numbers(text: str, transcript: str) -> bool:
    """Whether `transcript` has the numbers of `text` in order, as digits or as number words."""
    spoken_text = _SILENT_ZEROS.sub(" ", text)
    if "cent" in transcript.casefold():
        spoken_text = _LEADING_ZERO_OF_CENTS.sub(" ", spoken_text)
    return any(
        _extract_numbers(spelling, language).matches(_extract_numbers(transcript, language))
        for language in _LANGUAGES
        for spelling in (text, spoken_text)
    )


def _normalize_text(text: str) -> str:
    return "".join(filter(str.isalnum, _convert_number_words(text, "en")))


def _extract_numbers(text: str, language: str) -> _Numbers:
    text = _THOUSANDS_SEPARATOR.sub("", _convert_number_words(text, language))
    digits, end_indexes, decimal_point_indexes = "", set(), set()
    for number, decimal_point in re.findall(r"(\d+)(\.(?=\d))?", text):
        digits += number
        end_indexes.add(len(digits))
        if decimal_point:
            decimal_point_indexes.add(len(digits))
    return _Numbers(digits, frozenset(end_indexes), frozenset(decimal_point_indexes))


def _convert_number_words(text: str, language: str) -> str:
    converted = alpha2digit(text.casefold(), language, threshold=0)
    return _OH_AS_ZERO.sub(lambda match: match[0].replace("oh", "0"), converted)
