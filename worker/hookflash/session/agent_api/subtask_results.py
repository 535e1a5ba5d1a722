"""Gives a parent the result of a child or delegate, or handles its failure."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hookflash.dialog.reply_policy import TurnTrigger
from hookflash.graph.agent import Agent
from hookflash.graph.check.references import get_path_root
from hookflash.graph.conditions import parse_condition
from hookflash.graph.errors import HandoffError, SubtaskError
from hookflash.graph.graph import Graph, get_fields, get_variables
from hookflash.graph.paths import get_path_value
from hookflash.graph.payloads import validate_payload
from hookflash.graph.rules import Delegate, Handoff, OnFailure
from hookflash.session.core.activation import Activation
from hookflash.session.core.escalation import EscalationOptions
from hookflash.session.core.field_recorder import FieldRecorder
from hookflash.session.core.history import ChatHistory
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import EscalationRequest, HandoffRequest, HangupRequest
from hookflash.session.media.agent_output import AgentOutput

_TURN_VARIABLES = {"intent", "key", "input"}


def build_result(agent: Agent, fields: Mapping[str, Any]) -> Any:
    """Return an instance of `agent.returns`, or `fields` if it has no such schema."""
    try:
        return validate_payload(dict(fields), f"the result of {agent.name}", agent.returns)
    except HandoffError as error:
        raise SubtaskError(str(error)) from error


@dataclass(frozen=True, kw_only=True)
class SubtaskResults:
    graph: Graph
    field_recorder: FieldRecorder
    masker: SensitiveValueMasker
    history: ChatHistory
    output: AgentOutput
    transitions: TransitionQueue

    def copy_result(
        self, parent: Activation, fields: dict[str, Any], mapping: Mapping[str, str] | None
    ) -> list[str]:
        """Copy `fields` by `mapping`, or with none, those that `parent` declares. Return the names set."""
        declared_names = [variable.name for variable in get_variables(parent.agent)]
        mapping = mapping or {name: name for name in declared_names if name in fields}
        values = {variable: get_path_value(fields, path) for path, variable in mapping.items()}
        self.masker.add_copied_names(mapping.items())
        return self.field_recorder.store_and_record(parent.dialog_state, values)

    def submit_handoff(self, origin: Activation, request: HandoffRequest) -> None:
        """Submit a rule's handoff. If it is refused, `origin` handles the failure and keeps the call."""
        try:
            self.transitions.validate_handoff(request)
        except HandoffError as error:
            self.handle_failure(origin, str(error), rule=request.route)
        else:
            self.transitions.submit_transition(request)

    def handle_failure(
        self,
        parent: Activation,
        reason: str,
        *,
        rule: Handoff | Delegate | None = None,
        result: asyncio.Future[Any] | None = None,
        apologize: bool = True,
    ) -> None:
        """Fail the awaited `result`, or else follow `rule.on_failure`, or else apologize."""
        parent.record_side_effect()
        if result is not None:
            if not result.done():
                result.set_exception(SubtaskError(reason))
            return
        if isinstance(rule, Handoff) and rule.come_back:
            if self._can_retry_route(rule):
                parent.dialog_state.suppress_rule(rule)
            else:
                parent.dialog_state.mark_rule_fired(rule)
        parent.schedule_turn_if_idle(TurnTrigger.STATE_CHANGE)
        self.history.add_note(parent.view, f"A transfer or sub-task failed: {reason}")
        plan = rule.on_failure if rule else None
        if plan is not None:
            self._run_failure_plan(parent, OnFailure(respond=plan) if isinstance(plan, str) else plan, reason)
        elif apologize:
            self._say_failure(parent, self.graph.app.phrases.transfer_failed)

    def _can_retry_route(self, route: Handoff) -> bool:
        """Whether the caller may ask for `route` again after its child has failed.

        A route with a condition on variables would fire again unasked. A child with a sensitive field would
        give the caller unlimited guesses.
        """
        if callable(route.when) or any(field.sensitive for field in get_fields(self.graph.resolve(route.to))):
            return False
        paths = parse_condition(route.when).paths if route.when else ()
        return set(map(get_path_root, paths)) <= _TURN_VARIABLES

    def _run_failure_plan(self, parent: Activation, plan: OnFailure, reason: str) -> None:
        if plan.respond:
            self._say_failure(parent, plan.respond)
        if plan.then is not None:
            self.submit_handoff(parent, HandoffRequest(target=self.graph.resolve(plan.then), origin=parent))
        elif queue_name := self.graph.app.get_failure_queue(plan):
            options = EscalationOptions(queue_name, self.masker.mask_text(reason))
            self.transitions.submit_transition(EscalationRequest(parent, options))
        elif plan.end:
            self.transitions.submit_transition(HangupRequest(parent, "failed"))

    def _say_failure(self, parent: Activation, template: str) -> None:
        parent.schedule_turn(TurnTrigger.STATE_CHANGE)
        self.output.say_template(parent, template, must_be_heard=True)
