"""The callback dialog, and urgent intents while the agents are suspended."""

import asyncio

import pytest

from hookflash import Agent, Escalate, Handoff, Intent
from hookflash.testing import ScriptedLLM, virtual_time
from tests.support.host_harness import create_call_center_app, open_host_harness
from tests.support.polling import wait_until

CALLER_ID = "+14155550123"


def create_emergency_intent(**options):
    examples = ["I have chest pain", "I can't breathe", "She is bleeding badly"]
    return Intent("emergency", "A medical emergency.", examples=examples, **options)


def create_emergency_app(**options):
    target = Agent("emergency", greeting="Dial 9 1 1.")
    return create_call_center_app(always=[Handoff(target, intent=create_emergency_intent(**options))])


async def get_booked_numbers(harness):
    return [callback["number"] for callback in await harness.get_open_callbacks()]


async def start_callback_offer(harness, number=None, **options):
    call = await (await harness.place_call(number, **options)).escalate()
    await call.wait_for_prompt("call you back")
    return call


@pytest.mark.parametrize("caller_id", [None, CALLER_ID])
@virtual_time
async def test_number_given_at_the_offer_is_read_back_and_booked(caller_id):
    async with open_host_harness() as harness:
        call = await start_callback_offer(harness, caller_id)
        await call.line.say("ok then call me back on 415 555 0136")
        await call.wait_for_prompt("Is that right")
        await call.line.say("yes")
        await call.wait_for_status("callback")
        assert await get_booked_numbers(harness) == ["+14155550136"]


@pytest.mark.parametrize(
    ("region", "keys", "expected_numbers"),
    [
        ("US", "447700900123#", []),
        ("US", "14155550136", ["+14155550136"]),
        ("US", "011442079460123#", ["+442079460123"]),
        ("GB", "02079460123#", ["+442079460123"]),
    ],
)
@virtual_time
async def test_keyed_number_is_never_truncated(region, keys, expected_numbers):
    async with open_host_harness(create_call_center_app(region=region)) as harness:
        call = await start_callback_offer(harness)
        call.line.press("1#")
        await call.wait_for_prompt("What number")
        for key in keys:
            call.line.press(key)
            await asyncio.sleep(0.5)
        await call.wait_for_status("handed_back")
        assert await get_booked_numbers(harness) == expected_numbers


@virtual_time
async def test_number_is_corrected_at_the_read_back():
    async with open_host_harness() as harness:
        call = await start_callback_offer(harness)
        await call.line.say("yes")
        await call.wait_for_prompt("What number")
        await call.line.say("415 555 0136")
        await call.wait_for_prompt("Is that right")
        await call.line.say("no it's 415 555 0137")
        await call.wait_for_prompt("7")
        await call.line.say("yes")
        await call.wait_for_status("callback")
        assert await get_booked_numbers(harness) == ["+14155550137"]


@pytest.mark.parametrize("turns", [["no thanks"], ["yes", "never mind"]])
@virtual_time
async def test_caller_is_told_that_no_callback_was_booked(turns):
    async with open_host_harness() as harness:
        call = await start_callback_offer(harness, has_audio=False)
        for text in turns:
            call.line.type(text)
            await asyncio.sleep(1)
        assert "handed_back" in call.escalation_statuses
        assert call.get_utterances("(desk)")[-1] == "No callback has been booked."


@pytest.mark.parametrize("has_audio", [True, False])
@pytest.mark.parametrize("is_on_hold", [True, False])
@virtual_time
async def test_urgent_intent_is_heard_without_the_llm(is_on_hold, has_audio):
    model = ScriptedLLM(otherwise="none")
    async with open_host_harness(create_emergency_app(urgent=True, decide="llm"), llm=model) as harness:
        if is_on_hold:
            call = await harness.place_queued_call(has_audio=has_audio)
        else:
            call = await start_callback_offer(harness, has_audio=has_audio)
        text = "no, I'm having chest pain"
        await call.line.say(text) if has_audio else call.line.type(text)
        await wait_until(lambda: call.get_utterances("emergency"))
        assert call.session.path == ["front", "emergency"]
        assert "having chest pain" not in repr(model.prompts)


@pytest.mark.parametrize(("urgent", "text"), [(False, "I'm having chest pain"), (True, "this takes so long")])
@virtual_time
async def test_other_words_on_hold_change_nothing_and_are_not_recorded(urgent, text):
    async with open_host_harness(create_emergency_app(urgent=urgent)) as harness:
        call = await harness.place_queued_call()
        await call.line.say(text)
        await asyncio.sleep(5)
        assert call.escalation_statuses == ["requested", "queued"]
        assert [event.text for event in call.get_events("user")] == ["0"]


@virtual_time
async def test_urgent_escalation_fires_once_on_hold():
    rule = Escalate(
        intent=create_emergency_intent(urgent=True), queue="support", priority=-9, announce="Stay on."
    )
    async with open_host_harness(create_call_center_app(always=[rule])) as harness:
        call = await harness.place_queued_call()
        queued_at = harness.host.action_router.calls[call.id].get_summary().queued_at
        await call.line.say("I can't breathe")
        await call.wait_for_status("queued", 2)
        await asyncio.sleep(5)
        await call.line.say("I can't breathe")
        await asyncio.sleep(5)
        summary = harness.host.action_router.calls[call.id].get_summary()
        assert (summary.state, summary.priority, summary.queued_at) == ("waiting", -9, queued_at)
        assert call.get_utterances("front").count("Stay on.") == 1
