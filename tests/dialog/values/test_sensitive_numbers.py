import pytest

from hookflash.dialog.values.masking import replace_ranges
from hookflash.dialog.values.sensitive_numbers import find_sensitive_numbers
from hookflash.graph.fields import MASK


def mask_numbers(text, context=""):
    return replace_ranges(
        text, [(number.start, number.end) for number in find_sensitive_numbers(text, context)]
    )


@pytest.mark.parametrize(
    "number",
    [
        "4111111111111111",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "4111. 1111, 1111. 1111",
        "4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1",
        "3782 822463 10005",
        "2223003122003222",
        "4222222222222",
        "forty two forty two, um, 4242 four two four two and then 42 42",
        "four triple one, double one double one, 1111 1111",
        "078-05-1120",
        "078 05 1120",
    ],
)
def test_number_is_found_without_a_label(number):
    assert mask_numbers(f"use {number}, thanks") == f"use {MASK}, thanks"


def test_adjacent_numbers_stay_readable():
    assert mask_numbers("order 5230, 4111 1111 1111 1111, 12/28") == f"order 5230, {MASK}, 12/28"


@pytest.mark.parametrize(
    ("text", "context", "expected"),
    [
        ("my social is 078051120", "", f"my social is {MASK}"),
        ("oh seven eight oh five one one two oh", "What is your SSN?", MASK),
        ("078051120", "customer_ssn", MASK),
        ("my card is 4111 1111 1111 1112", "", f"my card is {MASK}"),
        ("4111 1111", "What is your card number?", MASK),
    ],
)
def test_label_makes_other_formats_sensitive(text, context, expected):
    assert mask_numbers(text, context) == expected


@pytest.mark.parametrize(
    "text",
    [
        "order 4111 1111 1111 1112",
        "account 078051120",
        "call 415-555-0100 or +4915112345678",
        "from 2027-01-08, 2027-01-09",
        "at 1799415990123 ms",
        "call ab4111111111111111cdef0123456789",
        "my card ends in 1111 and I paid 45.50",
    ],
)
def test_other_numbers_are_not_found(text):
    assert mask_numbers(text) == text
