"""How keys are grouped into turns, and what a caller who uses keys is told."""

import asyncio
from datetime import date

import pytest

from hookflash import Agent, App, Escalate, Gather, Handoff
from hookflash.testing import ScriptedCall, ScriptedLLM, virtual_time

INVOICE = Gather("invoice", "Which invoice?", type="id", length=4, confirm=True)
BIRTH_DATE = Gather("born", "When were you born?", type=date)


async def press_slowly(call, keys):
    await call.settle()
    for key in keys:
        call.line.press(key)
        await asyncio.sleep(0.7)
    await call.settle()


def get_keyed_turns(call):
    return [event["text"] for event in call.find("user", via="keys")]


def get_stored_values(call):
    return {event["name"]: event["value"] for event in call.find("field")}


@pytest.mark.parametrize("keys", ["4071#", "4071", "0471#"])
@virtual_time
async def test_keys_for_an_agent_with_no_field_are_one_turn(keys):
    app = App(Agent("desk"), always=[Escalate(when='key == "0"')])
    async with ScriptedCall(app, llm=ScriptedLLM(otherwise="Okay.")) as call:
        await press_slowly(call, keys)
        assert get_keyed_turns(call) == [keys.rstrip("#")]
        call.expect_no("escalation")


@pytest.mark.parametrize(
    ("keys", "expected_agent"), [("1", "sales"), ("104", "extension"), ("2#", "support")]
)
@virtual_time
async def test_menu_choice_waits_only_if_it_starts_a_longer_one(keys, expected_agent):
    choices = {"1": "sales", "104": "extension", "2": "support"}
    routes = [Handoff(Agent(name, greeting="Hi."), when=f'key == "{key}"') for key, name in choices.items()]
    async with ScriptedCall(Agent("menu", greeting="Choose.", handoffs=routes)) as call:
        await press_slowly(call, keys)
        assert call.session.path == ["menu", expected_agent]
        assert get_keyed_turns(call) == [keys.rstrip("#")]


@pytest.mark.parametrize("correction", ["6118", "1234", "2230#"])
@virtual_time
async def test_keys_at_a_read_back_are_a_correction(correction):
    async with ScriptedCall(Agent("billing", gather=[INVOICE])) as call:
        await call.press("4072")
        assert "Press 1 for yes, or 2 for no" in call.said()[-1]
        await press_slowly(call, correction)
        assert get_stored_values(call) == {}
        await call.press("1")
        assert get_stored_values(call) == {"invoice": correction.rstrip("#")}


@virtual_time
async def test_spoken_value_is_read_back_without_key_instructions():
    async with ScriptedCall(Agent("billing", gather=[INVOICE])) as call:
        await call.say("four zero seven two")
        assert call.said()[-1].endswith("Is that right?")


@virtual_time
async def test_terminator_after_a_complete_value_is_ignored():
    invoice = Gather("invoice", "Which invoice?", type="id", length=4)
    async with ScriptedCall(Agent("billing", gather=[invoice, BIRTH_DATE])) as call:
        await press_slowly(call, "4071#")
        assert get_keyed_turns(call) == ["4071"]
        assert call.said()[-1] == "When were you born?"


@pytest.mark.parametrize(("region", "expected_order"), [("US", "month, day"), ("GB", "day, month")])
@virtual_time
async def test_invalid_keyed_date_is_followed_by_the_digit_order(region, expected_order):
    async with ScriptedCall(App(Agent("billing", gather=[BIRTH_DATE]), region=region)) as call:
        await call.press("19853003")
        assert expected_order in call.said()[-1]
