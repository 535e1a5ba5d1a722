"""Plans what an agent does next, and whether its LLM or a fixed message replies. It needs no audio."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from hookflash.dialog.context import DialogContext
from hookflash.dialog.decisions import (
    Decision,
    GenerateReply,
    PromptForField,
    RetriesExhausted,
    decide,
    get_unverified_inputs,
)
from hookflash.dialog.nlu import should_return_to_router
from hookflash.dialog.slot_filling import classify_non_answer
from hookflash.dialog.state import DialogState, ExitRequest
from hookflash.graph.events import ConditionCheckEvent
from hookflash.graph.rules import Handoff

_IMMEDIATE_EXITS = (ExitRequest.END_CALL, ExitRequest.CANCEL, ExitRequest.HAND_BACK)


class TurnTrigger(Enum):
    """Why an agent takes a turn."""

    ENTRY = auto()
    USER_TURN = auto()
    TOOL_RESULTS = auto()
    STATE_CHANGE = auto()
    """Rules are evaluated again, and the agent speaks only if it has a question."""
    RETURN = auto()


@dataclass(frozen=True)
class RouterOrigin:
    """The router that sent the caller to a specialist, and the intent that it routed on."""

    dialog_state: DialogState
    intent: str | None


@dataclass(frozen=True, kw_only=True)
class TurnFacts:
    """What the policy needs to know beyond the dialog state."""

    trigger: TurnTrigger
    router: RouterOrigin | None = None
    is_delegate: bool = False
    is_child: bool = False
    is_first_agent: bool = True
    has_greeted: bool = True
    has_spoken: bool = False
    has_requested_replies: bool = False
    is_newly_entered: bool = False
    """The agent was handed the caller and has not been heard yet."""
    was_answer: bool = False
    """The last turn answered the question or set a field."""


@dataclass(frozen=True)
class LLMReply:
    decision: PromptForField | GenerateReply


@dataclass(frozen=True)
class TurnPlan:
    action: Decision | LLMReply | ExitRequest
    was_selection_refused: bool = False
    """The LLM chose a rule whose conditions do not hold."""


class FixedReply(Enum):
    NOTHING = auto()
    FINISH = auto()
    CLARIFY_INTENT = auto()
    OFFER_HELP = auto()
    ACKNOWLEDGE_WAIT = auto()
    REPEAT = auto()
    NO_MATCH = auto()


async def plan_turn(
    dialog_state: DialogState,
    context: DialogContext,
    facts: TurnFacts,
    on_condition_check: Callable[[ConditionCheckEvent], None],
    is_deferred: Callable[[Handoff], bool],
) -> TurnPlan:
    """Return the next action, and consume the LLM's exit requests and refused selections."""
    for request in _IMMEDIATE_EXITS:
        if _take_exit_request(dialog_state, request):
            return TurnPlan(request)
    decision = decide(dialog_state, context, on_condition_check, is_deferred)
    if names := get_unverified_inputs(decision, dialog_state):
        dialog_state.require_read_back(names)
        decision = decide(dialog_state, context, is_deferred=is_deferred)
    has_no_rule = isinstance(decision, GenerateReply)
    if _take_exit_request(dialog_state, ExitRequest.FINISH) and has_no_rule:
        return TurnPlan(ExitRequest.FINISH)
    was_selection_refused = has_no_rule and bool(dialog_state.selected_rules)
    if was_selection_refused:
        dialog_state.selected_rules.clear()
    if await _should_hand_back(decision, dialog_state, context, facts):
        return TurnPlan(ExitRequest.HAND_BACK, was_selection_refused)
    if isinstance(decision, PromptForField | GenerateReply) and _needs_llm(
        decision, dialog_state, context, facts
    ):
        return TurnPlan(LLMReply(decision), was_selection_refused)
    return TurnPlan(decision, was_selection_refused)


def choose_fixed_reply(dialog_state: DialogState, context: DialogContext, facts: TurnFacts) -> FixedReply:
    """Return the reply for a turn that neither a rule nor the LLM takes."""
    has_exit = dialog_state.complete or dialog_state.handoffs or context.has_llm
    if facts.is_delegate or (facts.is_child and dialog_state.gather and not has_exit):
        return FixedReply.FINISH
    if dialog_state.ambiguous_intents:
        return FixedReply.CLARIFY_INTENT
    if facts.has_spoken and facts.trigger is not TurnTrigger.RETURN:
        return FixedReply.NOTHING
    if facts.trigger is not TurnTrigger.USER_TURN or facts.was_answer or facts.is_newly_entered:
        return FixedReply.OFFER_HELP
    match classify_non_answer(dialog_state.input_text, context):
        case "wait":
            return FixedReply.ACKNOWLEDGE_WAIT
        case "repeat":
            return FixedReply.REPEAT
    return FixedReply.NO_MATCH


def _take_exit_request(dialog_state: DialogState, request: ExitRequest) -> bool:
    was_requested = request in dialog_state.exit_requests
    dialog_state.exit_requests.discard(request)
    return was_requested


async def _should_hand_back(
    decision: Decision, dialog_state: DialogState, context: DialogContext, facts: TurnFacts
) -> bool:
    """Whether a specialist with no LLM got a turn that is a new request for its router."""
    if facts.router is None or facts.trigger is not TurnTrigger.USER_TURN:
        return False
    if context.has_llm or not facts.has_greeted:
        return False
    no_match = dialog_state.no_match
    is_off_topic = no_match.status in ("other_subject", "digression") if no_match else not facts.was_answer
    if not is_off_topic or not isinstance(decision, PromptForField | GenerateReply | RetriesExhausted):
        return False
    return await should_return_to_router(dialog_state, facts.router.dialog_state.agent, facts.router.intent)


def _needs_llm(
    decision: PromptForField | GenerateReply,
    dialog_state: DialogState,
    context: DialogContext,
    facts: TurnFacts,
) -> bool:
    agent, trigger = dialog_state.agent, facts.trigger
    if not context.has_llm:
        return False
    if facts.is_delegate:
        return isinstance(decision, GenerateReply)
    has_due_opening = bool(agent.opening) and not facts.has_greeted
    if facts.has_requested_replies or trigger is TurnTrigger.TOOL_RESULTS or has_due_opening:
        return True
    if isinstance(decision, PromptForField):
        no_match = dialog_state.no_match
        return trigger is TurnTrigger.USER_TURN and no_match is not None and no_match.needs_llm
    if trigger is TurnTrigger.ENTRY:
        return not facts.is_first_agent and not facts.has_spoken and not agent.greeting
    return trigger in (TurnTrigger.USER_TURN, TurnTrigger.RETURN) or not facts.has_spoken
