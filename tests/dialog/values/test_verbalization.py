from datetime import date
from decimal import Decimal

import pytest

from hookflash.dialog.values import (
    verbalize_value,
)
from tests.dialog.values import samples
from tests.dialog.values.samples import extract_answer


@pytest.mark.parametrize(
    ("value", "field", "spoken"),
    [
        ("4071", samples.INVOICE, "4 0 7 1"),
        ("4071", samples.INVOICE_TEXT, "4 0 7 1"),
        (date(1985, 3, 22), samples.BIRTH, "March 22nd, 1985"),
        (Decimal("1200.5"), samples.AMOUNT, "1,200.50"),
        ("+14155550132", samples.PHONE, "4 1 5, 5 5 5, 0 1 3 2"),
        ("jo.lee@example.com", samples.EMAIL, "jo dot lee at example dot com"),
        (False, samples.AGREED, "no"),
        ("family_pack", samples.PLAN, "family pack"),
    ],
)
def test_verbalized_value_round_trips(value, field, spoken):
    assert verbalize_value(value, field) == spoken
    assert extract_answer(spoken, field) == value
