"""With no LLM, a specialist's form resumes after its router has handled a side question."""

import pytest

from hookflash import Agent, App, Complete, Gather, Handoff, Intent
from hookflash.testing import ScriptedCall, virtual_time

QUESTION, ANSWER = "What are your opening hours?", "We open at nine."
HOURS = Intent("hours", "Ask for the opening hours.", examples=[QUESTION, "When do you open?"])
REFILL = Intent("refill", "Refill a prescription.", examples=["I need a refill", "Get a refill"])
PHONE = Gather("phone", "What is your phone number?", type="phone")
MEDICATION = Gather("medication", "Which medication do you need?")


def start_call(*, handoffs=(), complete=()):
    refilling = Agent(
        "refilling", gather=[MEDICATION, PHONE], complete=[Complete(respond="Ordered {{ medication }}.")]
    )
    routes = [Handoff(refilling, intent=REFILL), *handoffs]
    router = Agent("front_desk", role="router", greeting="Hello.", handoffs=routes, complete=complete)
    return ScriptedCall(App(router), voice=False)


def create_hours_route(*, then=None, come_back=False):
    agent = Agent("hours", complete=[Complete(respond=ANSWER, then=then)])
    return Handoff(agent, intent=HOURS, come_back=come_back)


@pytest.mark.parametrize(
    "options",
    [
        {"complete": [Complete(intent=HOURS, respond=ANSWER)]},
        {"handoffs": [create_hours_route()]},
        {"handoffs": [create_hours_route(come_back=True)]},
        {"handoffs": [create_hours_route(then="front_desk")]},
    ],
)
@virtual_time
async def test_form_resumes_after_each_answer(options):
    async with start_call(**options) as call:
        for text in ("I need a refill", "insulin", QUESTION, QUESTION, "415 555 0132"):
            await call.say(text)
        assert call.said()[2:] == [PHONE.prompt, *[ANSWER, PHONE.prompt] * 2, "Ordered insulin."]


@pytest.mark.parametrize(("text", "expected"), [(QUESTION, PHONE), ("Tell me the opening hours", MEDICATION)])
@virtual_time
async def test_only_a_question_keeps_the_form_for_the_next_route(text, expected):
    hours = Agent("hours", greeting=ANSWER)
    async with start_call(handoffs=[Handoff(hours, intent=HOURS)]) as call:
        for turn_text in ("I need a refill", "insulin", text, "I need a refill"):
            await call.say(turn_text)
        assert call.said()[-2:] == [ANSWER, expected.prompt]
