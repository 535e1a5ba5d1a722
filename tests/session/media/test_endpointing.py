"""The endpointing delay: when a pause ends the user's turn."""

import asyncio

import numpy as np
import pytest

from hookflash import Agent, App, Complete, Gather, Handoff, Intent, TurnHandling, function_tool
from hookflash.testing import (
    ScriptedCall,
    ScriptedLLM,
    ScriptedSTT,
    tool_call,
    virtual_time,
)
from hookflash.testing.sound import spoken
from tests.support.factories import create_front_agent, get_history_texts

MIN_DELAY_MS, UNCERTAIN_DELAY_MS, MAX_DELAY_MS = 250, 730, 2500
CANCEL = "Shall I cancel the order for you now?"


def create_router():
    charges = Intent("billing", "Charges and refunds.", examples=["I was charged twice"])
    return create_front_agent(handoffs=[Handoff(Agent("billing"), intent=charges)])


@function_tool
async def look_up() -> str:
    """Find the order."""
    return "found"


async def measure_endpointing_delay(call, text):
    await call.say(text)
    return pytest.approx(call.expect("timing")["listenMs"], abs=40)


@pytest.mark.parametrize(
    ("first", "pause_seconds"),
    [("I would like to", 2.3), ("Hi, my name is Dana Whitfield.", 2.3), ("I ordered it", 0.65)],
)
@virtual_time
async def test_mid_sentence_pause_does_not_end_turn(first, pause_seconds):
    async with ScriptedCall(create_front_agent(), llm=ScriptedLLM("I see.")) as call:
        await call.settle()
        await call.speak(first)
        await asyncio.sleep(pause_seconds)
        await call.speak("more")
        await call.settle()
        assert get_history_texts(call, "user") == [f"{first} more"]


@pytest.mark.parametrize(
    ("onset_amplitude", "sample_count", "expected_turns"),
    [
        (400, 1760, ["I was charged twice"]),
        (400, 2880, ["I was charged twice"]),
        (0, 1760, ["I was charged", "twice"]),
    ],
)
@virtual_time
async def test_soft_onset_at_end_of_endpointing_delay_extends_turn(
    onset_amplitude, sample_count, expected_turns
):
    async with ScriptedCall(create_front_agent(), llm=ScriptedLLM(otherwise="I see.")) as call:
        await call.settle()
        audio_below_vad_threshold = np.full(sample_count, onset_amplitude, np.int16).tobytes()
        await call.line.send(
            spoken("I was charged") + bytes(21_120) + audio_below_vad_threshold + spoken("twice")
        )
        await call.settle()
        assert [event["text"] for event in call.line.notices if event["event"] == "user"] == expected_turns


@pytest.mark.parametrize(
    ("text", "delay_ms"),
    [
        ("I was charged twice for one order.", MIN_DELAY_MS),
        ("i was charged twice", MIN_DELAY_MS),
        ("Refund.", MIN_DELAY_MS),
        ("Hi, my name is Dana. I was charged twice.", 360),
        ("Is it raining there?", MIN_DELAY_MS),
        ("Hi, I was charged twice", UNCERTAIN_DELAY_MS),
        ("The weather is very nice here today.", UNCERTAIN_DELAY_MS),
        ("I was charged twice and", MAX_DELAY_MS),
        ("I would like.", MAX_DELAY_MS),
        ("Good morning.", MAX_DELAY_MS),
        ("Hello, this is Dana from Acme.", MAX_DELAY_MS),
    ],
)
@virtual_time
async def test_endpointing_delay_depends_on_transcript(text, delay_ms):
    async with ScriptedCall(create_router(), stt=ScriptedSTT(delay=0)) as call:
        assert await measure_endpointing_delay(call, text) == delay_ms
        assert "One moment." not in call.said()


@pytest.mark.parametrize(
    ("text", "delay_ms"), [("I was charged twice.", 900), ("It is sunny.", 900), ("Hello.", 1200)]
)
@virtual_time
async def test_min_delay_and_max_delay_bound_every_endpointing_delay(text, delay_ms):
    app = App(create_router(), turn_handling=TurnHandling(min_delay=0.9, max_delay=1.2))
    async with ScriptedCall(app, stt=ScriptedSTT(delay=0)) as call:
        assert await measure_endpointing_delay(call, text) == delay_ms


@pytest.mark.parametrize(
    ("text", "end_of_turn", "delay_ms"),
    [
        ("It is sunny.", 0.3, 360),
        ("I was charged twice.", 1.6, 1660),
        ("My name is Dana.", 0.3, MAX_DELAY_MS),
    ],
)
@virtual_time
async def test_stt_end_of_turn_event_ends_turn_unless_incomplete(text, end_of_turn, delay_ms):
    async with ScriptedCall(create_router(), stt=ScriptedSTT(end_of_turn=end_of_turn)) as call:
        assert await measure_endpointing_delay(call, text) == delay_ms
        assert get_history_texts(call, "user") == [text]


@pytest.mark.parametrize(
    ("pause_seconds", "expected_message"),
    [(0.3, CANCEL), (0.68, CANCEL), (0.9, CANCEL), (1.8, CANCEL), (2.4, "True True")],
)
@virtual_time
async def test_yes_answers_only_a_played_prompt(pause_seconds, expected_message):
    questions = [Gather("is_owner", "Is it yours?", type=bool), Gather("cancel", CANCEL, type=bool)]
    survey = Agent("survey", gather=questions, complete=[Complete(respond="{{ is_owner }} {{ cancel }}")])
    async with ScriptedCall(survey, stt=ScriptedSTT(delay=0)) as call:
        await call.settle()
        await call.speak("Yes.")
        await asyncio.sleep(pause_seconds)
        await call.speak("That's right.")
        await call.settle()
        assert call.said()[-1] == expected_message


@pytest.mark.parametrize("pause_seconds", [0.3, 0.5, 0.68])
@virtual_time
async def test_continuation_of_confirmation_does_not_answer_next_prompt(pause_seconds):
    questions = [Gather("code", "Code?", type="id", confirm=True), Gather("note", "Any note?")]
    async with ScriptedCall(Agent("clerk", gather=questions), stt=ScriptedSTT(delay=0)) as call:
        await call.say("four zero seven")
        await call.speak("Yes.")
        await asyncio.sleep(pause_seconds)
        await call.speak("That's right.")
        await call.settle()
        assert get_history_texts(call, "user")[1:] == ["Yes. That's right."]
        assert call.said()[-1] == "Any note?"


@pytest.mark.parametrize("pause_seconds", [0.3, 0.5, 0.68])
@virtual_time
async def test_number_of_unknown_length_continues_after_pause(pause_seconds):
    clerk = Agent(
        "clerk", gather=[Gather("code", "Code?", type="id")], complete=[Complete(respond="{{code}}")]
    )
    async with ScriptedCall(clerk) as call:
        await call.settle()
        await call.speak("four zero seven")
        await asyncio.sleep(pause_seconds)
        await call.speak("one nine two")
        await call.settle()
        assert call.said() == ["Code?", "407192"]


@pytest.mark.parametrize(
    ("text", "reply", "delay_ms"),
    [
        ("Where is my order?", "On its way.", MIN_DELAY_MS),
        ("I ordered a lamp for the hall.", tool_call("look_up"), 330),
        ("I ordered a lamp.", tool_call("look_up"), 330),
        ("I ordered a lamp for the hall.", "I see.", UNCERTAIN_DELAY_MS),
    ],
)
@virtual_time
async def test_fast_llm_ends_turn_early_only_for_question_or_tool_call(text, reply, delay_ms):
    llm = ScriptedLLM(reply, otherwise="Found it.", delay=0.2)
    async with ScriptedCall(
        create_front_agent(look_up), llm=llm, stt=ScriptedSTT(delay=0.1), speculate=True
    ) as call:
        assert await measure_endpointing_delay(call, text) == delay_ms
