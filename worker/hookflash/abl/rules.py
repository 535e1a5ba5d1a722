"""Parses the rule sections: ESCALATE, HANDOFF, DELEGATE and COMPLETE."""

import re
from contextlib import suppress
from typing import Any, get_args

from hookflash.abl.node import KeyReaders, Node, defer_parsing, read_keys
from hookflash.abl.tools import ToolLoader, resolve_tool
from hookflash.graph.conditions import parse_condition
from hookflash.graph.errors import AuthorError
from hookflash.graph.history import History, HistoryMode
from hookflash.graph.rules import Complete, Delegate, Escalate, Handoff, OnFailure

_OPERATOR = re.compile(r"[=!]=|[<>]|\b(AND|OR|NOT|IN|SET|true|false)\b|[\"']")
_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1.0, "m": 60.0}
_PRIORITY_BY_NAME = {"critical": -2, "high": -1, "medium": 0, "low": 1}
_HISTORY_MODES = {mode: mode for mode in get_args(HistoryMode)}
_RETURN_ACTIONS = {action: action for action in ("continue", "resume_intent")}


def _read_condition(node: Node) -> str:
    """Return the condition. A quoted expression is unquoted; other quoted text is a guidance sentence."""
    if not node.is_quoted:
        return "true" if node.read_raw().lower() in ("*", "always") else node.value
    text = node.read_text()
    with suppress(AuthorError):
        if _OPERATOR.search(text) and parse_condition(text).guidance is None:
            return text
    return '"' + text.replace('"', '\\"') + '"'


def _read_timeout_seconds(node: Node) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(ms|s|m)?", node.read_text().lower())
    if not match or not float(match[1]):
        raise node.build_error(
            "write TIMEOUT as milliseconds, or as 500ms, 10s or 1m", "INVALID_TIMEOUT_SYNTAX"
        )
    return float(match[1]) * _SECONDS_PER_UNIT[match[2] or "ms"]


def _read_history(node: Node) -> History:
    mode = ("mode", lambda node: node.read_choice(_HISTORY_MODES))
    if node.is_compound:
        arguments = node.read_mapping("HISTORY", {"mode": mode, "count": ("count", Node.read_integer)})
    elif last := re.fullmatch(r"last_(\d{1,9})", node.read_text().lower()):
        arguments = {"mode": "last_n", "count": int(last[1])}
    else:
        arguments = {"mode": node.read_choice(_HISTORY_MODES)}
    if (arguments.get("mode") == "last_n") != ("count" in arguments):
        raise node.build_error("`mode: last_n` and `count` go together, as indented lines under HISTORY")
    with node.locate_errors():
        return History(**arguments)


def _read_names(node: Node) -> list[str]:
    return [item.read_name() for item in node.read_items()]


def _read_on_return(node: Node) -> dict[str, Any]:
    if not node.is_compound:
        return {"on_return": node.read_choice(_RETURN_ACTIONS)}
    action = ("on_return", lambda node: node.read_choice(_RETURN_ACTIONS))
    return node.read_mapping("ON_RETURN", {"action": action, "map": ("map", Node.read_pairs)})


def _read_failure_queue(node: Node) -> str | bool:
    return node.read_boolean() if node.read_text().lower() in ("true", "false") else node.read_text()


def _read_on_failure(node: Node, queue: str | None) -> OnFailure:
    if node.is_compound:
        keys: KeyReaders = {
            "respond": ("respond", Node.read_template),
            "then": ("then", Node.read_text),
            "escalate": ("escalate", _read_failure_queue),
            "end": ("end", Node.read_boolean),
        }
        return OnFailure(source=node.source, **node.read_mapping("ON_FAILURE", keys))
    if respond := re.fullmatch(r"respond\b:?\s*(.+)", node.read_raw(), re.IGNORECASE):
        return OnFailure(respond=Node(node.source, "RESPOND", respond[1]).read_template(), source=node.source)
    if node.read_text().lower() not in ("continue", "escalate"):
        raise node.build_unsupported_error(
            f"ON_FAILURE `{node.value}`", '; use continue, escalate or RESPOND "a line"'
        )
    should_escalate = node.read_text().lower() == "escalate"
    return OnFailure(escalate=(queue or True) if should_escalate else None, source=node.source)


def _build_route_arguments(
    item: Node, section_name: str, arguments: dict[str, Any], queue: str | None
) -> dict[str, Any]:
    if "to" not in arguments:
        raise item.build_error(f"{section_name} names no agent; add `TO: Agent_Name`")
    if "on_failure" in arguments:
        arguments["on_failure"] = _read_on_failure(arguments["on_failure"], queue)
    return {**arguments, "source": item.source}


_CONTEXT_KEYS: KeyReaders = {
    "pass": ("pass_fields", _read_names),
    "summary": ("summary", Node.read_template),
    "history": ("history", _read_history),
}
_ROUTE_KEYS: KeyReaders = {
    "to": ("to", Node.read_text),
    "when": ("when", _read_condition),
    "timeout": ("timeout", _read_timeout_seconds),
    "on_failure": ("on_failure", defer_parsing),
}
_HANDOFF_KEYS: KeyReaders = {
    **_ROUTE_KEYS,
    **_CONTEXT_KEYS,
    "priority": ("priority", Node.read_integer),
    "announce": ("announce", Node.read_template),
    "return": ("come_back", Node.read_boolean),
    "expect_return": ("come_back", Node.read_boolean),
    "on_return": ("return_arguments", _read_on_return),
}
_DELEGATE_KEYS: KeyReaders = {
    **_ROUTE_KEYS,
    "agent": ("to", Node.read_text),
    "purpose": ("purpose", Node.read_text),
    "input": ("input", Node.read_pairs),
    "returns": ("returns", Node.read_pairs),
}
_TRIGGER_KEYS: KeyReaders = {
    "when": ("when", _read_condition),
    "reason": ("reason", Node.read_template),
    "priority": (
        "priority",
        lambda node: (
            node.read_choice(_PRIORITY_BY_NAME) if node.read_text().isalpha() else node.read_integer()
        ),
    ),
    "announce": ("announce", Node.read_template),
}
_ROUTING_KEYS: KeyReaders = {
    "queue": ("queue", Node.read_text),
    "skills": ("skills", Node.read_text_list),
    "priority": ("priority", Node.read_integer),
    "post_agent": ("comes_back", lambda node: node.read_choice({"end": False, "return": True})),
}
_ESCALATE_KEYS: KeyReaders = {
    "triggers": ("triggers", Node.read_items),
    "routing": ("routing", lambda node: node.read_mapping("routing", _ROUTING_KEYS)),
    "context_for_human": ("context", _read_names),
}


def read_handoffs(section: Node, queue: str | None) -> list[Handoff]:
    handoffs = []
    for item in section.read_items():
        entries = [entry for entry in item.read_entries() if entry.key.lower() != "context"]
        for context in (entry for entry in item.read_entries() if entry.key.lower() == "context"):
            context.read_mapping("CONTEXT", _CONTEXT_KEYS)
            entries += context.read_entries()
        arguments = read_keys(entries, "a HANDOFF", _HANDOFF_KEYS)
        arguments |= arguments.pop("return_arguments", {})
        handoffs.append(Handoff(**_build_route_arguments(item, "a HANDOFF", arguments, queue)))
    return handoffs


def read_delegates(section: Node, queue: str | None) -> list[Delegate]:
    delegates = []
    for item in section.read_items():
        arguments = item.read_mapping("a DELEGATE", _DELEGATE_KEYS)
        arguments.pop("purpose", None)  # accepted, but has no effect
        delegates.append(Delegate(**_build_route_arguments(item, "a DELEGATE", arguments, queue)))
    return delegates


def read_escalations(section: Node, agent_name: str) -> list[Escalate]:
    """Return one `Escalate` per trigger, or one that only the LLM can select if there is no trigger."""
    is_list = any(child.is_item for child in section.children)
    parts: dict[str, Any]
    parts = (
        {"triggers": section.read_items()} if is_list else section.read_mapping("ESCALATE", _ESCALATE_KEYS)
    )
    routing = parts.get("routing", {})
    if routing.pop("comes_back", False):
        routing["then"] = agent_name
    escalations = []
    for item in parts.get("triggers") or [Node(section.source)]:
        arguments = routing | item.read_mapping("an ESCALATE trigger", _TRIGGER_KEYS)
        if context := ", ".join(f"{name}: {{{{{name}}}}}" for name in parts.get("context", ())):
            arguments["reason"] = f"{arguments.get('reason', '')} ({context})".lstrip()
        escalations.append(Escalate(source=item.source, **arguments))
    return escalations


def read_complete(section: Node, load_tools: ToolLoader) -> list[Complete]:
    keys: KeyReaders = {
        "when": ("when", _read_condition),
        "respond": ("respond", Node.read_template),
        "call": ("call", lambda node: resolve_tool(node.read_name(), node, load_tools)),
        "on_error": ("on_error", Node.read_template),
        "retry": ("retry", _read_names),
        "then": ("then", Node.read_text),
    }
    return [
        Complete(source=item.source, **item.read_mapping("a COMPLETE", keys)) for item in section.read_items()
    ]
