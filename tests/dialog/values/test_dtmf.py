from datetime import date
from decimal import Decimal

import pytest

from hookflash.dialog.values import (
    is_dtmf_complete,
    parse_dtmf,
)
from tests.dialog.values import samples
from tests.dialog.values.samples import US


@pytest.mark.parametrize(
    ("keys", "field", "expected", "is_complete"),
    [
        ("0071", samples.PIN, "0071", True),
        ("007", samples.PIN, "partial", False),
        ("4071", samples.INVOICE, "4071", False),
        ("1", samples.AGREED, True, True),
        ("2", samples.AGREED, False, True),
        ("3", samples.AGREED, "nothing", True),
        ("2", samples.PLAN, "premium", True),
        ("0", samples.PLAN, "nothing", True),
        ("03041985", samples.BIRTH, date(1985, 3, 4), True),
        ("03041985", samples.BIRTH_TEXT, "1985-03-04", True),
        ("02301985", samples.BIRTH, "nothing", True),
        ("0304", samples.BIRTH, "partial", False),
        ("12*50", samples.AMOUNT, Decimal("12.50"), False),
        ("1*2*3", samples.AMOUNT, "nothing", False),
        ("4155550132", samples.PHONE, "+14155550132", False),
        ("123", samples.NAME, "nothing", False),
    ],
)
def test_dtmf_digits_are_parsed(keys, field, expected, is_complete):
    result = parse_dtmf(keys, field, US)
    assert result.values.get(field.name, result.status) == expected
    assert is_dtmf_complete(keys, field) is is_complete


def test_dtmf_dates_follow_region():
    assert parse_dtmf("03041985", samples.BIRTH, samples.GB).values == {"date_of_birth": date(1985, 4, 3)}
