"""Runs an agent on a payload, with no call."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.graph.errors import HookError, SubtaskError, describe_exception
from hookflash.graph.events import Event, SayEvent
from hookflash.graph.graph import Graph
from hookflash.graph.payloads import validate_payload
from hookflash.graph.rules import Handoff
from hookflash.providers.clients import close_shared_clients
from hookflash.session.agent_api.subtask_results import build_result
from hookflash.session.agent_session import AgentSession
from hookflash.session.core.delegate_run import DelegateRun
from hookflash.tasks import maybe_await, now

_DEFAULT_TIMEOUT_SECONDS = 60.0


@dataclass(frozen=True)
class HandoffResult:
    success: bool
    agent: str
    response: str
    """Everything that the agent said."""
    value: Any
    """An instance of the agent's `returns` schema, or else its fields."""
    error: str | None
    duration_ms: int


async def run_agent(
    target: Agent | Handoff,
    payload: Any = None,
    *,
    app: App | None = None,
    llm: Any = None,
    state: Mapping[str, Any] | None = None,
    userdata: Any = None,
    timeout: float | None = None,
) -> HandoffResult:
    """If `target` is a `Handoff`, its schema, `on_handoff` and timeout apply too.

    An invalid `payload` raises `HandoffValidationError`. Any later failure is in the result.
    """
    route = target if isinstance(target, Handoff) else Handoff(target)
    graph = Graph(app or App(), entry=route.to)
    agent, run = graph.entry, DelegateRun()
    payload = validate_payload(payload, agent.name, route.schema, agent.accepts)
    parent = AgentSession(graph, payload=payload, llm=llm, state=state, userdata=userdata)
    session = parent.create_delegate_session(agent, payload, run)
    events: list[Event] = []
    session.subscribe(events.append)
    started_at, value = now(), None
    try:
        async with asyncio.timeout(timeout or route.timeout or _DEFAULT_TIMEOUT_SECONDS):
            await _run_handoff_hook(route, session, payload)
            await session.run()
        if run.result is not None:
            value = build_result(session.agent, run.result)
    except TimeoutError:
        run.set_failure(f"{agent.name} timed out")
    except (HookError, SubtaskError) as error:
        run.set_failure(str(error))
    finally:
        await session.aclose()
    response = " ".join(event.text for event in events if isinstance(event, SayEvent))
    failure = None if value is not None else run.failure or f"{agent.name} ended without a result"
    return HandoffResult(
        failure is None, agent.name, response, value, failure, round(1000 * (now() - started_at))
    )


async def _run_handoff_hook(route: Handoff, session: AgentSession, payload: Any) -> None:
    if route.on_handoff is None:
        return
    try:
        await maybe_await(route.on_handoff(session.create_agent_context(), payload))
    except Exception as error:
        raise HookError(f"on_handoff to {session.agent.name} failed: {describe_exception(error)}") from error


def run_agent_sync(target: Agent | Handoff, payload: Any = None, **options: Any) -> HandoffResult:
    """Run `run_agent` on an event loop in another thread, so that it works inside a running loop too."""

    async def run_and_close_clients() -> HandoffResult:
        try:
            return await run_agent(target, payload, **options)
        finally:
            await close_shared_clients()

    with ThreadPoolExecutor(1) as executor:
        return executor.submit(asyncio.run, run_and_close_clients()).result()
