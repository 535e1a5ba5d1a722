"""Extracts postal addresses. An address is whole when it has a street and a postal code."""

import re
from collections.abc import Iterator

from hookflash.dialog.values.digit_sequences import get_digits
from hookflash.dialog.values.field_keywords import is_street_only
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.postal_codes import find_postal_code, load_postal_code_pattern
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.dialog.values.vocabulary import CURRENCY, STOP_WORDS, get_content_words
from hookflash.graph.fields import Gather

_STREET_TYPE = (
    r"(?:street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|drive|dr|court|ct|place|way|terrace|close"
    r"|crescent|circle|square|highway|parkway|trail|gardens|grove|row|plaza)\b"
)
_UNIT = r"(?:apartment|apt|flat|unit|suite|floor|room|(?:p\.? ?o\.? |post office )?box)\b"
_NUMBER = r"[0-9]++(?:[ ,.\-]++[0-9]++(?![a-z]{2}))*"
_NAME_WORD = rf"(?!(?:{'|'.join(sorted(STOP_WORDS))}|{CURRENCY})\b)(?:[^\W\d][\w'\-]*|[0-9]+[a-z]{{2}})"
_START = re.compile(rf"\b(?:{_UNIT}\.? #?\w|[0-9]+[a-z]?\b|(?:{_NAME_WORD},? ){{1,4}}{_STREET_TYPE})")
_STREET = re.compile(
    rf"\b(?:box {_NUMBER}|{_NUMBER}[a-z]?[ ,.]+(?:the )?{_NAME_WORD}|{_NAME_WORD} {_STREET_TYPE})"
)
_UNIT_SUFFIX = re.compile(rf"[ ,.]+(?:and )?(?:it's )?{_UNIT}\.?(?: number)? #?\w+(?: \w\b)*")
_LOCALITY_SUFFIX = re.compile(rf"(?:[ ,]+{_NAME_WORD}){{1,3}}")
_CONNECTOR = re.compile(
    r"\b(?:(?:and )?(?:the |my )?(?:zip(?: ?code)?|post(?:al)? ?code|(?:city|town|state)(?= is))"
    r"(?: is| would be|'s)?(?: gonna be| going to be)?"
    r"|(?:and )?(?:that's|that is|it's|it is|which is)(?: in)?|(?<!-)in(?= [a-z])|and(?= [0-9])"
    r"|u+[hm]+|erm?|okay|excuse me|please|thanks|thank you)(?![\w'\-])"
)
_CLOSING = re.compile(
    r"\b(?:that(?:'s| is) (?:it|all|everything|the (?:whole|full) \w+)|nothing (?:else|more)|i'm done"
    r"|no (?:zip|post))\b|(?:\bi )?;{3,}[^;]*\b(?:zip|post)"
)
"""The caller has no more to add. The semicolons are a blanked non-answer: "I don't know the zip"."""
_RESTART = re.compile(r"\b(?:address is|i meant?|no|sorry|actually|now)\b[ ,.]*(?:it's |it is )?(?=[0-9])")
_STATED_STREET = re.compile(rf"\b(?:is|it's|at|to) (?={_NUMBER} (?:{_NAME_WORD} ){{1,4}}{_STREET_TYPE})")
_ANNOUNCEMENT = re.compile(r"\baddress(?: is| would be|'s)\W*$")
_MAX_HOUSE_NUMBER_DIGITS = 5


def find_addresses(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    normalized = utterance.normalized
    start = _find_start(normalized)
    if start is None:
        if announcement := _ANNOUNCEMENT.search(normalized):
            yield EntitySpan(*announcement.span(), ())
        return
    if normalized.rstrip().endswith("?") and not re.search("[0-9]", normalized):
        return  # a question that mentions a street
    street = _STREET.search(normalized, start)
    if street is None:
        yield EntitySpan(start, len(normalized), ())
        return
    if postal_code := find_postal_code(normalized, street.end(), locale.region):
        code_start, end, code = postal_code
        earlier_code = find_postal_code(normalized[:code_start], street.end(), locale.region)
        if earlier_code and not get_content_words(normalized[earlier_code[1] : code_start]):
            code_start = earlier_code[0]  # the caller corrected or repeated the code
        address = f"{_format_address(utterance, start, code_start)} {code}"
        is_locality_last = re.search(rf"{_STREET_TYPE}\W*$", normalized[:code_start]) is not None
        if suffix := (_LOCALITY_SUFFIX if is_locality_last else _UNIT_SUFFIX).match(normalized, end):
            address, end = f"{address}, {_format_address(utterance, end, suffix.end())}", suffix.end()
        yield EntitySpan(start, end, (address,), is_distinctive=True)
        return
    closing = _CLOSING.search(normalized, street.end())
    end = closing.start() if closing else len(normalized)
    address = _format_address(utterance, start, end)
    has_street_type = re.search(rf"\b(?:{_STREET_TYPE}|box\b)", normalized[start:end]) is not None
    word_count = len([word for word in get_content_words(normalized[start:end]) if not word.isdigit()])
    if is_street_only(field):
        is_whole = has_street_type or word_count > 1
    else:
        is_whole = load_postal_code_pattern(locale.region) is None and word_count > 2
    if closing or is_whole:
        yield EntitySpan(start, end, (address,))
    elif has_street_type:
        yield EntitySpan(start, end, (), partial_value=address)
    else:
        yield EntitySpan(start, end, ())


def _find_start(normalized: str) -> int | None:
    """Return the index at which the address starts, after any false start."""
    first = _START.search(normalized)
    if first is None:
        return None
    start = first.start()
    for restart in _RESTART.finditer(normalized, first.end()):
        if _STREET.match(normalized, restart.end()):
            start = restart.end()
    statement = _STATED_STREET.search(normalized, start)
    if statement and not re.search(rf"\b(?:{_UNIT}|{_STREET_TYPE})", normalized[start : statement.start()]):
        start = statement.end()  # "I moved 2 weeks ago, it is 12 Elm Street"
    if street := _STREET.match(normalized, start):  # the caller may repeat the address from its start
        start = max(start, normalized.rfind(street[0]))
    return start


def _format_address(utterance: NormalizedText, start: int, end: int) -> str:
    """Return the range `start:end` in its original case, with numbers as digits and no connecting words."""
    normalized = _CONNECTOR.sub(lambda match: "," * len(match[0]), utterance.normalized)
    tokens = re.compile(
        rf"[0-9]+ [0-9]/[0-9]|(?P<number>{_NUMBER}\b)|#?\w[\w'\-/]*|(?P<comma>[,;|])|\.(?<=\w{{5}}\.)"
    )
    address = ""
    for token in tokens.finditer(normalized, start, end):
        if token["number"]:
            is_unit = re.search(rf"{_UNIT}\W*$", normalized[: token.start()]) is not None
            address += f" {_join_digit_groups(token[0], is_unit=is_unit)}"
        elif token["comma"] or token[0] == ".":
            address += "" if address.endswith(",") or address.strip().isdigit() else ","
        else:
            original = utterance.get_original_text(*token.span())
            address += f" {token[0].upper() if re.fullmatch('[0-9]+[a-z]', token[0]) else original}"
    return address.strip(" ,")


def _join_digit_groups(number: str, *, is_unit: bool) -> str:
    """Join dictated digits ("6 6 5", "1 14"), but not a unit and a house number ("flat 4, 12")."""
    if is_unit:
        return re.sub(r"(?<=\b[0-9]) (?=[0-9]\b)", "", number)
    is_range = re.fullmatch(r"[0-9]{2,}-[0-9]{2,}", number) is not None
    digits = get_digits(number)
    return number if is_range or len(digits) > _MAX_HOUSE_NUMBER_DIGITS else digits
