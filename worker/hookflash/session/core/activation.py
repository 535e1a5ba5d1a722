"""An activation: the state of one agent from its entry to its exit."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from livekit.agents.llm import ChatMessage, FunctionToolCall

from hookflash.dialog.reply_policy import RouterOrigin, TurnTrigger
from hookflash.dialog.state import DialogState
from hookflash.graph.agent import Agent
from hookflash.graph.rules import Handoff
from hookflash.session.core.history import HistoryView
from hookflash.session.core.protocols import AgentAdapter, TurnLoopHandle
from hookflash.session.core.speech_handle import SpeechHandle
from hookflash.session.core.user_code import UserCodeTask, get_current_user_code

T = TypeVar("T")


@dataclass(frozen=True)
class ParentLink:
    """How a child returns the caller to its parent."""

    parent: Activation
    route: Handoff | None = None
    intent: str | None = None
    result: asyncio.Future[Any] | None = None
    """Set if a tool or hook awaits the child."""


@dataclass(frozen=True)
class SuspendedForm:
    """The unfinished form of a specialist that handed a side question back to its router."""

    dialog_state: DialogState
    router: RouterOrigin
    question_message_id: str


@dataclass(eq=False)
class TurnReading:
    """How the latest turn was interpreted and acted on, so that it can be read again with a continuation."""

    reader: Activation
    state_before: DialogState
    history_length: int
    first_message_id: str
    text: str
    masked_text: str
    intent: str | None = None
    later_messages: list[ChatMessage] = field(default_factory=list)
    """Continuations that were read after the turn had been acted on."""
    has_side_effects: bool = False
    is_rerouted: bool = False
    tool_calls: Sequence[FunctionToolCall] = ()
    target_name: str | None = None
    """The agent that the turn was handed off to."""

    def is_owned_by(self, activation: Activation) -> bool:
        """True for the reader, and for an activation that re-entered it."""
        return self.reader.dialog_state is activation.dialog_state

    def record_intent(self, intent: str | None) -> None:
        self.intent = intent

    def record_side_effect(self) -> None:
        self.has_side_effects = True

    def record_tool_calls(self, tool_calls: Sequence[FunctionToolCall]) -> None:
        if self.target_name is None:
            self.tool_calls = tool_calls

    def record_handoff(self, target_name: str) -> None:
        self.target_name = self.target_name or target_name

    def record_reroute(self) -> None:
        self.is_rerouted = True

    def add_continuation(self, text: str, masked_text: str, message: ChatMessage) -> None:
        self.text, self.masked_text = f"{self.text} {text}", f"{self.masked_text} {masked_text}"
        self.later_messages.append(message)


@dataclass(eq=False)
class Activation:
    dialog_state: DialogState
    view: HistoryView
    link: ParentLink | None = None
    router: RouterOrigin | None = None
    summary: str | None = None
    fallback: Activation | None = None
    """Takes the caller back if this agent's models fail before it has been heard."""
    agent_adapter: AgentAdapter | None = None
    reading: TurnReading | None = None
    suspended_form: SuspendedForm | None = None

    trigger: TurnTrigger | None = TurnTrigger.ENTRY
    requested_replies: list[SpeechHandle] = field(default_factory=list)
    """Calls of `generate_reply`, which one generation answers together."""
    has_greeted: bool = False
    """Its greeting or opening has begun to play, or is not needed."""
    has_spoken: bool = False
    """It has queued speech since the caller's last turn."""
    has_run_tools: bool = False
    is_muted: bool = False
    has_exited: bool = False
    is_completing: bool = False
    child_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    entry_task: UserCodeTask | None = None
    turn_loop: TurnLoopHandle | None = None
    _resources: dict[type, Any] = field(default_factory=dict)
    _exit_callbacks: list[Callable[[], None]] = field(default_factory=list)

    @property
    def agent(self) -> Agent:
        return self.dialog_state.agent

    @property
    def can_speak(self) -> bool:
        return not (self.has_exited or self.is_muted)

    def attach_agent_adapter(self, adapter: AgentAdapter) -> None:
        self.agent_adapter = adapter
        self.dialog_state.set_agent(adapter.agent)

    def attach_turn_loop(self, turn_loop: TurnLoopHandle) -> None:
        self.turn_loop = turn_loop

    def attach_entry_task(self, task: UserCodeTask) -> None:
        self.entry_task = task

    def cancel_entry_task(self) -> None:
        """Cancel `on_enter`, unless it is the calling code."""
        if self.entry_task is not None and self.entry_task is not get_current_user_code():
            self.entry_task.cancel()

    def get_or_create_resource(self, resource_type: type[T], create: Callable[[], T]) -> T:
        if resource_type not in self._resources:
            self._resources[resource_type] = create()
        resource: T = self._resources[resource_type]
        return resource

    def add_exit_callback(self, callback: Callable[[], None]) -> None:
        self._exit_callbacks.append(callback)

    def start_turn_loop(self) -> None:
        assert self.turn_loop is not None
        self.is_muted = False
        self.turn_loop.start()

    def mute(self) -> None:
        self.is_muted = True

    def schedule_turn(self, trigger: TurnTrigger) -> None:
        self.trigger = trigger

    def schedule_turn_if_idle(self, trigger: TurnTrigger) -> None:
        self.trigger = self.trigger or trigger

    def take_trigger(self) -> TurnTrigger:
        trigger, self.trigger = self.trigger or TurnTrigger.STATE_CHANGE, None
        return trigger

    def set_reading(self, reading: TurnReading | None) -> None:
        self.reading = reading

    def record_side_effect(self) -> None:
        """Make the interpretation of its latest turn irreversible."""
        if self.reading is not None and self.reading.is_owned_by(self):
            self.reading.record_side_effect()

    def set_has_greeted(self, has_greeted: bool) -> None:
        self.has_greeted = has_greeted

    def set_has_spoken(self, has_spoken: bool) -> None:
        self.has_spoken = has_spoken

    def set_fallback(self, fallback: Activation) -> None:
        self.fallback = fallback

    def disable_fallback(self) -> None:
        self.fallback = None

    def request_reply(self, handle: SpeechHandle) -> None:
        self.requested_replies.append(handle)

    def take_requested_replies(self) -> list[SpeechHandle]:
        handles, self.requested_replies = self.requested_replies, []
        return handles

    def requeue_replies(self, handles: Sequence[SpeechHandle]) -> None:
        self.requested_replies[:0] = [handle.copy_request() for handle in handles if not handle.is_dropped]

    def drop_replies(self) -> None:
        for handle in self.take_requested_replies():
            handle.drop()

    def mark_reply_started(self) -> None:
        self.has_greeted, self.has_run_tools = True, False

    def mark_tools_started(self, tool_calls: Sequence[FunctionToolCall]) -> None:
        self.has_run_tools = True
        self.disable_fallback()
        self.record_side_effect()
        if self.reading is not None:
            self.reading.record_tool_calls(tool_calls)

    def begin_completion(self) -> None:
        self.is_completing = True

    def resume_after_completion(self) -> None:
        self.is_completing, self.trigger = False, TurnTrigger.STATE_CHANGE

    def abandon_turn(self) -> None:
        self.drop_replies()
        self.trigger, self.is_completing = None, False

    def resume_after_hold(self) -> None:
        self.dialog_state.reset_failures()
        self.trigger, self.has_spoken, self.has_greeted = TurnTrigger.RETURN, False, True

    def resume_after_child(self) -> None:
        self.dialog_state.clear_pending_question()
        self.has_spoken = False
        self.record_side_effect()

    def mark_exited(self) -> None:
        self.has_exited = True
        while self._exit_callbacks:
            self._exit_callbacks.pop()()
        if self.fallback is not None:
            self.fallback.disable_fallback()
        self.drop_replies()

    def create_reentry(self) -> Activation:
        """Return a muted activation of this exited agent, with the same state and history."""
        return Activation(
            self.dialog_state,
            self.view,
            router=self.router,
            summary=self.summary,
            agent_adapter=self.agent_adapter,
            reading=self.reading,
            suspended_form=self.suspended_form,
            has_greeted=True,
            is_muted=True,
        )
