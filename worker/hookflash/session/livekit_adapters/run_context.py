"""The livekit `RunContext` that a tool receives."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from livekit.agents import llm

from hookflash.graph.errors import AuthorError
from hookflash.livekit_compat.detached_session import DetachedRunContext
from hookflash.session.agent_api.context import AgentContextFactory
from hookflash.session.agent_api.speech_requests import SpeechRequests
from hookflash.session.agent_api.tool_transitions import ToolTransitionFactory
from hookflash.session.core.activation import Activation
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.transitions import Transition
from hookflash.session.livekit_adapters.session_adapter import SessionAdapterFactory
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.media.user_activity import UserActivity
from hookflash.speech.playout import PlayoutQueue
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import StateCondition, TaskSet

_DEFAULT_MAX_FILLER_COUNT = 100


@dataclass(frozen=True, kw_only=True)
class RunContextFactory:
    """Holds the parts that a `ToolRunContext` forwards to."""

    agent_contexts: AgentContextFactory
    session_adapters: SessionAdapterFactory
    transition_factory: ToolTransitionFactory
    speech: SpeechRequests
    output: AgentOutput
    playout: PlayoutQueue
    activity: UserActivity
    events: EventBus
    tasks: TaskSet
    changes: StateCondition

    def create_run_context(
        self, activation: Activation, function_call: llm.FunctionCall, reply: SpeechSegment | None
    ) -> ToolRunContext:
        return ToolRunContext(self, activation, function_call, reply)


class ToolRunContext(DetachedRunContext):
    """Holds the transition that its tool requested until the tool's batch is over."""

    def __init__(
        self,
        parts: RunContextFactory,
        activation: Activation,
        function_call: llm.FunctionCall,
        reply: SpeechSegment | None,
    ) -> None:
        super().__init__(parts.session_adapters.get_adapter(activation), function_call)
        self.activation = activation
        self.agent_context = parts.agent_contexts.create_context(activation)
        self.transition_factory = parts.transition_factory
        self.requested_transition: Transition | None = None
        self._parts = parts
        self._reply = reply

    def request_transition(self, transition: Transition) -> None:
        self.requested_transition = transition

    def cancel_transition(self) -> None:
        self.requested_transition = None

    def disallow_interruptions(self) -> None:
        if self._reply is not None:
            self._reply.disallow_interruptions()

    async def wait_for_playout(self) -> None:
        if self._reply is not None:
            await self._parts.speech.create_handle(self._reply).wait_for_playout()

    async def update(self, message: Any, **_: Any) -> None:
        self.agent_context.add_context(f"{self.function_call.name} reports: {message}")

    @asynccontextmanager
    async def with_filler(
        self, source: Any, *, delay: float = 0, interval: float | None = None, max_steps: int | None = None
    ) -> AsyncIterator[None]:
        filler_count = (max_steps or _DEFAULT_MAX_FILLER_COUNT) if interval else 1
        task = self._parts.tasks.spawn(self._play_fillers(source, delay, interval or 0, filler_count))
        try:
            yield
        finally:
            task.cancel()

    def foreground(self) -> Any:
        raise AuthorError(
            "run.foreground() is not needed: the agent takes no other turn until a tool returns"
        )

    async def _play_fillers(self, source: Any, delay: float, interval: float, filler_count: int) -> None:
        parts = self._parts
        await asyncio.sleep(delay)
        for index in range(filler_count):
            await parts.changes.wait_until(
                lambda: parts.playout.is_idle and not parts.activity.has_pending_turn
            )
            try:
                text = source(index) if callable(source) else source
            except Exception as error:  # the tool continues without fillers
                parts.events.report_error("tool", error, self.activation.agent.name)
                return
            if isinstance(text, str):
                await parts.output.say_text(self.activation, text, is_filler=True).finished.wait()
            await asyncio.sleep(interval)
