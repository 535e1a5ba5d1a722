from datetime import UTC, datetime

import pytest

from hookflash import Agent, App, Complete, Gather, Handoff, OnFailure, Queue, ToolError
from hookflash.graph.check import check
from hookflash.graph.graph import Graph
from hookflash.testing import ScriptedCall, ScriptedLLM, virtual_time
from tests.support.abl_projects import parse_inline_agents


async def fail_lookup() -> None:
    """Look something up."""
    raise ToolError("Not found.")


def create_failing_child(**options):
    return Agent("child", complete=[Complete(call=fail_lookup, on_error="{{ error }}")], **options)


@pytest.mark.parametrize(
    ("now", "expected_lines"),
    [
        (datetime(2027, 7, 6, 14, tzinfo=UTC), ["Thanks for calling. How can I help?"]),
        (
            datetime(2027, 7, 6, 12, tzinfo=UTC),
            ["Thanks for calling.", "We are closed. Urgent care is open."],
        ),
        (
            datetime(2027, 7, 5, 14, tzinfo=UTC),
            ["Thanks for calling.", "We are closed. Urgent care is open."],
        ),
    ],
    ids=["open", "before_hours", "observed_holiday"],
)
@virtual_time
async def test_a_rule_on_is_open_replaces_the_question_of_the_greeting(now, expected_lines):
    response = "We are closed.{% if queues.urgent.is_open %} Urgent care is open.{% endif %}"
    agent = Agent(
        "reception",
        greeting="Thanks for calling. How can I help?",
        complete=[Complete(when="NOT is_open", respond=response)],
    )
    app = App(
        agent,
        hours={"mon-fri": "09:00-17:00"},
        holidays=["US"],
        timezone="America/New_York",
        queues=[Queue("urgent", hours={"mon-sun": "00:00-24:00"}, holidays=[])],
    )
    assert check(Graph.of(app)) == []
    async with ScriptedCall(app, voice=False, now=lambda: now) as call:
        await call.settle()
        assert [event["text"] for event in call.find("say")] == expected_lines


@virtual_time
async def test_the_llm_is_told_the_date_time_and_zone_after_its_instructions():
    llm = ScriptedLLM("Hello.")
    app = App(Agent("assistant", "You help.", greeting="Hi."), timezone="Asia/Tokyo")
    async with ScriptedCall(
        app, voice=False, llm=llm, now=lambda: datetime(2027, 3, 1, 20, 32, tzinfo=UTC)
    ) as call:
        await call.say("What day is it?")
    assert llm.prompts[0].instructions == (
        "You help.\n\nToday is Tuesday, March 2, 2027 (2027-03-02). "
        "The time is about 05:30, in the time zone Asia/Tokyo."
    )


@pytest.mark.parametrize(
    ("when", "child_fields", "expected_count"),
    [
        ('key == "1"', [], 2),
        ('key == "1" AND NOT verified', [], 1),
        ('key == "1"', [Gather("pin", sensitive=True, required=False)], 1),
    ],
)
@virtual_time
async def test_only_a_requested_route_fires_again_after_its_child_fails(when, child_fields, expected_count):
    route = Handoff(create_failing_child(gather=child_fields), when=when, come_back=True)
    app = App(Agent("parent", greeting="Hello.", handoffs=[route]), state={"verified": False})
    async with ScriptedCall(app, voice=False) as call:
        await call.press("1")
        await call.press("1")
        call.expect("tool", name="fail_lookup", times=expected_count)


@virtual_time
async def test_escalate_true_uses_the_first_queue():
    route = Handoff(
        create_failing_child(), when='key == "1"', come_back=True, on_failure=OnFailure(escalate=True)
    )
    parent = Agent("parent", greeting="Hello.", handoffs=[route], complete=[Complete(when='key == "9"')])
    app = App(parent, queues=[Queue("front"), Queue("back")])
    assert check(Graph.of(app)) == []
    async with ScriptedCall(app, voice=False) as call:
        await call.press("1")
        call.expect("escalation", queue="front")


@pytest.mark.parametrize("on_failure", ["escalate", "{escalate: true}"])
def test_abl_escalates_a_failure_to_the_first_queue(on_failure):
    (agent,) = parse_inline_agents(
        f"AGENT: a\nHANDOFF:\n  - TO: b\n    RETURN: true\n    ON_FAILURE: {on_failure}\n"
    )
    assert App(queues=[Queue("front")]).get_failure_queue(agent.handoffs[0].on_failure) == "front"


@pytest.mark.parametrize(("history", "expected_text"), [("full", "[track my parcel]"), ("none", "[]")])
@virtual_time
async def test_a_target_reads_input_if_its_history_has_the_turn(history, expected_text):
    target = Agent("target", complete=[Complete(respond="[{{ input }}]")])
    router = Agent(
        "router",
        greeting="Hello.",
        handoffs=[Handoff(target, when='input contains "parcel"', history=history)],
    )
    async with ScriptedCall(router, voice=False) as call:
        await call.say("track my parcel")
        assert call.find("say")[-1]["text"] == expected_text
