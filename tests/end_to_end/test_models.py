"""Guarantees 21 and 23 to 25: model failures, realtime models and preemptive generation."""

import json
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace
from unittest import mock

import aiohttp
import pytest
from aiohttp.test_utils import TestServer
from livekit.plugins import openai

from hookflash import Handoff
from hookflash.testing import Reply, tool_call
from tests.end_to_end.harness import LONG_ENDPOINTING, create_agent, create_scripted_llm, needs_audio
from tests.end_to_end.tone_encoding import PRIVATE_MARKER, VOICE_HZ
from tests.support import fake_openai
from tests.support.factories import create_slow_tool, create_transfer_tool
from tests.support.polling import wait_until
from tests.support.tone_analysis import generate_tone

pytestmark = [pytest.mark.realtime, pytest.mark.timeout(120, func_only=True)]

STALL_SECONDS = 1000


@asynccontextmanager
async def run_fake_openai():
    """Yield the fake OpenAI server and the keyword arguments that point a plugin at it."""
    fake_server = fake_openai.FakeOpenAIServer()
    async with TestServer(fake_server.app) as server:
        yield fake_server, {"base_url": str(server.make_url("/v1")), "api_key": "test"}


async def test_guarantee_21_a_target_whose_model_fails_uses_its_fallback(transport):
    models = [create_scripted_llm(otherwise=Reply(fail=True)), create_scripted_llm("The fallback here.")]
    front = create_agent("front", create_transfer_tool(create_agent("billing", opening="Go on.", llm=models)))
    async with transport.open_call(front, create_scripted_llm(tool_call("transfer"))) as call:
        await call.say("invoice")
        await call.wait_for_reply("billing", "The fallback here.")
        assert call.get_handoff_outcomes() == [("billing", "success")]
        assert models[0].prompts


async def test_guarantee_21_a_target_whose_model_stalls_returns_the_caller(transport):
    billing = create_agent(
        "billing", opening="Go on.", llm=create_scripted_llm(otherwise=Reply("Late.", delay=STALL_SECONDS))
    )
    front = create_agent("front", handoffs=[Handoff(billing, when='input == "invoice"')])
    async with transport.open_call(
        front, lambda: create_scripted_llm(otherwise="Still here."), limits={"model_timeout": 0.2}
    ) as call:
        await call.say("invoice")
        await call.wait_for_reply("front", "couldn't transfer you")
        assert call.get_handoff_outcomes() == [("billing", "timeout")]
        assert call.session.agent is front
        call.assert_voices("front")


async def test_guarantee_23_to_a_realtime_agent_and_back(transport):
    tone_source = SimpleNamespace(
        voiced=lambda _, seconds: generate_tone(VOICE_HZ["support"], seconds / 4, 24_000)
    )
    llm = create_scripted_llm(tool_call("transfer"), "Billing again.")
    async with run_fake_openai() as (server, arguments), aiohttp.ClientSession() as http:
        server.realtime_replies += [("Support is live.", None), ("Sending you on.", "onwards")]
        live = create_agent(
            "support",
            create_transfer_tool(create_agent("billing", opening="Sum up."), "onwards"),
            opening="Say hi.",
            llm=partial(openai.realtime.RealtimeModel, http_session=http, turn_detection=None, **arguments),
        )
        with mock.patch.object(fake_openai, "sound", tone_source):
            async with transport.open_call(create_agent("front", create_transfer_tool(live)), llm) as call:
                await call.say("invoice")
                await call.wait_for_reply("support", "Support is live.")
                await call.say("okay")
                await call.wait_for_reply("billing", "Billing again.")
                assert call.get_utterances("support") == ["Support is live.", "Sending you on."]
                assert not call.get_events("error")
                call.assert_voices("front", "support", "billing")
    assert "invoice" in json.dumps(server.realtime_requests[0]["items"])
    assert llm.prompts[-1].said_by("user") == ["invoice", "okay"]
    assert "Support is live." in llm.prompts[-1].said_by("assistant")


@needs_audio
async def test_guarantee_24_a_discarded_preemptive_generation_has_no_effect_except_usage(transport):
    runs = []

    def answer(prompt):
        if prompt.said_by("user")[-1] == "my":
            return Reply(f"{PRIVATE_MARKER}, and too early.") + tool_call("lookup")
        return "Just right."

    llm = create_scripted_llm(otherwise=answer)
    turns = LONG_ENDPOINTING | {"speculate": True}
    async with transport.open_call(
        create_agent("front", create_slow_tool(0, runs)), llm, turns=turns
    ) as call:
        await call.say("my")
        await wait_until(lambda: call.get_events("usage", kind="llm"))
        await call.say("invoice")
        await call.wait_for_reply("front", "Just right.")
        assert call.get_history_texts("user") == ["my invoice"]
        assert (
            call.get_history_texts("assistant")
            == call.get_utterances("front")
            == ["This is front.", "Just right."]
        )
        assert runs == []
        assert len(call.get_events("usage", kind="llm")) >= 2
        call.assert_voices("front")


async def test_guarantee_25_a_provider_that_answers_429_or_500_or_cuts_its_stream_is_retried(transport):
    async with run_fake_openai() as (server, arguments):
        model = openai.LLM(**arguments)
        async with model, transport.open_call(create_agent("front"), model) as call:
            for word, faults in (("help", [429, 500]), ("okay", ["cut"])):
                server.faults["llm"] += faults
                before = len(call.get_utterances("front"))
                await call.say(word)
                await wait_until(
                    lambda before=before: "five." in " ".join(call.get_utterances("front")[before:])
                )
                assert " ".join(call.get_utterances("front")[before:]) == fake_openai.REPLY
                assert not server.faults["llm"]


async def test_guarantee_25_a_provider_that_stalls_is_retried_and_a_filler_covers_the_wait(transport):
    llm = create_scripted_llm(
        Reply("Late.", delay=STALL_SECONDS), otherwise="At last.", delay=0, word_delay=0
    )
    limits = {"model_timeout": 1, "filler_after": 0.1}
    async with transport.open_call(create_agent("front"), llm, limits=limits) as call:
        await call.say("help")
        await call.wait_for_reply("front", "At last.")
        assert "Late." not in call.get_utterances("front")
        assert not call.has_audio or "One moment." in call.get_utterances("front")
