"""Rule IDs for checkpoints. An ID depends on what a rule does, not on its position or its wording."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType
from typing import Any

from hookflash.graph.agent import Agent
from hookflash.graph.graph import iter_rules
from hookflash.graph.rules import Complete, Delegate, Escalate, Handoff, Rule, get_target_name
from hookflash.graph.tools import get_tool_name


def get_rule_ids(agent: Agent, always: Iterable[Rule] = ()) -> dict[Rule, str]:
    """Return the ID of each rule of `agent` and of `always`, in the form `ACTION#DIGEST#DUPLICATE_INDEX`."""
    step_names = {rule: step.name for step in agent.steps for rule in (*step.handoffs, *step.complete)}
    counts: Counter[str] = Counter()
    rule_ids = {}
    for rule in (*iter_rules(agent), *always):
        prefix = _build_id_prefix(rule, step_names.get(rule))
        rule_ids[rule] = f"{prefix}#{counts[prefix]}"
        counts[prefix] += 1
    return rule_ids


def match_rules(rule_ids: dict[Rule, str], saved_ids: Iterable[str]) -> dict[Rule, str]:
    """Return each rule that `saved_ids` names, with its saved ID.

    A saved ID that no rule has matches every rule with the same action, so that editing the condition of a
    rule that has fired does not make it fire again.
    """
    matches: dict[Rule, str] = {}
    for saved_id in saved_ids:
        rules = [rule for rule, rule_id in rule_ids.items() if rule_id == saved_id] or [
            rule for rule, rule_id in rule_ids.items() if _get_action(rule_id) == _get_action(saved_id)
        ]
        matches |= dict.fromkeys(rules, saved_id)
    return matches


def _get_action(rule_id: str) -> str:
    return rule_id.rsplit("#", 2)[0]


@lru_cache(maxsize=4096)
def _build_id_prefix(rule: Rule, step_name: str | None) -> str:
    details: list[Any] = [step_name, rule.intent_name, _describe_condition(rule.when)]
    action = type(rule).__name__
    match rule:
        case Handoff():
            action = f"handoff:{get_target_name(rule.to)}"
            details += [rule.come_back, sorted(rule.map.items()), sorted(rule.pass_fields), rule.tool_name]
        case Delegate():
            action = f"delegate:{get_target_name(rule.to)}"
            details += [sorted(rule.input.items()), sorted(rule.returns.items())]
        case Escalate():
            action = f"escalate:{rule.queue}"
        case Complete():
            action = f"call:{get_tool_name(rule.call)}" if rule.call else f"complete:{step_name or ''}"
            details += [rule.step, rule.then and get_target_name(rule.then)]
    return f"{action}#{hashlib.sha256(repr(details).encode()).hexdigest()[:12]}"


def _describe_condition(when: Any) -> Any:
    """A function is described by its names and constants, which do not change when it is moved."""
    if when is None or isinstance(when, str):
        return when and " ".join(when.split())
    code = getattr(when, "__code__", None)
    if not isinstance(code, CodeType):
        return type(when).__name__
    constants = [value for value in code.co_consts if isinstance(value, str | int | float)]
    return [code.co_name, code.co_names, constants]
