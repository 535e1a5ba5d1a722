"""Opens a session and closes it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

from hookflash.dialog.slot_filling import store_trusted_values
from hookflash.graph.app import App
from hookflash.graph.events import CloseEvent
from hookflash.graph.payloads import get_payload_fields, validate_payload
from hookflash.lines.line import Line
from hookflash.session.agent_api.context import AgentContextFactory
from hookflash.session.agent_api.delegates import DelegateRunner
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.phases import Phase, PhaseMachine
from hookflash.session.core.protocols import TranscriptSpeculator
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import StartRequest
from hookflash.session.core.user_code import UserCodeRunner
from hookflash.session.core.user_state import UserState
from hookflash.session.handoff.checkpoint import Checkpointer
from hookflash.session.handoff.controller import HandoffController
from hookflash.session.livekit_adapters.agent_adapter import instantiate_livekit_agent
from hookflash.session.media.silence_monitor import SilenceMonitor
from hookflash.session.media.user_input import UserInput
from hookflash.session.tools.executor import ToolExecutor
from hookflash.session.turn.resume import ResumeRunner
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import StateCondition, TaskSet, maybe_await


@dataclass(eq=False, kw_only=True)
class SessionLoader:
    """Creates the userdata, loads the thread's checkpoint and runs `on_call_start`, in that order."""

    app: App
    is_delegate: bool
    checkpointer: Checkpointer | None
    resume_runner: ResumeRunner
    stack: ActivationStack
    user_state: UserState
    contexts: DialogContextFactory
    user_code: UserCodeRunner
    agent_contexts: AgentContextFactory
    _resources: AsyncExitStack = field(init=False, default_factory=AsyncExitStack)

    async def load_activations(self) -> list[Activation]:
        resumed = [] if self.is_delegate else await self._load_call()
        activations = resumed or [self._prepare_entry_agent()]
        for activation in activations:
            instantiate_livekit_agent(activation)
        if self.checkpointer is not None:
            saved = self.checkpointer.escalation
            self.resume_runner.schedule_resume(activations[-1], saved.to_options() if saved else None)
        return activations

    async def close_userdata(self) -> None:
        await self._resources.aclose()

    async def _load_call(self) -> list[Activation]:
        if self.user_state.userdata is None and self.app.userdata is not None:
            async with asyncio.timeout(self.app.limits.hook_timeout):
                userdata = self.app.userdata()
                if isinstance(userdata, AbstractAsyncContextManager):
                    userdata = await self._resources.enter_async_context(userdata)
                self.user_state.set_userdata(await maybe_await(userdata))
        resumed = await self.checkpointer.load_checkpoint() if self.checkpointer else []
        if hook := self.app.on_call_start:
            context = self.agent_contexts.create_context(self.stack.active)
            await self.user_code.run_blocking_hook(
                "on_call_start", self.stack.active.agent.name, lambda: hook(context)
            )
        return resumed

    def _prepare_entry_agent(self) -> Activation:
        dialog_state, agent = self.stack.active.dialog_state, self.stack.active.agent
        self.user_state.check_entry(agent)
        dialog_state.set_payload(validate_payload(dialog_state.payload, agent.name, agent.accepts))
        context = self.contexts.create_context(dialog_state)
        store_trusted_values(get_payload_fields(dialog_state.payload), dialog_state, context)
        return self.stack.active


@dataclass(eq=False, kw_only=True)
class SessionLifecycle:
    close_timeout: float
    line: Line
    audio_line: Line
    """`line` behind an echo filter, if it needs one."""
    loader: SessionLoader
    checkpointer: Checkpointer | None
    controller: HandoffController
    silence_monitor: SilenceMonitor
    user_input: UserInput
    playout: PlayoutQueue
    speculator: TranscriptSpeculator
    tool_executor: ToolExecutor
    delegates: DelegateRunner
    stack: ActivationStack
    transitions: TransitionQueue
    phases: PhaseMachine
    events: EventBus
    tasks: TaskSet
    changes: StateCondition
    close_models: Callable[[], Awaitable[None]]
    _controller_task: asyncio.Task[None] | None = field(init=False, default=None)
    _close_task: asyncio.Task[None] | None = field(init=False, default=None)

    async def open(self) -> Exception | None:
        """Return the error that kept the session from starting, if there was one."""
        self.audio_line.attach(self.user_input)
        if self.phases.is_closing:
            return None
        task = self.tasks.spawn(self._start())
        task.add_done_callback(lambda _: self.changes.notify())
        await self.changes.wait_until(
            lambda: self.phases.is_closing or (task.done() and not self.transitions.has_pending)
        )
        return task.result() if task.done() and not task.cancelled() else None

    def save_checkpoint_if_stable(self) -> None:
        if self.checkpointer and self.phases.phase is not Phase.SWAPPING and not self.phases.is_closing:
            self.checkpointer.save_checkpoint()

    def request_close(self, reason: str) -> None:
        if self.phases.is_closing:
            return
        self.user_input.stop_recognition()
        if self.checkpointer:
            self.checkpointer.prepare_close(reason)
        self.phases.transition_to(Phase.CLOSING)
        self._close_task = asyncio.create_task(self._close(reason, self.tool_executor.has_running_batches))
        self.playout.interrupt(lambda _: True)
        self.speculator.discard_generations()
        self.stack.active.cancel_entry_task()
        if self.checkpointer:
            self.checkpointer.save_checkpoint()  # with the speech as far as it was played

    async def _start(self) -> Exception | None:
        try:
            self.user_input.start_recognition()
            self.transitions.submit_start(StartRequest(await self.loader.load_activations()))
        except Exception as error:
            self.events.report_error("session", error)
            return error
        if not self.phases.is_closing:
            self._controller_task = self.tasks.spawn(self.controller.run())
            if self.line.prompts_silence or self.line.has_audio:
                self.tasks.spawn(self.silence_monitor.run())
        return None

    async def _close(self, reason: str, had_running_tools: bool) -> None:
        try:
            await self._run_cleanup(self.line.hang_up(reason))
            if self._controller_task is not None:
                await asyncio.wait([self._controller_task])
            self.transitions.abandon_transitions()
            await self.tool_executor.wait_for_batches()
            if self.checkpointer and had_running_tools:
                self.checkpointer.save_checkpoint()
            await self.delegates.wait_for_delegates()  # each is closing too, with the same timeouts
            await self.tasks.aclose()
            await self._run_cleanup(self.loader.close_userdata())
            await self._run_cleanup(self.close_models())
        finally:
            self.events.emit_event(CloseEvent(reason))
            self.phases.transition_to(Phase.CLOSED)

    async def _run_cleanup(self, cleanup: Awaitable[Any]) -> None:
        try:
            await asyncio.wait_for(cleanup, self.close_timeout)
        except Exception as error:
            self.events.report_error("session", error)
