import pytest
from pydantic import BaseModel

from hookflash import Agent, App, Complete, Delegate, Escalate, Gather, Handoff, Intent, Memory, Queue, Step
from hookflash.graph.check import check
from hookflash.graph.graph import Graph
from hookflash.graph.mermaid import render_mermaid
from tests.support.abl_projects import LIBRARY, PARCEL, parse_inline_agents

DONE = [Complete(respond="Done.")]
LIBRARY_WITH_FALLBACK = LIBRARY.replace("\nBEHAVIOR", 'FALLBACK: "Books or rooms?"\nBEHAVIOR', 1)


class Dispute(BaseModel):
    invoice_id: str


class IntegerIdPayload(BaseModel):
    invoice_id: int


class State(BaseModel):
    verified: bool = False


async def refund(invoice_id: str, note: str = "") -> None: ...


async def get_balance() -> dict[str, int]: ...


async def find_dispute() -> Dispute: ...


def get_diagnostic_codes(project):
    graph = Graph(App(), parse_inline_agents(project)) if isinstance(project, str) else Graph.of(project)
    return [(diagnostic.severity, diagnostic.code) for diagnostic in check(graph)]


def create_agent(name="a", **options):
    return Agent(name, **{"complete": DONE, **options})


def test_valid_projects_have_no_diagnostics():
    assert get_diagnostic_codes(LIBRARY_WITH_FALLBACK) == get_diagnostic_codes(PARCEL) == []


def test_router_without_fallback_is_a_warning():
    assert get_diagnostic_codes(LIBRARY) == [("warning", "NO_ANSWER_FOR_UNMATCHED_REQUEST")]


@pytest.mark.parametrize(
    ("text", "old", "new", "code", "line", "hint"),
    [
        (LIBRARY_WITH_FALLBACK, "TO: Rooms", "TO: Room", "INVALID_HANDOFF_TARGET", 25, "did you mean Rooms"),
        (
            LIBRARY_WITH_FALLBACK,
            '== "room"',
            '== "rooms"',
            "UNDECLARED_INTENT_CATEGORY",
            25,
            "did you mean room",
        ),
        (LIBRARY_WITH_FALLBACK, "intent.category", "intent.name", "UNKNOWN_VARIABLE", 18, "category"),
        (LIBRARY_WITH_FALLBACK, "{{title}}", "{{titel}}", "UNKNOWN_VARIABLE", 40, "did you mean title"),
        (LIBRARY_WITH_FALLBACK, "{{title}}", "{{title", "INVALID_TEMPLATE", 40, "template"),
        (LIBRARY_WITH_FALLBACK, "title IS SET", "title = 1", "INVALID_CONDITION", 40, "=="),
        (
            LIBRARY_WITH_FALLBACK,
            "title IS SET",
            '"all is said"',
            "COMPLETE_REQUIRES_CONDITION",
            40,
            "sentence",
        ),
        (
            LIBRARY_WITH_FALLBACK,
            'room"\nGATHER:\n  card_',
            'room"\nGATHER:\n  ',
            "UNDECLARED_PASS_FIELD",
            25,
            "Rooms",
        ),
        (LIBRARY_WITH_FALLBACK, "  day:", "  card_number:\n  day:", "DUPLICATE_NAME", 48, "card_number"),
        (PARCEL, "code: postcode", "zip: postcode", "UNKNOWN_HANDOFF_RETURN_FIELD", 11, "zip"),
        (PARCEL, "code: postcode", "code: post_code", "UNDECLARED_RETURN_VARIABLE", 11, "mean postcode"),
        (PARCEL, "RETURN: true", "RETURN: false", "HANDOFF_ON_RETURN_WITHOUT_RETURN", 11, "RETURN: true"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_abl_mistake_is_one_error_with_line_and_hint(text, old, new, code, line, hint):
    diagnostics = check(Graph(App(), parse_inline_agents(text.replace(old, new, 1))))
    [diagnostic] = [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
    assert (diagnostic.code, diagnostic.line) == (code, line)
    assert hint in diagnostic.message


BILLING_AGENT = create_agent("billing", accepts=Dispute)
PIN_AGENT = create_agent("asker", gather=[Gather("pin")])

ERRORS = {
    "AGENT_ROUTER_REQUIRES_HANDOFF": [create_agent(role="router")],
    "AGENT_RETURNED_WORK_REQUIRES_ORCHESTRATOR": [
        create_agent(role="specialist", delegates=[Delegate(create_agent("b"))])
    ],
    "DELEGATE_CHILD_GATHER_INPUT_UNMAPPED": [create_agent(delegates=[Delegate(PIN_AGENT)])],
    "DELEGATE_CHILD_HANDOFF_UNSUPPORTED": [
        create_agent(delegates=[Delegate(create_agent("b", handoffs=[Handoff(PIN_AGENT)]))])
    ],
    "DELEGATE_CYCLE": [create_agent(delegates=[Delegate(create_agent("b", delegates=[Delegate("a")]))])],
    "UNDECLARED_INPUT_FIELD": [create_agent(delegates=[Delegate(create_agent("b"), input={"x": "today"})])],
    "UNKNOWN_DELEGATE_RETURN_FIELD": [
        create_agent(memory=[Memory("y")], delegates=[Delegate(create_agent("b"), returns={"x": "y"})])
    ],
    "SCHEMA_MISMATCH": [
        create_agent(handoffs=[Handoff(BILLING_AGENT, schema=State)]),
        create_agent(handoffs=[Handoff(BILLING_AGENT, schema=IntegerIdPayload)]),
        create_agent(handoffs=[Handoff(BILLING_AGENT, when="true")]),
        create_agent(delegates=[Delegate(BILLING_AGENT)]),
        create_agent(complete=[Complete(then=BILLING_AGENT)]),
    ],
    "DUPLICATE_AGENT": [create_agent(transfers=[create_agent("b"), create_agent("b")])],
    "INVALID_HANDOFF_TARGET": [create_agent(transfers=["b"]), App(create_agent(), numbers={"100": "b"})],
    "UNKNOWN_ENTRY": [App("b", agents=[create_agent()])],
    "UNKNOWN_STEP": [create_agent(steps=[Step("one", complete=[Complete(step="two")])])],
    "UNKNOWN_STATE_KEY": [App(create_agent(requires="verifed"), state=State)],
    "UNKNOWN_VARIABLE": [
        App(create_agent(), always=[Escalate(when="angry")]),
        App(create_agent(greeting="{{ name }}", tools=[refund]), state=State),
        create_agent(complete=[Complete(retry=["pin"])]),
        App(
            create_agent(complete=[Complete(call=find_dispute, respond="{{ invoice_id }} {{ owed }}")]),
            state=State,
        ),
    ],
    "TOOL_ARGUMENT_UNSUPPLIED": [App(create_agent(complete=[Complete(call=refund)]), state=State)],
    "CHOICE_WITHOUT_OPTIONS": [create_agent(gather=[Gather("size", type="choice")])],
}
WARNINGS = {
    "DELEGATE_CHILD_NEEDS_CALLER": [
        create_agent(delegates=[Delegate(create_agent("b", handoffs=[Handoff(PIN_AGENT, come_back=True)]))]),
        create_agent(delegates=[Delegate(create_agent("b", escalations=[Escalate()]))]),
    ],
    "NO_WAY_TO_FINISH": [Agent("a")],
    "UNKNOWN_QUEUE": [App(create_agent(escalations=[Escalate(queue="suport")]), queues=[Queue("support")])],
    "NOT_BEFORE_COMPARISON": [create_agent(complete=[Complete(when='NOT key == "1"')])],
    "UNKNOWN_VARIABLE": [create_agent(greeting="{{ name }}", tools=[refund])],
}


@pytest.mark.parametrize(
    ("severity", "code", "project"),
    [
        (severity, code, project)
        for severity, table in (("error", ERRORS), ("warning", WARNINGS))
        for code, projects in table.items()
        for project in projects
    ],
)
def test_python_mistake_is_located_in_defining_file(severity, code, project):
    assert get_diagnostic_codes(project) == [(severity, code)]
    assert check(Graph.of(project))[0].file == __file__


@pytest.mark.parametrize(
    "project",
    [
        create_agent(
            complete=[Complete(call=get_balance, respond="{{ owed }} {{ result }}", on_error="{{ error }}")]
        ),
        create_agent(
            gather=[Gather("invoice_id", confirm="{{ value }}?")],
            handoffs=[Handoff(BILLING_AGENT, when="true")],
        ),
        create_agent(handoffs=[Handoff(BILLING_AGENT)]),
        create_agent(fallback="Pardon?", handoffs=[Handoff(PIN_AGENT, intent=Intent("pin"))]),
        App(
            create_agent(requires="verified", greeting="{{ caller.name }} {{ state.verified }}"), state=State
        ),
    ],
)
def test_indirectly_supplied_values_are_not_reported(project):
    assert get_diagnostic_codes(project) == []


def test_mermaid_diagram_has_each_route_kind_and_escapes_labels():
    desk = create_agent(
        "end",
        handoffs=[Handoff(PIN_AGENT, when='key == "1" || today < now', come_back=True)],
        delegates=[Delegate("risk")],
        transfers=[BILLING_AGENT],
    )
    diagram = render_mermaid(Graph.of(App(desk, always=[Escalate(intent=Intent("person"), queue="support")])))
    assert [line.strip() for line in diagram.splitlines()] == [
        "flowchart LR",
        'n0["end"]',
        'n1["billing"]',
        'n2["asker"]',
        'n3(["call"])',
        'n4{{"any agent"}}',
        'n5[("support queue")]',
        'n6["risk"]',
        "n3 --> n0",
        'n4 ==>|"person"| n5',
        'n0 <-->|"key == #34;1#34; #124;#124; today #60; now"| n2',
        "n0 -.-> n6",
        'n0 -->|"by tool"| n1',
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"region": "gb", "timezone": "Europe/London"}, []),
        ({"region": "UK"}, [("error", "UNKNOWN_REGION")]),
        ({"timezone": "London"}, [("error", "UNKNOWN_TIMEZONE")]),
        ({"timezone": "Europe"}, [("error", "UNKNOWN_TIMEZONE")]),
        ({"timezone": ""}, [("error", "UNKNOWN_TIMEZONE")]),
    ],
)
def test_region_and_timezone_must_exist(options, expected):
    assert get_diagnostic_codes(App(create_agent(), **options)) == expected


def test_variable_in_single_braces_is_a_warning():
    def check_response(template):
        return get_diagnostic_codes(
            create_agent(gather=[Gather("day", "When?")], complete=[Complete(respond=template)])
        )

    assert check_response("See you on {day}.") == [("warning", "SINGLE_BRACES")]
    assert check_response("See you on {{day}}, {{ day }} or {whenever}.") == []


def test_options_in_one_string_is_a_warning():
    assert get_diagnostic_codes(create_agent(gather=[Gather("pet", "Which?", options="dog, cat")])) == [
        ("warning", "OPTIONS_IN_ONE_STRING")
    ]


def test_an_agent_is_unreachable_unless_the_app_lists_it_for_outbound_calls():
    entry, reminder = Agent("a", complete=[Complete()]), Agent("reminder", complete=[Complete()])
    assert [diagnostic.code for diagnostic in check(Graph(App(entry), [reminder]))] == ["UNREACHABLE_AGENT"]
    assert check(Graph(App(entry, agents=[reminder]))) == []
