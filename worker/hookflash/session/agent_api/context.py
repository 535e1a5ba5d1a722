"""`AgentContext`: the call as one agent's hooks and tools may see and change it."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from typing import Any

from livekit.agents import llm

from hookflash.graph.calls import Caller
from hookflash.graph.graph import Graph
from hookflash.graph.history import History, HistoryMode
from hookflash.graph.rules import Target
from hookflash.lines.line import Line
from hookflash.session.agent_api.children import ChildRunner
from hookflash.session.agent_api.delegates import DelegateRunner
from hookflash.session.agent_api.speech_requests import SpeechRequests
from hookflash.session.agent_api.steps import go_to_step
from hookflash.session.agent_api.subtask_results import build_result
from hookflash.session.core.activation import Activation
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.history import ChatHistory, create_chat_context
from hookflash.session.core.protocols import SessionHandle
from hookflash.session.core.speech_handle import SpeechHandle
from hookflash.session.core.user_code import pause_timeout
from hookflash.session.core.user_state import UserState


@dataclass(frozen=True, kw_only=True)
class AgentContextFactory:
    """Holds the parts that an `AgentContext` forwards to."""

    session: SessionHandle
    graph: Graph
    line: Line
    user_state: UserState
    history: ChatHistory
    speech: SpeechRequests
    children: ChildRunner
    delegates: DelegateRunner
    events: EventBus

    def create_context(self, activation: Activation) -> AgentContext:
        return AgentContext(self, activation)


class AgentContext:
    def __init__(self, parts: AgentContextFactory, activation: Activation) -> None:
        self._parts = parts
        self._activation = activation
        self._idempotency_key: str | None = None

    @property
    def session(self) -> SessionHandle:
        """The call's `AgentSession`."""
        return self._parts.session

    @property
    def state(self) -> Any:
        return self._parts.user_state.state

    @property
    def userdata(self) -> Any:
        return self._parts.user_state.userdata

    @property
    def caller(self) -> Caller:
        return self._parts.line.caller

    @property
    def payload(self) -> Any:
        return self._activation.dialog_state.payload

    @property
    def fields(self) -> dict[str, Any]:
        """This agent's own variables, unmasked. They can be set and deleted."""
        return self._activation.dialog_state.fields

    @property
    def history(self) -> llm.ChatContext:
        """A copy of the conversation as this agent may see it."""
        return create_chat_context(self._activation.view.items)

    @property
    def step(self) -> str | None:
        step = self._activation.dialog_state.step
        return step.name if step else None

    @step.setter
    def step(self, name: str) -> None:
        go_to_step(self._activation, name, self._parts.events)

    @property
    def idempotency_key(self) -> str:
        """A UUID for this run of a tool. A repeat of a run whose outcome is unknown gets the same one."""
        self._idempotency_key = self._idempotency_key or str(uuid.uuid4())
        return self._idempotency_key

    def set_idempotency_key(self, key: str) -> None:
        self._idempotency_key = key

    def add_context(self, text: str) -> None:
        """Add a message that the LLM sees and the caller does not hear."""
        self._parts.history.add_note(self._activation.view, text)

    async def say(self, text: str, *, allow_interruptions: bool = True) -> SpeechHandle:
        """Queue `text`. It is spoken as given, not rendered as a template."""
        return self._parts.speech.queue_text(self._activation, text, interruptible=allow_interruptions)

    async def generate_reply(self, *, instructions: str = "") -> SpeechHandle:
        """Queue a reply from the LLM. Replies that are queued before the agent next speaks become one."""
        return self._parts.speech.queue_reply(self._activation, instructions)

    async def send_keys(self, keys: str) -> None:
        await self._parts.line.send_keys(keys)

    async def delegate(self, agent: Target, payload: Any = None, *, timeout: float = 10.0) -> Any:
        """Run a hidden subtask and return its result. Raise `SubtaskError` if it has none."""
        target = self._parts.graph.resolve(agent)
        with pause_timeout():
            fields = await self._parts.delegates.run_delegate(self._activation, target, payload, timeout)
            return build_result(target, fields)

    async def ask(
        self,
        agent: Target,
        payload: Any = None,
        *,
        announce: str | None = None,
        history: History | HistoryMode | None = None,
    ) -> Any:
        """Let a child talk to the caller, and return its result. Raise `SubtaskError` if it has none."""
        target, policy = self._parts.graph.resolve(agent), History.of(history) if history else None
        return await self._parts.children.run_child(self._activation, target, payload, announce, policy)
