from datetime import date

import pytest

from hookflash.dialog.values import extract_values
from hookflash.graph.fields import Gather
from tests.dialog.values import samples
from tests.dialog.values.samples import extract_answer

NUMBER = "+14155550100"
OLD_PHONE = Gather("old_number", "Which number are you replacing?", type="phone")
CONTACT = Gather("contact", "Who is your emergency contact? I need a number.", type="phone")
CHILD_BIRTH = Gather("date_of_birth", "What is your child's date of birth?", type="date")
PET = Gather("pet_name", "And your pet's name?", type="name")


@pytest.mark.parametrize(
    ("field", "text"),
    [
        (samples.PHONE, "my old number was 415 555 0100"),
        (samples.PHONE, "it used to be 415 555 0100"),
        (samples.PHONE, "415 555 0100 is my old number"),
        (samples.PHONE, "my wife's is 415 555 0100"),
        (samples.PHONE, "my husbands cell number is four one five five five five zero one zero zero"),
        (samples.BIRTH, "my wife's date of birth is March 3rd 1985"),
        (samples.NAME, "my wife's name is Jo Smith"),
        (samples.NAME, "he's called Max"),
        (samples.EMAIL, "my old email was jo@example.com"),
        (samples.EMAIL, "look at example.com"),
        (samples.EMAIL, "I was looking at example dot com"),
        (samples.EMAIL, "I have an account at example.com"),
        (PET, "I called yesterday"),
        (samples.VISIT, "cant do friday"),
        (samples.VISIT, "i cant come tomorrow"),
        (samples.PHONE, "dont call 415 555 0100"),
        (samples.PLAN, "dont want premium"),
        (samples.PLAN, "how much is premium?"),
        (samples.PLAN, "whats the basic one"),
    ],
)
def test_merely_mentioned_value_is_not_stored(field, text):
    assert extract_values(text, [field], field, samples.US).values == {}
    assert extract_values(text, [field], None, samples.US).values == {}


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        (samples.PHONE, "my old number was 415 555 0199 but now it's 415 555 0100", NUMBER),
        (samples.PHONE, "my wife's is 415 555 0199 and mine is 415 555 0100", NUMBER),
        (samples.PHONE, "use my wife's, it's 415 555 0100", NUMBER),
        (OLD_PHONE, "my old number was 415 555 0100", NUMBER),
        (CONTACT, "my wife's is 415 555 0100", NUMBER),
        (CHILD_BIRTH, "my son's is March 3rd 2015", date(2015, 3, 3)),
        (samples.INVOICE, "my wife's invoice is 4071", "4071"),
        (samples.EMAIL, "look@example.com", "look@example.com"),
        (samples.EMAIL, "jo dot look at example dot com", "jo.look@example.com"),
        (samples.PLAN, "what about premium", "premium"),
        (samples.PLAN, "how much is basic? Never mind, premium", "premium"),
        (samples.NAME, "I'm called Jo", "Jo"),
        (PET, "he's called Max", "Max"),
        (PET, "its a puppy called max", "Max"),
        (PET, "my dog is named Rex", "Rex"),
    ],
)
def test_requested_value_is_stored(field, text, expected):
    assert extract_answer(text, field) == expected
