"""Static analysis of the variables that are in scope for each agent."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hookflash.graph.agent import Agent
from hookflash.graph.check.diagnostic import (
    Diagnostic,
    create_error,
    create_warning,
    find_closest_name,
    format_suggestion,
)
from hookflash.graph.check.references import get_path_root
from hookflash.graph.graph import Graph, get_variables, iter_rules
from hookflash.graph.rules import Complete, Delegate, Handoff, Rule, get_target_name
from hookflash.graph.source_location import SourceLocation

_BUILTIN_VARIABLES = frozenset(
    {"intent", "caller", "payload", "state", "step", "key", "input", "today", "now", "is_open", "queues"}
)
_SCALAR_TYPE_NAMES = {"None", "str", "bool", "int", "float"}


def get_model_fields(model: Any) -> Mapping[str, Any]:
    return getattr(model, "model_fields", {})


def get_tools(agent: Agent) -> list[Any]:
    return [*agent.tools, *(tool for step in agent.steps for tool in step.tools)]


def get_completion_tools(agent: Agent) -> list[Any]:
    return [rule.call for rule in iter_rules(agent) if isinstance(rule, Complete) and rule.call is not None]


def has_user_code(agent: Agent) -> bool:
    """Whether `agent` has tools or hooks, whose effects cannot be analyzed statically."""
    hooks = (agent.on_enter, agent.on_exit, agent.on_user_turn_completed, agent.wraps)
    return bool(get_tools(agent)) or any(hooks)


def _get_result_keys(tool: Any) -> set[str] | None:
    """Return the variables that the result of `tool` adds, or None if its annotation does not list them."""
    annotation = inspect.signature(tool).return_annotation if callable(tool) else None
    if getattr(annotation, "__name__", str(annotation)) in _SCALAR_TYPE_NAMES:
        return set()
    return set(get_model_fields(annotation)) or None


@dataclass
class AgentScope:
    declared: set[str]
    """Names declared in GATHER, MEMORY, `accepts` or `returns`."""
    received: set[str] = field(default_factory=set)
    """Names set by a route, a child, a delegate or a tool result."""
    untyped_tools: list[Any] = field(default_factory=list)
    """`Complete` tools whose results may add any name."""
    accepts_any_payload: bool = False
    """Whether user code may pass this agent a payload with arbitrary fields."""

    @property
    def names(self) -> set[str]:
        return self.declared | self.received


class ScopeIndex:
    def __init__(self, graph: Graph) -> None:
        app, agents = graph.app, graph.agents.values()
        self._scopes = {agent.name: _build_agent_scope(agent) for agent in agents}
        self.state = set(app.state if isinstance(app.state, Mapping) else get_model_fields(app.state))
        self.queue_names = {queue.name for queue in app.queues}
        self.has_user_code = bool(app.on_call_start) or any(map(_runs_user_code, agents))
        self.has_dynamic_state = self.has_user_code and (
            not isinstance(app.state, type) or app.state.model_config.get("extra") == "allow"
        )
        for always_rule in app.always:
            self._add_route_variables(AgentScope(set()), always_rule)
        for agent in agents:
            for rule in iter_rules(agent):
                self._add_route_variables(self[agent], rule)
            for name in self._scopes.keys() & map(get_target_name, agent.transfers):
                self._scopes[name].accepts_any_payload = graph.agents[name].accepts is None

    def __getitem__(self, agent: Agent) -> AgentScope:
        return self._scopes[agent.name]

    def _add_route_variables(self, origin: AgentScope, rule: Rule) -> None:
        if not isinstance(rule, Handoff | Delegate):
            return
        target = self._scopes.get(get_target_name(rule.to), AgentScope(set()))
        if isinstance(rule, Handoff):
            origin.received.update(rule.map.values())
            target.received.update(map(get_path_root, rule.pass_fields), get_model_fields(rule.schema))
        else:
            origin.received.update(rule.returns.values())
            target.received.update(rule.input)

    def has_variable(self, agent: Agent, name: str) -> bool:
        return name in _BUILTIN_VARIABLES or name in self.state or name in self[agent].names

    def report_missing_variable(
        self,
        agent: Agent,
        name: str,
        code: str,
        source: SourceLocation,
        problem: str,
        excluded_tool: Any = None,
    ) -> Iterator[Diagnostic]:
        """Report that `name` is not in the scope of `agent`: an error unless user code may set it."""
        scope = self[agent]
        known_names = scope.names | self.state
        hint = format_suggestion(name, known_names)
        message = f"{problem}{hint}; declare it in the GATHER or MEMORY of {agent.name}"
        if any(tool is not excluded_tool for tool in scope.untyped_tools):
            if find_closest_name(name, known_names):
                yield create_warning(code, source, message)
        elif scope.accepts_any_payload or self.has_dynamic_state:
            yield create_warning(code, source, f"{message} or in the app's state, even if code sets it")
        else:
            yield create_error(code, source, message)


def _runs_user_code(agent: Agent) -> bool:
    on_handoff = any(rule.on_handoff for rule in iter_rules(agent) if isinstance(rule, Handoff))
    return has_user_code(agent) or on_handoff or bool(get_completion_tools(agent))


def _build_agent_scope(agent: Agent) -> AgentScope:
    declared = {variable.name for variable in get_variables(agent)}
    declared.update(get_model_fields(agent.accepts), get_model_fields(agent.returns))
    scope = AgentScope(declared)
    for tool in get_completion_tools(agent):
        if (keys := _get_result_keys(tool)) is None:
            scope.untyped_tools.append(tool)
        else:
            scope.received |= keys
    return scope
