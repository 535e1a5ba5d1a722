"""One call of a function tool: its checks, its arguments and its result."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from livekit import agents
from livekit.agents import llm
from pydantic import ValidationError

from hookflash.graph.agent import Agent
from hookflash.graph.errors import AuthorError
from hookflash.graph.tools import get_required_state_key, is_read_only
from hookflash.livekit_compat.tool_logging import suppress_argument_logging
from hookflash.session.core.user_state import UserState, format_validation_error
from hookflash.session.livekit_adapters.run_context import ToolRunContext
from hookflash.session.tools.api import request_handoff
from hookflash.session.tools.builtin_tool import is_builtin_tool
from hookflash.tasks import maybe_await


def may_have_side_effects(tool: Any) -> bool:
    return tool is not None and not is_builtin_tool(tool) and not is_read_only(tool)


@dataclass
class ToolInvocation:
    run: ToolRunContext
    is_by_rule: bool
    is_read_only: bool = False
    value: Any = None
    error: str | None = None
    """The message for the LLM, or for `on_error`."""
    is_error_speakable: bool = False
    """The error is a `ToolError`, whose message was written for callers."""
    needs_reply: bool = True
    is_builtin: bool = False
    has_started: bool = False
    """The checks passed, and the tool's function was called."""
    is_repeat: bool = False
    """It was refused, because the same tool had started before the call was resumed."""
    duration_seconds: float = 0.0

    @property
    def name(self) -> str:
        return self.run.function_call.name

    async def call_tool(self, tools: Mapping[str, Any], user_state: UserState) -> None:
        tool = tools.get(self.name)
        if tool is None:
            raise llm.ToolError(
                f"{self.name} is not available now. The tools are: {', '.join(tools) or 'none'}."
            )
        if not user_state.meets_requirement(state_key := get_required_state_key(tool)):
            error_type = AuthorError if self.is_by_rule else llm.ToolError  # a rule speaks a ToolError
            raise error_type(f"{self.name} is not allowed until the call is {state_key}.")
        self.is_builtin = is_builtin_tool(tool)
        function_call = self.run.function_call
        with _convert_argument_errors(self.name) if self.is_by_rule else nullcontext():
            positional, named = llm.utils.prepare_function_arguments(
                fnc=tool, json_arguments=function_call.arguments, call_ctx=self.run, fnc_call=function_call
            )
        self.has_started = True
        value = await maybe_await(tool(*positional, **named))
        if isinstance(value, llm.ToolResult):
            value, self.needs_reply = value.output, value.reply_required
        self.value = _extract_handoff(value, self.run)

    def record_duration(self, seconds: float) -> None:
        self.duration_seconds = seconds

    def skip_reply(self) -> None:
        self.needs_reply = False

    def fail(self, message: str, *, is_speakable: bool = False) -> None:
        self.error, self.is_error_speakable = message, is_speakable

    def fail_as_repeat(self, message: str) -> None:
        self.error, self.is_repeat = message, True


@contextmanager
def _convert_argument_errors(tool_name: str) -> Iterator[None]:
    """A rule's arguments may be sensitive, and livekit quotes invalid ones in its log and its error."""
    try:
        with suppress_argument_logging():
            yield
    except llm.ToolError as error:
        cause = error.__cause__
        if cause is None:  # raised by a user's validator
            raise
        details = format_validation_error(cause) if isinstance(cause, ValidationError) else str(cause)
        raise AuthorError(f"the variables do not fit the arguments of {tool_name}: {details}") from None


def _extract_handoff(value: Any, run: ToolRunContext) -> Any:
    """In livekit-agents a tool hands off by returning an agent, alone or in a tuple with a message."""
    parts = value if isinstance(value, tuple) else (value,)
    targets = [part for part in parts if isinstance(part, agents.Agent | Agent)]
    if not targets:
        return value
    other_parts = [part for part in parts if part is not targets[0]]
    request_handoff(run, targets[0], other_parts[0] if other_parts else None)
    return None
