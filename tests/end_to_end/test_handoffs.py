"""Guarantees 8 to 11 and 13 to 20: graceful handoffs."""

import asyncio

import pytest

from hookflash import Handoff, RunContext, ToolError, context, function_tool, request_handoff
from hookflash.testing import Reply, tool_call
from tests.end_to_end.harness import (
    LONG_TEXT,
    BlockingHook,
    create_agent,
    create_blocking_tool,
    create_scripted_llm,
    needs_audio,
)
from tests.support.factories import create_slow_tool, create_transfer_tool
from tests.support.polling import wait_until

pytestmark = [pytest.mark.realtime, pytest.mark.timeout(120, func_only=True)]


async def test_guarantee_08_the_new_agent_replies_to_returns_exactly_once(transport):
    billing = create_agent("billing", greeting=None, on_enter=lambda ctx: ctx.generate_reply())
    llm = create_scripted_llm(tool_call("transfer"), "It is open.")
    async with transport.open_call(
        create_agent("front", create_transfer_tool(billing, returns="Invoice 4071 is open.")), llm
    ) as call:
        await call.say("invoice")
        await call.wait_for_reply("billing", "It is open.")
        assert (call.get_utterances("front"), call.get_utterances("billing")) == (
            ["This is front."],
            ["It is open."],
        )
        assert llm.prompts[-1].outputs == ["Invoice 4071 is open."]
        call.assert_voices("front", "billing")


async def test_guarantee_09_a_reply_plays_to_its_end_in_the_old_voice(transport):
    reply = "Let me put you through to somebody who knows."
    llm = create_scripted_llm(Reply(reply) + tool_call("transfer"))
    async with transport.open_call(
        create_agent("front", create_transfer_tool(create_agent("billing"))), llm
    ) as call:
        await call.say("invoice")
        await call.wait_for_reply("billing", "This is billing.")
        assert call.get_events("say", agent="front", text=reply, interrupted=False)
        call.assert_voices("front", "billing")


@needs_audio
async def test_guarantee_10_a_backchannel_during_the_announcement_does_not_cancel_the_handoff(transport):
    llm = create_scripted_llm(tool_call("transfer"), "Billing heard okay.")
    async with transport.open_call(
        create_agent("front", create_transfer_tool(create_agent("billing"), announce=LONG_TEXT)), llm
    ) as call:
        await call.say("invoice")
        await wait_until(lambda: call.get_events("handoff"))
        await call.wait_for_voice("front", 0.3)
        await call.say("okay")
        await call.wait_for_reply("billing", "Billing heard okay.")
        assert call.get_handoff_outcomes() == [("billing", "success")]
        assert llm.prompts[-1].said_by("user") == ["invoice", "okay"]
        assert call.get_utterances("billing") == ["Billing heard okay."]
        call.assert_voices("front", "billing")


async def test_guarantee_11_words_during_a_slow_tool_and_slow_hooks_are_kept_once_and_answered(transport):
    lookup, exit_hook, enter_hook = BlockingHook(), BlockingHook(), BlockingHook()
    billing = create_agent("billing", on_enter=enter_hook.block)
    front = create_agent(
        "front", create_transfer_tool(billing), create_blocking_tool(lookup), on_exit=exit_hook.block
    )
    llm = create_scripted_llm(
        tool_call("transfer") + tool_call("lookup"),
        otherwise=lambda prompt: f"You said {' '.join(prompt.said_by('user'))}.",
    )
    async with transport.open_call(front, llm) as call:
        await call.say("invoice")
        for hook, word in ((lookup, "wait"), (exit_hook, "help"), (enter_hook, "okay")):
            await wait_until(lambda hook=hook: hook.start_count)
            await call.say(word)
            hook.release()
        await call.wait_for_reply("billing", "You said invoice wait help okay.")
        assert " ".join(call.get_history_texts("user")) == "invoice wait help okay"
        assert call.get_handoff_outcomes() == [("billing", "success")]


async def test_guarantee_13_of_two_handoffs_in_a_batch_the_first_wins(transport):
    front = create_agent(
        "front",
        create_transfer_tool(create_agent("billing"), "first"),
        create_transfer_tool(create_agent("support"), "second"),
    )
    async with transport.open_call(
        front, create_scripted_llm(tool_call("first") + tool_call("second"))
    ) as call:
        await call.say("invoice")
        await call.wait_for_reply("billing", "This is billing.")
        assert call.session.path == ["front", "billing"]
        assert [result.is_error for result in call.get_tool_results()] == [False, True]
        call.assert_voices("front", "billing")


async def test_guarantee_14_a_handoff_beside_a_slow_tool_swaps_once_and_carries_its_result(transport):
    front = create_agent(
        "front", create_transfer_tool(create_agent("billing", opening="Go on.")), create_slow_tool(0.3, [])
    )
    llm = create_scripted_llm(tool_call("transfer") + tool_call("lookup"), "It is 42.")
    async with transport.open_call(front, llm) as call:
        await call.say("invoice")
        await call.wait_for_reply("billing", "It is 42.")
        assert call.get_handoff_outcomes() == [("billing", "success")]
        assert "balance 42" in llm.prompts[-1].outputs
        assert call.get_utterances("front") == ["This is front."]


async def test_guarantee_15_a_tool_that_raises_causes_no_handoff(transport):
    @function_tool
    async def failing_handoff(run: RunContext) -> None:
        """Hand over."""
        request_handoff(run, create_agent("billing"))
        raise ToolError("the account is locked")

    llm = create_scripted_llm(tool_call("failing_handoff"), "That failed.")
    async with transport.open_call(create_agent("front", failing_handoff), llm) as call:
        await call.say("invoice")
        await call.wait_for_reply("front", "That failed.")
        assert not call.get_events("handoff")
        assert "the account is locked" in llm.prompts[-1].outputs[0]
        call.assert_voices("front")


async def test_guarantee_16_a_tool_of_an_earlier_agent_is_not_run(transport):
    runs = []
    front = create_agent(
        "front", create_transfer_tool(create_agent("billing", opening="Go on.")), create_slow_tool(0, runs)
    )
    llm = create_scripted_llm(tool_call("transfer"), tool_call("lookup"), "I cannot.")
    async with transport.open_call(front, llm) as call:
        await call.say("invoice")
        await call.wait_for_reply("billing", "I cannot.")
        assert runs == []
        assert "not available" in llm.prompts[-1].outputs[-1]


async def test_guarantee_17_a_cycle_with_no_caller_turn_is_refused_and_an_agent_replies(transport):
    billing = create_agent("billing", opening="Go on.", handoffs=[Handoff("support", when="true")])
    support = create_agent("support", opening="Go on.", handoffs=[Handoff("billing", when="true")])
    llm = create_scripted_llm(tool_call("transfer"), otherwise="Here I am.")
    async with transport.open_call(
        create_agent("front", create_transfer_tool(billing)), llm, agents=[billing, support]
    ) as call:
        await call.say("invoice")
        (refusal,) = await wait_until(lambda: call.get_events("error"))
        assert "billing -> support -> billing -> support" in refusal.message
        await call.wait_for_reply("billing", "Here I am.")
        assert len(call.session.path) <= 5


async def test_guarantee_18_calls_to_one_agent_share_no_word_state_usage_or_failure(transport):
    @function_tool
    async def remember(run: RunContext, word: str) -> None:
        """Note a word and hand over."""
        context(run).state.words.append(word)
        request_handoff(run, billing)

    def answer(prompt):
        word = prompt.said_by("user")[-1]
        if "remember" in prompt.tools:
            return tool_call("remember", word=word)
        return Reply(fail=True) if word == "no" else f"Billing for {' '.join(prompt.said_by('user'))}."

    async def run_call(word, barrier):
        async with place_call() as call:
            await call.wait_for_reply("front", "This is front.")
            await barrier.wait()
            await call.say(word)
            fails = word == "no"
            await call.wait_for_reply(
                *("front", "couldn't transfer") if fails else ("billing", f"for {word}.")
            )
            assert call.session.state.words == call.get_history_texts("user") == [word]
            assert len(call.get_events("error")) == fails
            assert len(call.get_events("usage", kind="llm")) == 2 - fails

    billing = create_agent("billing", opening="Go on.")
    async with transport.open_host(
        create_agent("front", remember), lambda: create_scripted_llm(otherwise=answer), state={"words": []}
    ) as place_call:
        barrier = asyncio.Barrier(3)
        async with asyncio.TaskGroup() as calls:
            for word in ("help", "invoice", "no"):
                calls.create_task(run_call(word, barrier))
        await run_call("okay", asyncio.Barrier(1))


async def test_guarantee_19_history_contains_exactly_the_played_text(transport):
    front = create_agent(
        "front", create_slow_tool(0, []), create_transfer_tool(create_agent("billing"), announce=LONG_TEXT)
    )
    llm = create_scripted_llm(tool_call("lookup"), "It is 42.", tool_call("transfer"), "Go on.")
    async with transport.open_call(front, llm) as call:
        await call.say("invoice")
        await call.wait_for_reply("front", "It is 42.")
        await call.say("help")
        await wait_until(lambda: call.get_events("handoff" if call.has_audio else "handoff_completed"))
        await call.wait_for_voice("front", 0.6)
        await call.say("wait")
        await call.wait_for_reply("billing", "Go on.")
        last_prompt = llm.prompts[-1]
        assert last_prompt.said_by("user") == ["invoice", "help", "wait"]
        greeting, balance, announced, *_ = last_prompt.said_by("assistant")
        assert (greeting, balance) == ("This is front.", "It is 42.")
        assert announced and LONG_TEXT.startswith(announced)
        assert (announced == LONG_TEXT.strip()) != call.has_audio, "only sound is cut"
        tools = [item for item in last_prompt.items if item.type != "message"]
        assert [item.type for item in tools] == ["function_call", "function_call_output"] * 2
        assert tools[0].call_id == tools[1].call_id != tools[2].call_id == tools[3].call_id


async def test_guarantee_20_a_finished_tool_survives_a_barge_in_and_a_swap(transport):
    runs = []
    llm = create_scripted_llm(tool_call("lookup"), "On and on. " * 200, "Yes.", "Still 42.", word_delay=0)
    async with transport.open_call(create_agent("front", create_slow_tool(0, runs)), llm) as call:
        await call.say("invoice")
        await wait_until(lambda: len(llm.prompts) == 2)
        await call.wait_for_voice("front", 0.3)
        await call.say("wait")
        await call.wait_for_reply("front", "Yes.")
        await call.session.update_agent(create_agent("billing", opening="Go on."))
        await call.wait_for_reply("billing", "Still 42.")
        assert runs == ["lookup"]
        assert [prompt.outputs for prompt in llm.prompts[2:]] == [["balance 42"]] * 2
