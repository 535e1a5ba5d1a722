"""What the built-in tools share: their construction, and the validation of their arguments."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from livekit.agents.llm import RawFunctionTool, ToolError, function_tool
from pydantic import BaseModel

from hookflash.graph.errors import HandoffValidationError
from hookflash.graph.payloads import validate_payload

BuiltinTool = RawFunctionTool[..., Any]

DUPLICATE_TRANSITION_ERROR = "Not done: an earlier call in this batch has already moved the caller."
_BUILTIN_ATTRIBUTE = "hookflash_built_in"
_MAX_TOOL_NAME_LENGTH = 64


def create_builtin_tool(
    name: str, description: str, parameters: dict[str, Any], handle_call: Callable[[dict[str, Any]], None]
) -> BuiltinTool:
    async def run_tool(raw_arguments: dict[str, Any]) -> None:
        handle_call(raw_arguments)

    setattr(run_tool, _BUILTIN_ATTRIBUTE, True)
    schema = {
        "name": re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:_MAX_TOOL_NAME_LENGTH],
        "description": description,
        "parameters": {"type": "object", "properties": {}, **parameters},
    }
    return function_tool(run_tool, raw_schema=schema)


def is_builtin_tool(tool: object) -> bool:
    return hasattr(tool, _BUILTIN_ATTRIBUTE)


def validate_arguments(arguments: dict[str, Any], target_name: str, *schemas: type[BaseModel] | None) -> Any:
    try:
        return validate_payload(arguments, target_name, *schemas)
    except HandoffValidationError as error:
        raise ToolError(f"{error}. Correct the arguments and call again.") from None


@lru_cache(maxsize=1024)
def get_json_schema(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema()
