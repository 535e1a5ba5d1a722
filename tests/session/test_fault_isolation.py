"""A failure in user code or in a callback affects only the operation that it belongs to."""

import asyncio
import sys

import pytest
from livekit.agents import APITimeoutError

from hookflash import Agent, Complete, Handoff, RunContext, function_tool, run_agent
from hookflash.graph.errors import ProviderError
from hookflash.providers.retry import call_with_retries
from hookflash.session.handoff.handoffs import get_failure_outcome
from hookflash.speech import tts_client
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time


def raise_error(*_):
    raise ValueError("defect")


async def wait_forever(*_):
    await asyncio.Event().wait()


@virtual_time
async def test_tool_finishes_when_its_filler_callback_raises():
    @function_tool
    async def look_up(run: RunContext) -> str:
        """Look up the order."""
        async with run.with_filler(raise_error):
            await asyncio.sleep(1)
        return "shipped"

    llm = ScriptedLLM(tool_call("look_up"), "It has shipped.")
    async with ScriptedCall(Agent("front", greeting="Hello.", tools=[look_up]), llm=llm) as call:
        await call.say("where is my order")
        call.expect("error", source="tool", message="defect", times=1)
        assert call.said()[-1] == "It has shipped."


@virtual_time
async def test_sys_exit_in_tool_is_a_tool_error():
    @function_tool
    async def look_up() -> None:
        """Look up the order."""
        sys.exit(2)

    llm = ScriptedLLM(tool_call("look_up"), "That failed.")
    async with ScriptedCall(Agent("front", greeting="Hello.", tools=[look_up]), llm=llm) as call:
        await call.say("where is my order")
        call.expect("error", source="tool", message="sys.exit(2)")
        assert call.said()[-1] == "That failed."


@virtual_time
async def test_playout_continues_after_finish_callback_raises(caplog):
    async with ScriptedCall(Agent("front", greeting="Hello.")) as call:
        await call.settle()
        call.session.say("First.").segment.add_finish_callback(raise_error)
        call.session.say("Second.")
        await call.settle()
        assert call.said()[-1] == "Second."
    assert "a playout callback raised ValueError" in caplog.text


@pytest.mark.parametrize(("hook", "expected"), [(wait_forever, "timed out"), (raise_error, "ValueError")])
@virtual_time
async def test_run_agent_returns_failure_of_handoff_hook(hook, expected):
    agent = Agent("worker", complete=[Complete(respond="Done.")])
    result = await run_agent(Handoff(agent, on_handoff=hook, timeout=2), llm=False)
    assert not result.success and expected in result.error
    assert result.response == "" and result.duration_ms <= 2000


@pytest.mark.parametrize(
    ("error", "expected"), [(TimeoutError(), "timeout"), (APITimeoutError(), "timeout"), (OSError(), "error")]
)
@virtual_time
async def test_provider_timeout_is_reported_as_timeout(error, expected):
    async def send_request(_):
        raise error

    with pytest.raises(ProviderError) as failure:
        await call_with_retries(send_request, "speech synthesis")
    assert get_failure_outcome(failure.value) == expected


@virtual_time
async def test_other_speech_does_not_evict_fillers(monkeypatch):
    monkeypatch.setattr(tts_client, "_cache", tts_client.TTSCache(200_000))
    async with ScriptedCall(Agent("front", greeting="Hello.")) as call:
        await call.settle()
        filler = call.session.graph.app.phrases.filler
        expected = await call.session.synthesize(filler)
        for number in range(20):
            await call.session.synthesize(f"Your order number is {number}.")
        monkeypatch.setattr(call.voice_of("front"), "synthesize", raise_error)
        assert await call.session.synthesize(filler) == expected
        with pytest.raises(ProviderError):
            await call.session.synthesize("Your order number is 0.")
