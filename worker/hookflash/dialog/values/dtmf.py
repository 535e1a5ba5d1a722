"""Parses field values from DTMF digits."""

import dataclasses
import re
from typing import Any

from hookflash.dialog.values.cards import is_card_number
from hookflash.dialog.values.coercion import coerce_value
from hookflash.dialog.values.extraction import extract_values
from hookflash.dialog.values.field_keywords import get_entity_type
from hookflash.dialog.values.types import ExtractionResult, Locale
from hookflash.dialog.values.vocabulary import MONTHS
from hookflash.graph.fields import Gather

_DATE_DIGIT_COUNT = 8


def is_dtmf_complete(digits: str, field: Gather) -> bool:
    """Whether `digits` has the maximum length for `field`, so that no terminating # is needed."""
    entity_type = get_entity_type(field)
    if entity_type == "yes_no":
        return bool(digits)
    if entity_type == "choice":
        return len(digits) >= len(str(len(field.options)))
    if entity_type in {"date", "time_words"}:
        return len(digits) >= _DATE_DIGIT_COUNT
    if entity_type == "card":
        return is_card_number(digits)
    if entity_type in {"time", "card_expiry"}:
        # An expiry date is MMYY, or MMYYYY if the year starts with 20.
        return len(digits) >= (6 if entity_type == "card_expiry" and digits[2:4] == "20" else 4)
    return field.length is not None and len(digits) >= field.length


def parse_dtmf(digits: str, field: Gather, locale: Locale) -> ExtractionResult:
    entity_type = get_entity_type(field)
    if not re.fullmatch(r"[0-9]*\*?[0-9]+" if entity_type in {"number", "money"} else "[0-9]+", digits):
        return ExtractionResult()
    if entity_type in {"id", "phone", "time", "card", "card_expiry"}:
        return extract_values(digits, [], field, locale)
    if entity_type in {"date", "time_words"} and len(digits) < _DATE_DIGIT_COUNT and len(digits) != 6:
        return ExtractionResult(status="partial")
    try:
        return ExtractionResult({field.name: _convert_digits(digits, field, locale)}, "value")
    except (ValueError, KeyError):
        return ExtractionResult()


def _convert_digits(digits: str, field: Gather, locale: Locale) -> Any:
    entity_type = get_entity_type(field)
    if entity_type == "yes_no":
        return {"1": True, "2": False}[digits]
    if entity_type == "choice":
        return dict(enumerate(field.options, 1))[int(digits)]
    if entity_type in {"date", "time_words"}:
        month, day = (digits[:2], digits[2:4]) if locale.is_month_first else (digits[2:4], digits[:2])
        month_name = dict(enumerate(MONTHS, 1))[int(month)]
        date = coerce_value(
            f"{month_name} {day}, {digits[4:]}", dataclasses.replace(field, type="date"), locale
        )
        if len(digits) > _DATE_DIGIT_COUNT:
            raise ValueError(f"a date has at most {_DATE_DIGIT_COUNT} DTMF digits, got {len(digits)}")
        return date if entity_type == "date" else date.isoformat()
    if entity_type in {"name", "email", "address"}:
        raise ValueError(f"field {field.name!r} of type {entity_type!r} does not support DTMF input")
    return coerce_value(digits.replace("*", "."), field, locale)
