import asyncio

import pytest

from hookflash import Agent, HookError, ProviderError, RunContext, context, function_tool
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
from tests.support.factories import (
    ANNOUNCEMENT,
    LONG_MESSAGE,
    HookRecorder,
    assert_no_task_left,
    create_billing_agent,
    create_front_agent,
    create_slow_tool,
    create_transfer_tool,
    get_tool_outputs,
)


@virtual_time
async def test_guarantee_01_update_agent_interrupts_speech_runs_hooks_and_activates_new_agent():
    hooks = HookRecorder()
    specialist = Agent(
        "specialist", greeting="Specialist here.", **hooks.create_hooks("specialist", enter_seconds=0.3)
    )
    async with ScriptedCall(
        create_front_agent(greeting=LONG_MESSAGE, **hooks.create_hooks("front", exit_seconds=0.3))
    ) as call:
        await call.hearing("front")
        await asyncio.sleep(1)
        requested_at = now()
        assert await call.session.update_agent(specialist) == "success"
        assert call.session.agent is specialist
        assert hooks.log == ["enter front", "exit front", "enter specialist"]
        await call.settle()
        assert call.sounds[0].end - requested_at < 0.1
        assert call.voices == ["front", "specialist"]
        call.expect("handoff", kind="hard", from_="front", to="specialist")
        assert call.said("front") == ["This is a long"]


@virtual_time
async def test_guarantee_02_update_agent_does_not_wait_for_running_tool():
    runs = []
    llm = ScriptedLLM(tool_call("lookup"), "It is 42.")
    async with ScriptedCall(create_front_agent(create_slow_tool(8, runs)), llm=llm) as call:
        await call.settle()
        await call.speak("my balance")
        await asyncio.sleep(1.5)
        requested_at = now()
        await call.session.update_agent(Agent("specialist", greeting="Specialist here."))
        await call.hearing("specialist")
        assert now() - requested_at < 0.3
        await asyncio.sleep(8)
        assert runs == ["lookup"]
        assert get_tool_outputs(call) == ["balance 42"]
        await call.say("so what is it")
        assert llm.prompts[-1].outputs == ["balance 42"]


@pytest.mark.parametrize("interval_seconds", [0, 0.05, 0.15])
@virtual_time
async def test_guarantee_03_only_last_of_three_concurrent_swaps_speaks(interval_seconds):
    hooks = HookRecorder()
    agents = [
        Agent(name, greeting=f"I am {name}.", **hooks.create_hooks(name, enter_seconds=0.2)) for name in "abc"
    ]
    async with ScriptedCall(create_front_agent(), llm=ScriptedLLM("I hear you.")) as call:
        await call.settle()

        async def swap(index):
            await asyncio.sleep(index * interval_seconds)
            return await call.session.update_agent(agents[index])

        assert await asyncio.gather(*map(swap, range(3))) == ["superseded", "superseded", "success"]
        await call.say("are you there")
        assert call.voices == ["front", "c"]
        assert call.said("c") == ["I am c.", "I hear you."]
    hooks.assert_paired()


@pytest.mark.parametrize("delay_seconds", [0, 0.2, 1.5])
@virtual_time
async def test_guarantee_04_hard_swap_supersedes_graceful_handoff(delay_seconds):
    hooks = HookRecorder()
    target = create_billing_agent(**hooks.create_hooks("billing", enter_seconds=0.3))
    llm = ScriptedLLM(tool_call("transfer"), otherwise="Billing here.")
    async with ScriptedCall(
        create_front_agent(create_transfer_tool(target, announce=ANNOUNCEMENT)), llm=llm
    ) as call:
        await call.settle()
        await call.speak("billing please")
        await call.hearing("front")
        await asyncio.sleep(delay_seconds)
        await call.session.update_agent(Agent("boss", greeting="Boss here."))
        await call.settle()
        call.expect("handoff_completed", to="billing", outcome="superseded", times=1)
        call.expect("handoff_completed", to="boss", outcome="success", times=1)
        assert call.voices == ["front", "boss"]
    hooks.assert_paired()


@pytest.mark.parametrize("is_hard_swap", [True, False])
@pytest.mark.parametrize("delay_seconds", [0, 0.1, 0.2])
@virtual_time
async def test_guarantee_05_swap_racing_close_pairs_hooks_and_leaks_no_task(is_hard_swap, delay_seconds):
    for loop_iterations in range(25):
        hooks, tool_ran = HookRecorder(), asyncio.Event()
        target = create_billing_agent(**hooks.create_hooks("billing", enter_seconds=0.1, exit_seconds=0.1))
        entry = create_front_agent(
            create_transfer_tool(target, announce="One moment."),
            **hooks.create_hooks("front", exit_seconds=0.1),
        )
        llm = ScriptedLLM(tool_call("transfer"), otherwise="Billing here.")
        if is_hard_swap:
            llm.steps.clear()
        async with ScriptedCall(entry, llm=llm) as call:
            await call.settle()
            if is_hard_swap:
                call.session.swap_soon(target)
            else:
                call.session.subscribe(lambda event, ran=tool_ran: event.event == "tool" and ran.set())
                await call.speak("billing")
                await tool_ran.wait()
            await asyncio.sleep(delay_seconds)
            for _ in range(loop_iterations):
                await asyncio.sleep(0)
            await asyncio.gather(call.session.aclose(), call.session.aclose())
        hooks.assert_paired()
        assert len(call.find("handoff")) == len(call.find("handoff_completed"))
        call.expect("close", times=1)
        assert_no_task_left()


async def raise_crm_error(ctx):
    raise RuntimeError("the CRM is down")


@virtual_time
async def test_guarantee_06_on_enter_error_propagates_and_old_agent_continues():
    hooks = HookRecorder()
    async with ScriptedCall(
        create_front_agent(**hooks.create_hooks("front")), llm=ScriptedLLM("Still here.")
    ) as call:
        await call.settle()
        with pytest.raises(HookError, match="the CRM is down"):
            await call.session.update_agent(create_billing_agent(on_enter=raise_crm_error))
        assert call.session.agent.name == "front"
        await call.say("hello")
        call.expect("error", source="hook", message="the CRM is down")
        call.expect("handoff_completed", outcome="error")
        assert call.said() == [
            "Hello.",
            "Sorry, I couldn't transfer you. How else can I help?",
            "Still here.",
        ]
    hooks.assert_paired()


@virtual_time
async def test_guarantee_06_on_exit_error_propagates_and_new_agent_speaks():
    async with ScriptedCall(create_front_agent(on_exit=raise_crm_error)) as call:
        with pytest.raises(HookError, match="on_exit of front"):
            await call.session.update_agent(Agent("next", greeting="Next here."))
        await call.settle()
        assert call.said("next") == ["Next here."]


async def wait_forever(*_):
    await asyncio.Event().wait()


async def ignore_cancellation_once(*_):
    try:
        await wait_forever()
    except asyncio.CancelledError:
        await wait_forever()


@pytest.mark.parametrize("hook", [wait_forever, ignore_cancellation_once])
@pytest.mark.parametrize("hook_name", ["on_enter", "on_exit"])
@virtual_time
async def test_guarantee_07_hanging_hook_delays_swap_and_close_only_until_timeout(hook_name, hook):
    hook_options = {hook_name: hook}
    entry = create_front_agent(**hook_options) if hook_name == "on_exit" else create_front_agent()
    async with ScriptedCall(entry) as call:
        requested_at = now()
        with pytest.raises(HookError, match="exceeded its timeout of 10 s"):
            await call.session.update_agent(Agent("next", **hook_options))
        assert now() - requested_at == pytest.approx(10, abs=0.1)
        await call.settle()
        requested_at = now()
    assert now() - requested_at < 11
    assert_no_task_left()


@virtual_time
async def test_guarantee_07_hanging_tool_times_out_and_does_not_block_close():
    @function_tool
    async def stuck() -> None:
        """Never returns."""
        await wait_forever()

    llm = ScriptedLLM(tool_call("stuck"), "That timed out.", tool_call("stuck"))
    async with ScriptedCall(create_front_agent(stuck), llm=llm) as call:
        await call.say("try it")
        assert "timed out" in llm.prompts[1].outputs[0]
        await call.speak("again")
        await asyncio.sleep(2)
        requested_at = now()
    assert now() - requested_at < 6
    assert_no_task_left()


@virtual_time
async def test_update_agent_from_a_hook_or_a_tool_is_queued():
    last = Agent("last", greeting="Last here.")
    finished = []

    async def swap_to_last(ctx):
        await ctx.session.update_agent(last)
        await asyncio.sleep(0.1)
        finished.append("hook")

    @function_tool
    async def jump(run: RunContext) -> None:
        """Swap at once."""
        await context(run).session.update_agent(Agent("middle", greeting="Unheard.", on_enter=swap_to_last))

    async with ScriptedCall(create_front_agent(jump), llm=ScriptedLLM(tool_call("jump"))) as call:
        await call.say("go")
        assert call.voices == ["front", "last"]
        assert finished == ["hook"]


@pytest.mark.parametrize("supersedes_another", [False, True])
@virtual_time
async def test_hard_swap_to_unbuildable_model_restores_previous_agent(supersedes_another):
    def raise_build_error():
        raise ValueError("no such voice")

    hooks = HookRecorder()
    models = {"llm": False, "stt": ScriptedSTT(), "tts": ScriptedTTS("front"), "vad": ScriptedVAD()}
    async with ScriptedCall(
        create_front_agent(**hooks.create_hooks("front", exit_seconds=1)), real_models=True, **models
    ) as call:
        if supersedes_another:
            call.session.swap_soon(Agent("other"))
            await asyncio.sleep(0.5)
        with pytest.raises(ProviderError, match="no such voice"):
            await call.session.update_agent(Agent("mute", tts=raise_build_error))
        await call.settle()
        call.expect("say", agent="front", text="couldn't transfer you")
    hooks.assert_paired()
