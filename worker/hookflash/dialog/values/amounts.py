"""Extracts numbers and monetary amounts."""

import re
from collections.abc import Iterator
from decimal import Decimal

from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.dialog.values.vocabulary import CURRENCY, MINOR_CURRENCY_UNIT
from hookflash.graph.fields import Gather

_SCALES = {
    "dozen": 12,
    "hundred": 100,
    "k": 1000,
    "grand": 1000,
    "thousand": 1000,
    "million": 10**6,
    "billion": 10**9,
}
_MAX_DIGITS = 18
_AMOUNT = re.compile(
    rf"""(?<![\w.:/])(?<!\w-)(?P<minus>minus\ |negative\ |-)?(?P<symbol>[$£€]\ ?)?
    (?:(?P<whole>[0-9]++(?:(?:[\ -]+|,\ *|\.\ +)[0-9]++)*+)|(?=point\ [0-9]|\.[0-9]))
    (?:(?:\.|\ ?point\ )(?P<fraction>[0-9]++(?:\ [0-9]\b)*+)|(?P<half>\ and\ a\ half))?+
    (?:\ ?(?P<scale>{"|".join(_SCALES)})\b)?+(?![\w/]|:[0-9])
    (?:\ (?P<currency>{CURRENCY})\b)?
    (?:(?(currency)|(?(symbol)|(?!))),?\ (?:and\ (?=[0-9]+\ {MINOR_CURRENCY_UNIT}))?
        (?P<cents>0\ [0-9]|[0-9]{{1,2}})(?:\ {MINOR_CURRENCY_UNIT}\b|(?=[.,!?]?$|[.,]\ |\ please)))?
    (?P<only_cents>\ {MINOR_CURRENCY_UNIT}\b)?""",
    re.VERBOSE,
)
_APPROXIMATION_PREFIX = re.compile(
    r"\b(?:couple(?: of)?|few|several|half(?: of)?|quarters? of|(?:more|less|fewer) than|me (?:and|plus)) $"
)


def convert_number(amount: Decimal, field: Gather) -> int | float | None:
    """Convert `amount` to the Python type of `field`. Return None for a fraction if that type is `int`."""
    if amount == amount.to_integral_value() and field.type is not float:
        return int(amount)
    return None if field.type is int else float(amount)


def _iter_amounts(normalized: str) -> Iterator[tuple[re.Match[str], list[str], Decimal]]:
    for match in _AMOUNT.finditer(normalized):
        groups = re.findall("[0-9]+", match["whole"] or "0")
        fraction = "5" if match["half"] else (match["fraction"] or "").replace(" ", "")
        if not match[0] or len("".join(groups) + fraction) > _MAX_DIGITS:
            continue
        before = normalized[max(match.start() - 15, 0) : match.start()]
        if _APPROXIMATION_PREFIX.search(before) or normalized.startswith(" quarter", match.end()):
            continue  # "a few hundred" is not 100, and "me and two friends" is not 2
        amount = Decimal(f"{''.join(groups)}.{fraction}") * _SCALES.get(match["scale"], 1)
        yield match, groups, -amount if match["minus"] else amount


def find_numbers(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    for match, _, amount in _iter_amounts(utterance.normalized):
        if (number := convert_number(amount, field)) is not None:
            yield EntitySpan(*match.span(), (number,))


def find_money(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    for match, groups, amount in _iter_amounts(utterance.normalized):
        if re.match(r" ?(?:%|per ?cent\b)", utterance.normalized[match.end() :]):
            continue
        if not _is_one_amount(match["whole"] or "", groups):
            if "".join(groups[:-1]) != groups[-1]:
                continue
            amount = (
                amount % 10 ** len(groups[-1])
                if not match["scale"]
                else Decimal(groups[-1]) * _SCALES[match["scale"]]
            )
            groups = groups[-1:]
        candidates = [amount]
        if match["cents"]:
            candidates = [amount + Decimal(match["cents"].replace(" ", "")).scaleb(-2)]
        elif match["only_cents"]:
            candidates = [amount.scaleb(-2)]
        elif _may_end_in_cents(groups) and not match["fraction"]:
            candidates = [amount.scaleb(-2), amount]
        has_unit = any(match[unit] for unit in ("symbol", "currency", "only_cents"))
        yield EntitySpan(*match.span(), tuple(candidates), is_distinctive=has_unit)


def _is_one_amount(whole: str, groups: list[str]) -> bool:
    """Whether `groups` form one amount ("1 14", "4,071"), unlike a false start and an amount ("1 14 114")."""
    if all(len(group) <= 2 for group in groups[1:]):
        return True
    is_repeated = "".join(groups[:-1]) == groups[-1] and " " in whole
    return len(groups[0]) <= 3 and all(len(group) == 3 for group in groups[1:]) and not is_repeated


def _may_end_in_cents(groups: list[str]) -> bool:
    """Whether the last digit groups may be cents: "eight ninety seven" is 8.97 or 897."""
    return (len(groups) > 1 and len(groups[-1]) == 2) or (len(groups) == 3 and groups[1] == "0")
