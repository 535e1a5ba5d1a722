"""Loads the run-time options of a field before the caller is asked for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from livekit.agents import llm

from hookflash.dialog import runtime_options
from hookflash.dialog.reply_policy import TurnTrigger
from hookflash.graph.errors import AuthorError
from hookflash.graph.fields import Gather
from hookflash.graph.phrases import Phrases
from hookflash.graph.tools import get_tool_name
from hookflash.session.core.activation import Activation
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.user_code import UserCodeRunner
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.tools.executor import ToolExecutor
from hookflash.session.tools.rule_calls import collect_arguments, create_tool_call
from hookflash.session.turn.rule_actions import RuleActions
from hookflash.tasks import StateCondition, maybe_await


class _OptionsUnavailableError(Exception):
    """The source function failed in a way that the caller's answers cannot fix. It has been reported."""


@dataclass(frozen=True, kw_only=True)
class OptionLoader:
    tool_timeout: float
    executor: ToolExecutor
    user_code: UserCodeRunner
    rule_actions: RuleActions
    transitions: TransitionQueue
    output: AgentOutput
    phrases: Phrases
    contexts: DialogContextFactory
    events: EventBus
    changes: StateCondition

    def discard_stale_options(self, activation: Activation) -> None:
        dialog_state = activation.dialog_state
        if any(field.option_source is not None for field in dialog_state.gather):
            runtime_options.discard_stale_options(dialog_state, self.contexts.create_context(dialog_state))

    async def load_options(self, activation: Activation, field: Gather, trigger: TurnTrigger) -> None:
        """Resolve the options of `field`, and schedule the turn again. With none, say so and recover."""
        dialog_state = activation.dialog_state
        inputs = runtime_options.get_option_inputs(
            field, dialog_state, self.contexts.create_context(dialog_state)
        )
        try:
            values = (
                await self._call_source(activation, field.option_source)
                if callable(field.option_source)
                else inputs
            )
            resolved = runtime_options.resolve_options(field, values, inputs, self.phrases.offer_options)
        except llm.ToolError as error:
            self.output.say_text(activation, error.message, must_be_heard=True)
            self._recover(activation, field, runtime_options.find_field_to_change(field, dialog_state))
        except (_OptionsUnavailableError, AuthorError) as error:
            if isinstance(error, AuthorError):
                self.events.report_error("tool", error, activation.agent.name)
            self.output.say_template(activation, self.phrases.tool_failed, must_be_heard=True)
            self._recover(activation, field, None)
        else:
            if resolved.field.options:
                dialog_state.set_resolved_options(resolved)
                activation.schedule_turn_if_idle(trigger)
                return
            self.output.say_template(activation, self.phrases.no_options, must_be_heard=True)
            self._recover(activation, field, runtime_options.find_field_to_change(field, dialog_state))

    def _recover(self, activation: Activation, field: Gather, field_to_change: Gather | None) -> None:
        """Ask for `field_to_change` again, within its `max_retries`. With none, the agent fails."""
        activation.record_side_effect()
        if field_to_change is None:
            self.rule_actions.fail_agent(activation, f"There were no options for the {field.label}.")
            return
        activation.dialog_state.clear_field(field_to_change.name)
        activation.dialog_state.record_retry(field_to_change.name)
        activation.schedule_turn_if_idle(TurnTrigger.STATE_CHANGE)

    async def _call_source(self, activation: Activation, source: Any) -> Any:
        """Return the result of `source`. Raise its `ToolError`, or `_OptionsUnavailableError`."""
        scope = self.contexts.create_context(activation.dialog_state).build_scope(activation.dialog_state)
        if isinstance(source, llm.Tool):
            return await self._call_tool(activation, source, scope)
        return await self._call_function(activation, source, collect_arguments(source, scope))

    async def _call_tool(self, activation: Activation, tool: Any, scope: Mapping[str, Any]) -> Any:
        tool_call = create_tool_call(tool, scope)
        batch = await self.executor.run_batch(
            activation, [tool_call], {tool_call.name: tool}, is_read_only=True
        )
        await self._wait_for_turn(activation)
        invocation = batch.invocations[0]
        if invocation.error is None:
            return invocation.value
        raise llm.ToolError(invocation.error) if invocation.is_error_speakable else _OptionsUnavailableError

    async def _call_function(self, activation: Activation, function: Any, arguments: dict[str, Any]) -> Any:
        results = []

        async def call_function() -> None:
            results.append(await maybe_await(function(**arguments)))

        task = self.user_code.start(get_tool_name(function), call_function, self.tool_timeout)
        await task.wait()
        await self._wait_for_turn(activation)
        if task.error is None:
            return results[0]
        if isinstance(task.error, llm.ToolError):
            raise task.error
        self.events.report_error("tool", task.error, activation.agent.name)
        raise _OptionsUnavailableError

    async def _wait_for_turn(self, activation: Activation) -> None:
        await self.changes.wait_until(lambda: self.transitions.can_take_turn(activation))
