from datetime import date

import pytest
from pydantic import BaseModel

from hookflash import (
    Agent,
    App,
    Complete,
    Delegate,
    Gather,
    Handoff,
    Memory,
    RunContext,
    Step,
    context,
    end_call,
    function_tool,
)
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.checkpoints import InMemoryCheckpointStore
from tests.support.factories import create_front_agent, create_transfer_tool


class Ticket(BaseModel):
    kind: str = ""


@virtual_time
async def test_thread_resumes_with_agent_step_state_and_history_view():
    @function_tool
    async def classify(run: RunContext) -> None:
        """Move on."""
        context(run).state.kind = "billing"
        context(run).step = "solve"

    helper = Agent("helper", steps=[Step("triage", tools=[classify]), Step("solve", "Solve {{kind}}.")])
    app = App(
        create_front_agent(create_transfer_tool(helper, history="none"), transfers=[helper]), state=Ticket
    )
    thread_options = {"thread_id": "t", "checkpoints": InMemoryCheckpointStore()}
    async with ScriptedCall(
        app, llm=ScriptedLLM(tool_call("transfer"), tool_call("classify"), "Go on."), **thread_options
    ) as call:
        await call.say("private words")

    llm = ScriptedLLM("Where were we?")
    async with ScriptedCall(app, llm=llm, **thread_options) as call:
        await call.settle()
        assert call.said("helper") == ["Welcome back.", "Where were we?"]
        assert "Solve billing." in llm.prompts[0].instructions
        assert "Go on." in llm.prompts[0].everything
        assert "private words" not in llm.prompts[0].everything


@virtual_time
async def test_thread_resumes_inside_child_with_typed_fields_and_stores_no_sensitive_value():
    fields = [
        Gather("pin", "PIN?", type="id", sensitive=True),
        Gather("day", "Day?", type=date),
        Gather("ok", "Sure?", type=bool),
    ]
    child = Agent("child", gather=fields, complete=[Complete()])
    route = Handoff(child, when="booked IS NOT SET", come_back=True, map={"day": "booked"})
    entry = Agent(
        "parent",
        memory=[Memory("booked")],
        handoffs=[route],
        complete=[Complete(when="booked IS SET", respond="In {{booked.year}}.")],
    )
    thread_options = {"thread_id": "t", "checkpoints": InMemoryCheckpointStore()}
    async with ScriptedCall(entry, **thread_options) as call:
        await call.say("9 8 3 6 5 5")
        await call.say("March third 2030")
    assert "983655" not in thread_options["checkpoints"].json_by_thread["t"]

    async with ScriptedCall(entry, **thread_options) as call:
        await call.say("9 8 3 6 5 5")
        await call.say("yes")
        assert call.said() == ["Welcome back.", "PIN?", "Sure?", "In 2030."]

    async with ScriptedCall(entry, **thread_options) as call:
        await call.settle()
        assert call.said() == ["PIN?"], "a completed thread restarts from the entry agent"


def create_thread_options():
    return {"thread_id": "t", "checkpoints": InMemoryCheckpointStore(), "voice": False}


def create_transfer_agent(*, is_reordered=False, source_variable="source"):
    account = Agent("account", gather=[Gather("number", "Number?", type="id", length=4)])
    routes = [
        Handoff(account, when=f"{name} IS NOT SET", come_back=True, map={"number": name})
        for name in (source_variable, "target")
    ]
    respond = f"From {{{{ {source_variable} }}}} to {{{{ target }}}}."
    return Agent(
        "transfer",
        memory=[Memory(source_variable), Memory("target")],
        handoffs=routes[::-1] if is_reordered else routes,
        complete=[Complete(when=f"{source_variable} IS SET AND target IS SET", respond=respond)],
    )


@virtual_time
async def test_guarantee_35_reordered_routes_keep_their_meaning():
    options = create_thread_options()
    async with ScriptedCall(create_transfer_agent(), **options) as call:
        await call.say("1111")
    async with ScriptedCall(create_transfer_agent(is_reordered=True), **options) as call:
        await call.say("2222")
        assert call.said() == ["Welcome back.", "Number?", "From 1111 to 2222."]


@virtual_time
async def test_guarantee_35_child_of_an_edited_route_is_entered_again():
    options = create_thread_options()
    async with ScriptedCall(create_transfer_agent(), **options) as call:
        await call.settle()
    async with ScriptedCall(create_transfer_agent(source_variable="origin"), **options) as call:
        await call.say("1111")
        await call.say("2222")
        assert call.said("transfer") == ["Welcome back.", "From 1111 to 2222."]


@virtual_time
async def test_guarantee_35_values_whose_type_changed_are_dropped():
    class OldState(BaseModel):
        tier: str = ""
        region: str = ""

    class NewState(BaseModel):
        tier: int = 0
        region: str = ""

    def create_app(state, amount_type):
        fields = [Gather("amount", "Amount?", type=amount_type), Gather("day", "Day?", type=date)]
        return App(Agent("front", gather=fields), state=state)

    options = create_thread_options()
    state = {"tier": "gold", "region": "west"}
    async with ScriptedCall(create_app(OldState, "id"), state=state, **options) as call:
        await call.say("4071")
    async with ScriptedCall(create_app(NewState, "money"), **options) as call:
        await call.settle()
        assert call.session.state == NewState(region="west")
        assert call.said() == ["Welcome back.", "Amount?"]


@pytest.mark.parametrize("ending", ["complete", "end_call", "ended_by_human"])
@virtual_time
async def test_guarantee_35_ended_call_does_not_resume_with_its_state(ending):
    rules = [Complete()] if ending == "complete" else []
    fields = [Gather("done", "Done?", type=bool)]
    agent = Agent("front", gather=fields, complete=rules, tools=[end_call])
    options, llm = create_thread_options(), ending == "end_call" and ScriptedLLM(tool_call("end_call"))
    async with ScriptedCall(agent, state={"verified": True}, llm=llm, **options) as call:
        await call.settle()
        await (call.session.aclose(ending) if ending == "ended_by_human" else call.say("yes"))
        assert call.session.closed
    async with ScriptedCall(agent, **options) as call:
        await call.settle()
        assert call.said() == ["Done?"] and not call.session.state.verified


@virtual_time
async def test_state_without_a_json_form_is_omitted_and_the_call_continues():
    cycle = []
    cycle.append(cycle)
    state = {"cycle": cycle, "blob": b"\xff", "client": object(), "rows": iter([1]), "tier": "gold"}
    agent, options = Agent("front", gather=[Gather("done", "Done?", type=bool)]), create_thread_options()
    async with ScriptedCall(agent, state=state, **options) as call:
        await call.say("yes")
        assert not call.session.closed and list(state["rows"]) == [1]
    async with ScriptedCall(agent, **options) as call:
        assert call.session.state == {"tier": "gold"}


@virtual_time
async def test_delegate_that_ran_a_tool_is_not_repeated_when_its_sensitive_input_is_asked_again():
    charged_pins = []

    async def charge(pin: str) -> None:
        """Charge the account."""
        charged_pins.append(pin)

    charger = Agent("charger", memory=[Memory("pin")], complete=[Complete(call=charge)])
    fields = [Gather("pin", "PIN?", type="id", sensitive=True), Gather("more", "More?", type=bool)]
    agent = Agent("front", gather=fields, delegates=[Delegate(charger, input={"pin": "pin"})])
    options = create_thread_options()
    for _ in range(3):
        async with ScriptedCall(agent, **options) as call:
            await call.say("983655")
            assert call.said()[-2:] == ["PIN?", "More?"]
    assert charged_pins == ["983655"]
