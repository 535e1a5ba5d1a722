"""Executes a `Complete` rule: its tool, its response, and what follows it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from livekit.agents import llm
from pydantic import BaseModel

from hookflash.dialog.rules import consume_intent, get_trigger_intents
from hookflash.graph.payloads import get_payload_fields
from hookflash.graph.rules import Complete, Target
from hookflash.session.agent_api.steps import go_to_step
from hookflash.session.core.activation import Activation
from hookflash.session.core.delegate_run import DelegateRun
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.field_recorder import FieldRecorder
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.core.rule_progress import Completion, get_rule_progress
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import (
    EscalationRequest,
    HangupRequest,
    ReturnRequest,
    TransferRequest,
)
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.tools.executor import ToolBatch, ToolExecutor
from hookflash.session.tools.invocation import ToolInvocation
from hookflash.session.tools.rule_calls import create_tool_call
from hookflash.session.turn.rule_actions import RuleActions
from hookflash.tasks import StateCondition

_UNKNOWN_OUTCOME_REASON = "The connection was lost during a request, and its outcome is unknown."


@dataclass(frozen=True, kw_only=True)
class CompletionRunner:
    delegate_run: DelegateRun | None
    executor: ToolExecutor
    rule_actions: RuleActions
    transitions: TransitionQueue
    output: AgentOutput
    renderer: TemplateRenderer
    contexts: DialogContextFactory
    field_recorder: FieldRecorder
    events: EventBus
    changes: StateCondition

    async def run_rule(self, origin: Activation, rule: Complete) -> None:
        dialog_state = origin.dialog_state
        dialog_state.mark_rule_fired(rule)
        intent, confidence = dialog_state.intent, dialog_state.confidence
        consume_intent(rule, dialog_state)
        origin.begin_completion()
        progress = get_rule_progress(origin)
        progress.set_completion(Completion(rule))
        try:
            batch = await self._call_tool(origin, rule) if rule.call is not None else None
            response = self._record_outcome(origin, rule, batch)
        except Exception:
            progress.set_completion(None)
            raise
        invocation = batch.invocations[0] if batch else None
        self._say_response(origin, rule, response, invocation.error if invocation else None)

        if batch is not None and batch.transition is not None:
            if isinstance(batch.transition, EscalationRequest | TransferRequest):  # the caller may return
                progress.set_completion(None)
            self.rule_actions.submit_tool_transition(origin, batch.transition)
        elif invocation is not None and invocation.is_repeat:
            self._handle_unknown_outcome(origin)
        else:
            failure = invocation.error if invocation else None
            if failure is not None and rule.retry:
                dialog_state.set_intent(intent, confidence)  # the request has not been met yet
            self._follow_rule(origin, rule, failure, response)

    def resume_completion(self, origin: Activation, completion: Completion) -> None:
        """Continue a restored rule from after its tool, which is never called again."""
        rule, phrases = completion.rule, self.renderer.phrases
        origin.begin_completion()
        if rule is None or completion.outcome == "unknown":
            self._handle_unknown_outcome(origin)
            return
        failure = (
            "The tool failed before the connection was lost." if completion.outcome == "failed" else None
        )
        response = completion.response
        if response is None:
            template = phrases.tool_failed if failure else phrases.tool_succeeded
            response = self.renderer.render(template, origin) if rule.call else ""
        self._say_response(origin, rule, response, failure)
        route = origin.link.route if origin.link else None
        if origin.link and route and rule.call and not (failure or get_trigger_intents(route)):
            # The result that makes the route's condition false may not have been saved.
            origin.link.parent.dialog_state.mark_rule_fired(route)
        self._follow_rule(origin, rule, failure, response)

    def finish_agent(self, origin: Activation) -> None:
        """End the work of a child or delegate that has no `Complete` rule."""
        origin.begin_completion()
        self._leave_agent(origin, None, None)

    def _follow_rule(self, origin: Activation, rule: Complete, failure: str | None, response: str) -> None:
        if failure is not None and rule.retry:
            origin.dialog_state.prepare_retry(rule)
            self._stay_in_agent(origin)
        elif rule.step is not None and (failure is None or origin.link is None):
            go_to_step(origin, rule.step, self.events)
            self._stay_in_agent(origin)
            origin.set_has_spoken(bool(response))
        else:
            self._leave_agent(origin, rule.then, failure)

    def _stay_in_agent(self, origin: Activation) -> None:
        get_rule_progress(origin).set_completion(None)
        origin.resume_after_completion()

    def _handle_unknown_outcome(self, origin: Activation) -> None:
        """Disarm every `Complete` rule, because any of them could state an outcome, and escalate or fail."""
        for rule in origin.dialog_state.complete:
            origin.dialog_state.mark_rule_fired(rule)
        origin.dialog_state.clear_rule_snapshots()
        if origin.link is not None or self.delegate_run is not None:
            self.rule_actions.fail_agent(origin, _UNKNOWN_OUTCOME_REASON)
            return
        self._stay_in_agent(origin)
        origin.set_has_spoken(False)
        if self.rule_actions.can_reach_human_agent:
            self.rule_actions.fail_agent(origin, _UNKNOWN_OUTCOME_REASON)

    def _record_outcome(self, origin: Activation, rule: Complete, batch: ToolBatch | None) -> str:
        """Return the rendered response, and keep it for a checkpoint."""
        invocation = batch.invocations[0] if batch else None
        if invocation is not None and invocation.is_repeat:
            return self.renderer.render(self.renderer.phrases.outcome_unknown, origin)
        response = self._render_response(origin, rule, invocation)
        if invocation is None or (invocation.error is None and invocation.run.requested_transition is None):
            get_rule_progress(origin).set_completion(Completion(rule, "succeeded", response))
        elif invocation.is_error_speakable or not invocation.has_started:
            get_rule_progress(origin).set_completion(Completion(rule, "failed", response))
        return response

    async def _call_tool(self, origin: Activation, rule: Complete) -> ToolBatch:
        tool: Any = rule.call if isinstance(rule.call, llm.Tool) else llm.function_tool(rule.call)
        scope = self.contexts.create_context(origin.dialog_state).build_scope(origin.dialog_state)
        tool_call = create_tool_call(tool, scope)

        def record_outcome(batch: ToolBatch) -> None:
            try:
                self._record_outcome(origin, rule, batch)
            except Exception as error:  # from a user's template or validator
                self.events.report_error("rule", error, origin.agent.name)

        batch = await self.executor.run_batch(
            origin, [tool_call], {tool_call.name: tool}, on_finish_while_closing=record_outcome
        )
        await self.changes.wait_until(lambda: self.transitions.can_take_turn(origin))
        return batch

    def _render_response(self, origin: Activation, rule: Complete, invocation: ToolInvocation | None) -> str:
        """Also store the fields in the tool's result, which the response may use."""
        tool_failed = self.renderer.phrases.tool_failed
        if invocation is not None and invocation.error is not None:
            error = (
                invocation.error
                if invocation.is_error_speakable
                else self.renderer.render(tool_failed, origin)
            )
            return self.renderer.render(rule.on_error or tool_failed, origin, error=error)
        result = invocation.value if invocation else None
        if isinstance(result, Mapping | BaseModel):
            self.field_recorder.store_and_record(origin.dialog_state, get_payload_fields(result))
        return self.renderer.render(rule.respond or "", origin, result=result)

    def _say_response(self, origin: Activation, rule: Complete, response: str, failure: str | None) -> None:
        if rule.call is not None and not (failure and rule.retry):
            self.output.say_result(origin, response)
        else:
            self.output.say_text(origin, response, must_be_heard=True)

    def _leave_agent(self, origin: Activation, next_agent: Target | None, failure: str | None) -> None:
        if origin.link is not None:
            self.transitions.submit_transition(ReturnRequest(origin, failure))
        elif next_agent is not None and not (self.delegate_run and failure):
            self.rule_actions.hand_off_to(origin, next_agent)
        elif not (
            self.rule_actions.resume_suspended_form(origin) or self.rule_actions.serve_next_request(origin)
        ):
            self._end_session(origin, failure)

    def _end_session(self, origin: Activation, failure: str | None) -> None:
        goodbye = None
        if self.delegate_run is None:
            goodbye = (
                None if origin.has_spoken else self.renderer.render(self.renderer.phrases.goodbye, origin)
            )
        elif failure:
            self.delegate_run.set_failure(failure)
        else:
            self.delegate_run.set_result(origin.dialog_state.fields)
        self.transitions.submit_transition(
            HangupRequest(origin, "failed" if failure else "completed", goodbye)
        )
