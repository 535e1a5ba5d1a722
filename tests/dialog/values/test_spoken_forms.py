"""Fragments, false starts, carrier phrases and regional forms."""

from datetime import date
from decimal import Decimal

import pytest

from hookflash import Gather
from hookflash.dialog.values import extract_values, is_utterance_complete
from tests.dialog.values.samples import (
    AGREED,
    AMOUNT,
    BIRTH,
    GB,
    INVOICE,
    NAME,
    PHONE,
    PLAN,
    US,
    extract_answer,
)

COMPANY = Gather("company", "What is the company name?")
MEMBER = Gather("member_id", "What is your member ID?", type="id", length=8)
RESTARTED = Gather("restarted", "Have you tried restarting it?", type=bool)


@pytest.mark.parametrize(
    ("field", "locale", "pieces", "expected"),
    [
        (PHONE, US, ["my phone number is 415", "5, 5, 5,", "0 1 3 2"], "+14155550132"),
        (PHONE, US, ["area code four", "one five", "okay, 555", "and then 0132"], "+14155550132"),
        (PHONE, US, ["415 555", "415 555 0132"], "+14155550132"),
        (PHONE, US, ["1 415 555 013", "2"], "+14155550132"),
        (PHONE, GB, ["07700", "900 12", "3"], "+447700900123"),
        (MEMBER, US, ["A B one two", "then 34", "56"], "AB123456"),
        (MEMBER, US, ["1234", "1234 5678"], "12345678"),
        (INVOICE, US, ["B 40 dash", "71"], "B40-71"),
        (
            Gather("address"),
            US,
            ["665", "Elm Street", "Salem, Oregon", "97", "301"],
            "665 Elm Street Salem, Oregon 97301",
        ),
        (COMPANY, US, ["The company", "is Acme Water"], "Acme Water"),
    ],
)
def test_value_is_partial_until_its_last_piece(field, locale, pieces, expected):
    answers = [extract_answer(" ".join(pieces[: count + 1]), field, locale) for count in range(len(pieces))]
    assert answers == ["<partial>"] * (len(answers) - 1) + [expected]


@pytest.mark.parametrize(
    ("field", "locale", "text", "expected"),
    [
        (BIRTH, GB, "23rd of the 4th 1971", date(1971, 4, 23)),
        (BIRTH, US, "the fifth of the ninth, sixty four", date(1964, 9, 5)),
        (BIRTH, GB, "09 05 1964", date(1964, 5, 9)),
        (BIRTH, US, "09 05 1964", date(1964, 9, 5)),
        (BIRTH, US, "23/04/1971", date(1971, 4, 23)),
        (BIRTH, GB, "12th June 2000 and 3", date(2003, 6, 12)),
        (Gather("postcode", type="id"), GB, "N 4 1 7 QT", "N417QT"),
        (AMOUNT, US, "uh one fourteen one hundred and fourteen dollars", Decimal(114)),
        (PHONE, US, "415 555 0132 77", "<invalid>"),
        (NAME, US, "my name is uh Jo Smith uhm", "Jo Smith"),
        (COMPANY, US, "okay the company name is acme water", "acme water"),
        (COMPANY, US, "one moment, let me see, the company is acme water", "acme water"),
        (COMPANY, US, "Acme Water, please.", "Acme Water"),
        (RESTARTED, US, "yes, no change", True),
        (RESTARTED, US, "I did, no luck", True),
        (RESTARTED, US, "Yes, but it didn't help", True),
        (RESTARTED, US, "Already tried that", True),
        (RESTARTED, US, "I restarted it and nothing happened", True),
        (RESTARTED, US, "I haven't tried that yet", False),
        (RESTARTED, US, "yes, I mean no", False),
        (RESTARTED, US, "I have a question", "<other_subject>"),
        (AGREED, US, "yes, no changes", True),
        (RESTARTED, US, "I have no idea", "<unknown>"),
        (RESTARTED, US, "no luck", "<nothing>"),
        (AGREED, US, "yes, no rush", "<other_subject>"),
        (AGREED, US, "yeah no don't", False),
        (AGREED, US, "yes, well, actually can I move it instead", "<other_subject>"),
    ],
)
def test_spoken_form(field, locale, text, expected):
    assert extract_answer(text, field, locale) == expected


def test_false_start_is_not_joined_to_an_amount():
    assert extract_answer("uh one twenty one hundred and twenty dollars", AMOUNT) in (
        120,
        "<nothing>",
        "<other_subject>",
    )


def test_address_needs_no_postal_code_if_another_field_asks_for_it():
    fields = [Gather("address"), Gather("zip_code")]
    assert extract_values("12 Elm Street", fields, fields[0], US).values == {"address": "12 Elm Street"}


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        (AMOUNT, "The amount of the bill is $125.", True),
        (AMOUNT, "$100.", None),
        (PLAN, "I would like the basic plan, please.", True),
        (PLAN, "basic if you can", True),
        (PHONE, "My number is 090 763 0340", True),
        (Gather("time", "What time?"), "3.30 pm", True),
        (COMPANY, "The company", False),
    ],
)
def test_whole_value_completes_the_turn(field, text, expected):
    assert is_utterance_complete(text, field, US) is expected
