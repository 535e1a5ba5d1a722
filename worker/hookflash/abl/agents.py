"""Builds `Agent` declarations from the text of an `.agent.abl` file."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hookflash.abl.indentation_parser import MAX_FILE_BYTES, parse_indented_text
from hookflash.abl.node import KeyReaders, Node, defer_parsing, read_keys
from hookflash.abl.rules import read_complete, read_delegates, read_escalations, read_handoffs
from hookflash.abl.tools import ToolLoader, read_tools
from hookflash.abl.variables import read_gather, read_intents, read_memory
from hookflash.graph.agent import Agent
from hookflash.graph.check.diagnostic import Diagnostic, ProjectError
from hookflash.graph.rules import Escalate
from hookflash.graph.source_location import SourceLocation

_HEADINGS = ("agent", "supervisor")
_ROLES = {
    "router": "router",
    "orchestrator": "orchestrator",
    "specialist": "specialist",
    "assistant": "specialist",
}
_MODELS: KeyReaders = {
    "model": ("llm", Node.read_text_list),
    **{kind: (kind, Node.read_text_list) for kind in ("llm", "stt", "tts", "vad")},
}
_UNSUPPORTED_SECTION_HINTS = {
    "flow": "write the steps in Python with Step, or call a tool with CALL in COMPLETE",
    "constraints": "use VALIDATE on a field, an ESCALATE trigger, or REQUIRES",
    "routing": "write the routes under HANDOFF",
    "agents": "every agent under agents/ is found by its name",
    "identity": "use GOAL, PERSONA and LIMITATIONS",
    "system_prompt": "use INSTRUCTIONS",
    "nlu": "give EXAMPLES under INTENTS",
    "hooks": "write the agent in Python with on_enter and on_exit",
}


def _make_single_key_reader(key: str, read: Callable[[Node], Any]) -> Callable[[Node], Any]:
    """Return a reader for a section whose only key is `key`."""
    return lambda section: section.read_mapping(section.key, {key: (key, read)}).get(key)


def _read_models(section: Node) -> dict[str, Any]:
    specs = section.read_mapping("EXECUTION", _MODELS)
    return {kind: spec[0] if len(spec) == 1 else spec for kind, spec in specs.items()}


_SECTIONS: KeyReaders = {
    "version": ("version", Node.read_text),
    "description": ("description", Node.read_text),
    "goal": ("goal", Node.read_template),
    "persona": ("persona", Node.read_template),
    "instructions": ("instructions", Node.read_template),
    "limitations": ("limitations", lambda section: [item.read_template() for item in section.read_items()]),
    "behavior": ("role", _make_single_key_reader("role", lambda node: node.read_choice(_ROLES))),
    "execution": ("models", _read_models),
    "on_start": ("greeting", _make_single_key_reader("respond", Node.read_template)),
    "fallback": ("fallback", Node.read_template),
    "requires": ("requires", Node.read_name),
    "intents": ("intents", read_intents),
    "gather": ("gather", read_gather),
    "memory": ("memory", read_memory),
    **{key: (key, defer_parsing) for key in ("tools", "escalate", "handoff", "delegate", "complete")},
}


def load_agent_file(path: Path, load_tools: ToolLoader = dict) -> list[Agent]:
    root = Node(SourceLocation(str(path), 1))
    if path.stat().st_size > MAX_FILE_BYTES:
        raise root.build_error(f"the file is larger than {MAX_FILE_BYTES // 1024} KiB; split it", "ABL_LIMIT")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise root.build_error("the file is not UTF-8; save it as UTF-8") from None
    return parse_agents(text, str(path), load_tools)


def parse_agents(text: str, file: str, load_tools: ToolLoader = dict) -> list[Agent]:
    """Parse the ABL `text`. Invalid or unsupported input raises `ProjectError` with `file` and the line."""
    root = parse_indented_text(unicodedata.normalize("NFC", text), file)
    documents: list[list[Node]] = [[]]
    for section in root.children:
        if section.key.lower() in _HEADINGS and _find_heading(documents[-1]):
            documents.append([])
        if section.value != "---":
            documents[-1].append(section)
    agents = []
    for sections in documents:
        heading = _find_heading(sections)
        if heading is None:
            raise root.build_error("the file declares no agent; start it with `AGENT: Its_Name`")
        agents.append(_build_agent(heading, [item for item in sections if item is not heading], load_tools))
    return agents


def _find_heading(sections: list[Node]) -> Node | None:
    return next((section for section in sections if section.key.lower() in _HEADINGS), None)


def _build_agent(heading: Node, sections: list[Node], load_tools: ToolLoader) -> Agent:
    _reject_unsupported_sections(sections)
    name = heading.read_text()
    arguments = read_keys(sections, "an agent", _SECTIONS)
    arguments.pop("version", None)  # accepted, but has no effect
    empty_section = Node(heading.source)
    escalations = read_escalations(arguments.pop("escalate"), name) if "escalate" in arguments else []
    queue = next((rule.queue for rule in escalations if rule.queue != Escalate.queue), None)
    tools, tool_notes = read_tools(arguments.pop("tools", empty_section), load_tools)
    goal = arguments.pop("goal", "")
    arguments.setdefault("description", goal)
    paragraphs = [
        goal and f"Your goal: {goal}",
        arguments.pop("persona", ""),
        arguments.pop("instructions", ""),
        _format_bullet_list("Your limits", arguments.pop("limitations", [])),
        _format_bullet_list("About your tools", tool_notes),
    ]
    return Agent(
        name,
        "\n\n".join(filter(None, paragraphs)),
        tools=tools,
        escalations=escalations,
        handoffs=read_handoffs(arguments.pop("handoff", empty_section), queue),
        delegates=read_delegates(arguments.pop("delegate", empty_section), queue),
        complete=read_complete(arguments.pop("complete", empty_section), load_tools),
        source=heading.source,
        **arguments.pop("models", {}),
        **arguments,
    )


def _reject_unsupported_sections(sections: list[Node]) -> None:
    diagnostics: list[Diagnostic] = []
    for section in sections:
        if hint := _UNSUPPORTED_SECTION_HINTS.get(section.key.lower()):
            diagnostics += section.build_unsupported_error(section.key, f"; {hint}").diagnostics
    if diagnostics:
        raise ProjectError(diagnostics)


def _format_bullet_list(title: str, lines: list[str]) -> str:
    return "\n- ".join([f"{title}:", *lines]) if lines else ""
