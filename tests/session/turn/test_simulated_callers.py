"""A simulated caller answers, corrects, digresses and goes back at random.

The values that the form completes with must be the ones that the caller last meant.
Set SIMULATED_CALLERS to run more seeds.
"""

import os
import random
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pytest

from hookflash import Agent, Complete, Gather, RunContext, context
from hookflash.dialog.values import verbalize_value
from hookflash.testing import ScriptedCall, virtual_time

SEED_COUNT = int(os.environ.get("SIMULATED_CALLERS", "40"))
FIELDS_PER_FORM = 4
MAX_DEVIATION_COUNT = 4
MAX_TURN_COUNT = 40

ANSWER_TEMPLATES = (
    "{value}",
    "it's {value}",
    "um, {value}",
    "{value}, please",
    "the {label} is {value}",
    "let me see, {value}",
    "okay, that would be {value}",
    "{value}, thanks",
)
CORRECTION_TEMPLATES = (
    "actually the {label} is {value}",
    "sorry, the {label} should be {value}",
    "wait, change the {label} to {value}",
    "no, I got the {label} wrong, it's {value}",
    "can you change the {label} to {value}?",
    "oh, I gave you the wrong {label}, it should be {value}",
    "hold on, make the {label} {value} instead",
)
LAST_ANSWER_CORRECTION_TEMPLATES = (
    "no wait, I meant {value}",
    "sorry, I meant {value}",
    "actually, make that {value}",
    "oops, I mean {value}",
)
READ_BACK_CORRECTION_TEMPLATES = (
    "no, {value}",
    "no, it's {value}",
    "no, the {label} is {value}",
    "not quite, it should be {value}",
    "sorry, I meant {value}",
)
DIGRESSIONS = (
    "hang on a second",
    "can you repeat that",
    "why do you need that?",
    "how long will this take?",
    "sorry, what was that?",
    "let me find it",
    "are you a real person?",
)
GO_BACK_REQUESTS = ("go back", "can we go back", "go back to the previous question", "wait, back up")
AFFIRMATIONS = ("yes", "that's right", "yes, correct")


@dataclass(frozen=True)
class FieldCase:
    field: Gather
    wordings: dict[Any, tuple[str, ...]]
    """Maps each value to the ways in which a caller says it."""


def create_case(name, prompt, wordings, **options):
    return FieldCase(Gather(name, prompt, max_retries=MAX_DEVIATION_COUNT, **options), wordings)


INDEPENDENT_CASES = [
    create_case(
        "order_number",
        "What is the order number?",
        {"4071": ("4071", "four zero seven one"), "5230": ("5230", "five two three oh")},
        type="id",
        length=4,
        confirm=True,
    ),
    create_case("quantity", "What quantity do you need?", {3: ("3", "three"), 12: ("twelve",)}, type=int),
    create_case(
        "deposit",
        "How much is the deposit?",
        {Decimal("12.50"): ("$12.50", "twelve dollars fifty"), Decimal(40): ("forty dollars",)},
        type=Decimal,
    ),
    create_case(
        "phone_number",
        "What is your phone number?",
        {
            "+14155550136": ("415 555 0136", "four one five five five five zero one three six"),
            "+12125550188": ("212-555-0188",),
        },
        type="phone",
    ),
    create_case(
        "email",
        "What is your email?",
        {"jo@example.com": ("jo at example dot com",), "sam@example.org": ("sam@example.org",)},
        type="email",
    ),
    create_case(
        "pickup_time",
        "What pickup time suits you?",
        {time(15, 30): ("3:30 pm", "three thirty in the afternoon"), time(9): ("nine a.m.",)},
        type="time",
    ),
    create_case(
        "color",
        "Which color would you like?",
        {"red": ("red",), "green": ("green",), "navy blue": ("navy blue",)},
        options=["red", "green", "navy blue"],
    ),
    create_case(
        "name", "What is your name?", {"Jane Doe": ("Jane Doe",), "John Roe": ("John Roe",)}, type="name"
    ),
    create_case(
        "company", "Which company is it for?", {"Acme Water": ("Acme Water",), "Globex": ("Globex",)}
    ),
    create_case(
        "pin",
        "What is your PIN?",
        {"918273": ("918273", "nine one eight two seven three"), "660514": ("660514",)},
        type="id",
        length=6,
        sensitive=True,
    ),
]
ROOMS_BY_DAY = {date(2027, 3, 9): ("library", "studio"), date(2027, 4, 20): ("terrace", "cellar")}
DAY_CASE = create_case(
    "day",
    "What day would you like?",
    {date(2027, 3, 9): ("March ninth", "the 9th of March"), date(2027, 4, 20): ("April 20th",)},
    type=date,
)
ROOM_CASE = create_case(
    "room",
    "Which room would you like?",
    {room: (room,) for rooms in ROOMS_BY_DAY.values() for room in rooms},
    options=lambda day: ROOMS_BY_DAY[day],
)


class SimulatedCaller:
    """Knows only what the agent says, and keeps the value that it last meant for each field."""

    def __init__(self, cases, generator):
        self.intended_values = {}
        self._cases = cases
        self._random = generator
        self._deviation_count = 0
        self._asked_case = None
        self._read_back = None
        self._just_answered_case = None

    def reply_to(self, agent_text):
        if asked_case := next((case for case in self._cases if case.field.prompt in agent_text), None):
            self._asked_case, self._read_back = asked_case, None
        elif "Is that right?" in agent_text:
            self._read_back = agent_text
        just_answered_case, self._just_answered_case = self._just_answered_case, None
        if self._deviation_count < MAX_DEVIATION_COUNT and self._random.random() < 0.4:
            self._deviation_count += 1
            return self._deviate(just_answered_case)
        if self._read_back:
            return self._random.choice(AFFIRMATIONS) if self._find_read_back_case() else "no"
        self._just_answered_case = self._asked_case
        return self._state_value(self._asked_case, ANSWER_TEMPLATES)

    def _deviate(self, just_answered_case):
        if self._read_back:
            if (case := self._find_read_back_case()) and self._random.random() < 0.6:
                return self._state_value(case, READ_BACK_CORRECTION_TEMPLATES)
            return self._random.choice(DIGRESSIONS)
        earlier_cases = [
            case
            for case in self._cases[: self._cases.index(self._asked_case)]
            if case.field.name in self.intended_values
        ]
        action = self._random.choice(["correct", "correct_last", "go_back", "digress"])
        if action == "digress" or not earlier_cases:
            return self._random.choice(DIGRESSIONS)
        if action == "go_back":
            return self._random.choice(GO_BACK_REQUESTS)
        if action == "correct_last" and just_answered_case in earlier_cases:
            return self._state_value(just_answered_case, LAST_ANSWER_CORRECTION_TEMPLATES)
        return self._state_value(self._random.choice(earlier_cases), CORRECTION_TEMPLATES)

    def _find_read_back_case(self):
        """Return the case whose intended value the agent has read back, or None if it read another value."""
        for case in self._cases:
            value = self.intended_values.get(case.field.name)
            if value is not None and f" {verbalize_value(value, case.field)}. " in self._read_back:
                return case
        return None

    def _state_value(self, case, templates):
        """Say a value of `case` that differs from the one that the caller meant before."""
        name = case.field.name
        values = ROOMS_BY_DAY[self.intended_values["day"]] if case is ROOM_CASE else case.wordings
        value = self._random.choice([value for value in values if value != self.intended_values.get(name)])
        self.intended_values[name] = value
        if case is DAY_CASE:
            self.intended_values.pop("room", None)
        wording = self._random.choice(case.wordings[value])
        return self._random.choice(templates).format(label=case.field.label, value=wording)


def choose_cases(generator):
    if generator.random() < 0.3:
        return [DAY_CASE, ROOM_CASE, *generator.sample(INDEPENDENT_CASES, FIELDS_PER_FORM - 2)]
    return generator.sample(INDEPENDENT_CASES, FIELDS_PER_FORM)


@pytest.mark.parametrize("seed", range(SEED_COUNT))
@virtual_time
async def test_the_form_completes_with_the_values_that_the_caller_last_meant(seed):
    generator = random.Random(seed)
    cases = choose_cases(generator)
    caller, submissions, transcript = SimulatedCaller(cases, generator), [], []

    async def submit_form(run: RunContext) -> None:
        """Submit the form."""
        submissions.append(dict(context(run).fields))

    agent = Agent("form", gather=[case.field for case in cases], complete=[Complete(call=submit_form)])
    async with ScriptedCall(agent, voice=False, now=lambda: datetime(2027, 3, 1, 9, 30)) as call:
        await call.settle()
        heard_count = 0
        while not call.session.closed and len(transcript) < MAX_TURN_COUNT:
            agent_lines = [event["text"] for event in call.find("say")]
            agent_text, heard_count = " ".join(agent_lines[heard_count:]), len(agent_lines)
            caller_text = caller.reply_to(agent_text)
            transcript.append(f"agent: {agent_text}\ncaller: {caller_text}")
            await call.say(caller_text)
    assert submissions == [caller.intended_values], "\n".join(transcript)
