from datetime import date, datetime

import pytest

from hookflash import Agent, App, Complete, Gather, Memory, Step, ToolError, function_tool
from hookflash.graph.check import check
from hookflash.graph.graph import Graph
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time

TABLES_BY_DAY = {2: ["window", "patio", "bar"], 3: ["garden", "patio"], 4: []}


def list_tables(day):
    if day.day == 5:
        raise ToolError("We are closed that day.")
    return TABLES_BY_DAY[day.day]


async def list_tables_async(day):
    return list_tables(day)


@function_tool
async def list_tables_tool(day: date) -> list[str]:
    """List the free tables."""
    return list_tables(day)


def create_call(source, *, complete=None, **options):
    agent = Agent(
        "host",
        gather=[
            Gather("day", "What day would you like?", type=date),
            Gather("table", options=source),
            Gather("guests", "How many guests?", type=int),
        ],
        complete=[complete or Complete(respond="Booked {{ table }} on {{ day }}.")],
    )
    return ScriptedCall(agent, voice=False, now=lambda: datetime(2027, 3, 1, 9, 30), **options)


async def say_turns(call, *turns):
    for turn in turns:
        await call.say(turn)


@pytest.mark.parametrize("source", [list_tables, list_tables_async, list_tables_tool])
@virtual_time
async def test_options_from_a_function_are_offered_and_chosen_by_position(source):
    async with create_call(source) as call:
        await say_turns(call, "March second", "the second one", "four")
        call.expect("say", text="I have window, or patio, or bar. Which would you like?")
        call.expect("say", text="Booked patio on March 2, 2027.")


@virtual_time
async def test_a_corrected_input_discards_the_choice_and_loads_new_options():
    async with create_call(list_tables_tool) as call:
        await say_turns(call, "March second", "window", "actually the day is March third")
        call.expect("say", text="I have garden, or patio.")
        await call.press("1")
        await call.say("four")
        call.expect("say", text="Booked garden on March 3, 2027.")
        call.expect("tool", name="list_tables_tool", times=2)


@pytest.mark.parametrize("source", [list_tables, list_tables_tool])
@pytest.mark.parametrize(
    ("day", "expected_message"), [("March fourth", "nothing available"), ("March fifth", "closed that day")]
)
@virtual_time
async def test_an_input_with_no_options_is_asked_for_again(source, day, expected_message):
    async with create_call(source) as call:
        await say_turns(call, day, "March third")
        call.expect("say", text=expected_message)
        call.expect("say", text="What day", times=2)
        call.expect("say", text="garden, or patio")


@virtual_time
async def test_inputs_with_no_options_use_up_the_retries():
    async with create_call(list_tables) as call:
        await say_turns(call, *["March fourth"] * 3)
        call.expect("close", reason="failed")


@pytest.mark.parametrize("source", [lambda day: 1 / 0, lambda day: "window", lambda day: [{"id": 1}]])
@virtual_time
async def test_a_faulty_source_is_reported_and_fails_the_agent(source):
    async with create_call(source) as call:
        await call.say("March second")
        call.expect("error")
        call.expect("close", reason="failed")


@virtual_time
async def test_a_retry_loads_the_options_again():
    free_tables = ["window", "patio"]

    async def book_table(table: str) -> None:
        """Book a table."""
        free_tables.remove(table)
        raise ToolError("Just taken.")

    complete = Complete(call=book_table, on_error="{{ error }}", retry=["table"])
    async with create_call(lambda: free_tables, complete=complete) as call:
        await say_turns(call, "March second", "window", "four")
        call.expect("say", text="I have patio.")


@virtual_time
async def test_options_come_from_a_variable_that_a_tool_has_set():
    async def find_orders() -> dict[str, list[str]]:
        """Find the caller's orders."""
        return {"orders": ["lamp", "desk"]}

    agent = Agent(
        "returns",
        memory=[Memory("orders")],
        steps=[
            Step("finding", complete=[Complete(call=find_orders, step="choosing")]),
            Step(
                "choosing",
                gather=[Gather("order", "The {{ options | join(' or the ') }}?", options="orders")],
                complete=[Complete(respond="Returning the {{ order }}.")],
            ),
        ],
    )
    assert check(Graph.of(agent)) == []
    async with ScriptedCall(agent, voice=False) as call:
        await call.say("the desk")
        call.expect("say", text="The lamp or the desk?")
        call.expect("say", text="Returning the desk.")


@virtual_time
async def test_the_llm_can_record_only_a_loaded_option():
    llm = ScriptedLLM(
        tool_call("record_fields", table="roof"), tool_call("record_fields", table="patio"), otherwise="Okay."
    )
    async with create_call(list_tables, llm=llm) as call:
        await say_turns(call, "March second", "somewhere outdoors would be lovely")
        assert "one of: window, patio, bar" in llm.prompts[1].outputs[-1]
        call.expect("field", name="table", value="patio")


@pytest.mark.parametrize(
    ("fields", "expected_code"),
    [
        ([Gather("table", options="tables")], "UNKNOWN_VARIABLE"),
        ([Gather("table", options=list_tables)], "TOOL_ARGUMENT_UNSUPPLIED"),
        ([Gather("table", options=list_tables), Gather("day", type=date)], "OPTIONS_BEFORE_ARGUMENT"),
    ],
)
def test_check_reports_a_source_that_cannot_be_resolved(fields, expected_code):
    app = App(Agent("host", gather=fields, complete=[Complete()]))
    assert [diagnostic.code for diagnostic in check(Graph.of(app))] == [expected_code]
