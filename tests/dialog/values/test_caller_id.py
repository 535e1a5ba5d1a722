from dataclasses import replace

import pytest

from hookflash import Agent, Caller, Complete
from hookflash.dialog.values import extract_values, is_utterance_complete, parse_confirmation
from hookflash.testing import ScriptedCall, virtual_time
from tests.dialog.values.samples import PHONE, US, extract_answer

CALLER_ID = "+14155550100"
LOCALE_WITH_CALLER_ID = replace(US, own_number=CALLER_ID)


@pytest.mark.parametrize(
    "text",
    [
        "Use this number.",
        "the number I'm calling from",
        "The one I am calling you on, please.",
        "Just this one",
        "this phone is fine",
    ],
)
def test_reference_to_own_number_yields_caller_id(text):
    assert extract_answer(text, PHONE, LOCALE_WITH_CALLER_ID) == CALLER_ID
    assert extract_answer(text, PHONE, replace(US, own_number="4155550100")) == CALLER_ID
    assert not is_utterance_complete(text, PHONE, LOCALE_WITH_CALLER_ID)


@pytest.mark.parametrize("number", [None, "anonymous", "1001", "desk4155550100"])
def test_invalid_caller_id_yields_no_value(number):
    assert extract_answer("use this number", PHONE, replace(US, own_number=number)) == "<nothing>"


@pytest.mark.parametrize(
    "text", ["Don't use this number", "not the one I'm calling from", "How did you get this number?"]
)
def test_rejected_caller_id_is_not_stored(text):
    assert extract_answer(text, PHONE, LOCALE_WITH_CALLER_ID).startswith("<")


def test_spoken_digits_take_precedence_over_caller_id():
    assert extract_answer("use this number: 212 555 0199", PHONE, LOCALE_WITH_CALLER_ID) == "+12125550199"
    assert extract_answer("on this number, 212 555", PHONE, LOCALE_WITH_CALLER_ID) == "<partial>"


def test_caller_id_corrects_read_back_but_is_not_extracted_from_complaint():
    assert (
        parse_confirmation("no, use this number", PHONE, LOCALE_WITH_CALLER_ID, "+12125550199").corrected
        == CALLER_ID
    )
    assert (
        parse_confirmation("no, this number is wrong", PHONE, LOCALE_WITH_CALLER_ID, "+12125550199").corrected
        is None
    )
    assert (
        extract_values("I was billed for this number twice", [PHONE], None, LOCALE_WITH_CALLER_ID).values
        == {}
    )


@virtual_time
async def test_session_supplies_caller_id():
    desk = Agent("desk", gather=[PHONE], complete=[Complete(respond="Thanks.")])
    async with ScriptedCall(desk, caller=Caller(CALLER_ID), voice=False) as call:
        await call.say("the number I'm calling from")
        call.expect("field", name=PHONE.name, value=CALLER_ID)
