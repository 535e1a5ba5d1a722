"""Type coercion for values from code, payloads, LLMs and checkpoints."""

import contextlib
import datetime
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from hookflash.dialog.values.amounts import convert_number
from hookflash.dialog.values.extraction import extract_values
from hookflash.dialog.values.field_keywords import is_birth_date
from hookflash.dialog.values.identifiers import count_alphanumerics
from hookflash.dialog.values.types import Locale
from hookflash.graph.fields import Gather

_TYPE_DESCRIPTIONS = {
    "string": "text",
    "id": "an id",
    "number": "a number",
    "money": "an amount of money",
    "date": "a date, as YYYY-MM-DD",
    "time": "a time of day, as HH:MM on the 24-hour clock",
    "address": "a postal address with a street",
    "card": "a whole card number with a valid checksum",
    "card_expiry": "an expiry date that has not passed, as MM/YY",
    "phone": "a whole phone number",
    "email": "an email address",
    "yes_no": "true or false",
    "name": "a name",
}
_MAX_EXPONENT = 18


def coerce_value(value: object, field: Gather, locale: Locale) -> Any:
    """Convert `value` to the type of `field`. The ValueError omits `value`, which may be sensitive."""
    converted = _convert_value(value, field, locale)
    if converted is None:
        raise ValueError(f"{field.name} must be {_describe_expected_type(field)}")
    return converted


def _describe_expected_type(field: Gather) -> str:
    if field.options:
        return f"one of: {', '.join(field.options)}"
    if field.kind == "id" and field.length:
        return f"an id of {field.length} characters"
    if field.kind == "date" and is_birth_date(field):
        return "a date in the past, as YYYY-MM-DD"
    return "a whole number" if field.type is int else _TYPE_DESCRIPTIONS[field.kind]


def _convert_value(value: object, field: Gather, locale: Locale) -> Any:
    if isinstance(value, bool):
        return value if field.kind == "yes_no" else None
    if not isinstance(value, str | int | float | Decimal | datetime.date | datetime.time) or not (
        text := str(value).strip()
    ):
        return None
    match field.kind:
        case "string" | "name":
            return text
        case "id" if re.fullmatch(r"[\w\-/.]+", text) and not (text.isalpha() and text.islower()):
            return (
                text
                if count_alphanumerics(text) == (field.length or count_alphanumerics(text) or 1)
                else None
            )
        case "choice":
            return next(
                (item for item in field.options if _normalize_option(item) == _normalize_option(text)), None
            )
        case "yes_no" if text in {"0", "1"}:
            return text == "1"
        case "number" | "money":
            with contextlib.suppress(InvalidOperation):
                amount = Decimal(text)
                if not amount.is_finite() or abs(amount.adjusted()) > _MAX_EXPONENT:
                    return None
                return amount if field.kind == "money" else convert_number(amount, field)
        case "time" if isinstance(value, datetime.datetime):
            return value.time()
        case "time" if re.fullmatch(r"[0-9]{2}:[0-9]{2}(?::[0-9]{2})?", text):
            with contextlib.suppress(ValueError):
                return datetime.time.fromisoformat(text)
        case "address":  # a record may hold a foreign address, or none of the usual parts
            return text if len(text.split()) > 1 else None
        case "date":
            with contextlib.suppress(ValueError):
                date = datetime.datetime.fromisoformat(text).date()
                return None if is_birth_date(field) and date > locale.today else date
    return extract_values(text, [], field, locale).values.get(field.name)


def _normalize_option(option: str) -> str:
    return option.casefold().replace("_", " ")
