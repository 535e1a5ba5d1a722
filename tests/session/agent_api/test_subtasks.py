"""Delegates, awaited children and typed payloads."""

import asyncio
from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel, Field

from hookflash import (
    Agent,
    App,
    Complete,
    Delegate,
    Gather,
    Handoff,
    HandoffValidationError,
    Memory,
    RunContext,
    SubtaskError,
    context,
    function_tool,
    request_handoff,
    run_agent,
    run_agent_sync,
)
from hookflash.tasks import now
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.factories import (
    HookRecorder,
    assert_no_task_left,
    create_billing_agent,
    create_front_agent,
)


class Dispute(BaseModel):
    invoice_id: str = Field(pattern=r"^\d{4}$")


class BirthDateResult(BaseModel):
    born: date


def create_checker_agent(name, seconds, **result):
    @function_tool(name=f"run_{name}", description="Check.")
    async def check(amount: int) -> dict:
        await asyncio.sleep(seconds)
        return result

    return Agent(
        name,
        greeting="Unheard.",
        memory=[Memory("amount")],
        complete=[Complete(call=check, respond="Unheard.")],
    )


def create_identity_agent(**options):
    return Agent(
        "identity",
        gather=[Gather("born", "Born?", type=date)],
        complete=[Complete()],
        returns=BirthDateResult,
        **options,
    )


@virtual_time
async def test_delegates_run_concurrently_without_speech_and_return_fields():
    input_map = {"amount": "amount"}
    entry = Agent(
        "loans",
        gather=[Gather("amount", "How much?", type=int)],
        delegates=[
            Delegate(
                create_checker_agent("risk", 1, level="low"), input=input_map, returns={"level": "risk"}
            ),
            Delegate(
                create_checker_agent("rate", 1, percent=4), input=input_map, returns={"percent": "rate"}
            ),
        ],
        complete=[Complete(respond="Risk {{risk}} at {{rate}}.")],
    )
    async with ScriptedCall(entry, voice=False) as call:
        await call.settle()
        requested_at = now()
        await call.say("500")
        assert now() - requested_at == pytest.approx(1, abs=0.1)
        assert call.said() == ["How much?", "Risk low at 4."]
        call.expect("delegate_complete", outcome="success", times=2)
        call.expect_no("handoff")


@virtual_time
async def test_delegate_llm_receives_only_its_input():
    scorer = Agent("scorer", "Score {{amount}} {{secret}}.", llm=ScriptedLLM(tool_call("finish", score=7)))
    rule = Delegate(
        scorer, when='input contains "loan"', input={"amount": "amount"}, returns={"score": "score"}
    )
    entry = create_front_agent(
        memory=[Memory("amount", default=500), Memory("private", default="yankee")],
        delegates=[rule],
        complete=[Complete(when="score IS SET", respond="Score {{score}}.")],
    )
    async with ScriptedCall(App(entry, state={"secret": "zulu"})) as call:
        await call.say("a loan please")
        assert call.said() == ["Hello.", "Score 7."]
        (prompt,) = scorer.llm.prompts
        assert "Score 500" in prompt.instructions
        assert not any(word in prompt.everything for word in ("zulu", "yankee", "loan", "Hello"))


@pytest.mark.parametrize(
    ("child", "outcome"), [(create_checker_agent("slow", 60), "timeout"), (create_identity_agent(), "error")]
)
@virtual_time
async def test_delegate_that_times_out_or_needs_input_runs_on_failure(child, outcome):
    rule = Delegate(child, input={"amount": "amount"}, timeout=1, on_failure="No check today.")
    async with ScriptedCall(
        create_front_agent(memory=[Memory("amount", default=1)], delegates=[rule])
    ) as call:
        await call.settle()
        call.expect("delegate_complete", outcome=outcome, times=1)
        assert call.said() == ["Hello.", "No check today."]
    assert_no_task_left()


@pytest.mark.parametrize("origin", ["tool", "on_enter"])
@virtual_time
async def test_awaiting_child_pauses_tool_or_hook_timeout(origin):
    results = []

    async def ask(ctx):
        results.append(await ctx.ask(create_identity_agent()))
        await ctx.say("Verified.")

    @function_tool
    async def verify(run: RunContext) -> str:
        """Check the caller."""
        await ask(context(run))
        return "verified"

    llm = ScriptedLLM(tool_call("verify"), "All set.") if origin == "tool" else None
    async with ScriptedCall(
        create_front_agent(verify, on_enter=ask if origin == "on_enter" else None), llm=llm
    ) as call:
        if origin == "tool":
            await call.say("check me")
        for _ in range(4):
            await call.stay_silent(8)
            await call.say("hang on")
        await call.say("March third 1985")
        assert results == [BirthDateResult(born=date(1985, 3, 3))]
        call.expect("say", agent="front", text="Verified.")
        call.expect_no("error")


@pytest.mark.parametrize("subtask_kind", ["child", "delegate"])
@pytest.mark.parametrize("trigger", ["hang-up", "hard swap"])
@virtual_time
async def test_guarantee_22_hang_up_or_hard_swap_unwinds_stack_and_ends_waiting_tools(subtask_kind, trigger):
    hooks, end_times = HookRecorder(), []

    @function_tool
    async def wait(run: RunContext) -> None:
        """Await a sub-task."""
        ctx = context(run)
        try:
            await (
                ctx.ask(create_identity_agent(**hooks.create_hooks("identity")))
                if subtask_kind == "child"
                else ctx.delegate(create_checker_agent("slow", 9), {"amount": 1})
            )
        except SubtaskError:
            end_times.append(now())

    async with ScriptedCall(
        create_front_agent(wait, **hooks.create_hooks("front")), llm=ScriptedLLM(tool_call("wait"))
    ) as call:
        await call.settle()
        await call.speak("go")
        await asyncio.sleep(2)
        requested_at = now()
        if trigger == "hard swap":
            await call.session.update_agent(Agent("boss", greeting="Boss."))
            await call.settle()
            assert call.said()[-1] == "Boss."
            hooks.assert_paired()
    assert end_times == [pytest.approx(requested_at, abs=0.1)]
    hooks.assert_paired()
    assert_no_task_left()


class CompatiblePayload(BaseModel):
    invoice_id: str
    extra: int = 1


@dataclass
class PlainObjectPayload:
    invoice_id: str


@pytest.mark.parametrize(
    "payload",
    [
        Dispute(invoice_id="4071"),
        {"invoice_id": "4071"},
        CompatiblePayload(invoice_id="4071"),
        PlainObjectPayload("4071"),
    ],
)
@virtual_time
async def test_any_payload_type_reaches_llm_as_json(payload):
    payloads, llm = [], ScriptedLLM("Billing here.")
    async with ScriptedCall(create_front_agent(), llm=llm) as call:
        await call.session.update_agent(
            create_billing_agent(accepts=Dispute, on_enter=lambda ctx: payloads.append(ctx.payload)),
            payload=payload,
        )
        await call.settle()
        assert payloads == [Dispute(invoice_id="4071")]
        assert '{"invoice_id":"4071"}' in llm.prompts[0].instructions


@pytest.mark.parametrize(
    "payload",
    [None, "4071", '{"invoice_id": "4071"}', {"invoice_id": "x"}, Dispute.model_construct(invoice_id="x")],
)
@virtual_time
async def test_invalid_payload_is_rejected_before_swap(payload):
    hooks = HookRecorder()
    async with ScriptedCall(create_front_agent(**hooks.create_hooks("front"))) as call:
        await call.hearing()
        with pytest.raises(HandoffValidationError) as raised:
            await call.session.update_agent(create_billing_agent(accepts=Dispute), payload=payload)
        await call.settle()
        assert raised.value.validation_errors[0]["msg"]
        assert hooks.log == ["enter front"]
        call.expect("say", text="Hello.", interrupted=False)


@pytest.mark.parametrize("mechanism", ["route", "tool"])
@virtual_time
async def test_invalid_tool_arguments_are_returned_to_llm(mechanism):
    payloads = []
    target = create_billing_agent(accepts=Dispute)

    @function_tool
    async def dispute(run: RunContext, invoice_id: str) -> None:
        """Open a dispute."""
        request_handoff(run, target, payload={"invoice_id": invoice_id})

    route = Handoff(target, tool_name="dispute", on_handoff=lambda ctx, payload: payloads.append(payload))
    entry = create_front_agent(handoffs=[route]) if mechanism == "route" else create_front_agent(dispute)
    llm = ScriptedLLM(
        tool_call("dispute", invoice_id="x"), tool_call("dispute", invoice_id="4071"), "Billing here."
    )
    async with ScriptedCall(entry, llm=llm) as call:
        await call.say("a dispute")
        assert "invoice_id: String should match" in llm.prompts[1].outputs[0]
        assert call.session.path == ["front", "billing"]
        assert payloads == [Dispute(invoice_id="4071")] * (mechanism == "route")


@virtual_time
async def test_handoff_times_out_if_target_does_not_start():
    target = create_billing_agent(llm=ScriptedLLM(otherwise="Late.", delay=5))
    async with ScriptedCall(
        create_front_agent(handoffs=[Handoff(target, when='input == "go"', timeout=1)])
    ) as call:
        await call.say("go")
        call.expect("handoff_completed", outcome="timeout")
        assert call.session.agent.name == "front"


@virtual_time
async def test_run_agent_runs_on_payload_without_call():
    writer = Agent("writer", "Write it up.", accepts=Dispute)
    result = await run_agent(writer, {"invoice_id": "4071"}, llm=ScriptedLLM("A report on 4071."))
    assert (result.success, result.response) == (True, "A report on 4071.")
    with pytest.raises(HandoffValidationError):
        await run_agent(Handoff(Agent("any"), schema=Dispute), "4071")
    timed_out_result = await run_agent(
        writer, {"invoice_id": "4071"}, llm=ScriptedLLM("Late.", delay=5), timeout=1
    )
    assert (timed_out_result.success, timed_out_result.error) == (False, "writer timed out")
    assert_no_task_left()


def test_run_agent_sync_runs_on_payload():
    assert run_agent_sync(create_identity_agent(), {"born": "1985-03-03"}).value == BirthDateResult(
        born=date(1985, 3, 3)
    )
    assert "cannot ask" in run_agent_sync(create_identity_agent()).error
