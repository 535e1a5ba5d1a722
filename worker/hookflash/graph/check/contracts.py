"""Checks that the data passed between agents matches what the receiver declares."""

import datetime
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter

from hookflash.graph.agent import Agent
from hookflash.graph.check.diagnostic import Diagnostic, create_error, create_warning, format_suggestion
from hookflash.graph.check.references import get_path_root, get_referenced_names
from hookflash.graph.check.scopes import ScopeIndex, get_completion_tools, get_model_fields, has_user_code
from hookflash.graph.graph import Graph, get_fields, iter_rules
from hookflash.graph.rules import Complete, Delegate, Handoff, Rule, get_target_name

# Pairs of (sent type, expected type) that always fail validation.
_INCOMPATIBLE_TYPE_PAIRS = {
    *((sent, str) for sent in (int, float, bool, Decimal, datetime.date, datetime.time)),
    *((datetime.date, expected) for expected in (int, float, bool, Decimal)),
}


def iter_diagnostics(graph: Graph, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    for rule in graph.app.always:
        if isinstance(rule, Handoff) and (target := graph.agents.get(get_target_name(rule.to))):
            yield from _check_pass_fields(rule, target, scopes)
            yield from _check_schemas(rule, None, target, scopes)
    for agent in graph.agents.values():
        for route in iter_rules(agent):
            if isinstance(route, Handoff) and (target := graph.agents.get(get_target_name(route.to))):
                yield from _check_pass_fields(route, target, scopes)
                yield from _check_schemas(route, agent, target, scopes)
                yield from _check_return(route, agent, target, scopes)
            elif isinstance(route, Delegate) and (target := graph.agents.get(get_target_name(route.to))):
                yield from _check_delegate_input(route, target, scopes)
                yield from _check_delegate_needs_no_caller(route, target, graph)
                yield from _check_result_mapping(route, "RETURNS", route.returns, agent, target, scopes)
            elif isinstance(route, Complete) and route.then:
                target = graph.agents.get(get_target_name(route.then))
                if target and (required := _get_required_fields(target.accepts)):
                    message = (
                        f"{target.name} needs {', '.join(required)} and THEN sends nothing; use a HANDOFF"
                    )
                    yield create_error("SCHEMA_MISMATCH", route.source, message)
    yield from _check_delegate_cycles(graph)


def _get_required_fields(model: object) -> list[str]:
    return [name for name, field in get_model_fields(model).items() if field.is_required()]


def _report_undeclared_variable(
    code: str, rule: Rule, message_prefix: str, name: str, agent: Agent, scopes: ScopeIndex
) -> Diagnostic:
    """Report that `agent` does not declare `name`: a warning if it may still read it, else an error."""
    may_use = name in get_referenced_names(agent) or has_user_code(agent) or get_completion_tools(agent)
    hint = format_suggestion(name, scopes[agent].declared)
    message = f"{message_prefix} {name}, which {agent.name} does not declare{hint}"
    return (create_warning if may_use else create_error)(
        code, rule.source, f"{message}; add it to its GATHER or MEMORY"
    )


def _check_pass_fields(route: Handoff, target: Agent, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    for name in route.pass_fields:
        if name not in scopes[target].declared and name not in get_model_fields(route.schema):
            yield _report_undeclared_variable(
                "UNDECLARED_PASS_FIELD", route, "PASS sends", name, target, scopes
            )


def _check_schemas(
    route: Handoff, origin: Agent | None, target: Agent, scopes: ScopeIndex
) -> Iterator[Diagnostic]:
    sent, expected = get_model_fields(route.schema), get_model_fields(target.accepts)
    if route.schema and target.accepts:
        schema_names = f"{route.schema.__name__} and {target.accepts.__name__}, which {target.name} accepts"
        for name in _get_required_fields(target.accepts):
            if name not in sent and route.schema.model_config.get("extra") != "allow":
                message = f"{schema_names}, differ: the route's schema lacks {name}; add it"
                yield create_error("SCHEMA_MISMATCH", route.source, message)
        for name in sorted(sent.keys() & expected.keys()):
            if any(
                types == (sent[name].annotation, expected[name].annotation)
                for types in _INCOMPATIBLE_TYPE_PAIRS
            ):
                message = f"{schema_names}, differ in the type of {name}; make them the same"
                yield create_error("SCHEMA_MISMATCH", route.source, message)
    if origin is None or (route.when is None and route.intent is None):
        return  # the LLM selects this route and supplies its arguments
    for name in _get_required_fields(route.schema or target.accepts):
        problem = f"the payload for {target.name} needs {name}"
        if route.pass_fields and name not in route.pass_fields:
            yield create_error("SCHEMA_MISMATCH", route.source, f"{problem}; add it to PASS")
        elif not scopes.has_variable(origin, name):
            yield from scopes.report_missing_variable(origin, name, "SCHEMA_MISMATCH", route.source, problem)


def _check_return(route: Handoff, parent: Agent, child: Agent, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    if route.come_back:
        yield from _check_result_mapping(route, "MAP", route.map, parent, child, scopes)
    elif route.map or route.on_return != "continue":
        message = "ON_RETURN never runs on a permanent route; set RETURN: true (come_back=True) or remove it"
        yield create_error("HANDOFF_ON_RETURN_WITHOUT_RETURN", route.source, message)


def _check_result_mapping(
    rule: Rule, keyword: str, mapping: Mapping[str, str], parent: Agent, child: Agent, scopes: ScopeIndex
) -> Iterator[Diagnostic]:
    code = "UNKNOWN_HANDOFF_RETURN_FIELD" if isinstance(rule, Handoff) else "UNKNOWN_DELEGATE_RETURN_FIELD"
    for path, variable in mapping.items():
        if get_path_root(path) not in scopes[child].names:
            problem = f"{keyword} (child: parent) reads {path}, which {child.name} never sets"
            yield from scopes.report_missing_variable(child, get_path_root(path), code, rule.source, problem)
        if variable not in scopes[parent].declared and variable not in get_referenced_names(parent):
            yield _report_undeclared_variable(
                "UNDECLARED_RETURN_VARIABLE", rule, f"{keyword} writes", variable, parent, scopes
            )


def _check_delegate_input(rule: Delegate, child: Agent, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    for name in _get_required_fields(child.accepts):
        if name not in rule.input:
            yield create_error("SCHEMA_MISMATCH", rule.source, f"{child.name} needs {name}; map it in INPUT")
    for name in rule.input:
        if name not in scopes[child].declared and name not in get_referenced_names(child):
            yield _report_undeclared_variable(
                "UNDECLARED_INPUT_FIELD", rule, "INPUT sends", name, child, scopes
            )


def _get_fields_to_prompt(agent: Agent, provided_names: Collection[str]) -> list[str]:
    required = (field.name for field in get_fields(agent) if field.required and field.default is None)
    return [name for name in required if name not in provided_names]


def _check_delegate_needs_no_caller(rule: Delegate, child: Agent, graph: Graph) -> Iterator[Diagnostic]:
    for name in _get_fields_to_prompt(child, rule.input):
        message = (
            f"{child.name} would have to ask for {name}, and a delegate cannot; "
            "map it in INPUT, or use HANDOFF with RETURN: true"
        )
        yield create_error("DELEGATE_CHILD_GATHER_INPUT_UNMAPPED", rule.source, message)
    for route in (item for item in iter_rules(child) if isinstance(item, Handoff)):
        target = graph.agents.get(get_target_name(route.to))
        if not route.come_back:
            message = (
                f"the delegate {child.name} has a permanent HANDOFF to {get_target_name(route.to)}; "
                "move that transfer to the agent that talks to the caller"
            )
            yield create_error("DELEGATE_CHILD_HANDOFF_UNSUPPORTED", rule.source, message)
        elif target and (names := _get_fields_to_prompt(target, route.pass_fields)):
            message = f"{target.name} cannot ask for {names[0]} under the delegate {child.name}; PASS it"
            yield create_warning("DELEGATE_CHILD_NEEDS_CALLER", route.source, message)
    if child.escalations:
        message = f"{child.name} has no caller to ESCALATE as a delegate; escalate on its result instead"
        yield create_warning("DELEGATE_CHILD_NEEDS_CALLER", rule.source, message)


def _check_delegate_cycles(graph: Graph) -> Iterator[Diagnostic]:
    callees = {
        name: [get_target_name(rule.to) for rule in agent.delegates] for name, agent in graph.agents.items()
    }
    try:
        TopologicalSorter(callees).prepare()
    except CycleError as cycle:
        path = cycle.args[1][::-1]
        rule = next(rule for rule in graph.agents[path[0]].delegates if get_target_name(rule.to) == path[1])
        message = f"delegates form a cycle ({' -> '.join(path)}); remove one of them"
        yield create_error("DELEGATE_CYCLE", rule.source, message)
