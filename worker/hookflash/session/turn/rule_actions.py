"""Submits the transitions that rules decide on: handoffs, escalations, and leaving after a failure."""

from dataclasses import dataclass
from typing import Any

from hookflash.dialog.rules import consume_intent, get_trigger_intents
from hookflash.dialog.state import DialogState
from hookflash.graph.agent import Agent
from hookflash.graph.errors import HandoffValidationError
from hookflash.graph.graph import Graph
from hookflash.graph.history import History
from hookflash.graph.paths import get_path_value
from hookflash.graph.payloads import get_payload_fields, validate_payload
from hookflash.graph.rules import Escalate, Handoff, Target, get_target_name
from hookflash.session.agent_api.subtask_results import SubtaskResults
from hookflash.session.core.activation import Activation
from hookflash.session.core.delegate_run import DelegateRun
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.escalation import EscalationOptions
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import (
    EscalationRequest,
    HandoffRequest,
    HangupRequest,
    ReturnRequest,
    Transition,
)
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.media.agent_output import AgentOutput


@dataclass(frozen=True, kw_only=True)
class RuleActions:
    graph: Graph
    has_desk: bool
    delegate_run: DelegateRun | None
    transitions: TransitionQueue
    results: SubtaskResults
    turns: UserTurnQueue
    output: AgentOutput
    renderer: TemplateRenderer
    contexts: DialogContextFactory
    masker: SensitiveValueMasker

    @property
    def can_reach_human_agent(self) -> bool:
        return self.has_desk and bool(self.graph.app.queues)

    def needs_llm_payload(self, dialog_state: DialogState, route: Handoff) -> bool:
        """Whether the variables make no valid payload, and the LLM can write one with the route's tool."""
        schemas = route.schema, self.graph.resolve(route.to).accepts
        if not any(schemas) or route in dialog_state.selected_rules or not get_trigger_intents(route):
            return False
        try:
            validate_payload(self._collect_input(dialog_state, route)[1], get_target_name(route.to), *schemas)
        except HandoffValidationError:
            return self.contexts.create_context(dialog_state).has_llm
        return False

    def take_route(self, origin: Activation, route: Handoff) -> None:
        dialog_state = origin.dialog_state
        passed_fields, payload = self._collect_input(dialog_state, route)
        request = HandoffRequest(
            target=self.graph.resolve(route.to),
            origin=origin,
            payload=payload,
            passed_fields=passed_fields,
            history=History.of(route.history) if route.history else None,
            summary=self.renderer.render_optional(route.summary, origin),
            announce=self.renderer.render_optional(route.announce, origin),
            come_back=route.come_back,
            route=route,
            intent=dialog_state.intent,
            turn=self.turns.last_turn if dialog_state.intent in get_trigger_intents(route) else None,
            is_by_llm=route in dialog_state.selected_rules,
        )
        consume_intent(route, dialog_state)
        dialog_state.suppress_rule(route)
        if not self._submit_as_return(origin, request):
            self.results.submit_handoff(origin, request)

    def hand_off_to(self, origin: Activation, target: Target) -> None:
        self.results.submit_handoff(origin, HandoffRequest(target=self.graph.resolve(target), origin=origin))

    def submit_tool_transition(self, origin: Activation, transition: Transition) -> None:
        if not (isinstance(transition, HandoffRequest) and self._submit_as_return(origin, transition)):
            self.transitions.submit_transition(transition)

    def hand_back(self, origin: Activation) -> None:
        """Return the caller to the router that sent them, which then reads their last turn."""
        assert origin.router is not None
        self.turns.requeue_last_turn()
        self._return_to_router(origin, origin.router.dialog_state.agent)

    def serve_next_request(self, origin: Activation) -> bool:
        """Have the router read the caller's next deferred request. Return False if there is none."""
        request = self.turns.next_request
        if request is None or origin.link is not None:
            return False
        self.turns.resume_next_request()
        if request.reader.agent.name == origin.agent.name:
            origin.resume_after_completion()
        else:
            self._return_to_router(origin, request.reader.agent)
        return True

    def resume_suspended_form(self, origin: Activation) -> bool:
        """Return the caller to the suspended form if `origin` has answered the side question.

        Return False if there is no such form, or the caller has taken another turn since the question.
        """
        form, turn = origin.suspended_form, self.turns.last_turn
        if form is None or turn is None or turn.message.id != form.question_message_id:
            return False
        self.hand_off_to(origin, form.dialog_state.agent.name)
        return True

    def cancel_form(self, origin: Activation) -> None:
        """Discard the caller's answers, and continue with an agent that can take another request."""
        origin.dialog_state.cancel_form()
        self.output.say_template(origin, self.renderer.phrases.cancelled)
        if origin.link is not None:
            self.transitions.submit_transition(ReturnRequest(origin, "The caller cancelled."))
        elif self.serve_next_request(origin):
            return
        elif (router := self._find_router(origin)) is not None:
            self._return_to_router(origin, router)
        else:
            self.output.say_template(origin, self.renderer.phrases.how_can_i_help)

    def end_call(self, origin: Activation) -> None:
        goodbye = self.renderer.render(self.renderer.phrases.goodbye, origin)
        self.transitions.submit_transition(HangupRequest(origin, "completed", goodbye))

    def escalate(self, origin: Activation, rule: Escalate) -> None:
        dialog_state = origin.dialog_state
        default_reason = getattr(rule.intent, "description", "") or rule.intent_name or ""
        reason = self.masker.mask_text(self.renderer.render(rule.reason, origin)) or default_reason
        announce = None if rule.announce is None else self.renderer.render(rule.announce, origin)
        if get_trigger_intents(rule) or rule in dialog_state.selected_rules or dialog_state.input_keys:
            dialog_state.suppress_rule(rule)  # the caller may ask again
        else:
            dialog_state.mark_rule_fired(rule)
            self.contexts.disable_always_rule(rule)
        consume_intent(rule, dialog_state)
        options = EscalationOptions(rule.queue, reason, rule.priority, rule.skills, rule.then)
        self.transitions.submit_transition(EscalationRequest(origin, options, announce))

    def fail_agent(self, origin: Activation, reason: str) -> None:
        """A delegate or child fails. Any other agent escalates if it can, and otherwise ends the call."""
        app = self.graph.app
        transition: Transition
        if self.delegate_run is not None:
            self.delegate_run.set_failure(reason)
            transition = HangupRequest(origin, "failed")
        elif origin.link is not None:
            transition = ReturnRequest(origin, reason)
        elif self.can_reach_human_agent:
            transition = EscalationRequest(origin, EscalationOptions(app.queues[0].name, reason))
        else:
            goodbye = self.renderer.render(f"{app.phrases.give_up} {app.phrases.goodbye}", origin)
            transition = HangupRequest(origin, "failed", goodbye)
        self.transitions.submit_transition(transition)

    def _find_router(self, origin: Activation) -> Agent | None:
        """Return the router of `origin`, or else the entry agent if that routes by intent."""
        if origin.router is not None:
            return origin.router.dialog_state.agent
        entry = self.graph.entry
        routes_by_intent = any(get_trigger_intents(route) for route in entry.handoffs)
        return entry if routes_by_intent and entry.name != origin.agent.name else None

    def _return_to_router(self, origin: Activation, router: Agent) -> None:
        self.results.submit_handoff(origin, HandoffRequest(target=router, origin=origin, is_hand_back=True))

    def _collect_input(
        self, dialog_state: DialogState, route: Handoff
    ) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """Return the passed fields, and the payload if `route` or its target has a schema."""
        scope = self.contexts.create_context(dialog_state).build_scope(dialog_state)
        passed_fields = {
            name: value for name in route.pass_fields if (value := get_path_value(scope, name)) is not None
        }
        schema = route.schema or self.graph.resolve(route.to).accepts
        if schema is None:
            return passed_fields, None
        names = route.pass_fields or schema.model_fields
        variables = {name: scope[name] for name in names if scope.get(name) is not None}
        return passed_fields, variables | (dialog_state.selected_rules.get(route) or {}) | passed_fields

    def _submit_as_return(self, origin: Activation, request: HandoffRequest) -> bool:
        """A child's permanent handoff to its direct parent is a return."""
        if request.come_back or origin.link is None or origin.link.parent.agent.name != request.target.name:
            return False
        self.output.say_text(origin, request.announce or "")
        origin.dialog_state.update_fields(get_payload_fields(request.payload))
        self.transitions.submit_transition(ReturnRequest(origin))
        return True
