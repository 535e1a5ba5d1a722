"""Guarantees 1 to 7, 12 and 22: `update_agent`, and the end of a call."""

import asyncio

import pytest

from hookflash import Agent, Complete, HookError, RunContext, SubtaskError, context, function_tool
from hookflash.testing import tool_call
from tests.end_to_end.harness import (
    LONG_ENDPOINTING,
    LONG_TEXT,
    BlockingHook,
    create_agent,
    create_blocking_tool,
    create_scripted_llm,
    needs_audio,
)
from tests.end_to_end.tone_encoding import EnergyVAD, ToneSTT
from tests.support.factories import HookRecorder, create_transfer_tool
from tests.support.polling import wait_until

pytestmark = [pytest.mark.realtime, pytest.mark.timeout(120, func_only=True)]


async def test_guarantee_01_update_agent_interrupts_speech_and_runs_the_hooks(transport):
    hooks = HookRecorder()
    billing = create_agent("billing", **hooks.create_hooks("billing"))
    async with transport.open_call(
        create_agent("front", greeting=LONG_TEXT, **hooks.create_hooks("front"))
    ) as call:
        assert await call.session.update_agent(billing) == "success"
        assert call.session.agent is billing
        assert hooks.log == ["enter front", "exit front", "enter billing"]
        await call.wait_for_reply("billing", "This is billing.")
        call.assert_voices("front", "billing")
        assert not call.has_audio or not call.get_events("say", agent="front", interrupted=False)


async def test_guarantee_02_update_agent_does_not_wait_for_a_tool(transport):
    lookup = BlockingHook()
    llm = create_scripted_llm(tool_call("lookup"), "It is 42.")
    async with transport.open_call(create_agent("front", create_blocking_tool(lookup)), llm) as call:
        await call.say("invoice")
        await wait_until(lambda: lookup.start_count)
        await call.session.update_agent(create_agent("billing"))
        await wait_until(lambda: call.get_utterances("billing"))
        await call.wait_for_voice("billing")
        lookup.release()
        await wait_until(call.get_tool_results)
        await call.say("okay")
        await call.wait_for_reply("billing", "It is 42.")
        assert (lookup.start_count, llm.prompts[-1].outputs) == (1, ["balance 42"])


async def test_guarantee_03_of_three_swaps_at_once_only_the_last_speaks(transport):
    targets = [create_agent("support"), create_agent("boss"), create_agent("billing")]
    async with transport.open_call(create_agent("front"), create_scripted_llm("I hear you.")) as call:
        outcomes = await asyncio.gather(*map(call.session.update_agent, targets))
        assert outcomes == ["superseded", "superseded", "success"]
        await call.wait_for_reply("billing", "This is billing.")
        await call.say("help")
        await call.wait_for_reply("billing", "I hear you.")
        assert call.get_utterances("support") == call.get_utterances("boss") == []
        call.assert_voices("front", "billing")


async def test_guarantee_04_a_hard_swap_supersedes_a_graceful_handoff(transport):
    enter_hook = BlockingHook()
    front = create_agent(
        "front", create_transfer_tool(create_agent("billing", on_enter=enter_hook.block), announce=LONG_TEXT)
    )
    async with transport.open_call(front, create_scripted_llm(tool_call("transfer"))) as call:
        await call.say("invoice")
        await wait_until(lambda: enter_hook.start_count)
        await call.session.update_agent(create_agent("support"))
        await call.wait_for_reply("support", "This is support.")
        assert call.get_handoff_outcomes() == [("billing", "superseded"), ("support", "success")]
        call.assert_voices("front", "support")


async def test_guarantee_05_a_hang_up_in_the_middle_of_a_swap_pairs_the_hooks(transport):
    hooks, enter_hook = HookRecorder(), BlockingHook()

    async def enter(_):
        hooks.log.append("enter billing")
        await enter_hook.block()

    billing = create_agent("billing", **hooks.create_hooks("billing") | {"on_enter": enter})
    async with transport.open_call(create_agent("front", **hooks.create_hooks("front"))) as call:
        call.session.swap_soon(billing)
        await wait_until(lambda: enter_hook.start_count)
    assert hooks.log == ["enter front", "exit front", "enter billing", "exit billing"]
    assert (enter_hook.exit_count, len(call.get_handoff_outcomes()), len(call.get_events("close"))) == (
        1,
        1,
        1,
    )


async def test_guarantee_05_no_call_leaks_a_task(transport):
    front = create_agent("front", create_transfer_tool(create_agent("billing"), announce="One moment."))
    initial_tasks = asyncio.all_tasks()
    async with transport.open_call(front, create_scripted_llm(tool_call("transfer"))) as call:
        await call.say("invoice")
        await call.wait_for_reply("billing", "This is billing.")
    await wait_until(lambda: not asyncio.all_tasks() - initial_tasks, timeout=10)


async def test_guarantee_06_a_hook_that_raises_leaves_a_responsive_agent(transport):
    async def failing_hook(_):
        raise RuntimeError("the CRM is down")

    async with transport.open_call(create_agent("front"), create_scripted_llm("Still here.")) as call:
        with pytest.raises(HookError, match="the CRM is down"):
            await call.session.update_agent(create_agent("billing", on_enter=failing_hook))
        await call.wait_for_reply("front", "couldn't transfer you")
        await call.say("help")
        await call.wait_for_reply("front", "Still here.")
        assert call.get_events("error", source="hook")
        call.assert_voices("front")


async def test_guarantee_07_a_hook_or_tool_that_hangs_blocks_neither_a_swap_nor_the_close(transport):
    exit_hook, lookup = BlockingHook(), BlockingHook()
    front, billing = (
        create_agent("front", on_exit=exit_hook.block),
        create_agent("billing", create_blocking_tool(lookup)),
    )
    limits = {"hook_timeout": 0.2, "close_timeout": 1, "tool_timeout": 1000}
    async with transport.open_call(front, create_scripted_llm(tool_call("lookup")), limits=limits) as call:
        with pytest.raises(HookError, match="exceeded its timeout"):
            await call.session.update_agent(billing)
        await call.wait_for_reply("billing", "This is billing.")
        await call.say("invoice")
        await wait_until(lambda: lookup.start_count)
    assert (exit_hook.exit_count, lookup.exit_count) == (1, 1)


@needs_audio
async def test_guarantee_12_changing_the_stt_and_vad_in_mid_utterance_loses_no_word(transport):
    llm = create_scripted_llm(otherwise="I see.")
    async with transport.open_call(create_agent("front"), llm, turns=LONG_ENDPOINTING) as call:
        new_stt = ToneSTT(call.get_user_words)
        billing = create_agent("billing", greeting=None, stt=new_stt, vad=EnergyVAD())
        await call.say("my")
        await call.session.update_agent(billing)
        await call.say("invoice")
        await wait_until(lambda: "invoice" in call.get_user_words())
        await call.wait_for_reply("billing", "I see.")  # during the reply, "okay" would be a backchannel
        await call.say("okay")
        await wait_until(lambda: "okay" in call.get_user_words())
        await wait_until(lambda: call.get_utterances("billing").count("I see.") == 2)
        assert call.get_history_texts("user") == ["my invoice", "okay"]
        assert {"my", "invoice"} <= call.stt.decoded_words and "okay" in new_stt.decoded_words


def create_subtask_tool(subtask, subtask_errors):
    @function_tool
    async def wait(run: RunContext) -> None:
        """Await a sub-task."""
        try:
            await subtask(context(run))
        except SubtaskError as error:
            subtask_errors.append(error)

    return wait


async def test_guarantee_22_a_hard_swap_inside_a_child_unwinds_the_stack(transport):
    hooks, subtask_errors = HookRecorder(), []
    child = create_agent("billing", **hooks.create_hooks("billing"))
    front = create_agent(
        "front",
        create_subtask_tool(lambda ctx: ctx.ask(child), subtask_errors),
        **hooks.create_hooks("front"),
    )
    async with transport.open_call(front, create_scripted_llm(tool_call("wait"))) as call:
        await call.say("invoice")
        await wait_until(lambda: call.get_utterances("billing"))
        await call.wait_for_voice("billing")
        await call.session.update_agent(create_agent("support"))
        await call.wait_for_reply("support", "This is support.")
        assert len(subtask_errors) == 1 and "exit billing" in hooks.log
        hooks.assert_paired()
        call.assert_voices("front", "billing", "support")


async def test_guarantee_22_a_hang_up_inside_a_delegate_ends_the_waiting_tools(transport):
    check_hook, subtask_errors = BlockingHook(), []
    checker = Agent("checker", complete=[Complete(call=create_blocking_tool(check_hook))])
    front = create_agent("front", create_subtask_tool(lambda ctx: ctx.delegate(checker), subtask_errors))
    async with transport.open_call(
        front, create_scripted_llm(tool_call("wait")), limits={"close_timeout": 1}
    ) as call:
        await call.say("invoice")
        await wait_until(lambda: check_hook.start_count)
    assert (len(subtask_errors), check_hook.exit_count) == (1, 1)
