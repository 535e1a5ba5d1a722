"""Guarantee 33: canary secrets go into random turns, lines and call states, and must reach no sink."""

import asyncio
import datetime
import json
import logging
import os
import random
import re
import wave
from dataclasses import dataclass

import numpy as np
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from hookflash import Agent, App, Complete, Escalate, Gather, Memory, Queue, Step, function_tool
from hookflash.graph.desk_phrases import DeskPhrases
from hookflash.graph.fields import MASK
from hookflash.observability import webhook
from hookflash.speech import tts_client
from hookflash.store.export import export_calls
from hookflash.store.files import get_recording_path
from hookflash.store.history import CallQuery
from hookflash.testing import ScriptedLLM, sound, virtual_time
from hookflash.testing.scripted_audio import SECONDS_PER_CHARACTER
from tests.support.host_harness import create_call_center_app, open_host_harness
from tests.support.stored_calls import dump_stored_data

SEQUENCE_COUNT = int(os.environ.get("CANARY_SEQUENCES", "12"))
DIGIT_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
CONTROL_WORD = "marmalade"
"""Ordinary text that must reach the sinks, which shows that the search reads them."""


@dataclass(frozen=True)
class Canaries:
    member_id: str
    corrected_member_id: str
    birth_date: datetime.date
    password: str
    card: str
    """No field declares this or `ssn`."""
    ssn: str

    @classmethod
    def generate(cls, rng):
        def generate_digits(count):
            return "".join(rng.choices("123456789", k=count))

        card_prefix = "4" + generate_digits(14)
        checksum = sum(
            sum(divmod(int(digit) * (2 - index % 2), 10)) for index, digit in enumerate(card_prefix)
        )
        birth_date = datetime.date(rng.randint(1950, 1999), rng.randint(1, 12), rng.randint(13, 28))
        password = "".join(rng.choices("bcdfgklmnprstvz", k=10))
        card = f"{card_prefix}{-checksum % 10}"
        return cls(generate_digits(10), generate_digits(10), birth_date, password, card, generate_digits(9))

    def find_leaks(self, text, *, include_undeclared):
        text = text.lower()
        digits = re.sub("|".join(DIGIT_WORDS), lambda word: str(DIGIT_WORDS.index(word[0])), text)
        digits = re.sub(r"[\s,.-]", "", digits)
        numbers = [self.member_id, self.corrected_member_id, *([self.card, self.ssn] * include_undeclared)]
        date = self.birth_date
        patterns = [
            self.password,
            rf"{date:%B} {date.day}\w*,? {date.year}".lower(),
            rf"{date.year}\D{{1,2}}0?{date.month}\D{{1,2}}{date.day}\b",
        ]
        return [number for number in numbers if number in digits] + [
            pattern for pattern in patterns if re.search(pattern, text)
        ]


def format_digits(digits, rng):
    groups = re.findall(".{1,4}", digits)
    words = [DIGIT_WORDS[int(digit)] for digit in digits]
    return rng.choice([digits, " ".join(groups), "-".join(groups), " ".join(digits), " ".join(words)])


def format_date(date):
    return f"{date:%B} {date.day} {date.year}"


def choose_disclosure(canaries, rng):
    ssn = canaries.ssn
    return rng.choice(
        [
            f"my member id is {format_digits(canaries.member_id, rng)}",
            f"my date of birth is {format_date(canaries.birth_date)}",
            f"my password is {canaries.password}",
            f"charge {format_digits(canaries.card, rng)} please",
            f"my social is {format_digits(ssn, rng)}",
            f"use {ssn[:3]}-{ssn[3:5]}-{ssn[5:]} for that",
        ]
    )


def create_bank_app(rng):
    fault = rng.choice(["validator", "tool", "none", "none"])
    validation_errors = iter([fault == "validator"])

    def validate_birth_date(value):
        if next(validation_errors, False):
            raise ValueError(f"no record of {value!r} or {value}")
        return True

    @function_tool
    async def look_up(member_id: str, date_of_birth: datetime.date, reason: str) -> dict[str, str]:
        """Look the member up."""
        logging.getLogger("bank").warning("looking up %s for %s", member_id, reason)
        if fault == "tool":
            raise KeyError(date_of_birth, reason)
        return {"note": f"{member_id} was born on {date_of_birth} and asks about {reason}"}

    fields = [
        Gather("member_id", "What is your member id?", type="id", length=10, sensitive=True),
        Gather("order_id", "What is the order number?", type="id"),
        Gather(
            "date_of_birth", "When were you born?", type="date", sensitive=True, validate=validate_birth_date
        ),
        Gather("password", "What is your password?", sensitive=True),
        Gather("reason", "What is the payment for?"),
    ]
    rng.shuffle(fields)
    completion = Complete(call=look_up, respond="Member {{ member_id }}, about {{ reason }}.", step="chat")
    teller = Agent(
        "teller",
        "You are a teller.",
        greeting="Hello.",
        steps=[Step("collect", gather=fields, complete=[completion]), Step("chat")],
    )
    escalation = Escalate(when='key == "0"', queue="support", reason="About {{ topic }}", announce="Okay.")
    operator = Agent("operator", greeting="Operator.", memory=[Memory("topic")], escalations=[escalation])
    return App(teller, agents=[operator], queues=[Queue("support")])


class CanaryCall:
    """A caller who answers the agent's questions and discloses secrets at random points."""

    def __init__(self, harness, call, canaries, rng):
        self.harness, self.call, self.canaries, self.rng = harness, call, canaries, rng

    async def send_text(self, text):
        if self.call.line.has_audio and self.rng.random() < 0.6:
            await self.call.line.say(text)
        else:
            self.call.line.type(text)
        await asyncio.sleep(3)
        await self.call.session.wait_idle()

    async def disclose_secret(self):
        await self.send_text(choose_disclosure(self.canaries, self.rng))

    async def answer_question(self):
        canaries, rng = self.canaries, self.rng
        question = self.call.get_utterances("teller")[-1]
        if "member id?" in question:
            if rng.random() < 0.3:
                self.call.line.press(canaries.member_id)
                await self.call.session.wait_idle()
            else:
                await self.send_text(format_digits(canaries.member_id, rng))
            if rng.random() < 0.4 and "order number?" in self.call.get_utterances("teller")[-1]:
                await self.send_text(
                    f"sorry, that should be {format_digits(canaries.corrected_member_id, rng)}"
                )
        elif "order number?" in question:
            await self.send_text("5230")
        elif "born?" in question:
            await self.send_text(format_date(canaries.birth_date))
        elif "password?" in question:
            await self.send_text(canaries.password)
        else:
            await self.send_text(f"my {CONTROL_WORD} order, and {choose_disclosure(canaries, rng)}")

    async def talk_to_agent(self):
        for _ in range(self.rng.randint(1, 8)):
            if not self.call.session.closed:
                await (self.disclose_secret() if self.rng.random() < 0.2 else self.answer_question())

    async def escalate(self):
        """Return what the console showed."""
        harness, call = self.harness, self.call
        if self.rng.random() < 0.7:
            await harness.set_on_duty("dana")
        live_call = harness.host.action_router.calls[call.id]
        if live_call.state == "agent":
            topic = call.session.create_agent_context().fields.get("reason")
            await call.session.update_agent("operator", payload={"topic": topic}, history="full")
            await call.escalate()
        await asyncio.sleep(2)
        await self.disclose_secret()  # on hold, or in the callback dialog
        views = [await harness.perform_action(call, "describe", "boss")]
        if live_call.state == "waiting":
            leg = await harness.join_call(call, "accept", "dana")
            await self.disclose_secret()
            if call.line.has_audio:
                await leg.say("and what is your password")
                await asyncio.sleep(3)
                await self.send_text(self.canaries.password)
                await leg.say(f"I have {format_digits(self.canaries.card, self.rng)}")
                await asyncio.sleep(3)
            views.append(await harness.perform_action(call, "describe", "dana"))
            await harness.perform_action(
                call, "hand_back", "dana", note=choose_disclosure(self.canaries, self.rng)
            )
            await self.disclose_secret()
        return views


@pytest.fixture
def span_exporter(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", lambda name, *_, **__: provider.get_tracer(name))
    return exporter


async def read_stored_sinks(store, call_id):
    sinks = {"database, search index, checkpoints and files": await dump_stored_data(store)}
    sinks["webhook"] = (
        await store.read(lambda connection: webhook.build_request_body(connection, call_id))
    ).decode()
    for export_format in ("csv", "jsonl"):
        pages = [page async for page in export_calls(store, CallQuery(), export_format, "US")]
        sinks[f"{export_format} export"] = b"".join(pages).decode()
    return sinks


@pytest.mark.parametrize("seed", range(SEQUENCE_COUNT))
@virtual_time
async def test_guarantee_33_no_sink_holds_a_planted_secret(seed, caplog, span_exporter, monkeypatch):
    caplog.set_level(logging.DEBUG)
    cached_texts = []
    monkeypatch.setattr(tts_client.TTSCache, "put", lambda _cache, key, _pcm: cached_texts.append(key[-1]))
    rng = random.Random(seed)
    canaries = Canaries.generate(rng)
    # The LLM repeats the caller, so that its replies and the briefing hold whatever it was sent.
    llm = ScriptedLLM(otherwise=lambda prompt: " ".join(prompt.said_by("user")[-1:]) or "Go on.")
    async with open_host_harness(create_bank_app(rng), llm=llm) as harness:
        call = await harness.place_call(has_audio=rng.random() < 0.4, thread_id="thread")
        caller = CanaryCall(harness, call, canaries, rng)
        await call.session.wait_idle()
        call.session.say(f"We sell {CONTROL_WORD}. {call.get_utterances('teller')[-1]}")
        await call.session.wait_idle()
        await caller.talk_to_agent()
        console_views = await caller.escalate() if not call.session.closed and rng.random() < 0.7 else []
        await call.hang_up()
        sinks = await read_stored_sinks(harness.store, call.id)
    sinks["events"] = json.dumps([event.to_json() for event in call.events])
    assert [name for name, text in sinks.items() if CONTROL_WORD not in text] == []
    assert span_exporter.get_finished_spans()
    sinks |= {
        "console and briefing": json.dumps(console_views),
        "fields": str(call.session.fields),
        "logs": caplog.text,
        "traces": "".join(span.to_json() for span in span_exporter.get_finished_spans()),
        "TTS cache": "|".join(cached_texts),
    }
    leaks = {name: canaries.find_leaks(text, include_undeclared=True) for name, text in sinks.items()}
    requests = "|".join(prompt.everything for prompt in llm.prompts)
    leaks["LLM requests"] = canaries.find_leaks(requests, include_undeclared=False)
    assert {name: found for name, found in leaks.items() if found} == {}


@virtual_time
async def test_guarantee_33_the_recording_is_silent_for_a_sensitive_answer_and_its_read_back(monkeypatch):
    monkeypatch.setenv("HOOKFLASH_RECORD_AUDIO", "true")
    pin = Gather("pin", "PIN?", type="id", length=4, sensitive=True)
    steps = [
        Step("city", gather=[Gather("city", "Which city?")], complete=[Complete(step="pin")]),
        Step("pin", gather=[pin], complete=[Complete(respond="I have {{ pin }}.", step="topic")]),
        Step("topic", gather=[Gather("topic", "What about?"), Gather("day", "When?")]),
    ]
    async with open_host_harness(App(Agent("teller", steps=steps))) as harness:
        call = await harness.place_call()
        for answer in ("Boston", "4071", "billing"):
            await call.line.say(answer)
            await asyncio.sleep(2)
            await call.session.wait_idle()
            await asyncio.sleep(1)
        await call.hang_up()
    with wave.open(str(get_recording_path(harness.store.settings.data_dir, call.id))) as recording:
        inbound, outbound = np.frombuffer(recording.readframes(-1), np.int16).reshape(-1, 2).T
    assert sound.words_in(inbound.tobytes()) == "Boston billing"
    assert f"I have {MASK}." in call.get_utterances("teller")
    assert np.count_nonzero(outbound) > 0
    silenced_seconds = (np.count_nonzero(call.line.samples) - np.count_nonzero(outbound)) / 16_000
    assert silenced_seconds >= len("PIN?I have 4071.") * SECONDS_PER_CHARACTER - 0.1


@pytest.mark.parametrize(
    ("keys", "expected_status"), [("", "ring_failed"), ("5", "ring_failed"), ("1", "connected")]
)
@virtual_time
async def test_guarantee_33_a_phone_hears_the_briefing_only_after_a_key_press(keys, expected_status):
    async with open_host_harness(create_call_center_app(Queue("support", phones=["101"]))) as harness:
        dialer = harness.install_dialer({"101": "picks_up"})
        call = await (await harness.place_call()).escalate()
        phone = await dialer.wait_for_answer("101")
        await asyncio.sleep(8)
        phone.press(keys)
        await call.wait_for_status(expected_status)
        phrases = DeskPhrases()
        greeting_seconds = len(phrases.greet_human + phrases.press_to_listen) * SECONDS_PER_CHARACTER
        briefing_seconds = phone.measure_speech_seconds() - greeting_seconds
        assert briefing_seconds > 3 if keys else briefing_seconds == pytest.approx(0, abs=0.2)
