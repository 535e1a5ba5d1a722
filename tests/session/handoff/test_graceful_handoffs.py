import asyncio

import pytest

from hookflash import Agent, App, Handoff, RunContext, context, function_tool, request_handoff
from hookflash.testing import (
    Reply,
    ScriptedCall,
    ScriptedLLM,
    ScriptedSTT,
    ScriptedTTS,
    ScriptedVAD,
    tool_call,
    virtual_time,
)
from tests.support.factories import (
    ANNOUNCEMENT,
    LONG_MESSAGE,
    HookRecorder,
    create_billing_agent,
    create_front_agent,
    create_slow_tool,
    create_transfer_tool,
    get_history_texts,
    get_tool_outputs,
)


async def start_reply(ctx):
    await ctx.generate_reply(instructions="Say hello.")


async def start_reply_and_wait(ctx):
    reply = await ctx.generate_reply(instructions="Say hello.")
    await reply.wait_for_playout()


@pytest.mark.parametrize("on_enter", [None, start_reply, start_reply_and_wait])
@pytest.mark.parametrize("history", ["full", "none"])
@virtual_time
async def test_guarantee_08_new_agent_replies_to_returns_exactly_once(on_enter, history):
    target = create_billing_agent(opening=None, on_enter=on_enter)
    llm = ScriptedLLM(tool_call("transfer"), "Billing here.")
    async with ScriptedCall(
        create_front_agent(create_transfer_tool(target, returns="Double charge.", history=history)), llm=llm
    ) as call:
        await call.say("billing please")
        assert call.said() == ["Hello.", "Billing here."]
        assert call.voices == ["front", "billing"]
        assert "You are billing." in llm.prompts[1].instructions
        assert llm.prompts[1].everything.count("Double charge.") == 1


@virtual_time
async def test_guarantee_09_reply_finishes_in_old_voice_and_new_voice_follows_without_gap():
    llm = ScriptedLLM(Reply(LONG_MESSAGE) + tool_call("transfer"), "Billing here.")
    async with ScriptedCall(
        create_front_agent(create_transfer_tool(create_billing_agent())), llm=llm
    ) as call:
        await call.say("billing please")
        call.expect("say", agent="front", text=LONG_MESSAGE, interrupted=False)
        old_segment, new_segment = call.sounds[-2:]
        assert (old_segment.voice, new_segment.voice) == ("front", "billing")
        assert new_segment.start - old_segment.end < 0.001
        call.expect("handoff_completed", outcome="success", times=1)
        assert llm.prompts[1].said_by("assistant")[-1] == LONG_MESSAGE


@pytest.mark.parametrize("onset_seconds", [0, 0.1, 0.4, 1.0, 2.0, 2.9])
@virtual_time
async def test_guarantee_10_backchannel_during_announcement_keeps_handoff_with_one_reply(onset_seconds):
    def generate_reply(prompt):
        return f"Billing heard {prompt.said_by('user').count('okay')} okay."

    llm = ScriptedLLM(tool_call("transfer"), otherwise=generate_reply)
    async with ScriptedCall(
        create_front_agent(create_transfer_tool(create_billing_agent(), announce=ANNOUNCEMENT)), llm=llm
    ) as call:
        await call.settle()
        await call.speak("billing please")
        await call.interrupt("okay", after=onset_seconds)
        assert call.said("billing") == ["Billing heard 1 okay."]
        assert "Introduce yourself." in llm.prompts[-1].instructions
        call.expect("handoff_completed", outcome="success", times=1)


@pytest.mark.parametrize("slow_stage", ["drain", "on_exit", "on_enter", "sibling"])
@pytest.mark.parametrize("streaming", [False, True])
@virtual_time
async def test_guarantee_11_speech_at_any_handoff_stage_is_recorded_once_and_answered(slow_stage, streaming):
    for onset_seconds in [0.1 + 0.23 * step for step in range(16)]:
        hooks = HookRecorder()
        target = create_billing_agent(
            **hooks.create_hooks("billing", enter_seconds=2.0 * (slow_stage == "on_enter"))
        )
        tools = (
            create_transfer_tool(target, announce=ANNOUNCEMENT),
            create_slow_tool(2.0 * (slow_stage == "sibling"), []),
        )
        entry = create_front_agent(
            *tools, **hooks.create_hooks("front", exit_seconds=2.0 * (slow_stage == "on_exit"))
        )

        def generate_reply(prompt):
            if "transfer" in prompt.tools:
                return tool_call("transfer") + tool_call("lookup")
            return f"You said {prompt.said_by('user')[-1]}."

        llm = ScriptedLLM(otherwise=generate_reply)
        async with ScriptedCall(entry, llm=llm, stt=ScriptedSTT(streaming=streaming)) as call:
            await call.settle()
            await call.speak("billing please")
            await asyncio.sleep(onset_seconds)
            await call.speak("invoice four seven")
            await call.settle()
            assert " ".join(get_history_texts(call, "user")) == "billing please invoice four seven"
            call.expect("say", agent="billing", text="invoice four seven.", times=1)


@pytest.mark.parametrize("is_old_streaming", [False, True])
@pytest.mark.parametrize("is_new_streaming", [False, True])
@virtual_time
async def test_guarantee_12_changing_stt_and_vad_mid_utterance_loses_no_words(
    is_old_streaming, is_new_streaming
):
    new_stt = ScriptedSTT(streaming=is_new_streaming)
    target = Agent("next", stt=new_stt, vad=ScriptedVAD())
    llm = ScriptedLLM(otherwise="I see.")
    async with ScriptedCall(
        create_front_agent(), llm=llm, stt=ScriptedSTT(streaming=is_old_streaming)
    ) as call:
        await call.settle()
        speech_task = asyncio.create_task(call.speak("one two three four five six"))
        await asyncio.sleep(0.6)
        await call.session.update_agent(target)
        await speech_task
        await call.say("seven eight")
        assert get_history_texts(call, "user") == ["one two three four five six", "seven eight"]
        assert new_stt.heard == ["seven eight"]


async def swap_to_a(ctx):
    await ctx.session.update_agent("a")


async def swap_to_b(ctx):
    await ctx.session.update_agent("b")


CYCLE_OPTIONS = {
    "tools": ({"tools": [create_transfer_tool("b")]}, {"tools": [create_transfer_tool("a")]}),
    "rules": ({"handoffs": [Handoff("b", when="true")]}, {"handoffs": [Handoff("a", when="true")]}),
    "hooks": ({"on_enter": swap_to_b}, {"on_enter": swap_to_a}),
}


@pytest.mark.parametrize("trigger", CYCLE_OPTIONS)
@virtual_time
async def test_guarantee_17_handoff_cycle_without_user_turn_is_rejected_and_an_agent_speaks(trigger):
    a, b = (
        Agent("a", opening="Go.", **CYCLE_OPTIONS[trigger][0]),
        Agent("b", opening="Go.", **CYCLE_OPTIONS[trigger][1]),
    )
    llm = ScriptedLLM(otherwise=lambda prompt: tool_call("transfer") if trigger == "tools" else "Here I am.")
    async with ScriptedCall(App(a, agents=[b]), llm=llm) as call:
        await call.settle()
        call.expect("error", message="a -> b -> a -> b")
        assert len(call.session.path) <= 4
        assert call.said()


@virtual_time
async def test_guarantee_18_one_agent_serves_fifty_concurrent_calls_and_a_later_one():
    @function_tool
    async def remember(run: RunContext, word: str) -> None:
        """Note a word and hand over."""
        context(run).state.words.append(word)
        request_handoff(run, target, announce="One moment.")

    target = create_billing_agent()
    app = App(create_front_agent(remember), state={"words": []})

    async def run_call(index):
        word, fails = f"word{index}", index % 10 == 0
        reply = [Reply(fail=True)] * 3 if fails else [f"Billing for {word}."]
        llm = ScriptedLLM(tool_call("remember", word=word), *reply, delay=0.1 + index / 100)
        async with ScriptedCall(app, llm=llm) as call:
            await call.say(word)
            assert call.session.state.words == [word]
            assert llm.prompts[-1].said_by("user") == [word]
            call.expect("handoff_completed", outcome="error" if fails else "success", times=1)
            assert len(call.find("error")) == fails
            assert len(call.find("usage", kind="llm")) == 2 - fails

    await asyncio.gather(*map(run_call, range(50)))
    await run_call(51)


@virtual_time
async def test_guarantee_19_history_is_complete_and_truncated_at_playout_position():
    llm = ScriptedLLM(tool_call("lookup"), "It is 42.", tool_call("transfer"), otherwise="Billing here.")
    async with ScriptedCall(
        create_front_agent(
            create_slow_tool(0, []), create_transfer_tool(create_billing_agent(), announce=ANNOUNCEMENT)
        ),
        llm=llm,
    ) as call:
        await call.say("my balance")
        await call.speak("billing please")
        await call.interrupt("wait", after=1.1)
        last_prompt = llm.prompts[-1]
        assert last_prompt.said_by("user") == ["my balance", "billing please", "wait"]
        assert last_prompt.said_by("assistant") == ["Hello.", "It is 42.", "Transferring you to"]
        pairs = [(item.type, item.call_id) for item in last_prompt.items if item.type != "message"]
        assert [kind for kind, _ in pairs] == ["function_call", "function_call_output"] * 2
        assert pairs[0][1] == pairs[1][1] != pairs[2][1] == pairs[3][1]


@pytest.mark.parametrize("trigger", ["barge-in", "swap"])
@virtual_time
async def test_guarantee_20_completed_tool_stays_in_history_and_is_not_rerun(trigger):
    runs = []
    llm = ScriptedLLM(Reply(LONG_MESSAGE) + tool_call("lookup") + tool_call("slower"), otherwise="Yes.")
    async with ScriptedCall(
        create_front_agent(create_slow_tool(0.1, runs), create_slow_tool(3, runs, "slower")), llm=llm
    ) as call:
        await call.settle()
        await call.speak("my balance")
        if trigger == "barge-in":
            await call.interrupt("sorry what", after=1)
        else:
            await asyncio.sleep(2)
            await call.session.update_agent(create_billing_agent())
        await call.stay_silent(4)
        assert "balance 42" in llm.prompts[-1].outputs
        assert runs == ["lookup", "slower"]
        assert get_tool_outputs(call) == ["balance 42"] * 2


@pytest.mark.parametrize("fault", [Reply(fail=True), Reply("Late.", delay=100)], ids=["fails", "stalls"])
@virtual_time
async def test_guarantee_21_target_with_failing_llm_uses_fallback(fault):
    target = create_billing_agent(llm=[ScriptedLLM(otherwise=fault), ScriptedLLM(otherwise="Billing here.")])
    async with ScriptedCall(
        create_front_agent(create_transfer_tool(target)), llm=ScriptedLLM(tool_call("transfer"))
    ) as call:
        await call.say("billing")
        assert call.said("billing")[-1] == "Billing here."
        call.expect("handoff_completed", outcome="success")


@pytest.mark.parametrize("fault", ["llm fails", "llm stalls", "tts fails", "cannot be built"])
@virtual_time
async def test_guarantee_21_without_fallback_previous_agent_apologizes_and_continues(fault):
    def raise_build_error():
        raise ValueError("no such model")

    models = {
        "llm fails": {"llm": ScriptedLLM(otherwise=Reply(fail=True))},
        "llm stalls": {"llm": ScriptedLLM(otherwise=Reply("Late.", delay=100))},
        "tts fails": {"llm": ScriptedLLM(otherwise="Billing."), "tts": ScriptedTTS("billing", failures=99)},
        "cannot be built": {"llm": raise_build_error},
    }[fault]
    hooks = HookRecorder()
    entry = create_front_agent(
        create_transfer_tool(
            create_billing_agent(**models, **hooks.create_hooks("billing")), announce="Hold on."
        ),
        **hooks.create_hooks("front"),
    )
    llm = ScriptedLLM(tool_call("transfer"), "Still here.")
    scripted = {"llm": llm, "stt": ScriptedSTT(), "tts": ScriptedTTS("front"), "vad": ScriptedVAD()}
    async with ScriptedCall(entry, real_models=True, **scripted) as call:
        await call.say("billing")
        call.expect("handoff_completed", outcome="timeout" if "stalls" in fault else "error", times=1)
        call.expect("say", agent="front", text="couldn't transfer you", times=1)
        await call.say("hello")
        assert call.said()[-1] == "Still here."
        assert call.voices == ["front"]
    hooks.assert_paired()
