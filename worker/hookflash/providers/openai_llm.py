"""livekit's OpenAI LLM with each tool's schema cached, instead of rebuilt for every request."""

from typing import Any
from weakref import WeakKeyDictionary

from livekit.agents import llm
from livekit.plugins import openai

_raw_tools: WeakKeyDictionary[llm.Tool, llm.Tool] = WeakKeyDictionary()


class OpenAILLM(openai.LLM):
    def chat(self, *, tools: list[llm.Tool] | None = None, **options: Any) -> Any:
        return super().chat(tools=[_get_raw_tool(tool) for tool in tools or ()], **options)


def _get_raw_tool(tool: llm.Tool) -> llm.Tool:
    if not isinstance(tool, llm.FunctionTool):
        return tool
    if tool not in _raw_tools:
        (schema,) = llm.ToolContext([tool]).parse_function_tools("openai")
        _raw_tools[tool] = llm.function_tool(_placeholder_tool, raw_schema=schema["function"])
    return _raw_tools[tool]


async def _placeholder_tool(raw_arguments: dict[str, object]) -> None:
    """Never called: the session runs the real tool by name. A reference to it here would leak it."""
