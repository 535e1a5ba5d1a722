"""Selection among options, and which field a value belongs to."""

from datetime import date

import pytest

from hookflash import Gather
from hookflash.dialog.values import extract_values
from tests.dialog.values.samples import US, extract_answer

SLOTS = ["Tuesday at 9 AM", "Tuesday at 3:30 PM", "Thursday at 10:15 AM"]
SLOT = Gather("slot", "Which would you like?", options=SLOTS)
ACCOUNTS = ["checking", "savings"]
ACCOUNT = Gather("account_type", "Which account?", options=ACCOUNTS)
SOURCE = Gather("source_account", "What is the source account?", options=ACCOUNTS)
DESTINATION = Gather("destination_account", "What is the destination account?", options=ACCOUNTS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the 3:30 one", SLOTS[1]),
        ("the three thirty one please", SLOTS[1]),
        ("half past three", SLOTS[1]),
        ("330 p.m.", SLOTS[1]),
        ("the nine o clock one", SLOTS[0]),
        ("the Thursday one", SLOTS[2]),
        ("tomorrow", SLOTS[2]),
        ("Tuesday morning", SLOTS[0]),
        ("the afternoon one", SLOTS[1]),
        ("the second", SLOTS[1]),
        ("I'll take the last one", SLOTS[2]),
        ("number three", SLOTS[2]),
        ("two", SLOTS[1]),
        ("the earliest", SLOTS[0]),
        ("the later one on Tuesday", SLOTS[1]),
        ("the first, no, the second", SLOTS[1]),
        ("not the first, the third", SLOTS[2]),
        ("not the first or the second", SLOTS[2]),
        ("not Tuesday", SLOTS[2]),
        ("Tuesday but not at nine", SLOTS[1]),
        ("not the first", "<ambiguous>"),
        ("Tuesday", "<ambiguous>"),
        ("the first or the second", "<ambiguous>"),
    ],
)
def test_option_is_selected_by_part_or_position(text, expected):
    assert extract_answer(text, SLOT) == expected


@pytest.mark.parametrize(
    ("field", "text"),
    [
        (SLOT, "Thursday at 3:30"),
        (SLOT, "Friday at 9"),
        (SLOT, "Tuesday at 4"),
        (SLOT, "the fourth one"),
        (SLOT, "anything after 3:30"),
        (SLOT, "Thursday doesn't work"),
        (SLOT, "do you have anything later"),
        (SLOT, "first I have a question"),
        (SLOT, "none of those"),
        (SLOT, "the first one is too early"),
        (SLOT, "10:15 is too late"),
        (Gather("slot", options=["Monday with Dr. Patel", "Friday with Dr. Lee"]), "Doctor Jones on Monday"),
        (Gather("day", options=["Monday", "Tuesday"]), "Thursday"),
        (ACCOUNT, "i need to check my balance"),
        (ACCOUNT, "I'm just checking my balance"),
    ],
)
def test_option_that_was_not_offered_or_chosen_is_not_selected(field, text):
    assert extract_values(text, [field], field, US).values == {}


def test_excluding_one_of_two_options_selects_the_other():
    assert extract_answer("not the first", ACCOUNT) == "savings"


def test_iso_option_is_selected_by_weekday():
    field = Gather("slot", options=["2026-03-17T09:00", "2026-03-19T15:30"])
    assert extract_answer("Thursday at three thirty", field) == "2026-03-19T15:30"


@pytest.mark.parametrize("awaited_field", [SOURCE, DESTINATION, None])
@pytest.mark.parametrize(
    "text",
    [
        "from my savings account to my checking account",
        "to checking from savings",
        "savings to checking",
        "take it out of my savings and put it into my checking",
        "the source is savings and the destination account is checking",
    ],
)
def test_roles_assign_shared_options(text, awaited_field):
    values = extract_values(text, [SOURCE, DESTINATION], awaited_field, US).values
    assert values == {"source_account": "savings", "destination_account": "checking"}


@pytest.mark.parametrize(
    ("text", "awaited_field", "expected"),
    [
        ("checking", SOURCE, {"source_account": "checking"}),
        ("the account is checking", DESTINATION, {"destination_account": "checking"}),
        ("change it to savings", SOURCE, {"source_account": "savings"}),
        ("to my savings", SOURCE, {"destination_account": "savings"}),
        ("a transfer with my savings account", None, {}),
    ],
)
def test_shared_option_without_a_role_belongs_to_the_awaited_field(text, awaited_field, expected):
    assert extract_values(text, [SOURCE, DESTINATION], awaited_field, US).values == expected


def test_roles_assign_a_date_range():
    fields = [Gather("start_date", type=date), Gather("end_date", type=date)]
    values = extract_values("from March 20 to March 25", fields, fields[0], US).values
    assert values == {"start_date": date(2026, 3, 20), "end_date": date(2026, 3, 25)}


def test_shared_keyword_is_no_evidence():
    fields = [Gather("home_phone", type="phone"), Gather("work_phone", type="phone")]
    assert extract_values("my phone is 415 555 0132", fields, None, US).values == {}
    assert list(extract_values("my work phone is 415 555 0132", fields, None, US).values) == ["work_phone"]


def test_awaited_free_text_is_not_claimed_by_an_option():
    company = Gather("company", "Which company?")
    assert extract_values("Acme Savings", [company, ACCOUNT], company, US).values == {
        "company": "Acme Savings"
    }
