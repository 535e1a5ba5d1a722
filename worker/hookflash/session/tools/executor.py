"""Runs batches of tool calls, for an LLM or for a rule.

A batch belongs to the call, not to the agent, so a tool that has started finishes once and is recorded.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from livekit.agents import llm

from hookflash.dialog.tool_arguments import find_unconfirmed_arguments
from hookflash.graph.app import Limits
from hookflash.graph.errors import HookflashError
from hookflash.livekit_compat.agent_binding import translate_agent_task_error
from hookflash.session.core.activation import Activation
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.field_recorder import FieldRecorder
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import HandoffRequest, Transition
from hookflash.session.core.user_code import UserCodeRunner
from hookflash.session.core.user_state import UserState
from hookflash.session.livekit_adapters.run_context import RunContextFactory
from hookflash.session.tools.builtin_tool import DUPLICATE_TRANSITION_ERROR, is_builtin_tool
from hookflash.session.tools.invocation import ToolInvocation, may_have_side_effects
from hookflash.session.tools.repeat_guard import RepeatGuard
from hookflash.session.tools.result_recorder import ToolResultRecorder
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import TaskSet, now

_ON_HOLD_ERROR = (
    "The call is on hold, so it was not transferred, escalated or ended. The tool's other effects stand."
)
_UNCONFIRMED_ARGUMENTS_ERROR = (
    "{tool_name} was not run, because the caller has not confirmed: {field_names}. The read-back follows "
    "your reply, so do not ask for it yourself. Call {tool_name} again after the caller has confirmed."
)


@dataclass
class ToolBatch:
    invocations: list[ToolInvocation]
    transition: Transition | None = None
    """The first transition that a tool requested, in call order."""


@dataclass(eq=False, kw_only=True)
class ToolExecutor:
    limits: Limits
    run_contexts: RunContextFactory
    repeat_guard: RepeatGuard
    result_recorder: ToolResultRecorder
    field_recorder: FieldRecorder
    user_code: UserCodeRunner
    user_state: UserState
    transitions: TransitionQueue
    phases: PhaseMachine
    events: EventBus
    tasks: TaskSet
    _running: set[asyncio.Task[None]] = field(init=False, default_factory=set)

    async def run_batch(
        self,
        activation: Activation,
        tool_calls: Sequence[llm.FunctionToolCall],
        tools: Mapping[str, Any],
        reply: SpeechSegment | None = None,
        *,
        is_read_only: bool = False,
        on_finish_while_closing: Callable[[ToolBatch], None] | None = None,
    ) -> ToolBatch:
        """`reply` is the LLM's speech that came with the calls, or None for a rule's call.

        Cancelling this coroutine does not cancel the tools. If the call closes before they finish,
        `on_finish_while_closing` gets the batch. `is_read_only` treats every tool as free of side effects.
        """
        runs = [
            self.run_contexts.create_run_context(activation, _create_chat_item(call), reply)
            for call in tool_calls
        ]
        batch = ToolBatch(
            [ToolInvocation(run, is_by_rule=reply is None, is_read_only=is_read_only) for run in runs]
        )

        async def run_and_notify() -> None:
            await self._run_invocations(activation, batch, tools)
            if on_finish_while_closing is not None and self.phases.is_closing:
                on_finish_while_closing(batch)

        task = self.tasks.spawn(run_and_notify())
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        await asyncio.wait([task])
        return batch

    @property
    def has_running_batches(self) -> bool:
        return bool(self._running)

    async def wait_for_batches(self) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=self.limits.close_timeout)

    async def _run_invocations(
        self, activation: Activation, batch: ToolBatch, tools: Mapping[str, Any]
    ) -> None:
        fields_before = dict(activation.dialog_state.fields)
        for stage in _split_into_stages(batch.invocations, tools):
            await asyncio.gather(*(self._run_invocation(invocation, tools) for invocation in stage))
        self.field_recorder.record_changes(activation.dialog_state, fields_before)
        for invocation in batch.invocations:
            transition = invocation.run.requested_transition
            if transition is None:
                continue
            if batch.transition is not None:
                invocation.fail(DUPLICATE_TRANSITION_ERROR)
            elif activation.has_exited or self.phases.is_closing:
                invocation.fail("Not done: the call had already moved on.")
                if isinstance(transition, HandoffRequest):
                    self.transitions.refuse_handoff(transition, "superseded")
            elif self._is_cancelled_by_hold(invocation):
                invocation.fail(_ON_HOLD_ERROR)
            else:
                batch.transition = transition
            self.result_recorder.record_result(invocation)

    async def _run_invocation(self, invocation: ToolInvocation, tools: Mapping[str, Any]) -> None:
        started_at, record = now(), None
        if not invocation.is_read_only and may_have_side_effects(tools.get(invocation.name)):
            if invocation.is_by_rule or self._check_arguments_confirmed(invocation):
                record = await self.repeat_guard.record_start(invocation)
            if record is None:
                self.result_recorder.record_result(invocation)
                return
        task = self.user_code.start(
            invocation.name, lambda: invocation.call_tool(tools, self.user_state), self.limits.tool_timeout
        )
        await task.wait()
        if record is not None:
            self.repeat_guard.record_outcome(record, invocation, task.error)
        invocation.record_duration(now() - started_at)
        if isinstance(task.error, llm.StopResponse):
            invocation.skip_reply()
        elif task.error is not None:
            invocation.run.cancel_transition()
            self._handle_error(invocation, task.error)
        if invocation.run.requested_transition is None:
            self.result_recorder.record_result(
                invocation
            )  # now, so a swap during a slower tool cannot lose it

    def _check_arguments_confirmed(self, invocation: ToolInvocation) -> bool:
        """If an argument is an unconfirmed value, request its read-back and fail `invocation`."""
        dialog_state = invocation.run.activation.dialog_state
        names = find_unconfirmed_arguments(invocation.run.function_call.arguments, dialog_state)
        if names:
            dialog_state.require_read_back(name for name in names if name not in dialog_state.unconfirmed)
            invocation.fail(
                _UNCONFIRMED_ARGUMENTS_ERROR.format(tool_name=invocation.name, field_names=", ".join(names))
            )
        return not names

    def _is_cancelled_by_hold(self, invocation: ToolInvocation) -> bool:
        """A handoff, and any transition from a rule's tool, is applied after the hold instead."""
        is_deferred = invocation.is_by_rule or isinstance(invocation.run.requested_transition, HandoffRequest)
        return self.phases.is_holding and not is_deferred

    def _handle_error(self, invocation: ToolInvocation, error: BaseException) -> None:
        if isinstance(error, llm.ToolError):
            invocation.fail(error.message, is_speakable=True)
            return
        error = translate_agent_task_error(error)
        self.events.report_error("tool", error, invocation.run.activation.agent.name)
        if isinstance(error, TimeoutError):
            invocation.fail(f"{invocation.name} timed out. It may or may not have taken effect.")
        else:
            invocation.fail(
                str(error) if isinstance(error, HookflashError) else "An internal error occurred."
            )


def _split_into_stages(
    invocations: list[ToolInvocation], tools: Mapping[str, Any]
) -> list[list[ToolInvocation]]:
    """Built-in tools record and confirm values, so they finish before a tool with side effects is checked."""
    builtin_calls = [item for item in invocations if item.name in tools and is_builtin_tool(tools[item.name])]
    if not builtin_calls or not any(may_have_side_effects(tools.get(item.name)) for item in invocations):
        return [invocations]
    builtin_names = {item.name for item in builtin_calls}
    return [builtin_calls, [item for item in invocations if item.name not in builtin_names]]


def _create_chat_item(tool_call: llm.FunctionToolCall) -> llm.FunctionCall:
    return llm.FunctionCall(
        call_id=tool_call.call_id,
        name=tool_call.name,
        arguments=tool_call.arguments or "{}",
        extra=tool_call.extra or {},
    )
