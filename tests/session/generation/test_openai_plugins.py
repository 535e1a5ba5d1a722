"""livekit's real OpenAI plugins, against a server on the same event loop."""

import itertools
import json

import pytest

from hookflash import Agent, App
from hookflash.graph.graph import Graph
from hookflash.session.warmup import cache_fixed_messages
from hookflash.tasks import now
from hookflash.testing import (
    ScriptedCall,
    ScriptedLLM,
    ScriptedSTT,
    ScriptedTTS,
    ScriptedVAD,
    tool_call,
    virtual_time,
)
from tests.support.factories import create_front_agent, create_transfer_tool
from tests.support.fake_openai import REPLY, FakeOpenAIServer, serve_openai_api


@virtual_time
async def test_guarantee_23_handoff_to_realtime_agent_and_back_keeps_voices_and_history(monkeypatch):
    closer = Agent("closer", "You close.", opening="Sum up.", tts=ScriptedTTS("closer"))
    live = Agent(
        "live",
        "You are live.",
        opening="Say hi.",
        llm="openai/gpt-realtime-2.1",
        tools=[create_transfer_tool(closer, "back")],
    )
    llm = ScriptedLLM(tool_call("transfer"), "Closer here.")
    models = {"llm": llm, "stt": ScriptedSTT(), "tts": ScriptedTTS("front"), "vad": ScriptedVAD()}
    async with serve_openai_api(FakeOpenAIServer(), monkeypatch) as server:
        server.realtime_replies += [
            ("Live here.", None),
            ("Blue it is.", None),
            ("Sending you back.", "back"),
        ]
        async with ScriptedCall(
            create_front_agent(create_transfer_tool(live, announce="Hold on.")), real_models=True, **models
        ) as call:
            for text in ("my order is late", "I like blue", "that is all"):
                await call.say(text)
            call.expect_no("error")
            assert call.said("live") == ["Live here.", "Blue it is.", "Sending you back."]
            sustained_voices = [segment.voice for segment in call.sounds if segment.end - segment.start > 0.3]
            assert [voice for voice, _ in itertools.groupby(sustained_voices)] == [
                "front",
                "realtime",
                "closer",
            ]
            call.expect("usage", agent="live", input_tokens=9)

    first, _, last = server.realtime_requests
    assert "You are live." in first["session"]["instructions"]
    assert not first["session"]["audio"]["input"].get("transcription")
    assert [tool["name"] for tool in first["session"]["tools"]] == ["back"]
    assert "my order is late" in json.dumps(first["items"])
    assert json.dumps(last["items"]).count("I like blue") == 1
    assert last["items"][-1]["content"][0]["type"] == "input_audio"
    assert llm.prompts[1].said_by("user") == ["my order is late", "I like blue", "that is all"]
    assert "Blue it is." in llm.prompts[1].said_by("assistant")


def measure_longest_silence(call, since):
    ends = [since, *(segment.end for segment in call.sounds if segment.start > since)]
    starts = [segment.start for segment in call.sounds if segment.start > since]
    return max(start - end for start, end in zip(starts, ends, strict=False))


@pytest.mark.parametrize("kind", ["stt", "llm", "tts"])
@pytest.mark.parametrize("fault", [429, 500, "stall", "cut", "stall midway"])
@pytest.mark.parametrize("has_fallback", [False, True])
@virtual_time
async def test_guarantee_25_faulty_provider_is_retried_or_replaced_without_long_silence(
    monkeypatch, kind, fault, has_fallback
):
    model = {"stt": "openai/gpt-transcribe", "llm": "openai/gpt-5.4-mini", "tts": "openai/kokoro:alloy"}[kind]
    app = App(
        create_front_agent(),
        **{kind: [model, model.replace("openai/", "openai/backup-")] if has_fallback else model},
    )
    async with serve_openai_api(FakeOpenAIServer(), monkeypatch) as server:
        await cache_fixed_messages(Graph(app))
        async with ScriptedCall(app, real_models=True, vad=ScriptedVAD()) as call:
            await call.settle()
            server.faults[kind] += [fault, fault]
            await call.speak("when do you open")
            spoke_at = now()
            await call.settle()
            assert [message for message in call.said() if message != "One moment."] == ["Hello.", REPLY]
            assert measure_longest_silence(call, spoke_at) < 4
            call.expect("user", text="when do you open", times=1)


@pytest.mark.parametrize("kind", ["stt", "llm", "tts"])
@virtual_time
async def test_guarantee_25_persistent_provider_outage_causes_apology(monkeypatch, kind):
    app = App(create_front_agent(), tts="openai/kokoro:alloy")
    async with serve_openai_api(FakeOpenAIServer(), monkeypatch) as server:
        await cache_fixed_messages(Graph(app))
        async with ScriptedCall(app, real_models=True, vad=ScriptedVAD()) as call:
            await call.settle()
            server.faults[kind] += ["stall"] * 9
            await call.speak("when do you open")
            spoke_at = now()
            await call.settle()
            call.expect("error", source=kind)
            assert call.said()[-1].startswith("Sorry")
            assert measure_longest_silence(call, spoke_at) < 4
