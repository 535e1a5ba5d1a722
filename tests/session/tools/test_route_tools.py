"""The tools through which the LLM selects a handoff."""

from pydantic import BaseModel

from hookflash import (
    Agent,
    Handoff,
    Intent,
)
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.factories import create_billing_agent, create_front_agent, get_tool_outputs


@virtual_time
async def test_guarantee_13_applies_to_handoffs_selected_by_llm():
    sales, support = Agent("sales", greeting="Sales."), Agent("support", greeting="Support.")
    llm = ScriptedLLM(tool_call("transfer_to_support") + tool_call("transfer_to_sales"))
    async with ScriptedCall(create_front_agent(handoffs=[Handoff(sales), Handoff(support)]), llm=llm) as call:
        await call.say("Both please")
    assert call.session.path == ["front", "support"]
    assert get_tool_outputs(call)[1].startswith("Not done")


REFUND = Intent("refund", "Wants money back.", examples=["I want a refund"])


@virtual_time
async def test_llm_supplies_payload_that_matched_rule_lacks():
    class Dispute(BaseModel):
        invoice: str

    target = Agent("billing", accepts=Dispute, greeting="Invoice {{ invoice }}.")
    llm = ScriptedLLM("Which invoice?", tool_call("transfer_to_billing", invoice="4071"))
    async with ScriptedCall(create_front_agent(handoffs=[Handoff(target, intent=REFUND)]), llm=llm) as call:
        await call.say("I want a refund")
        await call.say("4071")
    assert call.said() == ["Hello.", "Which invoice?", "Invoice 4071."]


@virtual_time
async def test_llm_is_told_when_selected_handoff_is_rejected():
    route = Handoff(create_billing_agent(), intent=REFUND, when="verified")
    llm = ScriptedLLM(tool_call("transfer_to_billing"), "I cannot do that yet.")
    async with ScriptedCall(create_front_agent(handoffs=[route]), llm=llm) as call:
        await call.say("I want a refund")
    assert call.session.path == ["front"]
    assert "was not done" in llm.prompts[-1].instructions


@virtual_time
async def test_llm_can_select_either_of_two_handoffs_to_one_agent():
    late = Intent("late", "A parcel is late.")
    target = Agent("billing", greeting="Billing.")
    routes = [Handoff(target, intent=REFUND), Handoff(target, intent=late, announce="Sorry it is late.")]
    llm = ScriptedLLM(tool_call("transfer_to_billing_for_late"))
    async with ScriptedCall(create_front_agent(handoffs=routes), llm=llm) as call:
        await call.say("Purple monkeys dance")
    assert call.said() == ["Hello.", "Sorry it is late.", "Billing."]
