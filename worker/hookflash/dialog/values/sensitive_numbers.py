"""Finds payment card numbers and US social security numbers in any text, in linear time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hookflash.dialog.values.normalization import normalize_text

NumberKind = Literal["card", "ssn"]

_NUMBER_WORD = (
    r"\b(?:zero|nought|oh?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|double|triple)\b"
)
_NUMERAL = rf"(?:\d++|{_NUMBER_WORD})"
_SEPARATOR = r"(?:[\s,./_\u2010-\u2015\u2026-]|\b(?:u[mh]+|erm?|dash|hyphen|and|then)\b){1,8}+"
_HEX_IDENTIFIER = r"\b(?=[0-9]{0,31}[a-f])[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b"
_DIGIT_RUN = re.compile(rf"{_HEX_IDENTIFIER}|(?P<run>{_NUMERAL}(?:{_SEPARATOR}{_NUMERAL})*+)", re.IGNORECASE)
_DIGIT_GROUP = re.compile(r"\d+")
_LETTER = re.compile(r"[a-z]", re.IGNORECASE)
_LABELS: dict[NumberKind, re.Pattern[str]] = {
    "card": re.compile(
        r"\b(?:(?:credit|debit|payment|bank|my|your|the) card|visa|mastercard|amex)\b|^card(?: number)?$",
        re.IGNORECASE,
    ),
    "ssn": re.compile(r"\b(?:ssn|s s n|social)\b", re.IGNORECASE),
}
_CARD_FORMAT = re.compile(r"(?:2[2-7]|[3-6]\d)\d{14}|3[47]\d{13}|3[0689]\d{12}")
_RARE_CARD_FORMAT = re.compile(r"4\d{12}|[3-6]\d{16,18}")
"""Matched only against a whole run, because most long runs contain such a part with a valid checksum."""
_LABELLED_CARD_FORMAT = re.compile(r"\d{12,}|[3-6]\d{7,}")
"""Needs no checksum, because a misrecognized or unfinished card number is sensitive too."""
_MIN_CARD_DIGITS, _MAX_CARD_DIGITS = 13, 16
_SSN_GROUP_LENGTHS = [3, 2, 4]
_SSN_DIGIT_COUNT = sum(_SSN_GROUP_LENGTHS)
_MIN_RUN_LENGTH = 8
_DOUBLED_DIGIT_SUMS = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


@dataclass(frozen=True)
class SensitiveNumber:
    kind: NumberKind
    digits: str
    start: int
    end: int


@dataclass(frozen=True)
class _DigitGroup:
    digits: str
    start: int
    end: int


def find_labelled_kinds(text: str) -> frozenset[NumberKind]:
    """Return the kinds of number that `text` names. It may be a sentence or a variable name."""
    words = text.replace("_", " ")
    return frozenset(kind for kind, label in _LABELS.items() if label.search(words))


def find_sensitive_numbers(text: str, context: str = "") -> list[SensitiveNumber]:
    """`context` is the question or the variable name that `text` belongs to, which may label a number."""
    runs = [match for match in _DIGIT_RUN.finditer(text) if len(match["run"] or "") >= _MIN_RUN_LENGTH]
    if not runs:
        return []
    labelled_kinds = find_labelled_kinds(text) | find_labelled_kinds(context)
    numbers: list[SensitiveNumber] = []
    for run in runs:
        is_phone_number = text[run.start() - 1 : run.start()] == "+"
        if not is_phone_number and (groups := _split_digit_groups(run)):
            numbers += _iter_cards(groups, "card" in labelled_kinds)
            numbers += _iter_ssns(groups, "ssn" in labelled_kinds)
    return numbers


def _split_digit_groups(run: re.Match[str]) -> list[_DigitGroup]:
    text, offset = run[0], run.start()
    if not _LETTER.search(text):
        return [
            _DigitGroup(group[0], offset + group.start(), offset + group.end())
            for group in _DIGIT_GROUP.finditer(text)
        ]
    utterance = normalize_text(text)
    return [
        _DigitGroup(group[0], *(offset + index for index in utterance.get_source_range(*group.span())))
        for group in _DIGIT_GROUP.finditer(utterance.normalized)
    ]


def _iter_cards(groups: list[_DigitGroup], is_labelled: bool) -> Iterator[SensitiveNumber]:
    whole_run = _join_groups("card", groups)
    if _RARE_CARD_FORMAT.fullmatch(whole_run.digits) and _has_luhn_checksum(whole_run.digits):
        yield whole_run
        return
    cards = [
        number
        for number in _iter_windows("card", groups, _MIN_CARD_DIGITS, _MAX_CARD_DIGITS)
        if _CARD_FORMAT.fullmatch(number.digits) and _has_luhn_checksum(number.digits)
    ]
    yield from cards
    if is_labelled and not cards and _LABELLED_CARD_FORMAT.fullmatch(whole_run.digits):
        yield whole_run


def _iter_ssns(groups: list[_DigitGroup], is_labelled: bool) -> Iterator[SensitiveNumber]:
    if is_labelled:
        yield from _iter_windows("ssn", groups, _SSN_DIGIT_COUNT, _SSN_DIGIT_COUNT)
        return
    lengths = [len(group.digits) for group in groups]
    for index in range(len(groups)):
        if lengths[index : index + len(_SSN_GROUP_LENGTHS)] == _SSN_GROUP_LENGTHS:
            yield _join_groups("ssn", groups[index : index + len(_SSN_GROUP_LENGTHS)])


def _iter_windows(
    kind: NumberKind, groups: list[_DigitGroup], min_digit_count: int, max_digit_count: int
) -> Iterator[SensitiveNumber]:
    """Yield each sequence of consecutive `groups` whose digit count is within the limits."""
    for index, first_group in enumerate(groups):
        digits = ""
        for group in groups[index : index + max_digit_count]:
            digits += group.digits
            if len(digits) > max_digit_count:
                break
            if len(digits) >= min_digit_count:
                yield SensitiveNumber(kind, digits, first_group.start, group.end)


def _join_groups(kind: NumberKind, groups: list[_DigitGroup]) -> SensitiveNumber:
    return SensitiveNumber(kind, "".join(group.digits for group in groups), groups[0].start, groups[-1].end)


def _has_luhn_checksum(digits: str) -> bool:
    doubled_sum = sum(_DOUBLED_DIGIT_SUMS[int(digit)] for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + doubled_sum) % 10 == 0
