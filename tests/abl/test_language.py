import dataclasses
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookflash import History
from hookflash.abl.agents import load_agent_file, parse_agents
from hookflash.graph.check.diagnostic import ProjectError
from hookflash.graph.conditions import parse_condition
from hookflash.graph.templates import render_template
from tests.support.abl_projects import HIRE, LIBRARY, PARCEL, parse_inline_agents


def strip_source_locations(value):
    if dataclasses.is_dataclass(value):
        return {name: strip_source_locations(part) for name, part in vars(value).items() if name != "source"}
    return [strip_source_locations(part) for part in value] if isinstance(value, tuple | list) else value


def test_router_and_handoffs_are_parsed():
    desk, renewals, _ = parse_inline_agents(LIBRARY)
    first, second = desk.handoffs
    assert (desk.role, [intent.name for intent in desk.intents]) == ("router", ["renewal", "room"])
    assert (first.to, first.pass_fields, first.history) == (
        "Renewals",
        ("card_number",),
        History.SUMMARY_ONLY,
    )
    assert (second.history, second.come_back) == (History.last(4), False)
    assert (first.source.line, second.source.line, renewals.source.line) == (18, 25, 32)


def test_handoff_with_return_is_parsed():
    parent, _ = parse_inline_agents(PARCEL)
    assert (parent.handoffs[0].come_back, parent.handoffs[0].map) == (True, {"code": "postcode"})
    assert strip_source_locations(parent.memory) == [
        {
            "name": "postcode",
            "description": "Comes back from Address_Check.",
            "default": None,
            "sensitive": False,
        }
    ]


def test_delegates_and_escalations_are_parsed():
    [agent] = parse_inline_agents(HIRE.partition("\nAGENT: Pricing")[0])
    [delegate], [escalation] = agent.delegates, agent.escalations
    assert (delegate.input, delegate.returns, delegate.timeout) == (
        {"length": "days"},
        {"total": "price"},
        20,
    )
    assert delegate.on_failure.respond == "I cannot price that now."
    assert (escalation.queue, escalation.reason, escalation.priority) == ("contracts", "A long hire", -1)


def test_alternative_syntax_is_parsed():
    [agent] = parse_inline_agents("""
        GOAL: Don't keep anyone waiting // the heading may come later
        AGENT: A
        PERSONA: |
          Brisk.
          # This line is text.
        LIMITATIONS: ["No refunds, ever", No advice]
        EXECUTION:
          tts: [local/a, local/b]
        ON_START:
          RESPOND: "Hello{{#if name}} {{name}}{{else}} there{{/if}}, you are #1."
        INTENTS:
          - sales: 'Buying.'
          - other
        GATHER:
          - name: optional
          - code: required
            validate: "^[A-Z]{2}\\d+$"
        HANDOFF:
        - TO: B
          WHEN: "the caller is in a hurry"
          EXPECT_RETURN: True
          CONTEXT:
            pass:
              - code
            HISTORY: {mode: last_n, count: 2}
          ON_RETURN: {action: resume_intent, MAP: {x: y, z: w}}
          ON_FAILURE: ESCALATE
        - TO: C
          WHEN: "code IS SET"
          PRIORITY: -1
          TIMEOUT: 1500
        ESCALATE:
          routing: {queue: front, skills: [welsh], post_agent: return}
    """)
    llm_handoff, rule_handoff = agent.handoffs
    assert agent.instructions == (
        "Your goal: Don't keep anyone waiting\n\nBrisk.\n# This line is text.\n\n"
        "Your limits:\n- No refunds, ever\n- No advice"
    )
    assert agent.tts == ["local/a", "local/b"]
    assert render_template(agent.greeting, {}) == "Hello there, you are #1."
    assert [(intent.name, intent.description) for intent in agent.intents] == [
        ("sales", "Buying."),
        ("other", ""),
    ]
    assert [(field.name, field.required) for field in agent.gather] == [("name", False), ("code", True)]
    assert [
        parse_condition(agent.gather[1].validate).is_satisfied({"code": code}) for code in ("AB1", "A1")
    ] == [
        True,
        False,
    ]
    assert parse_condition(llm_handoff.when).guidance == "the caller is in a hurry"
    assert (llm_handoff.pass_fields, llm_handoff.history, llm_handoff.map) == (
        ("code",),
        History.last(2),
        {"x": "y", "z": "w"},
    )
    assert (llm_handoff.on_return, llm_handoff.on_failure.escalate) == ("resume_intent", "front")
    assert (rule_handoff.when, rule_handoff.priority, rule_handoff.timeout) == ("code IS SET", -1, 1.5)
    assert (agent.escalations[0].then, agent.escalations[0].skills) == ("A", ("welsh",))


def create_reindenter(unit):
    return lambda text: re.sub(r"(?m)^(  )+", lambda match: unit * (len(match[0]) // 2), text)


@pytest.mark.parametrize("original", [LIBRARY, PARCEL], ids=["library", "parcel"])
@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "  \n\n").rstrip(),
        lambda text: "# about\n" + text.replace("\n", ' # a "note\n// more\n'),
        lambda text: re.sub(r"\b[A-Z_]+:", lambda match: match[0].lower(), text),
        lambda text: re.sub(r"\b(role|mode|action|session): ?\w*", lambda match: match[0].upper(), text),
        create_reindenter("\t"),
        create_reindenter("    "),
    ],
    ids=["crlf", "bom", "spacing", "comments", "lower", "upper", "tabs", "four"],
)
def test_file_formatting_does_not_change_result(tmp_path, original, transform):
    (tmp_path / "a.agent.abl").write_bytes(transform(original).encode())
    assert strip_source_locations(load_agent_file(tmp_path / "a.agent.abl")) == strip_source_locations(
        parse_inline_agents(original)
    )


@pytest.mark.parametrize(
    ("body", "code", "line", "cause"),
    [
        ("FLOW:\n  steps: [a]", "ABL_UNSUPPORTED", 2, "FLOW"),
        ("GUARDRAILS:\n  - a", "ABL_UNSUPPORTED", 2, "GUARDRAILS"),
        ("HANDOFF:\n  - TO: B\n    RETRUN: true", "ABL_UNSUPPORTED", 4, "did you mean RETURN"),
        ("HANDOFF:\n  - TO: B\n    ON_RETURN:\n      SET: {a: b}", "ABL_UNSUPPORTED", 5, "SET"),
        ("MEMORY:\n  persistent:\n    - a", "ABL_UNSUPPORTED", 3, "persistent"),
        ("GATHER:\n  a:\n    TYPE: colour", "ABL_UNSUPPORTED", 4, "colour"),
        ("GATHER:\n  a:\n    VALIDATE: min(18)", "ABL_UNSUPPORTED", 4, "min(18)"),
        ("DELEGATE:\n  - AGENT: B\n    ON_FAILURE: retry", "ABL_UNSUPPORTED", 4, "retry"),
        ("DELEGATE:\n  - AGENT: B\n    TIMEOUT: soon", "INVALID_TIMEOUT_SYNTAX", 4, "10s"),
        ("HANDOFF:\n  - WHEN: true", "ABL_SYNTAX", 3, "TO"),
        ("HANDOFF:\n  TO: B", "ABL_SYNTAX", 3, "is a list"),
        ("HANDOFF:\n  - TO: B\n    RETURN: true\n    EXPECT_RETURN: false", "ABL_SYNTAX", 5, "twice"),
        ("HANDOFF:\n  - TO: B\n    HISTORY: last_n", "ABL_SYNTAX", 4, "count"),
        ("HANDOFF:\n  - TO: B\n    RETURN: perhaps", "ABL_SYNTAX", 4, "true or false"),
        ("GATHER:\n    a:\n  b:", "ABL_SYNTAX", 4, "indentation"),
        ('GOAL: "open', "ABL_SYNTAX", 2, "quotes"),
        ("GOAL: one\n  two", "ABL_SYNTAX", 3, "use `|`"),
        ("TOOLS:\n  lookup(id: string)", "UNKNOWN_TOOL", 3, "lookup"),
        ("GOAL: " + "a" * 5000, "ABL_LIMIT", 2, "longer"),
        ("\n".join(" " * depth + "a:" for depth in range(30)), "ABL_LIMIT", 18, "nest"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_invalid_abl_is_an_error_with_line_number(body, code, line, cause):
    with pytest.raises(ProjectError) as raised:
        parse_agents(f"AGENT: A\n{body}\n", "a.agent.abl")
    [diagnostic] = raised.value.diagnostics
    assert (diagnostic.code, diagnostic.file, diagnostic.line) == (code, "a.agent.abl", line)
    assert cause in diagnostic.message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"#\n" * 200_000, "larger"), (LIBRARY.encode("utf-16"), "UTF-8"), (b"", "no agent")],
    ids=["large", "utf-16", "empty"],
)
def test_unreadable_files_are_rejected(tmp_path, content, cause):
    (tmp_path / "a.agent.abl").write_bytes(content)
    with pytest.raises(ProjectError, match=cause):
        load_agent_file(tmp_path / "a.agent.abl")


LINES = (LIBRARY + PARCEL + HIRE).splitlines()


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, len(LINES) - 1),
    st.sampled_from(LINES) | st.text("-: []{}\"'|a\n", max_size=8),
    st.integers(0, 30),
)
def test_corrupted_file_loads_or_raises_project_error(index, text, prefix_length):
    lines = [*LINES[:index], LINES[index][:prefix_length] + text, *LINES[index + 1 :]]
    try:
        agents = parse_agents("\n".join(lines).replace("CALL: quote", "RESPOND: Done"), "a.agent.abl")
    except ProjectError as error:
        assert error.diagnostics[0].line >= 1
    else:
        assert agents
