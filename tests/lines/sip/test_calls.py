"""Whole calls over 8 kHz G.711: the reference project on the local models, and small agents."""

import asyncio
import sqlite3
from contextlib import closing
from importlib.util import find_spec

import pytest

from hookflash import (
    Agent,
    App,
    Complete,
    Gather,
    RunContext,
    function_tool,
    request_handoff,
    request_transfer,
)
from hookflash.graph.agent import TurnHandling
from hookflash.project.loading import load_project
from tests.support.livekit_server import REPOSITORY_ROOT
from tests.support.polling import wait_until
from tests.support.sip import scenarios as sip
from tests.support.sip.harness import AGENT_VOICE_HZ, TONE_MODELS, open_sip_host, synthesize_caller_audio
from tests.support.tone_analysis import measure_tone_seconds

pytestmark = pytest.mark.realtime

needs_local_models = pytest.mark.skipif(find_spec("piper") is None, reason="needs the local extra")


@pytest.fixture
def refunds(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOKFLASH_DATA_DIR", str(tmp_path))

    def read_refunds():
        with closing(sqlite3.connect(tmp_path / "business.db")) as database:
            return database.execute("SELECT cents FROM refunds WHERE invoice_id = '4071'").fetchall()

    return read_refunds


@needs_local_models
@pytest.mark.cpu_heavy
async def test_a_spoken_call_ends_in_a_refund(sipp, refunds):
    answers = {
        "4 0 7 1": "Yes, that's right.",
        "right?": "No, that's wrong.",
        "birth": "March third, nineteen eighty five.",
        "number": "Four, zero, seven, one.",
        "help": "I was charged twice.",
    }

    async def answer_each_question(events):
        """Answer each prompt, including a prompt that is repeated after a recognition error."""
        while True:
            count = len(events.get_by_type("say"))
            await wait_until(lambda count=count: len(events.get_by_type("say")) > count, 60)
            line = events.get_by_type("say")[-1].text
            if key := next((key for key in answers if key in line), None):
                await sipp.rtp.send_audio(await synthesize_caller_audio(answers[key]))

    async with open_sip_host(load_project(REPOSITORY_ROOT)) as sip_host:
        events = await sip_host.receive_call(sipp)
        async with asyncio.TaskGroup() as group:
            caller = group.create_task(answer_each_question(events))
            await wait_until(lambda: "refund" in [tool.name for tool in events.get_by_type("tool")], 180)
            caller.cancel()
    assert refunds() == [(4900,)]
    assert events.session.path[:3] == ["front_desk", "billing", "identity"]
    assert {turn.via for turn in events.get_by_type("user")} == {"speech"}
    await sipp.assert_finished()


async def test_a_dtmf_call_ends_in_a_refund(new_sipp, refunds):
    sipp = await new_sipp(loss=0.05)
    async with open_sip_host(load_project(REPOSITORY_ROOT), **TONE_MODELS) as sip_host:
        events = await sip_host.receive_call(sipp)
        for prompt, keys in [
            ("How can I help", "1"),
            ("invoice number", "4071#"),
            ("Is that right", "1"),
            ("date of birth", "03031985"),
            ("anything else", "2"),
        ]:
            await events.wait_for_utterance(prompt)
            await sipp.rtp.send_dtmf(keys)
        await sipp.assert_finished()
    assert refunds() == [(4900,)]


@needs_local_models
@pytest.mark.cpu_heavy
async def test_barge_in_interrupts_the_agent(sipp):
    talker = Agent(name="talker", greeting="This goes on and on. " * 200, fallback="Yes?")
    async with open_sip_host(talker, tts=TONE_MODELS["tts"]) as sip_host:
        events = await sip_host.receive_call(sipp)
        await wait_until(lambda: sipp.rtp.loud_packet_times)
        await sipp.rtp.send_audio(await synthesize_caller_audio("Excuse me, stop for a moment."))
        await events.wait_for_utterance("Yes?")
    greeting = events.get_by_type("say")[0]
    assert greeting.interrupted
    assert len(greeting.text) < len(talker.greeting) / 2


@needs_local_models
@pytest.mark.cpu_heavy
async def test_keys_end_by_timeout_and_mix_with_speech(sipp):
    fields = [Gather("code", "Code?", type="id"), Gather("agreed", "Agreed?", type=bool)]
    agent = Agent(name="form", gather=fields, turn_handling=TurnHandling(key_timeout=1))
    async with open_sip_host(agent, tts=TONE_MODELS["tts"]) as sip_host:
        events = await sip_host.receive_call(sipp)
        await events.wait_for_utterance("Code?")
        await sipp.rtp.send_dtmf("7")
        await events.wait_for_utterance("Agreed?")
        await sipp.rtp.send_audio(await synthesize_caller_audio("Yes, that's right."))
        await wait_until(lambda: len(events.get_by_type("field")) == 2, 60)
    assert [field.value for field in events.get_by_type("field")] == ["7", True]


async def test_the_silence_timeout_is_paused_during_remote_hold(sipp):
    turn_handling = TurnHandling(silence_timeout=0.5, silence_prompts=1)
    agent = Agent(name="patient", greeting="Hello. " * 10, turn_handling=turn_handling)
    hold = (
        sip.send_reinvite(2, sip.build_sdp("sendonly", 2))
        + sip.wait_for_trigger("resume")
        + sip.send_reinvite(3, sip.build_sdp(version=3))
    )
    async with open_sip_host(agent, **TONE_MODELS) as sip_host:
        events = await sip_host.receive_call(sipp, hold + sip.expect_bye())
        await events.wait_for_utterance("Hello")
        await asyncio.sleep(1)
        assert len(events.get_by_type("say")) == 1
        await sipp.send_trigger("resume")
        await events.wait_for_utterance("still there")


@function_tool
async def to_sales(run: RunContext) -> None:
    """Put the caller through to sales."""
    request_transfer(run, "sales", announce="I am putting you through to our sales team now.")


OPERATOR = App(
    Agent(
        name="operator",
        greeting="Hello.",
        fallback="Still here.",
        complete=[Complete(when='key == "1"', call=to_sales)],
    ),
    destinations={"sales": "sip:sales@pbx.example"},
)


async def test_refer_follows_the_announcement(sipp):
    async with open_sip_host(OPERATOR, **TONE_MODELS) as sip_host:
        events = await sip_host.receive_call(sipp, sip.accept_refer("200 OK") + sip.expect_bye())
        await events.wait_for_utterance("Hello")
        await sipp.rtp.send_dtmf("1")
        await wait_until(lambda: "REFER sip:" in sipp.messages)
        assert events.get_by_type("say")[-1].text.endswith("sales team now.")
        await sipp.assert_finished()
        await events.session.wait_closed()
    assert "sip:sales@pbx.example" in sipp.messages.split("Refer-To:")[1].splitlines()[0]
    assert [event.reason for event in events.get_by_type("close")] == ["transferred"]


async def test_after_a_refused_refer_the_agent_responds(sipp):
    async with open_sip_host(OPERATOR, **TONE_MODELS) as sip_host:
        events = await sip_host.receive_call(
            sipp, sip.expect_message("REFER") + sip.send_response("403 Forbidden") + sip.expect_bye()
        )
        await events.wait_for_utterance("Hello")
        await sipp.rtp.send_dtmf("1")
        await wait_until(lambda: "403 Forbidden" in sipp.messages)
        sipp.rtp.received_audio.clear()
        await events.wait_for_utterance("couldn't transfer")
        await wait_until(lambda: measure_tone_seconds(AGENT_VOICE_HZ, sipp.rtp.received_audio, 8000))
        await sipp.rtp.send_dtmf("5#")
        await events.wait_for_utterance("Still here")
    assert [event.outcome for event in events.get_by_type("transfer")] == ["refused"]


async def test_the_dialled_number_picks_an_agent_that_knows_the_caller_and_sends_keys(sipp):
    async def on_enter(ctx):
        await ctx.send_keys(ctx.caller.number[-2:])

    night = Agent(name="night", greeting="Hello {{ caller.name }}.", on_enter=on_enter)
    app = App(Agent(name="day"), agents=[night], numbers={"200": night})
    async with open_sip_host(app, **TONE_MODELS) as sip_host:
        events = await sip_host.receive_call(sipp, number="200")
        await events.wait_for_utterance("Hello Test Caller.")
        await wait_until(lambda: sipp.rtp.keys == "23")


async def test_a_burst_over_capacity_is_refused_by_sip(new_sipp):
    async with open_sip_host(OPERATOR, max_calls=1, **TONE_MODELS) as sip_host:
        await sip_host.receive_call(await new_sipp())
        late = await new_sipp()
        await late.place_call(sip_host.uri, sip.send_invite() + sip.expect_rejection(486), "-m", "5")
        await late.assert_finished()
        assert len(sip_host.host.calls) == 1


@pytest.mark.parametrize("phase", ["greeting", "keys", "tool", "announcement", "hook", "transfer"])
async def test_a_hang_up_in_any_phase_leaks_no_call_or_task(sipp, phase):
    reached = set()

    async def enter_phase(name):
        reached.add(name)
        await asyncio.sleep(0.6 if name == phase else 0)

    @function_tool
    async def look_up(run: RunContext) -> None:
        """Look the code up."""
        await enter_phase("tool")
        request_handoff(run, second, announce="Wait. " * (50 if phase == "announcement" else 1))

    second = Agent(
        name="second", on_enter=lambda ctx: enter_phase("hook"), complete=[Complete(call=to_sales)]
    )
    first = Agent(
        name="first",
        greeting="Hello. " * (50 if phase == "greeting" else 1),
        gather=[Gather("code", "Code?", type="id")],
        complete=[Complete(call=look_up)],
        transfers=[second],
    )
    before_hang_up = (
        sip.expect_message("REFER") + sip.send_response("202 Accepted")
        if phase == "transfer"
        else sip.wait_for_trigger("bye")
    )
    async with open_sip_host(App(first, destinations=OPERATOR.destinations), **TONE_MODELS) as sip_host:
        tasks = asyncio.all_tasks()
        events = await sip_host.receive_call(sipp, before_hang_up + sip.hang_up())
        await wait_until(lambda: sipp.rtp.loud_packet_times)
        if phase != "greeting":
            await events.wait_for_utterance("Code?")
            await sipp.rtp.send_dtmf("12" if phase == "keys" else "12#")
        if phase in ("tool", "hook", "announcement"):
            await wait_until(lambda: ("tool" if phase == "tool" else "hook") in reached)
        if phase != "transfer":
            await sipp.send_trigger("bye")
        await sipp.assert_finished()
        await wait_until(lambda: not sip_host.host.calls and asyncio.all_tasks() <= tasks)
    assert [event.reason for event in events.get_by_type("close")] == ["hangup"]
    assert events.get_by_type("error") == []
