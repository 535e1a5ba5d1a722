"""`CallHost`: admits a line, and creates the session, observers and call control for it."""

from __future__ import annotations

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from hookflash.desk.admission import AdmissionController, EventLoopLagMonitor
from hookflash.desk.conference.bridge import ConferenceBridge
from hookflash.desk.conference.dialing import dial_with_deadline
from hookflash.desk.conference.legs import LegProvider, WebSocketLegProvider
from hookflash.desk.conference.reconnectable_line import ReconnectableLine
from hookflash.desk.conference.recording_sink import MaskedRecording
from hookflash.desk.control.action_router import ActionRouter
from hookflash.desk.errors import CallRefused, RefusalReason, log_task_error
from hookflash.desk.escalation.live_call import HANGUP_TIMEOUT_SECONDS
from hookflash.desk.escalation.runner import run_escalation
from hookflash.desk.queue_service import QueueService
from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.graph.destinations import resolve_destination
from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph
from hookflash.graph.payloads import validate_payload
from hookflash.graph.rules import Target
from hookflash.lines.line import Dialer, DialOutcome, Line
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.session.agent_session import AgentSession
from hookflash.session.core.escalation import EscalationOptions
from hookflash.store.store import Store
from hookflash.tasks import TaskSet

__all__ = ["CallHost", "CallRefused", "PlacedCall"]

logger = logging.getLogger(__name__)

MIN_CALLS_FOR_OVERLOAD = 10
"""With fewer calls, event loop lag has another cause, and refusing a call would not reduce it."""


@dataclass(frozen=True)
class PlacedCall:
    outcome: DialOutcome
    call_id: str | None = None


@dataclass(frozen=True)
class HostedCall:
    id: str
    session: AgentSession


@asynccontextmanager
async def _close_if_cancelled(session: AgentSession) -> AsyncIterator[None]:
    try:
        yield
    except asyncio.CancelledError:
        await session.aclose("shutdown")
        raise


async def _wait_for_line_end(line: Line, session: AgentSession) -> None:
    """Return when `session` has closed, or has lost its connection and awaits another."""
    if isinstance(line, ReconnectableLine):
        await line.wait_until_disconnected()
    if session.closed or not isinstance(line, ReconnectableLine):
        await session.wait_closed()


async def _release_when_closed(session: AgentSession, cleanup: AsyncExitStack) -> None:
    async with cleanup:
        await session.wait_closed()


class CallHost:
    """Runs the calls of one process. Without a `store`, calls are not stored and cannot be escalated."""

    def __init__(
        self,
        graph: Graph | App | Agent,
        *,
        store: Store | None = None,
        max_calls: int = 100,
        **session_defaults: Any,
    ) -> None:
        self.graph = Graph.of(graph)
        self.store = store
        self.dialer: Dialer | None = None
        self.lag_monitor = EventLoopLagMonitor()
        self.websocket_legs = WebSocketLegProvider()
        self.leg_provider: LegProvider = self.websocket_legs
        self.action_router: ActionRouter | None = None
        self._session_defaults = session_defaults
        if store is not None:
            queue_service = QueueService(self.graph.app, store, session_defaults.get("now"))
            self.action_router = ActionRouter(store, queue_service, lambda: self.leg_provider)
            session_defaults.setdefault("checkpoints", store.checkpoints)
        self._calls: dict[str, HostedCall] = {}
        self._reconnectable_calls: dict[str, tuple[ReconnectableLine, AgentSession]] = {}  # by thread ID
        self._admission = AdmissionController(self.lag_monitor, max_calls, MIN_CALLS_FOR_OVERLOAD)
        self._observer_factory = CallObserverFactory(store, self.graph.app)
        self._tasks = TaskSet(log_task_error)
        self._exit_stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._exit_stack.enter_async_context(self._observer_factory)
        if self.action_router is not None:
            await self._exit_stack.enter_async_context(self.action_router.run_background_tasks())
        self._tasks.spawn(self.lag_monitor.run())
        self._exit_stack.push_async_callback(self._tasks.aclose)
        self._exit_stack.push_async_callback(self.drain, 0)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit_stack.aclose()

    @property
    def calls(self) -> Mapping[str, HostedCall]:
        """The live calls, by call ID."""
        return self._calls

    @property
    def max_calls(self) -> int:
        return self._admission.max_calls

    @max_calls.setter
    def max_calls(self, max_calls: int) -> None:
        self._admission.set_max_calls(max_calls)

    @property
    def is_draining(self) -> bool:
        return self._admission.is_draining

    @is_draining.setter
    def is_draining(self, is_draining: bool) -> None:
        self._admission.set_draining(is_draining)

    @property
    def refusal_reason(self) -> RefusalReason | None:
        return self._admission.refusal_reason

    @property
    def is_accepting(self) -> bool:
        return self.refusal_reason is None

    @property
    def load(self) -> float:
        return self._admission.load

    async def answer(
        self,
        line: Line,
        *,
        entry: Target | None = None,
        payload: Any = None,
        state: Mapping[str, Any] | None = None,
        thread_id: str | None = None,
        call_id: str | None = None,
        admitted: bool = False,
    ) -> None:
        """Run a call on `line` until it ends.

        If this raises `CallRefused`, `line` is unchanged and its transport must reject the call.
        Pass `admitted=True` to skip admission control for a call that the transport has already accepted.

        If the connection is lost while a human agent has the call, this returns and the call stays live. The
        next line with the same `thread_id` takes its place.
        """
        if thread_id in self._reconnectable_calls and await self._reconnect_call(thread_id, line):
            return
        self._admission.acquire_slot(is_reserved=admitted)
        await self._run_call(
            line, call_id=call_id, entry=entry, payload=payload, state=state, thread_id=thread_id
        )

    async def place_call(
        self,
        destination: str,
        *,
        entry: Target | None = None,
        payload: Any = None,
        state: Mapping[str, Any] | None = None,
        timeout: float = 30,
    ) -> PlacedCall:
        """Dial the configured `destination`. An answered call continues in a background task."""
        address = resolve_destination(self.graph.app, destination)
        agent = self.graph.entry if entry is None else self.graph.resolve(entry)
        if payload is not None:
            validate_payload(payload, agent.name, agent.accepts)
        if self.dialer is None:
            raise AuthorError("calls cannot be placed without a phone line; start with --sip, or as a worker")
        self._admission.acquire_slot()
        line = None
        try:
            result = await dial_with_deadline(self.dialer, address, timeout)
            line = result.line
        finally:
            if line is None:
                self._admission.release_slot()
        if line is None:
            return PlacedCall(result.outcome)
        call_id = uuid.uuid4().hex
        self._tasks.spawn(self._run_call(line, call_id=call_id, entry=agent, payload=payload, state=state))
        return PlacedCall(result.outcome, call_id)

    async def drain(self, timeout: float) -> None:
        """Refuse new calls, wait up to `timeout` seconds for the live calls, then end those that remain."""
        self._admission.set_draining(True)
        if not await self._admission.wait_until_idle(timeout):
            closing = [call.session.aclose("shutdown") for call in self._calls.values()]
            await asyncio.gather(*closing, return_exceptions=True)
            await self._admission.wait_until_idle(HANGUP_TIMEOUT_SECONDS)

    async def escalate(self, session: AgentSession, request: EscalationOptions) -> None:
        """Run an escalation of one of this host's sessions. The session calls this as its `desk`."""
        assert self.action_router is not None
        call = self.action_router.calls[session.id]
        await run_escalation(call, request, self.action_router.queue_service, self.dialer)

    async def _run_call(self, line: Line, **session_options: Any) -> None:
        """Run a call and release its admission slot. An exception is logged and ends only this call."""
        try:
            async with AsyncExitStack() as cleanup:
                cleanup.callback(self._admission.release_slot)
                cleanup.push_async_callback(line.hang_up, "error")
                thread_id = session_options.get("thread_id")
                # A leg in a LiveKit room cannot follow the caller, who reconnects in a new room.
                if thread_id and self.action_router and self.leg_provider is self.websocket_legs:
                    line = ReconnectableLine(line, lambda: self._has_human_agent(session))
                session = self._create_session(ConferenceBridge(line), session_options, cleanup)
                if thread_id and isinstance(line, ReconnectableLine):
                    self._reconnectable_calls[thread_id] = line, session
                    cleanup.callback(self._remove_reconnectable_call, thread_id, session)
                async with _close_if_cancelled(session):
                    await session.start()
                    await _wait_for_line_end(line, session)
                if not session.closed:
                    self._tasks.spawn(_release_when_closed(session, cleanup.pop_all()))
        except Exception:
            logger.exception("a call failed")

    async def _reconnect_call(self, thread_id: str, connection: Line) -> bool:
        """Run the call of `thread_id` on `connection`. Return False if it does not await such a line."""
        line, session = self._reconnectable_calls[thread_id]
        if not line.is_awaiting_reconnect:
            return False
        if (connection.kind, connection.has_audio) != (line.kind, line.has_audio):
            await session.aclose("superseded")
            return False
        line.replace_connection(connection)
        async with _close_if_cancelled(session):
            await _wait_for_line_end(line, session)
        return True

    def _has_human_agent(self, session: AgentSession) -> bool:
        call = self.action_router.calls.get(session.id) if self.action_router else None
        return call is not None and call.human_agent is not None and not session.closed

    def _remove_reconnectable_call(self, thread_id: str, session: AgentSession) -> None:
        if (entry := self._reconnectable_calls.get(thread_id)) and entry[1] is session:
            del self._reconnectable_calls[thread_id]

    def _create_session(
        self, bridge: ConferenceBridge, session_options: dict[str, Any], cleanup: AsyncExitStack
    ) -> AgentSession:
        """Create and register a session, and push the release of each of its resources onto `cleanup`."""
        if session_options["call_id"] in self._calls:
            raise AuthorError(f"call {session_options['call_id']!r} is already live")
        overrides = {name: value for name, value in session_options.items() if value is not None}
        desk = self if self.action_router else None
        session = AgentSession(self.graph, bridge, desk=desk, **self._session_defaults | overrides)
        self._calls[session.id] = HostedCall(session.id, session)
        cleanup.callback(self._calls.pop, session.id)
        observers = self._observer_factory.observe_session(session)
        cleanup.callback(observers.close, "error")
        if observers.recording is not None:
            bridge.start_recording(MaskedRecording(observers.recording, session.is_audio_sensitive))
        if self.action_router is not None:
            self.action_router.add_call(session, bridge)
            cleanup.push_async_callback(self.action_router.close_call, session.id)
        cleanup.push_async_callback(session.aclose, "error")
        return session
