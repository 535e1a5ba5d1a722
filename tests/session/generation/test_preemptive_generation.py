"""LLM and TTS requests that start before the user's turn is committed."""

import asyncio

import pytest

from hookflash.testing import (
    Reply,
    ScriptedCall,
    ScriptedLLM,
    ScriptedSTT,
    tool_call,
    virtual_time,
)
from tests.support.factories import (
    HookRecorder,
    create_billing_agent,
    create_front_agent,
    create_slow_tool,
    create_transfer_tool,
    get_history_texts,
)


@virtual_time
async def test_guarantee_24_discarded_generation_is_not_played_or_executed_but_reports_usage():
    runs = []
    llm = ScriptedLLM(Reply("Too early.") + tool_call("lookup"), "Just right.", delay=0.05)
    options = {"llm": llm, "speculate": True}
    async with ScriptedCall(create_front_agent(create_slow_tool(0, runs)), **options) as call:
        await call.settle()
        await call.speak("I ordered a lamp")
        await asyncio.sleep(0.65)
        await call.speak("last week")
        await call.settle()
        assert get_history_texts(call, "user") == ["I ordered a lamp last week"]
        assert get_history_texts(call, "assistant") == call.said() == ["Hello.", "Just right."]
        assert runs == []
        call.expect("usage", kind="llm", times=2)
        assert "Too early." in call.voice_of("front").texts


@virtual_time
async def test_guarantee_24_opening_is_generated_preemptively_and_discarded_if_unused():
    hooks = HookRecorder()
    target = create_billing_agent(**hooks.create_hooks("billing"))
    entry = create_front_agent(create_transfer_tool(target), transfers=[target])

    def generate_reply(prompt):
        if "transfer" not in prompt.tools:
            return "Billing here."
        return tool_call("transfer") if "billing" in prompt.said_by("user")[-1] else "We open at nine."

    latencies_ms = []
    for _ in range(2):  # the first call populates the handoff statistics
        llm = ScriptedLLM(otherwise=generate_reply)
        async with ScriptedCall(entry, llm=llm, speculate=True) as call:
            hook_count = len(hooks.log)
            await call.say("when do you open")
            assert call.said() == ["Hello.", "We open at nine."]
            assert len(hooks.log) == hook_count
            await call.say("billing please")
            assert get_history_texts(call, "assistant") == ["Hello.", "We open at nine.", "Billing here."]
            latencies_ms.append(call.expect("timing", agent="billing")["totalMs"])
    assert latencies_ms[1] <= latencies_ms[0] - 250


@pytest.mark.parametrize(("speculate", "starts_before_the_final"), [(True, True), (False, False)])
@virtual_time
async def test_llm_starts_on_interim_transcript(speculate, starts_before_the_final):
    llm, stt = ScriptedLLM("On its way."), ScriptedSTT(streaming=True, delay=0.4)
    async with ScriptedCall(create_front_agent(), llm=llm, stt=stt, speculate=speculate) as call:
        await call.settle()
        await call.speak("where is my order")
        await asyncio.sleep(0.2)
        assert (bool(llm.prompts), stt.heard) == (starts_before_the_final, [])
        await call.settle()
        assert (call.said()[-1], len(llm.prompts)) == ("On its way.", 1)


@virtual_time
async def test_interim_transcripts_leave_a_preemptive_request_for_speech_after_pause():
    llm, stt = ScriptedLLM(otherwise="On its way."), ScriptedSTT(streaming=True, delay=0.1)
    async with ScriptedCall(create_front_agent(), llm=llm, stt=stt, speculate=True) as call:
        await call.settle()
        for text in ("I ordered a lamp", "last week", "for the hall"):
            await call.speak(text)
            await asyncio.sleep(0.4)
        request_count = len(llm.prompts)
        await call.settle()
        assert get_history_texts(call, "user") == ["I ordered a lamp last week for the hall"]
        assert (call.said()[-1], len(llm.prompts)) == ("On its way.", request_count)


@pytest.mark.parametrize(
    ("continuation", "expected_text"), [("", "I would like a"), ("new lamp", "I would like a new lamp")]
)
@virtual_time
async def test_incomplete_sentence_costs_one_request_with_or_without_continuation(
    continuation, expected_text
):
    llm = ScriptedLLM(otherwise="Certainly.")
    async with ScriptedCall(create_front_agent(), llm=llm, speculate=True) as call:
        await call.settle()
        await call.speak("I would like a")
        await asyncio.sleep(0.5)
        if continuation:
            await call.speak(continuation)
        await asyncio.sleep(0.6 if continuation else 1.9)
        assert [prompt.said_by("user") for prompt in llm.prompts] == [[expected_text]]
        await call.settle()
        assert (call.said()[-1], len(llm.prompts)) == ("Certainly.", 1)
