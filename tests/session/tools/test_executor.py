"""Tool batches that contain handoffs, failures and unavailable tools."""

import asyncio

import pytest

from hookflash import Agent, RunContext, Step, context, function_tool, request_handoff
from hookflash.testing import (
    ScriptedCall,
    ScriptedLLM,
    tool_call,
    virtual_time,
)
from tests.support.factories import (
    ANNOUNCEMENT,
    create_billing_agent,
    create_front_agent,
    create_slow_tool,
    create_transfer_tool,
)


@virtual_time
async def test_guarantee_13_first_of_two_handoffs_in_batch_wins():
    @function_tool
    async def slow_first(run: RunContext) -> None:
        """Hand over, eventually."""
        await asyncio.sleep(0.5)
        request_handoff(run, create_billing_agent())

    llm = ScriptedLLM(tool_call("slow_first") + tool_call("transfer"), "Billing here.")
    async with ScriptedCall(
        create_front_agent(slow_first, create_transfer_tool(Agent("sales"))), llm=llm
    ) as call:
        await call.say("both")
        call.expect("handoff", to="billing", times=1)
        call.expect_no("handoff", to="sales")
        call.expect("tool", name="transfer", is_error=True)
        assert call.voices == ["front", "billing"]


@pytest.mark.parametrize("order", [("transfer", "lookup"), ("lookup", "transfer")])
@virtual_time
async def test_guarantee_14_handoff_with_slow_tool_swaps_once_and_passes_result(order):
    llm = ScriptedLLM(tool_call(order[0]) + tool_call(order[1]), "It is 42.")
    async with ScriptedCall(
        create_front_agent(create_transfer_tool(create_billing_agent()), create_slow_tool(1, [])), llm=llm
    ) as call:
        await call.say("my balance")
        call.expect("handoff", times=1)
        assert "balance 42" in llm.prompts[1].outputs
        assert call.said("billing") == ["It is 42."]


@virtual_time
async def test_guarantee_15_tool_that_raises_after_request_handoff_does_not_hand_off():
    @function_tool
    async def failing_handoff(run: RunContext) -> None:
        """Hand over."""
        request_handoff(run, create_billing_agent(), announce=ANNOUNCEMENT)
        raise RuntimeError("password=hunter2")

    llm = ScriptedLLM(tool_call("failing_handoff"), "That failed.")
    async with ScriptedCall(create_front_agent(failing_handoff), llm=llm) as call:
        await call.say("billing")
        call.expect_no("handoff")
        assert llm.prompts[1].outputs == ["An internal error occurred."]
        assert call.said() == ["Hello.", "That failed."]


@virtual_time
async def test_guarantee_16_tool_of_previous_agent_or_step_is_not_run():
    runs = []

    @function_tool
    async def advance(run: RunContext) -> None:
        """Go on."""
        context(run).step = "second"

    steps = [Step("first", tools=[advance, create_slow_tool(0, runs, "early")]), Step("second")]
    llm = ScriptedLLM(
        tool_call("transfer"), tool_call("lookup"), tool_call("advance"), tool_call("early"), "I cannot."
    )
    async with ScriptedCall(
        create_front_agent(
            create_transfer_tool(create_billing_agent(steps=steps)), create_slow_tool(0, runs)
        ),
        llm=llm,
    ) as call:
        await call.say("billing")
        assert runs == []
        call.expect("tool", name="lookup", is_error=True, output="not available")
        call.expect("tool", name="early", is_error=True, output="not available")
        assert llm.prompts[3].tools == []
