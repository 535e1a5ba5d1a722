from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookflash.dialog.values import (
    Confirmation,
    extract_values,
    is_utterance_complete,
    mask_sensitive_values,
    parse_confirmation,
)
from hookflash.graph.fields import MASK, Gather
from tests.dialog.values import samples
from tests.dialog.values.samples import US, extract_answer

FORM = [
    samples.INVOICE,
    samples.AMOUNT,
    samples.BIRTH,
    samples.PHONE,
    samples.EMAIL,
    samples.NAME,
    samples.PLAN,
    samples.TICKETS,
    samples.AGREED,
    samples.REQUEST,
]


@pytest.mark.parametrize(
    ("text", "awaited", "expected"),
    [
        ("I was charged $49.99 on invoice 4071", None, {"amount": Decimal("49.99"), "invoice_id": "4071"}),
        (
            "My name is Jo Smyth, born March 3rd 1985",
            None,
            {"full_name": "Jo Smyth", "date_of_birth": date(1985, 3, 3)},
        ),
        ("4071, and it was twenty dollars", samples.INVOICE, {"invoice_id": "4071", "amount": Decimal(20)}),
        ("4071, 20 dollars", samples.INVOICE, {"invoice_id": "4071", "amount": Decimal(20)}),
        ("invoice 4071, 3 tickets", None, {"invoice_id": "4071", "tickets": 3}),
        (
            "call me on 415 555 0132 or jo@example.com",
            None,
            {"callback_number": "+14155550132", "email": "jo@example.com"},
        ),
        ("invoice 5120, no, 5210", None, {"invoice_id": "5210"}),
        ("it's about INV-1042", None, {"invoice_id": "INV-1042"}),
        ("three tickets on the premium plan", None, {"tickets": 3, "plan": "premium"}),
        ("the invoice is 4071", samples.TICKETS, {"invoice_id": "4071"}),
        ("the invoice is 4071", samples.REQUEST, {"invoice_id": "4071"}),
        ("415-555-0132", samples.INVOICE, {"invoice_id": "4155550132"}),
        ("Jo Smyth, invoice 4071", samples.NAME, {"full_name": "Jo Smyth", "invoice_id": "4071"}),
        ("I have called 3 times about 4071", None, {}),
        ("I got the invoice 2 days ago", None, {}),
        ("I was charged on March 3rd 2025", None, {}),
        ("yes, I bought it at example.com", None, {}),
        ("I have a question about my invoice", None, {}),
        ("invoice 4071 or 4072", None, {}),
    ],
)
def test_unprompted_fields_are_filled_only_with_evidence(text, awaited, expected):
    assert extract_values(text, FORM, awaited, US).values == expected


def test_fields_of_same_type_are_distinguished_by_name():
    fields = [samples.POLICY_TEXT, samples.INVOICE_TEXT, samples.BIRTH_TEXT, samples.INCIDENT_TEXT]
    result = extract_values(
        "my policy number is P-88 and the incident was last Tuesday", fields, samples.INVOICE_TEXT, US
    )
    assert result.values == {"policy_number": "P-88", "incident_date": "last Tuesday"}
    assert result.status == "nothing"


def test_first_and_last_names_go_to_their_own_fields():
    fields = [Gather("first_name"), Gather("last_name")]
    result = extract_values("My first name is Jo and my last name is Smyth.", fields, fields[0], US)
    assert result.values == {"first_name": "Jo", "last_name": "Smyth"}


def test_date_and_id_in_one_turn():
    result = extract_values("4071, March 3rd 1985", [samples.INVOICE, samples.BIRTH], samples.INVOICE, US)
    assert result.values == {"invoice_id": "4071", "date_of_birth": date(1985, 3, 3)}


@pytest.mark.parametrize(
    ("text", "field", "current", "expected"),
    [
        ("Yes.", samples.INVOICE, "5120", Confirmation("yes")),
        ("yes, 5120", samples.INVOICE, "5120", Confirmation("yes")),
        ("yes, 5120", samples.INVOICE, None, Confirmation("yes")),
        ("yes that's the one", samples.INVOICE, "5120", Confirmation("yes")),
        ("yes, and I have 2 more", samples.INVOICE, "5120", Confirmation("yes")),
        ("Now.", samples.INVOICE, "5120", Confirmation("no")),
        ("no, it's 5210", samples.INVOICE, "5120", Confirmation("no", "5210")),
        ("five two one zero", samples.INVOICE, "5120", Confirmation("no", "5210")),
        ("no, the last digit is 1", samples.INVOICE, "5120", Confirmation("no")),
        ("no, 21", samples.INVOICE, "5120", Confirmation("no", "21")),
        ("hang on", samples.INVOICE, "5120", Confirmation("unclear")),
        ("I'm not sure", samples.INVOICE, "5120", Confirmation("unclear")),
        ("no, Jo Smyth", samples.NAME, "Jo Smith", Confirmation("no", "Jo Smyth")),
        ("no, S-M-Y-T-H", samples.NAME, "Jo Smith", Confirmation("no", "Jo Smyth")),
        ("correct", samples.NAME, "Jo Smith", Confirmation("yes")),
        ("no that's wrong", samples.REQUEST, "my dress", Confirmation("no")),
        ("no it isn't", samples.REQUEST, "my dress", Confirmation("no")),
        ("No, I said my address", samples.REQUEST, "my dress", Confirmation("no", "my address")),
    ],
)
def test_confirmation_is_parsed(text, field, current, expected):
    assert parse_confirmation(text, field, US, current) == expected


FUZZ_TOKENS = """one oh double twenty hundred thousand first second and a i no not at dot point march
    may 0 4 29 1985 99999999999 $ - / . , @ ' | ; + İ ² ٣ é invoice pin born dollars cents name is next
    friday ago week dash"""
TOKEN_LISTS = st.lists(
    st.tuples(st.sampled_from(FUZZ_TOKENS.split()), st.sampled_from([" ", " ", ""])).map("".join), max_size=9
)
ALL_FIELDS = [value for value in vars(samples).values() if isinstance(value, Gather)]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(TOKEN_LISTS.map("".join), st.sampled_from(ALL_FIELDS))
def test_arbitrary_text_gives_consistent_result(text, field):
    result = extract_values(text, FORM, field, US)
    assert (result.status == "value") == (field.name in result.values)
    assert len(result.options) == len(result.candidates)
    assert parse_confirmation(text, field, US).answer in {"yes", "no", "unclear"}
    assert is_utterance_complete(text, field, US) in {True, False, None}
    assert "1985" not in mask_sensitive_values(f"{text} pin 1985", [samples.PIN, field], None, US)


def test_overlong_turn_is_not_searched():
    text = "4 " * 5000
    assert extract_values(text, FORM, samples.INVOICE, US).status == "nothing"
    assert mask_sensitive_values(text, [samples.PIN], None, US) == MASK
    assert extract_answer(text, samples.REQUEST) == text.strip()


@pytest.mark.parametrize(
    "text", ["There is a wrong charge on my bill", "my bill is wrong", "something is wrong"]
)
def test_complaint_is_not_a_negative_answer(text):
    assert samples.AGREED.name not in extract_values(text, [], samples.AGREED, US).values
