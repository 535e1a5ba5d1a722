"""Extracts phone numbers in E.164 format."""

import functools
import re
from collections.abc import Iterator

import phonenumbers
from phonenumbers import ValidationResult

from hookflash.dialog.values.digit_sequences import find_digit_sequences
from hookflash.dialog.values.normalization import NormalizedText, normalize_text
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.graph.fields import Gather

_OWN_NUMBER = re.compile(
    r"\b(?:(?:number|phone|one) (?:that |which )?(?:i'm|i am|i) (?:(?:call|ring|phon)(?:ing|ed)(?: you)? "
    r"(?:from|on|with)|using|on)|this (?:same )?(?:phone number|number|phone|line))\b"
    r"|(?:^|(?<=use )|(?<=just )|(?<=on )|(?<=, ))this one(?=\W*(?:please|is fine|will do)?\W*$)"
)
_OTHER_NUMBER = re.compile(
    r"[0-9]{3}|n't\b|\b(?:not|never|cannot|wrong|incorrect|other|another|different|instead of|except)\b|\?"
)
_NORTH_AMERICAN_GROUPS = re.compile(r"\(?[0-9]{3}\W+[0-9]{3}\W+[0-9]{4}")
"""With this grouping, a leading 1 is part of the area code and not the trunk prefix of a truncated number."""
_MAX_FRAGMENT_DIGITS = 9


def preload_phone_metadata(region: str = "US") -> None:
    """Load the numbering plan of `region`, which `phonenumbers` otherwise loads during the first call."""
    example = phonenumbers.example_number(region.upper())
    if example is not None:
        phonenumbers.is_valid_number(example)


def get_national_digit_groups(number: str) -> list[str]:
    parsed = phonenumbers.parse(number)
    return re.findall("[0-9]+", phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL))


def find_phones(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    yield from _find_numbers(utterance, locale)
    caller_id = re.fullmatch(r"\+?[0-9 ().\-]+", locale.own_number or "")  # a SIP caller may be "anonymous"
    if (
        caller_id
        and (reference := _OWN_NUMBER.search(utterance.normalized))
        and not _OTHER_NUMBER.search(utterance.normalized)
    ):
        for number in _find_numbers(normalize_text(caller_id[0]), locale):
            if number.values or number.partial_value:  # a caller ID is never truncated
                yield EntitySpan(*reference.span(), number.values or (number.partial_value,))


def _parse_number(digits: str, region: str) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(digits, region.upper())
    except phonenumbers.NumberParseException:
        return None


def _has_possible_length(digits: str, region: str) -> bool:
    number = _parse_number(digits, region)
    return bool(
        number and phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE
    )


def _is_whole_number(digits: str, region: str) -> bool:
    """Whether `digits` is an assigned number, or a possible one to which no digit can be added."""
    number = _parse_number(digits, region)
    if number is None or not _has_possible_length(digits, region):
        return False
    return phonenumbers.is_valid_number(number) or not _has_possible_length(f"{digits}0", region)


def _find_numbers(utterance: NormalizedText, locale: Locale) -> Iterator[EntitySpan]:
    is_whole = functools.partial(_is_whole_number, region=locale.region)
    for sequence in find_digit_sequences(utterance.normalized, is_whole):
        start, end, digits = sequence.start, sequence.end, sequence.digits
        text, number = utterance.normalized[start:end], _parse_number(digits, locale.region)
        if number is None or not _has_possible_length(digits, locale.region):
            can_grow = any(_has_possible_length(digits + "0" * count, locale.region) for count in range(1, 4))
            yield EntitySpan(start, end, (), is_invalid=len(digits) > _MAX_FRAGMENT_DIGITS and not can_grow)
            continue
        value = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        if is_whole(digits) or (number.country_code == 1 and _NORTH_AMERICAN_GROUPS.fullmatch(text)):
            is_formatted = digits.startswith("+") or re.search("[-(]", text) is not None
            yield EntitySpan(start, end, (value,), is_distinctive=is_formatted)
        else:
            yield EntitySpan(start, end, (), partial_value=value)
