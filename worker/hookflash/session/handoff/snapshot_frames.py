"""Converts activations to and from the stack frames of a checkpoint. Sensitive values are omitted."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from hookflash.dialog.reply_policy import RouterOrigin, TurnTrigger
from hookflash.dialog.saved_state import restore_dialog_state, serialize_dialog_state
from hookflash.dialog.state import DialogState
from hookflash.graph.agent import Agent
from hookflash.graph.errors import HandoffValidationError
from hookflash.graph.graph import Graph
from hookflash.graph.payloads import validate_payload
from hookflash.graph.rule_ids import get_rule_ids, match_rules
from hookflash.graph.rules import Complete, Handoff, Rule, get_target_name
from hookflash.graph.tools import is_read_only
from hookflash.session.core.activation import Activation, ParentLink
from hookflash.session.core.checkpoint_masking import omit_sensitive_values
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.history import HistoryView
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.rule_progress import Completion, get_rule_progress
from hookflash.session.core.tool_journal import ToolJournal
from hookflash.session.core.user_state import UserState
from hookflash.session.handoff import snapshot_v1


def convert_to_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """Omit each value that has no JSON form. An iterator is omitted because converting it consumes it."""
    json_values = {}
    for name, value in values.items():
        if not isinstance(value, Iterator):
            with suppress(Exception):  # a user's serializer may raise any type
                json_values[name] = to_jsonable_python(value)
    return json_values


@dataclass(frozen=True, kw_only=True)
class FrameConverter:
    graph: Graph
    journal: ToolJournal
    user_state: UserState
    contexts: DialogContextFactory
    masker: SensitiveValueMasker

    def serialize_values(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return `values` as JSON, without those that are or contain a sensitive value."""
        return omit_sensitive_values(convert_to_json(values), self.masker)

    def create_frame(self, activation: Activation) -> dict[str, Any]:
        link, rule_ids = activation.link, self._get_rule_ids(activation.agent)
        frame = serialize_dialog_state(activation.dialog_state, rule_ids, self.serialize_values)
        delegate_inputs = {
            rule_ids[rule]: self.serialize_values(values)
            for rule, values in self._get_delegate_inputs(activation).items()
        }
        frame["fields"] |= {
            "summary": activation.summary or "",
            "delegate_inputs": delegate_inputs,
        }
        frame |= {
            "delegates": list(delegate_inputs),
            "route": self._get_rule_ids(link.parent.agent).get(link.route) if link and link.route else None,
            "route_intent": link.intent if link else None,
            "sender": activation.router.dialog_state.agent.name if activation.router else None,
        }
        if (completion := get_rule_progress(activation).completion) is None:
            return frame
        rule_id = rule_ids.get(completion.rule) if completion.rule else None
        if completion.outcome == "unknown" and completion.rule and is_read_only(completion.rule.call):
            frame["spent"] = [spent_id for spent_id in frame["spent"] if spent_id != rule_id]  # it runs again
        else:
            frame["completion"] = {"rule": rule_id, "outcome": completion.outcome}
            frame["fields"]["completion"] = self.serialize_values({"response": completion.response})
        return frame

    def restore_frame(
        self, frame: dict[str, Any], version: int, view: HistoryView, parent: Activation | None
    ) -> Activation | None:
        """Return None if the project no longer has the frame's agent or route, or it cannot be entered."""
        agent, fields = self.graph.agents.get(frame["agent"]), frame.get("fields") or {}
        if agent is None or not self.user_state.meets_requirement(agent.requires):
            return None
        try:
            payload = validate_payload(fields.get("payload"), agent.name, agent.accepts)
        except HandoffValidationError:  # it held a sensitive value, or its schema has changed
            return None
        link = None
        if parent is not None:
            route = None if frame["route"] is None else self._find_route(frame, version, parent)
            if route is None and frame["route"] is not None:
                return None
            link = ParentLink(parent, route, frame.get("route_intent"))
        dialog_state, rule_ids = DialogState.begin(agent, payload), self._get_rule_ids(agent)
        if version == 1:
            frame = frame | {"spent": snapshot_v1.convert_spent_rules(agent, frame, rule_ids)}
        restore_dialog_state(dialog_state, frame, rule_ids, self.contexts.create_context(dialog_state))
        router_agent = self.graph.agents.get(frame["sender"])
        activation = Activation(
            dialog_state,
            view,
            link=link,
            router=RouterOrigin(DialogState.begin(router_agent), None) if router_agent else None,
            summary=fields.get("summary"),
            trigger=TurnTrigger.RETURN,
            has_greeted=True,
            is_muted=True,
        )
        self._restore_progress(activation, frame, rule_ids)
        return activation

    def _get_rule_ids(self, agent: Agent) -> dict[Rule, str]:
        return get_rule_ids(agent, self.graph.app.always)

    def _get_delegate_inputs(self, activation: Activation) -> dict[Rule, Mapping[str, Any]]:
        """Return the input of each `Delegate` rule that has started a tool. The others may run again."""
        inputs = activation.dialog_state.fired_rules | get_rule_progress(activation).restored_delegate_inputs
        return {
            rule: inputs[rule]
            for rule in activation.agent.delegates
            if rule in inputs and self.journal.has_delegate_records(get_target_name(rule.to))
        }

    def _find_route(self, frame: dict[str, Any], version: int, parent: Activation) -> Handoff | None:
        if version == 1:
            context = self.contexts.create_context(parent.dialog_state)
            return snapshot_v1.find_route(parent.dialog_state, frame, context)
        route = self._find_rule(self._get_rule_ids(parent.agent), frame["route"])
        return route if isinstance(route, Handoff) else None

    def _find_rule(self, rule_ids: dict[Rule, str], saved_id: str | None) -> Rule | None:
        return next((rule for rule, rule_id in rule_ids.items() if rule_id == saved_id), None)

    def _restore_progress(
        self, activation: Activation, frame: dict[str, Any], rule_ids: dict[Rule, str]
    ) -> None:
        progress, fields = get_rule_progress(activation), frame.get("fields") or {}
        for rule, saved_id in match_rules(rule_ids, frame.get("delegates", ())).items():
            progress.restore_delegate_input(rule, fields.get("delegate_inputs", {}).get(saved_id, {}))
        if saved := frame.get("completion"):
            completed_rule = self._find_rule(rule_ids, saved["rule"])
            if isinstance(completed_rule, Complete):
                response = fields.get("completion", {}).get("response")
                progress.set_completion(Completion(completed_rule, saved["outcome"], response))
            else:
                progress.set_completion(Completion(None))
