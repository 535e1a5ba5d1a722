from datetime import date
from decimal import Decimal

import pytest

from hookflash.dialog.values import (
    coerce_value,
)
from tests.dialog.values import samples
from tests.dialog.values.samples import US


@pytest.mark.parametrize(
    ("value", "field", "expected"),
    [
        (4071, samples.INVOICE, "4071"),
        ("1985-03-04", samples.BIRTH, date(1985, 3, 4)),
        (date(1985, 3, 4), samples.BIRTH_TEXT, "1985-03-04"),
        ("$1,200.50", samples.AMOUNT, Decimal("1200.50")),
        (19.99, samples.AMOUNT, Decimal("19.99")),
        ("3", samples.TICKETS, 3),
        ("false", samples.AGREED, False),
        ("Family Pack", samples.PLAN, "family_pack"),
        ("(415) 555-0132", samples.PHONE, "+14155550132"),
        ("Jo@Example.com", samples.EMAIL, "jo@example.com"),
    ],
)
def test_value_is_coerced_to_field_type(value, field, expected):
    coerced = coerce_value(value, field, US)
    assert (coerced, type(coerced)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("value", "field"),
    [
        (None, samples.REQUEST),
        (["x"], samples.REQUEST),
        (True, samples.TICKETS),
        (2.5, samples.TICKETS),
        ("NaN", samples.AMOUNT),
        ("1e999999", samples.TICKETS),
        ("11157", samples.BIRTH),
        ("2099-01-01", samples.BIRTH),
        ("407", samples.PIN),
        ("unknown", samples.INVOICE),
        ("gold", samples.PLAN),
        ("555", samples.PHONE),
    ],
)
def test_invalid_value_is_rejected_and_not_quoted(value, field):
    with pytest.raises(ValueError, match=f"^{field.name} must be") as raised:
        coerce_value(value, field, US)
    assert str(value) not in str(raised.value)
