"""Enters and exits activations. Every `on_enter` that starts gets exactly one `on_exit`."""

from collections.abc import Callable
from dataclasses import dataclass

from hookflash.dialog.reply_policy import TurnTrigger
from hookflash.graph.errors import HookError, SubtaskError
from hookflash.graph.events import AgentEvent, StepEvent
from hookflash.lines.line import Line
from hookflash.session.agent_api.context import AgentContextFactory
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.field_recorder import FieldRecorder
from hookflash.session.core.protocols import TurnLoopHandle
from hookflash.session.core.user_code import UserCodeRunner
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.livekit_adapters.agent_adapter import LiveKitAgentBinder
from hookflash.session.media.user_input import UserInput
from hookflash.session.tools.toolsets import set_up_toolsets
from hookflash.tasks import StateCondition, maybe_await


@dataclass(frozen=True, kw_only=True)
class Activator:
    create_turn_loop: Callable[[Activation], TurnLoopHandle]
    line: Line
    stack: ActivationStack
    turns: UserTurnQueue
    user_input: UserInput
    user_code: UserCodeRunner
    agent_contexts: AgentContextFactory
    agent_binder: LiveKitAgentBinder
    field_recorder: FieldRecorder
    events: EventBus
    changes: StateCondition

    def make_active(self, activation: Activation) -> None:
        self.stack.set_active(activation)
        activation.view.add_missing(self.turns.get_unanswered_messages())
        event = AgentEvent(activation.agent.name)
        self.events.emit_event(event)
        self.line.show(event.to_json())
        self.user_input.start_recognition()

    async def enter_agent(self, activation: Activation, timeout: float | None = None) -> HookError | None:
        """Push `activation` and run its `on_enter`. The caller then starts its turn loop."""
        self.stack.push(activation)
        activation.attach_turn_loop(self.create_turn_loop(activation))
        self.make_active(activation)
        self.field_recorder.record_changes(activation.dialog_state, {})
        if (step := activation.dialog_state.step) is not None:
            self.events.emit_event(StepEvent(activation.agent.name, step.name))
        task = self.user_code.start("on_enter", lambda: self._run_entry_code(activation), timeout or None)
        activation.attach_entry_task(task)
        await self.changes.wait_until(lambda: task.is_done or task.has_child)
        return self.user_code.report_hook_failure(task, activation.agent.name)

    async def reenter_agent(self, exited: Activation) -> Activation:
        """Enter an agent again with its state, and with no greeting."""
        activation = exited.create_reentry()
        await self.enter_agent(activation)
        activation.take_requested_replies()
        activation.start_turn_loop()
        activation.schedule_turn(TurnTrigger.STATE_CHANGE)
        return activation

    async def exit_agent(self, activation: Activation, reason: str) -> HookError | None:
        """Remove the top activation from the stack. It can still speak from `on_exit`."""
        assert activation.turn_loop is not None and activation.entry_task is not None
        activation.turn_loop.stop()
        activation.entry_task.cancel()
        if activation.link and (result := activation.link.result) and not result.done():
            result.set_exception(SubtaskError(f"{activation.agent.name} did not finish: {reason}"))
            result.exception()  # marks it as retrieved, because the tool that awaited it may have ended
        await activation.entry_task.wait()
        failure = None
        if (hook := activation.agent.on_exit) is not None:
            context = self.agent_contexts.create_context(activation)
            failure = await self.user_code.run_blocking_hook(
                "on_exit", activation.agent.name, lambda: hook(context)
            )
        self.stack.remove(activation)
        activation.mark_exited()
        self.changes.notify()
        return failure

    async def unwind_stack(self, reason: str) -> HookError | None:
        failure = None
        while self.stack.activations:
            failure = await self.exit_agent(self.stack.activations[-1], reason) or failure
        return failure

    async def _run_entry_code(self, activation: Activation) -> None:
        await self.agent_binder.bind_instance(activation)
        await set_up_toolsets(activation.agent)
        if (hook := activation.agent.on_enter) is not None:
            await maybe_await(hook(self.agent_contexts.create_context(activation)))
