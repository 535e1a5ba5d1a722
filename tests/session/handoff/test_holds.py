"""Transitions that coincide with a hold."""

import asyncio

import pytest

from hookflash import Agent, App, RunContext, end_call, function_tool, request_handoff, request_transfer
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time

BILLING = Agent("billing", greeting="Billing here.")
SALES = Agent("sales", greeting="Sales here.")


def create_call(request, *, delay=0.0):
    @function_tool
    async def act(run: RunContext) -> None:
        """Request a transition."""
        await asyncio.sleep(delay)
        if (result := request(run)) is not None:
            await result

    app = App(Agent("front", greeting="Hello.", tools=[act]), destinations={"branch": "+14155550100"})
    return ScriptedCall(app, llm=ScriptedLLM(tool_call("act"), otherwise="Still here."))


def transfer_to_branch(run):
    request_transfer(run, "branch", announce="I am putting you through to the branch office now.")


async def hold_during_tool(call):
    await call.settle()
    await call.speak("do it")
    await asyncio.sleep(2)
    await call.session.hold(interrupt=True)
    await asyncio.sleep(10)


@pytest.mark.parametrize("hold_seconds", [0, 10])
@virtual_time
async def test_takeover_during_announcement_cancels_transfer(hold_seconds):
    async with create_call(transfer_to_branch) as call:
        await call.settle()
        await call.speak("the branch please")
        await call.hearing()
        await call.session.hold(interrupt=True)
        await asyncio.sleep(hold_seconds)
        await call.session.resume()
        await asyncio.sleep(1)
        await call.say("hello")
        assert call.line.transfers == []
        call.expect("transfer", outcome="cancelled", times=1)
        assert call.said()[-1] == "Still here."


@virtual_time
async def test_transfer_that_fails_after_takeover_does_not_release_hold():
    async def fail_after_delay(address):
        await asyncio.sleep(20)
        return "failed"

    async with create_call(transfer_to_branch) as call:
        call.line.transfer = fail_after_delay
        await call.settle()
        await call.speak("the branch please")
        await asyncio.sleep(10)
        await call.session.hold(interrupt=True)
        message_count = len(call.said())
        await asyncio.sleep(30)
        call.expect("transfer", outcome="failed")
        assert len(call.said()) == message_count


@virtual_time
async def test_handoff_during_hold_is_applied_after_it():
    async with create_call(lambda run: request_handoff(run, BILLING), delay=5) as call:
        await hold_during_tool(call)
        assert call.session.agent.name == "front"
        await call.session.resume()
        await call.settle()
        assert call.said()[-1] == "Billing here."
        call.expect("handoff_completed", outcome="success", times=1)
        call.expect_no("say", text="Still here.")


@virtual_time
async def test_agent_chosen_at_hand_back_supersedes_deferred_handoff():
    async with create_call(lambda run: request_handoff(run, BILLING), delay=5) as call:
        await hold_during_tool(call)
        await call.session.resume(SALES)
        await call.settle()
        assert call.session.path == ["front", "sales"]
        call.expect("handoff_completed", outcome="superseded", times=1)


@pytest.mark.parametrize("request_transition", [transfer_to_branch, end_call], ids=["transfer", "end_call"])
@virtual_time
async def test_request_to_leave_during_hold_is_reported_to_its_tool(request_transition):
    async with create_call(request_transition, delay=5) as call:
        await hold_during_tool(call)
        await call.session.resume()
        await call.say("hello")
        call.expect("tool", name="act", isError=True, output="on hold")
        assert call.line.transfers == []
        assert not call.session.closed
