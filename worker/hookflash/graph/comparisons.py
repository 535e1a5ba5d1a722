"""The comparison operators of conditions. They never raise, for any operand values."""

import datetime
import operator
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any

import re2

from hookflash.graph.errors import AuthorError

Comparison = Callable[[Any, Any], bool]

_NUMERAL = re.compile(r"\s*-?\d+(\.\d+)?\s*")


def is_set(value: Any) -> bool:
    return value is not None and value != ""


@lru_cache(maxsize=1024)
def compile_pattern(text: str) -> Any:
    """Compile `text` with RE2, whose linear matching time keeps user input from blocking the event loop."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(text, options)
    except re2.error as error:
        raise AuthorError(f"the pattern {text!r} is not valid RE2 ({error.args[0].decode()})") from None


def _coerce_operand(value: Any, other: Any) -> Any:
    """Convert `value` to the type of `other` where possible, since IDs are strings and money is Decimal."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, float):
        return Decimal(str(value))
    if isinstance(value, datetime.datetime) and type(other) is datetime.date:
        return value.date()
    if not isinstance(value, str):
        return value
    if isinstance(other, bool):
        return {"true": True, "yes": True, "false": False, "no": False}.get(value.lower(), value)
    if isinstance(other, int | float | Decimal) and _NUMERAL.fullmatch(value):
        return Decimal(value)
    if isinstance(other, datetime.date | datetime.time):
        with suppress(ValueError):
            return type(other).fromisoformat(value)
    return value


def _is_equal(left: Any, right: Any) -> bool:
    return bool(_coerce_operand(left, right) == _coerce_operand(right, left))


def _make_ordering_comparison(compare: Comparison) -> Comparison:
    def compare_operands(left: Any, right: Any) -> bool:
        if all(isinstance(operand, str) and _NUMERAL.fullmatch(operand) for operand in (left, right)):
            right = Decimal(right)
        try:
            return compare(_coerce_operand(left, right), _coerce_operand(right, left))
        except (TypeError, ArithmeticError):  # an operand is None, or the types are not comparable
            return False

    return compare_operands


def _make_text_comparison(compare: Callable[[str, str], bool]) -> Comparison:
    """Wrap `compare` to ignore case, which depends on the STT and not on the caller."""
    return lambda left, right: (
        is_set(left) and is_set(right) and compare(str(left).casefold(), str(right).casefold())
    )


_contains_text = _make_text_comparison(operator.contains)


def _contains(container: Any, member: Any) -> bool:
    if isinstance(container, Collection) and not isinstance(container, str):
        return any(_is_equal(item, member) for item in container)
    return _contains_text(container, member)


COMPARISONS: dict[str, Comparison] = {
    "==": _is_equal,
    "!=": lambda left, right: not _is_equal(left, right),
    "<": _make_ordering_comparison(operator.lt),
    "<=": _make_ordering_comparison(operator.le),
    ">": _make_ordering_comparison(operator.gt),
    ">=": _make_ordering_comparison(operator.ge),
    "in": lambda left, right: _contains(right, left),
    "not in": lambda left, right: not _contains(right, left),
    "contains": _contains,
    "startswith": _make_text_comparison(str.startswith),
    "endswith": _make_text_comparison(str.endswith),
    "matches": lambda left, right: left is not None and compile_pattern(right).search(str(left)) is not None,
}
