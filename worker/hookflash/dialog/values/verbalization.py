"""Formats field values for unambiguous read-back by TTS."""

import datetime
import re
from decimal import Decimal

from hookflash.dialog.values.emails import SYMBOLS
from hookflash.dialog.values.field_keywords import get_entity_type
from hookflash.dialog.values.phones import get_national_digit_groups
from hookflash.dialog.values.vocabulary import MONTHS
from hookflash.graph.fields import Gather
from hookflash.graph.templates import format_time

_SYMBOL_NAMES = {symbol: name for name, symbol in reversed(SYMBOLS.items())} | {"@": "at"}


def verbalize_value(value: object, field: Gather) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime.date):
        return f"{MONTHS[value.month - 1].title()} {_format_ordinal(value.day)}, {value.year}"
    if isinstance(value, datetime.time):
        return format_time(value)
    if isinstance(value, Decimal) and field.kind == "money":
        return f"{value:,.0f}" if value == value.to_integral_value() else f"{value:,.2f}"
    text, entity_type = str(value), get_entity_type(field)
    if entity_type == "id":
        return _spell_groups(re.findall(r"[^\W_]+", text.upper()))
    if entity_type == "phone" and re.fullmatch(r"\+[0-9]+", text):
        return _spell_groups(get_national_digit_groups(text))
    if entity_type == "card":
        return f"the card ending in {_spell_groups([text[-4:]])}"
    if entity_type == "card_expiry" and (expiry := re.fullmatch(r"(0[1-9]|1[0-2])/([0-9]{2})", text)):
        return f"{MONTHS[int(expiry[1]) - 1].title()} 20{expiry[2]}"
    if entity_type == "address":  # a TTS reads a postal code as a quantity
        return re.sub(r"[0-9]{5,}", lambda digits: _spell_groups([digits[0]]), text)
    if entity_type == "email":
        return " ".join(_SYMBOL_NAMES.get(part, part) for part in re.findall(r"[^\W_]+|.", text))
    if entity_type == "choice":
        return text.replace("_", " ")
    return text.removesuffix(".0") if isinstance(value, float) else text


def _spell_groups(groups: list[str]) -> str:
    return ", ".join(" ".join(group) for group in groups)


def _format_ordinal(day: int) -> str:
    suffix = "th" if 11 <= day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    return f"{day}{suffix}"
