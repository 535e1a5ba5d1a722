"""Selects the rule that takes a turn. A decision is a plain value, and the session acts on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hookflash.dialog.context import DialogContext
from hookflash.dialog.rules import describe_condition, is_rule_satisfied, is_unconditional
from hookflash.dialog.state import DialogState
from hookflash.graph.events import ConditionCheckEvent
from hookflash.graph.fields import Gather
from hookflash.graph.paths import get_path_value
from hookflash.graph.rules import Complete, Delegate, Escalate, Handoff, Rule, get_target_name
from hookflash.graph.tools import get_tool_parameters


@dataclass(frozen=True)
class RunDelegates:
    inputs: dict[Delegate, dict[str, Any]]


@dataclass(frozen=True)
class PromptForField:
    field: Gather


@dataclass(frozen=True)
class RetriesExhausted:
    field: Gather


@dataclass(frozen=True)
class GenerateReply:
    """No rule applies and no field is missing. The LLM replies, or else a fixed message does."""


Decision = Escalate | Handoff | RunDelegates | Complete | PromptForField | RetriesExhausted | GenerateReply


def decide(
    dialog_state: DialogState,
    context: DialogContext,
    on_condition_check: Callable[[ConditionCheckEvent], None] = lambda _: None,
    is_deferred: Callable[[Handoff], bool] = lambda _: False,
) -> Decision:
    """Return the first rule that applies. A handoff for which `is_deferred` is true is skipped."""
    scope = context.build_scope(dialog_state)
    always_scope = scope
    if dialog_state.unmasked_input_text not in ("", dialog_state.input_text):
        always_scope = context.build_scope(dialog_state, input=dialog_state.unmasked_input_text)
    for route in (*context.always, *dialog_state.agent.escalations, *dialog_state.handoffs):
        assert isinstance(route, Escalate | Handoff)
        if not is_armed(route, dialog_state):
            continue
        is_candidate = route in dialog_state.selected_rules or not is_unconditional(route)
        route_scope = always_scope if route in context.always else scope
        is_match = is_candidate and is_rule_satisfied(route, dialog_state, route_scope)
        if isinstance(route, Handoff) and not is_unconditional(route):
            on_condition_check(
                ConditionCheckEvent(get_target_name(route.to), describe_condition(route), is_match)
            )
        if is_match and not (isinstance(route, Handoff) and is_deferred(route)):
            return route

    missing_field = context.get_missing_field(dialog_state)
    is_verifying = not dialog_state.unverified.isdisjoint(dialog_state.unconfirmed)
    if not (dialog_state.is_cancelled or is_verifying) and (
        inputs := _get_due_delegates(dialog_state, scope)
    ):
        return RunDelegates(inputs)

    for rule in () if is_verifying else dialog_state.complete:
        if not is_armed(rule, dialog_state) or (dialog_state.is_cancelled and rule.intent is None):
            continue
        if rule.call is not None and not dialog_state.unconfirmed.keys().isdisjoint(
            get_tool_parameters(rule.call)
        ):
            continue
        if missing_field is None if is_unconditional(rule) else is_rule_satisfied(rule, dialog_state, scope):
            return rule
    if missing_field is None or dialog_state.is_cancelled:
        return GenerateReply()
    if dialog_state.retries[missing_field.name] > missing_field.max_retries:
        return RetriesExhausted(missing_field)
    return PromptForField(missing_field)


def get_unverified_inputs(decision: Decision, dialog_state: DialogState) -> list[str]:
    """Return the fields that `decision` would act on, and whose values the caller was never asked for."""
    names = [field.name for field in dialog_state.gather if field.name in dialog_state.unverified]
    match decision:
        case Complete(call=call) if call is not None:
            return names
        case RunDelegates(inputs):
            return [name for name in names if any(name in rule.input.values() for rule in inputs)]
    return []


def is_armed(rule: Rule, dialog_state: DialogState) -> bool:
    targets_own_agent = isinstance(rule, Handoff) and get_target_name(rule.to) == dialog_state.agent.name
    is_disabled = rule in dialog_state.fired_rules or rule in dialog_state.suppressed_rules
    return not is_disabled and not targets_own_agent


def _get_due_delegates(dialog_state: DialogState, scope: Mapping[str, Any]) -> dict[Delegate, dict[str, Any]]:
    due_delegates = {}
    for rule in dialog_state.agent.delegates:
        values = {name: get_path_value(scope, path) for name, path in rule.input.items()}
        if is_unconditional(rule):
            is_ready = None not in values.values()
        else:
            is_ready = is_rule_satisfied(rule, dialog_state, scope)
        if is_ready and dialog_state.fired_rules.get(rule) != values:
            due_delegates[rule] = values
    return due_delegates
