"""Evaluates rule conditions, and lists the intents that trigger rules."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from hookflash.dialog.state import DialogState
from hookflash.graph.agent import Agent
from hookflash.graph.check.references import get_referenced_intents
from hookflash.graph.conditions import parse_condition
from hookflash.graph.graph import iter_rules
from hookflash.graph.intents import Intent
from hookflash.graph.rules import Rule


def get_guidance(rule: Rule) -> str | None:
    return parse_condition(rule.when).guidance if isinstance(rule.when, str) else None


def get_trigger_intents(rule: Rule) -> set[str]:
    """Return the intent names that trigger `rule`. A guidance sentence is an intent, so it needs no LLM."""
    guidance = get_guidance(rule)
    return get_referenced_intents(rule) | ({guidance} if guidance else set())


def get_intents(agent: Agent | None, always: tuple[Rule, ...]) -> tuple[Intent, ...]:
    if agent is None:
        return _collect_intents((), always)
    return _collect_intents(tuple(agent.intents), (*iter_rules(agent), *always))


# Not keyed by agent: a wrapped agent is created per call, and the cache would keep that call alive.
@lru_cache(maxsize=4096)
def _collect_intents(declared: tuple[Intent, ...], rules: tuple[Rule, ...]) -> tuple[Intent, ...]:
    intents_by_name = {intent.name: intent for intent in declared}
    for rule in rules:
        if isinstance(rule.intent, Intent):
            intents_by_name.setdefault(rule.intent.name, rule.intent)
        if guidance := get_guidance(rule):
            intents_by_name.setdefault(guidance, Intent(guidance, guidance))
    return tuple(intents_by_name.values())


def is_unconditional(rule: Rule) -> bool:
    return rule.when is None and rule.intent is None


def is_rule_satisfied(rule: Rule, dialog_state: DialogState, scope: Mapping[str, Any]) -> bool:
    if rule.intent is not None and rule.intent_name != dialog_state.intent:
        return False
    if guidance := get_guidance(rule):
        return dialog_state.intent == guidance
    if isinstance(rule.when, str):
        return parse_condition(rule.when).is_satisfied(scope)
    return rule.when is None or bool(rule.when(scope))


def describe_condition(rule: Rule) -> str:
    parts = [f'intent.category == "{rule.intent_name}"'] if rule.intent else []
    if rule.when is not None:
        parts.append(rule.when if isinstance(rule.when, str) else getattr(rule.when, "__name__", "function"))
    return " AND ".join(parts)


def consume_intent(rule: Rule, dialog_state: DialogState) -> None:
    """Clear the selection, DTMF input and intent that triggered `rule`. An intent persists until consumed."""
    dialog_state.selected_rules.pop(rule, None)
    dialog_state.input_keys = ""
    if dialog_state.intent in get_trigger_intents(rule) or callable(rule.when):
        dialog_state.intent, dialog_state.confidence = None, 0.0
