"""The tools that an activation offers its LLM: its own, and built-in ones for rules, fields and exits.

Built-in tools only write to the dialog state. The rules then fire as they would with no LLM.
"""

from dataclasses import dataclass
from typing import Any

from livekit.agents import llm

from hookflash.dialog.decisions import is_armed
from hookflash.dialog.state import DialogState, ExitRequest
from hookflash.graph.graph import Graph
from hookflash.graph.payloads import get_payload_fields
from hookflash.session.core.activation import Activation
from hookflash.session.core.delegate_run import DelegateRun
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.tools.builtin_tool import (
    BuiltinTool,
    create_builtin_tool,
    get_json_schema,
    validate_arguments,
)
from hookflash.session.tools.command_tools import CommandTools
from hookflash.session.tools.route_tools import RouteTools, is_offered_as_tool


@dataclass(frozen=True, kw_only=True)
class ToolCatalog:
    graph: Graph
    contexts: DialogContextFactory
    delegate_run: DelegateRun | None

    def get_tools(self, activation: Activation) -> llm.ToolContext:
        """A user's tool replaces a built-in tool of the same name."""
        adapter = activation.agent_adapter
        user_tools = [*activation.dialog_state.tools, *(adapter.instance.tools if adapter else ())]
        user_context = llm.ToolContext(user_tools)
        user_names = set(user_context.function_tools)
        first_by_name = {tool.info.name: tool for tool in reversed(self._create_builtin_tools(activation))}
        builtin_tools = [tool for name, tool in reversed(first_by_name.items()) if name not in user_names]
        return llm.ToolContext([*user_tools, *builtin_tools]) if builtin_tools else user_context

    def _create_builtin_tools(self, activation: Activation) -> list[BuiltinTool]:
        dialog_state = activation.dialog_state
        always = self.contexts.create_context(dialog_state).always
        rules = (*always, *dialog_state.agent.escalations, *dialog_state.handoffs, *dialog_state.complete)
        route_tools = RouteTools(self.graph, dialog_state)
        tools = [
            route_tools.create_tool(rule)
            for rule in rules
            if is_offered_as_tool(rule) and is_armed(rule, dialog_state)
        ]
        tools += CommandTools(dialog_state, self.contexts).create_tools()
        if (activation.link or self.delegate_run) and not dialog_state.complete:
            tools.append(self._create_finish_tool(activation))
        if activation.router is not None:
            tools.append(_create_hand_back_tool(dialog_state))
        return tools

    def _create_finish_tool(self, activation: Activation) -> BuiltinTool:
        dialog_state, schema = activation.dialog_state, activation.agent.returns
        route = activation.link.route if activation.link else None
        delegate_fields = self.delegate_run.expected_fields if self.delegate_run else ()
        names = [
            *(route.map if route else delegate_fields),
            *(memory.name for memory in activation.agent.memory),
        ]

        def finish_task(arguments: dict[str, Any]) -> None:
            if schema is not None:
                result = validate_arguments(dialog_state.fields | arguments, "the result", schema)
                dialog_state.update_fields(get_payload_fields(result))
            else:
                dialog_state.update_fields({name: arguments[name] for name in names if name in arguments})
            dialog_state.request_exit(ExitRequest.FINISH)

        scalar_schema = {"type": ["string", "number", "boolean"]}
        parameters = (
            get_json_schema(schema) if schema else {"properties": dict.fromkeys(names, scalar_schema)}
        )
        description = "Call this with the result when your task is done."
        return create_builtin_tool("finish", description, parameters, finish_task)


def _create_hand_back_tool(dialog_state: DialogState) -> BuiltinTool:
    description = (
        "Return the caller to the agent that routes calls, if they want something outside your task."
    )
    return create_builtin_tool(
        "hand_back", description, {}, lambda _: dialog_state.request_exit(ExitRequest.HAND_BACK)
    )
