"""Extracts payment card numbers and expiry dates."""

import re
from collections.abc import Iterator

from stdnum import luhn

from hookflash.dialog.values.dates import MONTH, get_month_number
from hookflash.dialog.values.digit_sequences import find_digit_sequences, get_digits
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.graph.fields import Gather

_LENGTH_BY_PREFIX = {("34", "37"): 15, ("30", "36", "38"): 14}
"""American Express and Diners Club. Other card numbers have at least `_DEFAULT_LENGTH` digits."""
_DEFAULT_LENGTH, _MAX_LENGTH = 16, 19
_MAX_VALIDITY_YEARS = 20
_EXPIRY = re.compile(
    rf"(?:{MONTH}|(?<![\w/])(?P<number>0 ?[1-9]|1 ?[0-2]|[1-9]))(?:[ ,./\-']|slash|of)*"
    r"(?P<year>(?:2 ?0 ?)?[0-9] ?[0-9])(?![\w/]| [0-9])"
)
_EXPIRY_FRAGMENT = re.compile(rf"{MONTH}(?! i\b)|\b[0-9](?: ?[0-9]){{0,2}}\b")


def _get_card_length(digits: str) -> int:
    """Return the minimum length of a card number that starts with `digits`."""
    lengths = (length for prefixes, length in _LENGTH_BY_PREFIX.items() if digits.startswith(prefixes))
    return next(lengths, _DEFAULT_LENGTH)


def is_card_number(digits: str) -> bool:
    # One in ten truncated numbers passes the checksum, so the length is checked too.
    return _get_card_length(digits) <= len(digits) <= _MAX_LENGTH and bool(luhn.is_valid(digits))


def find_cards(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    for sequence in find_digit_sequences(utterance.normalized, is_card_number):
        start, end, digits = sequence.start, sequence.end, sequence.digits
        if is_card_number(digits):
            yield EntitySpan(start, end, (digits,), is_distinctive=True)
        else:
            yield EntitySpan(start, end, (), is_invalid=len(digits) >= _get_card_length(digits))


def find_card_expiries(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    """Yield expiry dates as "MM/YY". A date in the past is invalid."""
    today = locale.today
    matches = list(_EXPIRY.finditer(utterance.normalized))
    for match in matches:
        month = get_month_number(match["month"] or match["number"])
        year = 2000 + int(get_digits(match["year"])[-2:])
        if (today.year, today.month) <= (year, month) and year <= today.year + _MAX_VALIDITY_YEARS:
            yield EntitySpan(*match.span(), (f"{month:02}/{year % 100:02}",))
        else:  # "April twenty" may continue with "twenty nine"
            yield EntitySpan(*match.span(), (), is_invalid=match["year"] != "20")
    if not matches:
        yield from (EntitySpan(*item.span(), ()) for item in _EXPIRY_FRAGMENT.finditer(utterance.normalized))
