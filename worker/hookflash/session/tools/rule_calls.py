"""Builds the tool calls that rules and fields make, whose arguments are the variables of the same names."""

from collections.abc import Mapping
from typing import Any

from livekit.agents import llm, utils
from pydantic_core import to_json

from hookflash.graph.tools import get_tool_name, get_tool_parameters


def collect_arguments(tool: Any, scope: Mapping[str, Any]) -> dict[str, Any]:
    return {name: scope[name] for name in get_tool_parameters(tool) if scope.get(name) is not None}


def create_tool_call(tool: Any, scope: Mapping[str, Any]) -> llm.FunctionToolCall:
    return llm.FunctionToolCall(
        name=get_tool_name(tool),
        arguments=to_json(collect_arguments(tool, scope), fallback=str).decode(),
        call_id=utils.shortuuid("call_"),
    )
