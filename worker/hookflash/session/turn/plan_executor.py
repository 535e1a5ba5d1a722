"""Has `dialog` plan an activation's next action, and executes the plan."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from hookflash.dialog.decisions import Decision, GenerateReply, PromptForField, RetriesExhausted, RunDelegates
from hookflash.dialog.reply_policy import (
    FixedReply,
    LLMReply,
    TurnFacts,
    TurnTrigger,
    choose_fixed_reply,
    plan_turn,
)
from hookflash.dialog.state import ExitRequest
from hookflash.graph.rules import Complete, Escalate, Handoff
from hookflash.session.agent_api.delegates import DelegateRunner
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.history import ChatHistory
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.turn.completion import CompletionRunner
from hookflash.session.turn.option_loader import OptionLoader
from hookflash.session.turn.prompter import Prompter
from hookflash.session.turn.replies import ReplyRunner
from hookflash.session.turn.rule_actions import RuleActions

_REFUSED_SELECTION_NOTE = (
    "The transfer or action that you chose was not done, because its conditions are not met."
)


@dataclass(frozen=True, kw_only=True)
class PlanExecutor:
    is_delegate: bool
    max_miss_count: int
    replies: ReplyRunner
    rule_actions: RuleActions
    completions: CompletionRunner
    delegates: DelegateRunner
    option_loader: OptionLoader
    output: AgentOutput
    renderer: TemplateRenderer
    contexts: DialogContextFactory
    history: ChatHistory
    stack: ActivationStack
    turns: UserTurnQueue
    transitions: TransitionQueue
    events: EventBus

    async def take_turn(
        self, activation: Activation, prompter: Prompter, trigger: TurnTrigger, was_answer: bool
    ) -> None:
        dialog_state = activation.dialog_state
        get_facts = partial(self._get_facts, activation, trigger, was_answer)
        self.option_loader.discard_stale_options(activation)
        plan = await plan_turn(
            dialog_state,
            self.contexts.create_context(dialog_state),
            get_facts(),
            self.events.emit_event,
            partial(self.rule_actions.needs_llm_payload, dialog_state),
        )
        action = plan.action
        if plan.was_selection_refused:
            self.history.add_note(activation.view, _REFUSED_SELECTION_NOTE)
        if trigger is not TurnTrigger.USER_TURN:
            self._track_result(activation, prompter)
        elif self._repeat_result(activation, prompter, action):
            return
        decision = action.decision if isinstance(action, LLMReply) else action
        if isinstance(decision, PromptForField) and decision.field.needs_options:
            await self.option_loader.load_options(activation, decision.field, trigger)
            return
        if isinstance(action, GenerateReply) and self._resume_form_if_due(activation, trigger):
            return
        if isinstance(decision, GenerateReply) and self._is_next_request_due(activation, trigger):
            self.turns.take_turns(activation)
            activation.set_has_greeted(True)
            self.rule_actions.serve_next_request(activation)
            return
        if isinstance(action, LLMReply):
            await self._generate_reply(activation, action.decision, trigger)
            return
        if not isinstance(action, PromptForField | GenerateReply | Handoff):
            activation.record_side_effect()
        if not self.is_delegate:
            is_leaving = isinstance(action, Handoff | Escalate) or (
                isinstance(action, Complete) and action.step is None
            )
            prompter.say_greeting_if_due(is_leaving=is_leaving)
        if isinstance(action, PromptForField | GenerateReply):
            activation.set_has_greeted(True)  # after other actions, an `opening` is still due
        if isinstance(action, RunDelegates):
            await self.delegates.run_rules(activation, action.inputs)
            activation.schedule_turn_if_idle(trigger)
            return
        self.turns.take_turns(activation)
        if not (isinstance(action, Handoff) and action.come_back):  # otherwise they wait for the return
            activation.drop_replies()
        if not isinstance(action, GenerateReply):
            dialog_state.reset_misses()
        await self._execute_action(activation, prompter, action, get_facts)

    def recover_from_error(self, activation: Activation, error: Exception) -> None:
        """Handle an exception from a user's condition, template or validator."""
        self.events.report_error("rule", error, activation.agent.name)
        self.turns.clear_turns()
        activation.abandon_turn()
        if self.is_delegate:
            self.rule_actions.fail_agent(activation, str(error))
        else:
            self.output.apologize_for_error(activation)

    def _track_result(self, activation: Activation, prompter: Prompter) -> None:
        """Say the result that a checkpoint held, and keep one that is playing for the next checkpoint."""
        if activation.dialog_state.result_to_repeat is not None:
            prompter.repeat_result_if_due(is_obsolete=True)
        if text := self.output.results.playing_text:
            activation.dialog_state.set_unacknowledged_result(text)

    def _repeat_result(
        self, activation: Activation, prompter: Prompter, action: Decision | LLMReply | ExitRequest
    ) -> bool:
        """Say a result again before `action`. Return True if that is the whole reply to the turn."""
        dialog_state = activation.dialog_state
        if action in self.contexts.create_context(dialog_state).always:
            return False  # an `always` rule may be urgent
        was_requested = dialog_state.result_to_repeat is not None
        is_obsolete = bool(dialog_state.corrected_field or dialog_state.reopened_field)
        prompter.repeat_result_if_due(is_obsolete=is_obsolete)
        if was_requested and isinstance(action, LLMReply):
            self.turns.take_turns(activation)
            return True
        return False

    def _resume_form_if_due(self, activation: Activation, trigger: TurnTrigger) -> bool:
        """Resume a suspended form if its router has no more to do after the answer to the side question."""
        form = activation.suspended_form
        if form is None or activation.link is not None or trigger is TurnTrigger.USER_TURN:
            return False
        is_router = activation.agent.name == form.router.dialog_state.agent.name
        return is_router and self.rule_actions.resume_suspended_form(activation)

    def _is_next_request_due(self, activation: Activation, trigger: TurnTrigger) -> bool:
        """Whether the caller is back at the router, or at an agent that only asks what else they need."""
        request, agent = self.turns.next_request, activation.agent
        if request is None or activation.link is not None:
            return False
        if agent.name == request.reader.agent.name:
            return activation is not request.reader or trigger is TurnTrigger.RETURN
        reading = activation.reading
        route = (reading.reader.agent.name, reading.target_name) if reading else None
        is_routed_to = route == (request.reader.agent.name, agent.name)
        has_task = agent.tools or agent.gather or agent.steps or is_routed_to
        return trigger is TurnTrigger.ENTRY and not has_task

    def _get_facts(self, activation: Activation, trigger: TurnTrigger, was_answer: bool) -> TurnFacts:
        return TurnFacts(
            trigger=trigger,
            router=activation.router,
            is_delegate=self.is_delegate,
            is_child=activation.link is not None,
            is_first_agent=len(self.stack.path) <= 1,
            has_greeted=activation.has_greeted,
            has_spoken=activation.has_spoken,
            has_requested_replies=bool(activation.requested_replies),
            is_newly_entered=activation.fallback is not None,
            was_answer=was_answer,
        )

    async def _execute_action(
        self,
        activation: Activation,
        prompter: Prompter,
        action: Decision | ExitRequest,
        get_facts: Callable[[], TurnFacts],
    ) -> None:
        match action:
            case ExitRequest.HAND_BACK:
                self.rule_actions.hand_back(activation)
            case ExitRequest.FINISH:
                self.completions.finish_agent(activation)
            case ExitRequest.CANCEL:
                self.rule_actions.cancel_form(activation)
            case ExitRequest.END_CALL:
                self.rule_actions.end_call(activation)
            case Handoff():
                self.rule_actions.take_route(activation, action)
            case Escalate():
                self.rule_actions.escalate(activation, action)
            case Complete():
                await self.completions.run_rule(activation, action)
            case RetriesExhausted(field=field):
                activation.dialog_state.reset_retries(field.name)
                self.rule_actions.fail_agent(activation, f"The caller could not give the {field.label}.")
            case PromptForField(field=field) if self.is_delegate:
                self.rule_actions.fail_agent(
                    activation, f"it needs {field.name}, and a delegate cannot ask the caller"
                )
            case PromptForField(field=field):
                prompter.ask_for_field(field)
            case GenerateReply():
                self._reply_without_llm(activation, prompter, get_facts())

    def _reply_without_llm(self, activation: Activation, prompter: Prompter, facts: TurnFacts) -> None:
        dialog_state = activation.dialog_state
        reply = choose_fixed_reply(dialog_state, self.contexts.create_context(dialog_state), facts)
        if reply is FixedReply.FINISH:
            self.completions.finish_agent(activation)
            return
        dialog_state.clear_pending_question()
        if reply is FixedReply.NO_MATCH:
            dialog_state.record_miss()
            can_pass_caller_on = activation.link is not None or self.rule_actions.can_reach_human_agent
            if can_pass_caller_on and dialog_state.miss_count >= self.max_miss_count:
                self.rule_actions.fail_agent(activation, "The agent could not understand the caller.")
                return
        prompter.say_fixed_reply(reply)

    async def _generate_reply(
        self, activation: Activation, decision: PromptForField | GenerateReply, trigger: TurnTrigger
    ) -> None:
        dialog_state, greeting = activation.dialog_state, activation.agent.greeting
        instructions = []
        if greeting and not activation.has_greeted:
            if trigger is TurnTrigger.ENTRY:
                self.output.say_template(activation, greeting)
            else:
                instructions.append(
                    f"Begin as you greet callers: {self.renderer.render(greeting, activation)}"
                )
        field = decision.field if isinstance(decision, PromptForField) else None
        needs_read_back = field is not None and field.name in dialog_state.unconfirmed
        if field is not None and not needs_read_back:
            dialog_state.repeat_question()
            question = self.renderer.render_field_prompt(field, activation)
            instructions.append(
                f"You still need the {field.label}. "
                f"Unless the caller has just given it, end by asking: {question}"
            )
        dialog_state.clear_ambiguous_intents()
        if needs_read_back:
            dialog_state.repeat_question()
        is_awaited = not needs_read_back or dialog_state.is_reading_back
        await self.replies.run_reply(activation, trigger, instructions, field if is_awaited else None)
        if needs_read_back and self.transitions.can_take_turn(activation):
            # A value is read back in fixed words, which the LLM cannot alter.
            activation.schedule_turn_if_idle(TurnTrigger.STATE_CHANGE)
