"""Edge cases in user-defined agents, rules, hooks and tools."""

import asyncio
import gc
import weakref

import pytest
from livekit import agents
from pydantic import BaseModel

from hookflash import (
    Agent,
    App,
    Complete,
    Escalate,
    Gather,
    Handoff,
    Intent,
    Step,
    ToolError,
    from_livekit,
    function_tool,
)
from hookflash.graph.phrases import Phrases
from hookflash.graph.queues import Queue
from hookflash.testing import Reply, ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.factories import (
    HookRecorder,
    create_billing_agent,
    create_front_agent,
    create_slow_tool,
    create_transfer_tool,
)

OUTAGE = [Reply(fail=True)] * 3


def get_error_sources(call):
    return [event["source"] for event in call.find("error")]


@virtual_time
async def test_reentered_step_prompts_again_before_running_its_tool():
    added = []

    @function_tool
    async def add(item: str) -> None:
        """Add an item."""
        added.append(item)

    order = Step(
        "order",
        gather=[Gather("item", "Which item?", type="id", length=4)],
        complete=[Complete(call=add, step="more")],
    )
    more = Step(
        "more",
        gather=[Gather("another", "Another?", type=bool)],
        complete=[Complete(when="another == true", step="order"), Complete(respond="Ordered.")],
    )
    async with ScriptedCall(Agent("shop", steps=[order, more]), voice=False) as call:
        for text in ("4071", "yes", "5210", "no"):
            await call.say(text)
    assert added == ["4071", "5210"]
    assert call.said() == ["Which item?", "Another?", "Which item?", "Another?", "Ordered."]


@virtual_time
async def test_empty_state_default_does_not_fill_field():
    class State(BaseModel):
        invoice: str = ""
        agreed: bool = False

    gather = [Gather("invoice", "Which invoice?", type="id"), Gather("agreed", "Agreed?", type=bool)]
    clerk = Agent("clerk", gather=gather, complete=[Complete(respond="Noted {{ invoice }}.")])
    async with ScriptedCall(App(clerk, state=State), voice=False) as call:
        await call.say("4071")
        await call.say("no")
    assert call.said() == ["Which invoice?", "Agreed?", "Noted 4071."]


@virtual_time
async def test_intent_rule_is_evaluated_again_after_retry():
    @function_tool
    async def find(invoice: str) -> None:
        """Find an invoice."""
        if invoice != "5210":
            raise ToolError("No such invoice.")

    rule = Complete(intent="refund", when="invoice IS SET", call=find, respond="Found.", retry=["invoice"])
    clerk = Agent(
        "clerk",
        intents=[Intent("refund", "Wants money back.", examples=["I want a refund"])],
        gather=[Gather("invoice", "Which invoice?", type="id", length=4)],
        complete=[rule],
    )
    async with ScriptedCall(clerk, voice=False) as call:
        for text in ("I want a refund", "4071", "5210"):
            await call.say(text)
    assert call.said()[-1] == "Found."


@virtual_time
async def test_guarantee_21_applies_to_reply_awaited_in_on_enter():
    async def introduce(ctx):
        await (await ctx.generate_reply()).wait_for_playout()

    llm = ScriptedLLM(tool_call("transfer"), *OUTAGE)
    async with ScriptedCall(
        create_front_agent(create_transfer_tool(create_billing_agent(on_enter=introduce))), llm=llm
    ) as call:
        await call.say("Billing please")
    assert call.session.path == ["front", "billing", "front"]
    assert call.said()[-1] == Phrases().transfer_failed


@virtual_time
async def test_non_consecutive_llm_failures_do_not_end_call():
    llm = ScriptedLLM(*OUTAGE, "One.", *OUTAGE, "Two.", *OUTAGE, "Three.")
    async with ScriptedCall(
        App(create_front_agent(), queues=[Queue("support")]), llm=llm, voice=False
    ) as call:
        for _ in range(6):
            await call.say("Tell me more")
        assert not call.session.closed


@virtual_time
async def test_uncallable_rule_tool_is_reported_and_error_is_not_spoken():
    @function_tool
    async def refund(invoice: str) -> None:
        """Refund an invoice."""

    clerk = Agent("clerk", complete=[Complete(call=refund, on_error="{{ error }}")])
    async with ScriptedCall(clerk, voice=False) as call:
        await call.settle()
    assert call.said() == [Phrases().tool_failed]
    assert get_error_sources(call) == ["tool"]


@virtual_time
async def test_validator_exception_on_child_result_does_not_end_call():
    child = Agent("child", gather=[Gather("code", "Code?", type="id")], complete=[Complete()])
    parent = Agent(
        "parent",
        gather=[Gather("code", "Your code?", type="id", validate=lambda code: {}[code])],
        handoffs=[Handoff(child, when="code IS NOT SET", come_back=True)],
    )
    async with ScriptedCall(parent, voice=False) as call:
        await call.say("4071")
        assert not call.session.closed
    assert get_error_sources(call) == ["rule"]
    assert call.said()[-1] == "Your code?"


@virtual_time
async def test_wrapped_livekit_agent_is_garbage_collected_after_call():
    instances = weakref.WeakSet()

    class Desk(agents.Agent):
        def __init__(self):
            super().__init__(instructions="You are the desk.")
            instances.add(self)

    async with ScriptedCall(from_livekit(Desk), voice=False) as call:
        await call.say("Hello")
        assert instances
    del call
    gc.collect()
    assert not instances


@virtual_time
async def test_form_without_rule_or_llm_returns_when_filled():
    form = Agent("form", gather=[Gather("code", "Code?", type="id")])

    async def collect(ctx):
        await ctx.say(f"Got {(await ctx.ask(form))['code']}.")

    async with ScriptedCall(Agent("desk", on_enter=collect), voice=False) as call:
        await call.say("4071")
    assert call.said() == ["Code?", "Got 4071."]


@pytest.mark.parametrize("delay_seconds", [0.5, 1.5, 2.5, 4.5, 5.5, 6.5, 7.5, 9])
@virtual_time
async def test_hold_at_any_time_silences_agents_until_resume(delay_seconds):
    hooks, runs = HookRecorder(), []
    done = Complete(call=create_slow_tool(2, runs), respond="Done.", then=Agent("last", greeting="Last."))
    second = Agent("second", complete=[done], **hooks.create_hooks("second", enter_seconds=1))
    first = create_front_agent(
        handoffs=[Handoff(second, when="true", announce="Hold on.")],
        **hooks.create_hooks("first", enter_seconds=1),
    )
    call = ScriptedCall(App(first, on_call_start=lambda _: asyncio.sleep(1)))

    async def hold_and_resume():
        await asyncio.sleep(delay_seconds)
        await call.session.hold()
        segment_count = len(call.sounds)
        await asyncio.sleep(20)
        assert len(call.sounds) == segment_count
        await call.session.resume()

    hold_task = asyncio.create_task(hold_and_resume())
    async with call:
        await hold_task
        await call.settle()
    assert call.session.path == ["front", "second", "last"]
    assert runs == ["lookup"]
    hooks.assert_paired()


@pytest.mark.parametrize(
    ("options", "text", "should_escalate"),
    [
        ({"type": "name"}, "mrs patel", False),
        ({}, "doctor jones", False),
        ({"options": ["hamster", "cat"]}, "hamster", False),
        ({"type": "name"}, "a real person", True),
        ({}, "not breathing", True),
    ],
)
@virtual_time
async def test_field_answer_does_not_trigger_escalation(options, text, should_escalate):
    examples = ["I want to talk to a person", "get me a human", "operator", "can I speak to someone"]
    human = Intent("human", "Asks for a person.", examples=[*examples, "put me through to the receptionist"])
    emergency = Intent("emergency", "The animal is badly hurt or very ill.")
    clerk = Agent("clerk", gather=[Gather("patient", "Who is it for?", **options)])
    app = App(clerk, always=[Escalate(intent=human), Escalate(intent=emergency)])
    async with ScriptedCall(app, voice=False) as call:
        await call.say(text)
    assert bool(call.find("escalation")) == should_escalate
    assert bool(call.find("field")) != should_escalate
