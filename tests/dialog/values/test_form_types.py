"""The field types `time`, `address`, `card` and `card_expiry`."""

from datetime import date, time

import pytest

from hookflash import Gather
from hookflash.dialog.values import (
    Locale,
    coerce_value,
    extract_values,
    is_dtmf_complete,
    is_utterance_complete,
    parse_dtmf,
    verbalize_value,
)

US, GB = Locale(date(2027, 3, 1), "US"), Locale(date(2027, 3, 1), "GB")
TIME = Gather("time", "What time would you like?", type=time)
ADDRESS = Gather("address", "What is your address?")
CARD = Gather("card_number", type="card")
EXPIRY = Gather("expiry", type="card_expiry")


def read_answer(text, field, locale=US):
    """Return the value of `field`, or the status if there is none."""
    result = extract_values(text, [field], field, locale)
    return result.values.get(field.name, result.status)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("three thirty p m if you have it", time(15, 30)),
        ("3.30 p.m.", time(15, 30)),
        ("1045 AM", time(10, 45)),
        ("two oh five", time(14, 5)),
        ("half past three", time(15, 30)),
        ("quarter to one", time(12, 45)),
        ("ten past nine in the morning", time(9, 10)),
        ("eight o'clock tonight", time(20)),
        ("twelve a m", time(0)),
        ("noon", time(12)),
        ("18:45", time(18, 45)),
        ("March 3 at 4 pm", time(16)),
        ("2 pm, no, 3 pm", time(15)),
        ("seven thirty", "ambiguous"),
        ("after 3 pm", "other_subject"),
        ("25:00", "nothing"),
        ("I have 2 kids", "nothing"),
    ],
)
def test_time(text, expected):
    assert read_answer(text, TIME) == expected


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        (
            "it is six six five first street um Salem Oregon and the zip code is nine seven three oh one",
            US,
            "665 first street, Salem Oregon 97301",
        ),
        ("My address is 1-2-4 Elm St., that's in Reno, NV 89501.", US, "124 Elm St, Reno, NV 89501"),
        ("12 Elm Street, apartment 4, Reno 89501-1234", US, "12 Elm Street, apartment 4, Reno 89501-1234"),
        ("12 Elm 12 Elm Street, Reno, 895. 01.", US, "12 Elm Street, Reno 89501"),
        ("PO Box 12, Reno 89501", US, "PO Box 12, Reno 89501"),
        ("flat 2, 14 Mill Lane, London N 4 1 QT", GB, "flat 2, 14 Mill Lane, London N4 1QT"),
        ("12 Elm Street, Reno that's all", US, "12 Elm Street, Reno"),
        ("12 Elm Street, Reno, I don't know the zip code", US, "12 Elm Street, Reno"),
        ("12 Elm Street, Reno 89501, no, 89502", US, "12 Elm Street, Reno 89502"),
        ("12 1/2 Elm Street, Reno 89501 apartment 4", US, "12 1/2 Elm Street, Reno 89501, apartment 4"),
        ("12 Elm Street, 89501 Reno", US, "12 Elm Street 89501, Reno"),
        ("I moved 2 weeks ago, it is 12 Elm Street, Reno 89501", US, "12 Elm Street, Reno 89501"),
        ("my old address was 3 Oak Road 89502, now it is 12 Elm Street 89501", US, "12 Elm Street 89501"),
        ("can you send it to the office on Main Street?", US, "other_subject"),
        ("665", US, "partial"),
        ("my address is", US, "partial"),
        ("10250 Elm Street", US, "partial"),
        ("12 Elm Street, Reno, Nevada 895", US, "partial"),
        ("how long does delivery take?", US, "other_subject"),
        ("I have 2 other questions", US, "other_subject"),
    ],
)
def test_address(text, locale, expected):
    assert read_answer(text, ADDRESS, locale) == expected


def test_street_field_needs_no_postal_code():
    assert read_answer("12 Elm Street", Gather("street_address")) == "12 Elm Street"


def test_network_address_is_free_text():
    assert read_answer("10.0.0.1", Gather("ip_address")) == "10.0.0.1"


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        (CARD, "it's 4242 4242, 4242. 4242", "4242424242424242"),
        (CARD, "3782 822463 10005", "378282246310005"),
        (CARD, "4242 4242 4242 42", "partial"),  # passes the checksum
        (CARD, "4242 4242 4242 4241", "invalid"),
        (EXPIRY, "oh four twenty nine", "04/29"),
        (EXPIRY, "April 2029", "04/29"),
        (EXPIRY, "12/28", "12/28"),
        (EXPIRY, "0327", "03/27"),
        (EXPIRY, "02/27", "invalid"),
        (EXPIRY, "April", "partial"),
    ],
)
def test_card(field, text, expected):
    assert field.sensitive
    assert read_answer(text, field) == expected


@pytest.mark.parametrize(
    ("field", "digits", "value", "spoken"),
    [
        (TIME, "1530", time(15, 30), "3:30 PM"),
        (TIME, "0900", time(9), "9 AM"),
        (CARD, "4242424242424242", "4242424242424242", "the card ending in 4 2 4 2"),
        (EXPIRY, "0429", "04/29", "April 2029"),
        (EXPIRY, "042029", "04/29", "April 2029"),
    ],
)
def test_dtmf_coercion_and_verbalization(field, digits, value, spoken):
    assert is_dtmf_complete(digits, field)
    assert not is_dtmf_complete(digits[:-1], field)
    assert parse_dtmf(digits, field, US).values == {field.name: value}
    assert coerce_value(str(value), field, US) == value
    assert verbalize_value(value, field) == spoken


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        (TIME, "3:30 p.m.", True),
        (TIME, "3:30", None),
        (ADDRESS, "12 Elm Street, Reno.", False),
        (ADDRESS, "12 Elm Street, Reno, 89501.", True),
        (CARD, "4242 4242", False),
    ],
)
def test_completeness(field, text, expected):
    assert is_utterance_complete(text, field, US) is expected
