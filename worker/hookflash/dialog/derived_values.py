"""Undoes what was derived from a field's value, so that the rules derive it again from a corrected one."""

import re

from hookflash.dialog.state import DialogState, RuleSnapshot
from hookflash.graph.fields import Gather
from hookflash.graph.rules import Complete
from hookflash.graph.tools import get_tool_parameters, is_read_only


def invalidate_derived_values(field: Gather, dialog_state: DialogState) -> bool:
    """Return `dialog_state` to before the first `Complete` rule that used `field`.

    Return whether a tool with side effects, whose result was announced or predates a resume, would run again.
    """
    answers = list(dialog_state.get_answers())
    later_answers = answers[: answers.index(field)] if field in answers else []
    snapshots = [item for item in dialog_state.rule_snapshots.items() if item[0] in dialog_state.fired_rules]
    first_index = next((index for index, item in enumerate(snapshots) if _uses_field(*item, field)), None)
    for answer in later_answers:
        if _is_derived_question(answer, field, has_tool_results=first_index is not None):
            dialog_state.clear_field(answer.name)
    if first_index is None:
        return False
    snapshot = snapshots[first_index][1]
    for name in dialog_state.locked - snapshot.field_names:
        dialog_state.clear_field(name)
    fired_rules = dict(snapshot.fired_rules)
    if snapshot.is_restored:  # it has no delegate inputs, so a delegate would repeat its side effects
        fired_rules |= {
            rule: value for rule, value in dialog_state.fired_rules.items() if not isinstance(rule, Complete)
        }
    dialog_state.step, dialog_state.fired_rules = snapshot.step, fired_rules
    dialog_state.unconfirmed.clear()
    dialog_state.clear_pending_question()
    return any(
        rule.call and (rule.respond or rule_snapshot.is_restored) and not is_read_only(rule.call)
        for rule, rule_snapshot in snapshots[first_index:]
    )


def _uses_field(rule: Complete, snapshot: RuleSnapshot, field: Gather) -> bool:
    if field.name not in snapshot.field_names:
        return False
    return (
        (snapshot.step is not None and field in snapshot.step.gather)
        or (rule.call is not None and field.name in get_tool_parameters(rule.call))
        or (isinstance(rule.when, str) and _mentions_field(rule.when, field))
    )


def _is_derived_question(question: Gather, field: Gather, *, has_tool_results: bool) -> bool:
    """Whether the answer to `question` accepted an offer that was made for the old value of `field`."""
    if question.kind not in ("yes_no", "choice"):
        return False
    has_fixed_options = question.kind == "choice" and isinstance(question.options, tuple)
    if has_tool_results and not has_fixed_options:
        return True
    return "{{" in question.prompt and (has_tool_results or _mentions_field(question.prompt, field))


def _mentions_field(source: str, field: Gather) -> bool:
    return re.search(rf"\b{re.escape(field.name)}\b", source) is not None
