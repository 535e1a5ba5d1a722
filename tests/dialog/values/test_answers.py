from datetime import date
from decimal import Decimal

import pytest

from hookflash.dialog.values import extract_values, parse_choice
from tests.dialog.values import samples
from tests.dialog.values.samples import extract_answer


def build_cases(field, *rows):
    """Each row is the expected result, followed by the texts that produce it."""
    return [pytest.param(field, text, row[0], id=f"{field.name}:{text}") for row in rows for text in row[1:]]


IDS = [
    *build_cases(
        samples.INVOICE,
        ("4071", "four zero seven one", "4, 071", "Four, oh, seven, one.", "forty seventy one", "4-0-7-1"),
        ("4071", "Oh, it's 4071.", "four thousand and seventy one", "hang on... it's 4071", "40. 71."),
        ("4071", "4071, 4071", "the one from March, 4071", "four zero, um, seven one", "invoice #4071"),
        ("4071", "I was charged $49 on invoice 4071", "4071, I think", "it's 4071, I was charged 2 times"),
        ("4071", "4071 I believe", "It's a 4071.", "four o seven one", "one second, 4071", "4071 OK"),
        ("897", "eight ninety seven"),
        ("4071", "for zero seven one", "it's number 4071 from last week"),
        ("5210", "five one two zero no five two one zero"),
        ("<nothing>", "four zero seven one, no wait, two"),
        ("<nothing>", "my PS5 is broken"),
        ("<other_subject>", "I live at 221 Baker Street"),
        ("4417", "double four one seven", "double 4 17"),
        ("0007", "triple oh seven", "oh oh oh seven", "double oh zero seven"),
        ("4747", "forty seven forty seven"),
        ("6558740", "655-8740"),
        ("5210", "5120, no, 5210", "5210, not 5120", "five one two zero sorry five two one zero"),
        ("5210", "5120, oh no, 5210", "not 5120, 5210"),
        ("INV-1042", "It's INV-1042.", "inv-1042", "I N V dash ten forty two"),
        ("AB12", "a b one two", "A as in apple, B as in boy, 12", "alpha bravo one two", "A-B-1-2"),
        ("<ambiguous>", "4071 or 4072"),
        ("<other_subject>", "I need a refill", "I was charged 2 times", "I paid $49 and want my money back"),
        ("<other_subject>", "I have 2 other problems", "I have a question about my invoice"),
        ("<nothing>", "um", "okay", "", "the last one", "it's my invoice"),
    ),
    *build_cases(
        samples.PIN,
        ("<partial>", "four zero", "it's 407"),
        ("4071", "four zero. Seven one."),
        ("<nothing>", "40712"),
    ),
]

AMOUNTS = [
    *build_cases(
        samples.TICKETS,
        (2, "two", "To.", "I need two tickets please", "three, no, two", "just 2 for me"),
        (1, "one", "just one", "one please"),
        (897, "eight ninety seven"),
        (4883, "four thousand eight hundred eighty three", "4,883"),
        (105, "a hundred and five"),
        (0, "zero"),
        ("<nothing>", "2.5"),
        ("<wait>", "one moment", "give me two minutes"),
    ),
    *build_cases(
        samples.WEIGHT,
        (2.5, "two point five", "2.5 kilos", "two and a half"),
        (-3, "minus three"),
        (0.25, "point two five"),
    ),
    *build_cases(
        samples.AMOUNT,
        (Decimal("12.50"), "$12.50", "twelve dollars and fifty cents", "12 dollars 50", "twelve point five"),
        (Decimal("0.50"), "fifty cents"),
        (Decimal("1.50"), "a dollar fifty"),
        (Decimal(1200), "$1,200.", "twelve hundred bucks", "1.2k", "about 1200", "it was twelve hundred"),
        (Decimal(2_500_000), "2.5 million dollars", "two point five million"),
        ("<ambiguous>", "eight ninety seven"),
    ),
]

DATES = [
    *build_cases(
        samples.BIRTH,
        (
            date(1985, 3, 3),
            "March third nineteen eighty five",
            "the 3rd of March, 1985",
            "3/3/85",
            "1985-03-03",
        ),
        (
            date(1985, 3, 3),
            "March 3rd. 1985.",
            "oh three oh three eighty five",
            "March 4th, no, March 3rd 1985",
        ),
        (date(1985, 3, 3), "I was born on Mar. 3, '85"),
        (date(1957, 11, 27), "11, 27, 57.", "eleven twenty seven nineteen fifty seven", "27/11/1957"),
        (date(1966, 5, 27), "52766", "May twenty seventh sixty six"),
        (date(1965, 11, 9), "November 9th, 65."),
        (date(2005, 1, 21), "January twenty first two thousand and five", "January 21 twenty oh five"),
        (date(2001, 6, 2), "June second two thousand one"),
        (date(1926, 12, 1), "December 1st, 26"),
        (date(1985, 3, 4), "3/4/1985"),
        ("<ambiguous>", "11157"),
        (
            "<partial>",
            "March 3rd 1984, sorry, 1985",
            "March third",
            "March",
            "March 1985",
            "eleven twenty seven",
            "1985",
        ),
        ("<nothing>", "February 30th 1985", "March 3rd 2031", "yesterday", "13/13/1985"),
        ("<other_subject>", "May I speak to somebody"),
    ),
    *build_cases(
        samples.VISIT,
        (
            date(2026, 3, 12),
            "tomorrow",
            "tomorrow at 3",
            "the twelfth",
            "March 12 at 10 am",
            "March 12, 10:30",
        ),
        (
            date(2026, 3, 13),
            "Friday",
            "this Friday",
            "the day after tomorrow",
            "in two days",
            "Friday the 13th",
        ),
        (date(2026, 3, 16), "next Monday", "Monday next week"),
        (date(2026, 3, 18), "a week from today"),
        (date(2026, 3, 19), "a week from tomorrow"),
        (date(2027, 1, 5), "January fifth"),
        (date(2026, 3, 20), "March 20, 10 30", "March 20th, 10 in the morning"),
        ("<partial>", "Monday the 20th"),
        ("<other_subject>", "I can't do Friday"),
        ("<ambiguous>", "next Friday"),
    ),
    *build_cases(
        samples.LOSS,
        (date(2026, 3, 10), "last Tuesday", "Tuesday", "last night"),
        (date(2025, 12, 24), "December 24"),
    ),
    *build_cases(samples.DAY, ("<ambiguous>", "Friday"), (date(2026, 3, 20), "March 20")),
]

CONTACTS = [
    *build_cases(
        samples.PHONE,
        (
            "+14155550132",
            "(415) 555-0132",
            "four one five, five five five, oh one three two",
            "415. 555. 0132.",
        ),
        ("+14155550132", "one four one five triple five zero one thirty two", "area code 415, then 555 0132"),
        ("+18005551212", "eight hundred five five five twelve twelve"),
        ("+442079460958", "plus four four 20 7946 0958"),
        ("<partial>", "four one five", "555-0132"),
    ),
    *build_cases(
        samples.EMAIL,
        (
            "jo.lee@example.com",
            "It's Jo.Lee@example.com.",
            "jo dot lee at example dot com",
            "Jo.Lee at example.com",
        ),
        (
            "jo.lee@example.com",
            "my email is j o dot l e e at example dot com",
            "reach me at jo.lee at example.com",
        ),
        (
            "jolee42@example.co.uk",
            "jo lee forty two at example dot co dot uk",
            "J-O-L-E-E 42 at example.co.uk",
        ),
        ("a_b@mail.example.org", "a underscore b at mail dot example dot org"),
        ("one.two@example.com", "one.two@example.com"),
        ("<other_subject>", "I have a question at the moment"),
        ("<partial>", "jo at example", "jo at example dot"),
    ),
    *build_cases(
        samples.NAME,
        ("Jo Smyth", "Jo Smyth", "my name is jo smyth", "Yes, it's Jo Smyth.", "Jo Smith, that's S-M-Y-T-H"),
        ("Jo Smyth", "This is Jo Smyth speaking", "J-O S-M-Y-T-H", "Jo Smith, no, Jo Smyth", "I'm Jo Smyth"),
        ("Kelly", "K E double L Y", "kilo echo lima lima yankee", "K, E, L, L, Y."),
        ("Will O'Brien-Núñez", "Will O'Brien-Núñez"),
        ("Jo A Smyth", "Jo A. Smyth"),
        ("J R Smyth", "J. R. Smyth"),
        ("Jo Smyth", "Dr. Jo Smyth", "first name Jo, last name Smyth", "Jo. Smyth."),
        (
            "<other_subject>",
            "I need a refund",
            "can I talk to someone",
            "my internet is down",
            "cancel my order",
        ),
        ("<other_subject>", "I'm having trouble with my bill"),
        ("<nothing>", "yes", "hello"),
    ),
]

CHOICES = [
    *build_cases(
        samples.AGREED,
        (
            True,
            "Yes.",
            "yeah go ahead",
            "that's right",
            "sure, why not",
            "no problem",
            "uh-huh",
            "sounds good",
        ),
        (True, "no, sorry, I mean yes", "okay", "please do", "yes, no problem"),
        (False, "No.", "Now.", "nope", "that's not right", "I don't think so", "absolutely not", "yeah, no"),
        (
            False,
            "no thanks",
            "no, that's fine",
            "please don't",
            "No, that's all.",
            "don't do that",
            "that's incorrect",
        ),
        ("<unknown>", "I'm not sure", "I don't know", "no idea"),
        (False, "nothing else", "no I don't have any", "I don't have one"),
        ("<nothing>", "maybe"),
        (
            "<other_subject>",
            "I have no internet",
            "okay so my router is broken",
            "yes but only if it is free",
        ),
    ),
    *build_cases(
        samples.PLAN,
        (
            "premium",
            "Premium.",
            "not basic, premium",
            "basic, no, premium",
            "the second one",
            "the premium one",
        ),
        ("premium plus", "premium plus please", "the plus one"),
        ("basic", "basik"),
        ("family_pack", "the family pack", "family", "the last one"),
        ("<ambiguous>", "basic or premium"),
        ("<nothing>", "not basic", "gold"),
    ),
]

STRINGS = [
    *build_cases(
        samples.INVOICE_TEXT,
        ("INV-1042", "It's INV-1042."),
        ("4071", "four zero seven one"),
        ("2024-0012", "2024-0012"),
    ),
    *build_cases(
        samples.POLICY_TEXT,
        ("POL-77a", "POL-77a"),
        ("P123", "policy P 123"),
        ("<other_subject>", "I need a refill"),
    ),
    *build_cases(
        samples.BIRTH_TEXT,
        ("March 3, 1985", "It's March 3, 1985."),
        ("3/4/85", "3/4/85"),
        ("<partial>", "March 3"),
    ),
    *build_cases(samples.BIRTH_TEXT, ("<other_subject>", "I need a refill", "I need a refill today")),
    *build_cases(
        samples.INCIDENT_TEXT,
        ("last Tuesday", "last Tuesday", "It happened last Tuesday."),
        ("a couple of weeks ago", "oh, a couple of weeks ago"),
        ("yesterday around 5 pm", "yesterday around 5 pm"),
        ("<other_subject>", "I need a tow truck today"),
    ),
    *build_cases(
        samples.REQUEST,
        ("my address", "Um, my address."),
        ("I don't know my password", "I don't know my password"),
        ("I can't remember my password", "I can't remember my password."),
        ("I need to check my address", "I need to check my address"),
        ("my repeat prescription", "my repeat prescription"),
        ("it's showing the wrong name", "it's showing the wrong name"),
        ("<nothing>", "um", "yes", "..."),
        ("<other_subject>", "never mind"),
    ),
]


@pytest.mark.parametrize(("field", "text", "expected"), IDS + AMOUNTS + DATES + CONTACTS + CHOICES + STRINGS)
def test_answer_is_extracted(field, text, expected):
    actual = extract_answer(text, field)
    assert (actual, type(actual)) == (expected, type(expected))


@pytest.mark.parametrize(
    "field",
    [
        samples.INVOICE,
        samples.TICKETS,
        samples.BIRTH,
        samples.AGREED,
        samples.PLAN,
        samples.NAME,
        samples.EMAIL,
        samples.REQUEST,
    ],
)
def test_non_answer_is_never_stored_as_value(field):
    non_answers = {
        "<unknown>": ["I don't know", "Sorry, I don\u2019t have it with me.", "no idea", "I can't remember"],
        "<wait>": [
            "hang on",
            "Hold on a second, let me find it.",
            "one second",
            "just a moment please",
            "Wait.",
        ],
        "<repeat>": ["Repeat.", "sorry, what?", "could you say that again", "I didn't catch that"],
    }
    for expected, texts in non_answers.items():
        assert [extract_answer(text, field) for text in texts] == [expected] * len(texts)


def test_ambiguous_date_options_are_verbalized():
    result = extract_values("11157", [], samples.BIRTH, samples.US)
    assert result.options == ["January 11th, 1957", "November 1st, 1957"]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("March", ["March 4th, 1985", "April 3rd, 1985"], 0),
        ("the third of April", ["March 4th, 1985", "April 3rd, 1985"], 1),
        ("the first one", ["March 4th, 1985", "April 1st, 1985"], 0),
        ("1985", ["March 4th, 1985", "April 3rd, 1985"], None),
        ("it's about billing", ["billing", "account"], 0),
        ("my bill", ["billing", "account"], 0),
        ("not billing", ["billing", "account"], 1),
        ("the latter", ["billing", "account"], 1),
        ("two", ["billing", "account"], 1),
        ("one second", ["billing", "account"], None),
        ("neither", ["billing", "account"], None),
        ("I was charged last week", ["billing", "account"], None),
        ("home", ["auto claim", "home claim"], 1),
        ("a claim", ["auto claim", "home claim"], None),
        ("eight dollars and ninety seven cents", ["8.97", "897"], 0),
        ("eight hundred ninety seven", ["8.97", "897"], 1),
        ("four zero seven two", ["4 0 7 1", "4 0 7 2"], 1),
        ("4072", ["4 0 7 1", "4 0 7 2"], 1),
    ],
)
def test_choice_is_selected(text, options, expected):
    assert parse_choice(text, options) == expected


@pytest.mark.parametrize(
    ("field", "text"),
    [
        (samples.VISIT, "Friday doesn't work"),
        (samples.VISIT, "I'm busy tomorrow"),
        (samples.VISIT, "the day after Friday"),
        (samples.VISIT, "the first Monday in April"),
        (samples.VISIT, "the last Friday of the month"),
        (samples.VISIT, "before Friday"),
        (samples.VISIT, "March 20th next year"),
        (samples.VISIT, "the 15th or 16th of March"),
        (samples.VISIT, "April 2nd, no, 3rd"),
        (samples.VISIT, "Friday week"),
        (samples.LOSS, "a year ago today"),
        (samples.LOSS, "two days before yesterday"),
        (samples.AMOUNT, "a few hundred dollars"),
        (samples.AMOUNT, "half a million"),
        (samples.AMOUNT, "three quarters of a million"),
        (samples.AMOUNT, "more than fifty dollars"),
        (samples.AMOUNT, "fifty percent"),
        (samples.TICKETS, "me and two friends"),
        (samples.EMAIL, "j smith at gmail dot com, no, at yahoo dot com"),
        (samples.EMAIL, "John. Smith at gmail.com."),
        (samples.EMAIL, "sam with two m's at example dot com"),
        (samples.NAME, "It's Jon without an H"),
        (samples.NAME, "good morning"),
        (samples.NAME, "speak up"),
    ],
)
def test_text_that_only_resembles_a_value_is_not_stored(field, text):
    assert extract_answer(text, field).startswith("<")


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        (samples.VISIT, "Friday doesn't work, Monday does", "2026-03-16"),
        (samples.AMOUNT, "one and a half thousand", "1500.0"),
        (samples.TICKETS, "two dozen", "24"),
        (samples.EMAIL, "all lowercase sam lee at example dot com", "samlee@example.com"),
        (samples.NAME, "Smith, John Smith", "John Smith"),
        (samples.NAME, "John Smith, no, Smyth", "John Smyth"),
    ],
)
def test_indirect_answers_are_extracted(field, text, expected):
    assert str(extract_answer(text, field)) == expected


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        (samples.VISIT, "tmrw", date(2026, 3, 12)),
        (samples.VISIT, "Fri pls", date(2026, 3, 13)),
        (samples.VISIT, "sat", date(2026, 3, 14)),
        (samples.LOSS, "last tues", extract_answer("last Tuesday", samples.LOSS)),
        (samples.LOSS, "I sat on it yesterday", date(2026, 3, 10)),
        (samples.TICKETS, "just the one", 1),
        (samples.AGREED, "thats right", True),
        (samples.AGREED, "thats not right", False),
        (samples.AGREED, "i dont think so", False),
        (samples.AGREED, "yh", True),
        (samples.NAME, "im john", "John"),
        (samples.NAME, "my names john thx", "John"),
        (samples.NAME, "Jo Cant", "Jo Cant"),
        (samples.INVOICE, "IM-1042", "IM-1042"),
        (samples.INVOICE, "PLS1042", "PLS1042"),
        (samples.EMAIL, "jo.dont.x@example.com", "jo.dont.x@example.com"),
        (samples.EMAIL, "jo dot cant at example dot com", "jo.cant@example.com"),
    ],
)
def test_abbreviations_are_understood(field, text, expected):
    assert extract_answer(text, field) == expected
