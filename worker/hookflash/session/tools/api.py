"""The functions that tools call. Each request takes effect when the tool's batch is over."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from livekit.agents import Agent as LiveKitAgent
from livekit.agents import RunContext, llm
from pydantic_core import to_json

from hookflash.graph.errors import AuthorError
from hookflash.graph.history import History, HistoryMode
from hookflash.graph.rules import Target
from hookflash.graph.tools import READ_ONLY_ATTRIBUTE, REQUIRES_ATTRIBUTE
from hookflash.session.agent_api.context import AgentContext
from hookflash.session.core.escalation import EscalationOptions
from hookflash.session.livekit_adapters.run_context import ToolRunContext
from hookflash.session.livekit_adapters.wrapping import wrap_if_livekit_agent


def function_tool(
    function: Callable[..., Any] | None = None,
    *,
    requires: str | None = None,
    read_only: bool = False,
    **options: Any,
) -> Any:
    """livekit's decorator. With `requires`, the tool runs only once code has set that key of the state.

    `read_only` declares that it has no side effects, so its start is not committed and a resumed call may
    repeat it.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        tool = llm.function_tool(function, **options)
        for target in (function, tool):  # livekit rebuilds a method's tool from its function
            setattr(target, REQUIRES_ATTRIBUTE, requires)
            setattr(target, READ_ONLY_ATTRIBUTE, read_only)
        return tool

    return decorate if function is None else decorate(function)


def context(run: RunContext[Any]) -> AgentContext:
    return _require_own_context(run).agent_context


def request_handoff(
    run: RunContext[Any],
    agent: Target | LiveKitAgent,
    returns: Any = None,
    *,
    announce: str | None = None,
    payload: Any = None,
    history: History | HistoryMode | None = None,
    summary: str | None = None,
    come_back: bool = False,
) -> None:
    """Hand the caller to `agent` without interrupting the current reply.

    `returns` becomes the tool's output, and the new agent replies to it. Raises `HandoffError` at once if
    `payload` is invalid or `agent` may not be entered. If that is not caught, the LLM gets its message.
    """
    run = _require_own_context(run)
    if returns is not None and not isinstance(returns, str):
        returns = to_json(returns, fallback=str).decode()
    request = run.transition_factory.create_handoff(
        run.activation,
        wrap_if_livekit_agent(agent),
        payload=payload,
        history=History.of(history) if history else None,
        summary=summary,
        announce=announce,
        come_back=come_back,
        returns=returns,
    )
    run.request_transition(request)


def request_escalation(
    run: RunContext[Any],
    queue: str = "default",
    *,
    reason: str = "",
    priority: int = 0,
    skills: Sequence[str] = (),
    announce: str | None = None,
    then: Target | None = None,
) -> None:
    """Pass the caller to a human agent from `queue`."""
    run = _require_own_context(run)
    options = EscalationOptions(queue, reason, priority, tuple(skills), then)
    run.request_transition(run.transition_factory.create_escalation(run.activation, options, announce))


def request_transfer(run: RunContext[Any], destination: str, *, announce: str | None = None) -> None:
    """Send a phone caller to one of the app's destinations, and leave the call."""
    run = _require_own_context(run)
    run.request_transition(run.transition_factory.create_transfer(run.activation, destination, announce))


@llm.function_tool
async def end_call(run: RunContext[Any]) -> None:
    """End the call, once the caller has nothing more to ask. Say goodbye in the same reply."""
    own_run = _require_own_context(run)
    own_run.request_transition(own_run.transition_factory.create_hangup(own_run.activation))


setattr(end_call, READ_ONLY_ATTRIBUTE, True)  # a call can end while the store is down


def _require_own_context(run: RunContext[Any]) -> ToolRunContext:
    if not isinstance(run, ToolRunContext):
        raise AuthorError(f"run is a {type(run).__name__}; pass the RunContext that hookflash gave the tool")
    return run
