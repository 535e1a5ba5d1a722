"""Parses the TOOLS section, which references Python function tools by name."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from hookflash.abl.node import KeyReaders, Node, defer_parsing
from hookflash.abl.variables import iter_declarations
from hookflash.graph.check.diagnostic import format_suggestion
from hookflash.graph.tools import get_tool_parameters

ToolLoader = Callable[[], Mapping[str, Any]]
"""Returns the project's function tools by name. Called lazily, because it imports livekit."""

_SIGNATURE = re.compile(r"(\w+)\s*(?:(\(.*\))\s*(?:->.*)?)?")
_TOOL_KEYS: KeyReaders = {
    "description": ("description", Node.read_text),
    "params": ("params", defer_parsing),
    # Accepted without effect: no tool runs speculatively, runs twice or asks for confirmation.
    "side_effects": ("side_effects", Node.read_boolean),
    "confirm": ("confirm", lambda node: node.read_choice({"never": None})),
}


def resolve_tool(name: str, node: Node, load_tools: ToolLoader) -> Any:
    tools = load_tools()
    if name not in tools:
        message = f"no Python tool is named {name}; define it with @function_tool under tools/"
        raise node.build_error(message + format_suggestion(name, tools), "UNKNOWN_TOOL")
    return tools[name]


def read_tools(section: Node, load_tools: ToolLoader) -> tuple[list[Any], list[str]]:
    """Return the resolved tools, and their descriptions for the LLM instructions."""
    tools, descriptions = [], []
    for entry in iter_declarations(section):
        signature = _SIGNATURE.fullmatch(entry.key)
        if not signature:
            raise entry.build_error(f"cannot read the tool `{entry.key[:60]}`; write name(parameter: type)")
        name, tool = signature[1], resolve_tool(signature[1], entry, load_tools)
        arguments = entry.read_mapping(f"the tool {name}, which is bound to Python", _TOOL_KEYS)
        signature_parameters = Node(entry.source, name, signature[2] or "()").split_inline("()")
        described_parameters = list(iter_declarations(arguments["params"])) if "params" in arguments else []
        for parameter in (*signature_parameters, *described_parameters):
            _check_parameter(parameter, name, tool)
        if "description" in arguments:
            descriptions.append(f"{name}: {arguments['description']}")
        for parameter in described_parameters:
            texts = parameter.read_mapping("a parameter", {"description": ("description", Node.read_text)})
            descriptions += [f"{name}, {parameter.key}: {text}" for text in texts.values()]
        tools.append(tool)
    return tools, descriptions


def _check_parameter(parameter: Node, tool_name: str, tool: Any) -> None:
    name = parameter.key or re.split(r"\W", parameter.value)[0]
    tool_parameters = get_tool_parameters(tool)
    if name not in tool_parameters:
        message = (
            f"the Python tool {tool_name} has no parameter {name}{format_suggestion(name, tool_parameters)}"
        )
        raise parameter.build_error(message, "TOOL_SIGNATURE_MISMATCH")
    if "=" in parameter.value:
        raise parameter.build_unsupported_error(f"the default of {name}", "; give it in the Python function")
