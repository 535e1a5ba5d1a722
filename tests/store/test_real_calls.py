"""Storage of real sessions. The other store tests use `FakeCall`."""

import asyncio
import re
from contextlib import asynccontextmanager
from functools import partial

import pytest

from hookflash import Agent, App, Complete, Gather, Handoff
from hookflash.desk.host import CallHost
from hookflash.graph.calls import Caller
from hookflash.lines.text import TextLine
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from tests.support.polling import wait_until
from tests.support.stored_calls import (
    dump_stored_data,
    get_call_record,
    list_calls,
    lock_database,
    on_both_databases,
)

pytestmark = pytest.mark.realtime

billing = Agent(
    name="billing",
    gather=[Gather("colour", "Which colour?"), Gather("size", "Which size?")],
    complete=[Complete(respond="A {{size}} {{colour}} one for {{nickname}}.")],
)
front_desk = Agent(
    name="front_desk",
    gather=[Gather("nickname", "Who is it?")],
    handoffs=[
        Handoff(billing, when="nickname IS SET", pass_fields=["nickname"], summary="It is {{nickname}}.")
    ],
)


class RecordingTextLine(TextLine):
    def __init__(self):
        super().__init__(Caller(number="+14155550100"))
        self.utterances = []

    def show(self, notice):
        if notice["event"] == "say":
            self.utterances.append(notice["text"])

    async def answer(self, question, words):
        await wait_until(lambda: self.utterances and question in self.utterances[-1])
        self.type(words)


@asynccontextmanager
async def open_text_call(store, redact=None):
    line = RecordingTextLine()
    async with CallHost(App(front_desk, redact=redact), store=store, llm=False) as host:
        call = asyncio.create_task(host.answer(line, thread_id="a thread"))
        yield line
        line.ended("hangup")
        await call


async def answer_until_size_question(line):
    await line.answer("Who is it?", "swordfish")
    await line.answer("Which colour?", "green")
    await wait_until(lambda: "Which size?" in line.utterances[-1])


@on_both_databases
async def test_a_call_is_recorded_and_its_thread_resumes_after_a_restart():
    async with Store() as store, open_text_call(store) as line:
        await answer_until_size_question(line)
    async with Store() as store:
        [call] = await list_calls(store, q="swordfish")
        assert (call["path"], call["turns"], call["handoffs"]) == (["front_desk", "billing"], 2, 1)
        assert (call["status"], call["number"]) == ("ended", "+14155550100")
        async with open_text_call(store) as line:
            await line.answer("Which size?", "large")
            await wait_until(lambda: "A large green one for swordfish." in line.utterances)


@pytest.mark.parametrize(
    ("transcripts", "redact", "resumes_with"),
    [(False, None, "Which colour?"), (True, partial(re.sub, "swordfish", "[fish]"), "Which size?")],
)
async def test_withheld_text_reaches_no_file_and_the_thread_still_resumes(transcripts, redact, resumes_with):
    async with Store(StoreSettings(transcripts=transcripts)) as store:
        async with open_text_call(store, redact) as line:
            await answer_until_size_question(line)
        stored = await dump_stored_data(store)
        assert "billing" in stored and "swordfish" not in stored
        async with open_text_call(store, redact) as line:
            await wait_until(lambda: line.utterances and resumes_with in line.utterances[-1])


async def test_a_call_continues_while_the_database_is_locked(short_lock_timeout, store):
    async with open_text_call(store) as line, lock_database(store):
        await answer_until_size_question(line)
        await wait_until(lambda: store.writer.last_error)
        line.type("large")
        await wait_until(lambda: line.end_reason)
    [call] = await list_calls(store)
    said = [event.get("text") for event in (await get_call_record(store, call["id"]))["events"]]
    assert "A large green one for swordfish." in said
