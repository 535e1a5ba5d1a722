"""Offers rules to the LLM as tools. A tool only selects its rule, whose conditions still apply."""

from typing import Any

from livekit.agents.llm import ToolError
from pydantic import BaseModel

from hookflash.dialog.rules import get_guidance, get_intents, get_trigger_intents, is_unconditional
from hookflash.dialog.state import DialogState
from hookflash.graph.graph import Graph
from hookflash.graph.rules import Complete, Escalate, Handoff, Rule, get_target_name
from hookflash.session.tools.builtin_tool import (
    DUPLICATE_TRANSITION_ERROR,
    BuiltinTool,
    create_builtin_tool,
    get_json_schema,
    validate_arguments,
)


def is_offered_as_tool(rule: Rule) -> bool:
    return bool(get_trigger_intents(rule)) or (is_unconditional(rule) and not isinstance(rule, Complete))


class RouteTools:
    """The route tools of one batch, of which the LLM may use one."""

    def __init__(self, graph: Graph, dialog_state: DialogState) -> None:
        self._graph = graph
        self._dialog_state = dialog_state
        self._intents_by_tool_name: dict[str, list[str]] = {}
        self._has_selection = False

    def create_tool(self, rule: Rule) -> BuiltinTool:
        intent_names = sorted(get_trigger_intents(rule))
        name, description = self._describe_rule(rule, intent_names)
        if self._intents_by_tool_name.setdefault(name, intent_names) != intent_names and intent_names:
            name = f"{name}_for_{intent_names[0]}"
        schema = (rule.schema or self._graph.resolve(rule.to).accepts) if isinstance(rule, Handoff) else None
        return create_builtin_tool(
            name,
            description.strip(),
            get_json_schema(schema) if schema else {},
            lambda arguments: self._select_rule(rule, intent_names, schema, arguments),
        )

    def _describe_rule(self, rule: Rule, intent_names: list[str]) -> tuple[str, str]:
        """Return the tool's name and description."""
        intents = {
            intent.name: intent
            for intent in get_intents(self._dialog_state.agent, tuple(self._graph.app.always))
        }
        reasons = " ".join(
            intents[name].description or intents[name].label for name in intent_names if name in intents
        )
        if isinstance(rule, Handoff):
            target = self._graph.resolve(rule.to)
            description = f"Transfer the caller to {target.name}. {reasons or target.description}"
            return (
                rule.tool_name or f"transfer_to_{get_target_name(rule.to)}",
                rule.tool_description or description,
            )
        if isinstance(rule, Escalate):
            return f"escalate_to_{rule.queue}", f"Pass the caller to a person. {reasons or rule.reason}"
        return f"handle_{'request' if get_guidance(rule) else intent_names[0]}", f"Use when: {reasons}"

    def _select_rule(
        self, rule: Rule, intent_names: list[str], schema: type[BaseModel] | None, arguments: dict[str, Any]
    ) -> None:
        dialog_state = self._dialog_state
        if self._has_selection:
            raise ToolError(DUPLICATE_TRANSITION_ERROR)
        if isinstance(rule, Handoff) and schema is not None:
            passed_fields = {
                name: dialog_state.fields[name] for name in rule.pass_fields if name in dialog_state.fields
            }
            target = self._graph.resolve(rule.to)
            validate_arguments(
                arguments | passed_fields, get_target_name(rule.to), rule.schema, target.accepts
            )
        self._has_selection = True
        dialog_state.select_rule(rule, arguments if schema else None)
        if intent_names and dialog_state.intent not in intent_names:
            dialog_state.set_intent(intent_names[0], 1.0)
