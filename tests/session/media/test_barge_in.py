"""Backchannels, early confirmations and non-speech audio."""

import asyncio

import pytest

from hookflash import Agent, App, Complete, Gather, TurnHandling
from hookflash.testing import ScriptedCall, ScriptedLLM, ScriptedSTT, virtual_time
from tests.support.factories import create_front_agent, get_history_texts

REPLY = "Your order left the depot on Monday and is on the van now. Shall I text you when it is near?"
AMOUNT = Gather(
    "amount", "How much?", type="money", confirm="To be sure, you want to pay {{ value }}, is that right?"
)
PAYER = Agent("payer", gather=[AMOUNT], complete=[Complete(respond="Paid.")])


@pytest.mark.parametrize("delay_seconds", [0.3, 2.0])
@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("text", ["Mm-hmm.", "Uh huh", "Yeah, okay.", "I see.", "Right."])
@virtual_time
async def test_backchannel_is_not_a_turn_and_playout_resumes(text, streaming, delay_seconds):
    async with ScriptedCall(
        create_front_agent(), llm=ScriptedLLM(REPLY), stt=ScriptedSTT(streaming=streaming)
    ) as call:
        await call.settle()
        await call.speak("where is my order")
        await call.interrupt(text, after=delay_seconds)
        assert call.said()[1:] == [REPLY]
        assert get_history_texts(call, "user") == ["where is my order"]


@pytest.mark.parametrize(
    ("text", "delay_seconds"),
    [("Stop.", 2), ("No.", 2), ("Wait.", 2), ("Okay, cancel it.", 2), ("Yeah.", 5.1)],
)
@virtual_time
async def test_non_backchannel_or_answer_interrupts_playout(text, delay_seconds):
    async with ScriptedCall(create_front_agent(), llm=ScriptedLLM(REPLY, "Understood.")) as call:
        await call.settle()
        await call.speak("where is my order")
        await call.interrupt(text, after=delay_seconds)
        call.expect("say", text="Your order", interrupted=True)
        assert call.said()[-1] == "Understood."


@virtual_time
async def test_backchannel_does_not_discard_result_before_handoff():
    result = "I have refunded the whole amount to your card."
    clerk = Agent(
        "clerk",
        gather=[Gather("code", type="id")],
        complete=[Complete(respond=result, then=create_front_agent())],
    )
    async with ScriptedCall(clerk) as call:
        await call.settle()
        await call.speak("four zero seven")
        await call.interrupt("Okay.", after=1.2)
        assert call.said()[1:] == [result, "Hello."]


@pytest.mark.parametrize("allow_interruptions", [True, False])
@pytest.mark.parametrize("delay_seconds", [0.3, 1.2])
@pytest.mark.parametrize("text", ["Mm-hmm.", "Yes.", "Yes, that is correct.", "1"])
@virtual_time
async def test_value_is_not_confirmed_before_its_playout(text, delay_seconds, allow_interruptions):
    async with ScriptedCall(
        App(PAYER, turn_handling=TurnHandling(allow_interruptions=allow_interruptions))
    ) as call:
        await call.settle()
        await call.speak("fifty dollars")
        await call.hearing()
        await asyncio.sleep(delay_seconds)
        if text.isdigit():
            call.line.press(text)
        else:
            await call.speak(text)
        await call.settle()
        assert "Paid." not in call.said()
        await call.say("yes")
        assert call.said()[-1] == "Paid."


@pytest.mark.parametrize("text", ["Yes.", "Yes, that is correct."])
@virtual_time
async def test_barge_in_after_value_playout_confirms_it(text):
    async with ScriptedCall(PAYER) as call:
        await call.settle()
        await call.speak("fifty dollars")
        await call.interrupt(text, after=2.3)
        assert call.said()[-1] == "Paid."


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(("burst_seconds", "gap_seconds"), [(120, 0), (3, 0.2), (2, 1), (0.3, 4)])
@virtual_time
async def test_non_speech_noise_does_not_keep_call_open(burst_seconds, gap_seconds, streaming):
    async with ScriptedCall(create_front_agent(), stt=ScriptedSTT(streaming=streaming)) as call:
        await call.settle()
        for _ in range(round(120 / (burst_seconds + gap_seconds))):
            await call.cough(burst_seconds)
            await asyncio.sleep(gap_seconds)
        call.expect("close", reason="caller_silent")


@virtual_time
async def test_speech_within_continuous_noise_is_a_turn():
    async with ScriptedCall(create_front_agent(), llm=ScriptedLLM("It is on its way.")) as call:
        await call.settle()
        await call.cough(9)
        await call.speak("where is my order")
        await call.settle()
        assert get_history_texts(call, "user") == ["where is my order"]
