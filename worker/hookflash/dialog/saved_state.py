"""Converts a dialog state to and from a checkpoint's stack frame."""

from collections.abc import Callable, Mapping
from typing import Any

from hookflash.dialog.context import DialogContext
from hookflash.dialog.slot_filling import store_trusted_values
from hookflash.dialog.state import DialogState, RuleSnapshot
from hookflash.graph.agent import Agent
from hookflash.graph.graph import get_fields
from hookflash.graph.payloads import get_payload_fields
from hookflash.graph.rule_ids import match_rules
from hookflash.graph.rules import Complete, Delegate, Rule

SerializeValues = Callable[[Mapping[str, Any]], dict[str, Any]]


def serialize_dialog_state(
    dialog_state: DialogState, rule_ids: Mapping[Rule, str], serialize_values: SerializeValues
) -> dict[str, Any]:
    """Return a frame. All conversation data is under `fields`, which the store may redact or remove."""
    payload = dialog_state.payload
    return {
        "agent": dialog_state.agent.name,
        "step": dialog_state.step.name if dialog_state.step else None,
        "intent": dialog_state.intent,
        "awaited": dialog_state.awaited_field.name if dialog_state.awaited_field else None,
        "fields": {
            "values": serialize_values(dialog_state.fields),
            "unconfirmed": serialize_values(dialog_state.unconfirmed),
            "result": serialize_values({"text": dialog_state.unacknowledged_result}),
            "payload": None if payload is None else serialize_values(get_payload_fields(payload)),
        },
        "field_types": _get_field_types(dialog_state.agent),
        "locked": sorted(dialog_state.locked),
        "unverified": sorted(dialog_state.unverified),
        "skipped": sorted(dialog_state.skipped),
        "reopened": dialog_state.reopened_field.name if dialog_state.reopened_field else None,
        "cancelled": dialog_state.is_cancelled,
        "retries": dict(dialog_state.retries),
        "spent": _get_spent_rule_ids(dialog_state.fired_rules, rule_ids),
        "rule_snapshots": [
            {
                "rule": rule_ids[rule],
                "step": snapshot.step.name if snapshot.step else None,
                "field_names": sorted(snapshot.field_names),
                "spent": _get_spent_rule_ids(snapshot.fired_rules, rule_ids),
            }
            for rule, snapshot in dialog_state.rule_snapshots.items()
            if rule in rule_ids
        ],
        "suppressed": [
            rule_id for rule, rule_id in rule_ids.items() if rule in dialog_state.suppressed_rules
        ],
    }


def restore_dialog_state(
    dialog_state: DialogState, frame: Mapping[str, Any], rule_ids: dict[Rule, str], context: DialogContext
) -> None:
    """Load `frame` into a new `dialog_state`. Values that no longer fit their fields are skipped."""
    agent = dialog_state.agent
    dialog_state.step = next((step for step in agent.steps if step.name == frame["step"]), None)
    dialog_state.intent = frame["intent"]
    fields_by_name = {field.name: field for field in dialog_state.gather}
    dialog_state.awaited_field = fields_by_name.get(frame["awaited"])
    dialog_state.retries.update(frame["retries"])
    _restore_values(dialog_state, frame, context)
    dialog_state.unverified = set(frame.get("unverified", ())) & set(dialog_state.fields)
    dialog_state.skipped = set(frame.get("skipped", ()))
    dialog_state.reopened_field = fields_by_name.get(frame.get("reopened", ""))
    dialog_state.result_to_repeat = ((frame.get("fields") or {}).get("result") or {}).get("text")
    dialog_state.is_cancelled = frame.get("cancelled", False)
    dialog_state.fired_rules = dict.fromkeys(match_rules(rule_ids, frame["spent"]))
    dialog_state.suppressed_rules = set(match_rules(rule_ids, frame.get("suppressed", ())))
    dialog_state.rule_snapshots = _restore_rule_snapshots(dialog_state, frame, rule_ids)
    if agent.steps and dialog_state.step is None:
        dialog_state.enter_step(agent.steps[0].name)


def _get_spent_rule_ids(fired_rules: Mapping[Rule, Any], rule_ids: Mapping[Rule, str]) -> list[str]:
    return [
        rule_id
        for rule, rule_id in rule_ids.items()
        if rule in fired_rules and not isinstance(rule, Delegate)
    ]


def _restore_rule_snapshots(
    dialog_state: DialogState, frame: Mapping[str, Any], rule_ids: dict[Rule, str]
) -> dict[Complete, RuleSnapshot]:
    """Return no snapshots if the project no longer has the step or the rule of any of them."""
    steps = {step.name: step for step in dialog_state.agent.steps}
    rules = {rule_id: rule for rule, rule_id in rule_ids.items() if isinstance(rule, Complete)}
    snapshots = {}
    for saved in frame.get("rule_snapshots", ()):
        if saved["rule"] not in rules or saved["step"] not in (steps or (None,)):
            return {}
        snapshots[rules[saved["rule"]]] = RuleSnapshot(
            steps.get(saved["step"]),
            # A value that was not saved is asked for again, and that answer is not a correction.
            frozenset(saved["field_names"]).intersection(dialog_state.fields),
            dict.fromkeys(match_rules(rule_ids, saved["spent"])),
            is_restored=True,
        )
    return snapshots


def _restore_values(dialog_state: DialogState, frame: Mapping[str, Any], context: DialogContext) -> None:
    field_types, saved_types = _get_field_types(dialog_state.agent), frame.get("field_types", {})
    changed_names = {name for name, saved in saved_types.items() if field_types.get(name, saved) != saved}

    def store_group(group: str) -> list[str]:
        values = (frame.get("fields") or {}).get(group) or {}
        unchanged_values = {name: value for name, value in values.items() if name not in changed_names}
        return store_trusted_values(unchanged_values, dialog_state, context)

    unconfirmed = {name: dialog_state.fields.pop(name) for name in store_group("unconfirmed")}
    store_group("values")
    dialog_state.unconfirmed = {name: value for name, value in unconfirmed.items() if name in field_types}
    dialog_state.locked &= set(frame["locked"])


def _get_field_types(agent: Agent) -> dict[str, str]:
    return {field.name: f"{field.kind}{':confirm' if field.confirm else ''}" for field in get_fields(agent)}
