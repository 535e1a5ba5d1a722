"""Introspection of livekit function tools, without importing livekit."""

import inspect
from typing import Any

REQUIRES_ATTRIBUTE = "hookflash_requires"
READ_ONLY_ATTRIBUTE = "hookflash_read_only"


def get_tool_name(tool: Any) -> str:
    return str(getattr(tool, "id", None) or getattr(tool, "__name__", tool))


def get_required_state_key(tool: Any) -> str | None:
    """Return the key of the call's state that must be true before `tool` runs, or None."""
    return getattr(tool, REQUIRES_ATTRIBUTE, None)


def is_read_only(tool: Any) -> bool:
    """Whether `tool` is declared to have no side effects, so that it is safe to repeat."""
    return bool(getattr(tool, READ_ONLY_ATTRIBUTE, False))


def get_tool_parameters(tool: Any) -> dict[str, bool]:
    """Map each parameter of `tool`, except its `RunContext`, to whether it is required."""
    if schema := getattr(getattr(tool, "info", None), "raw_schema", None):
        required = schema["parameters"].get("required", ())
        return {name: name in required for name in schema["parameters"].get("properties", ())}
    return {
        name: parameter.default is parameter.empty
        for name, parameter in inspect.signature(tool).parameters.items()
        if "RunContext" not in str(parameter.annotation)
    }
