"""Checks that conditions and templates parse and reference only existing variables."""

import dataclasses
import re
from collections.abc import Iterator

from hookflash.graph.agent import Agent
from hookflash.graph.calls import Caller
from hookflash.graph.check.diagnostic import Diagnostic, create_error, create_warning, format_suggestion
from hookflash.graph.check.references import (
    Expression,
    get_path_root,
    iter_expressions,
    iter_rule_expressions,
)
from hookflash.graph.check.scopes import ScopeIndex
from hookflash.graph.conditions import parse_condition
from hookflash.graph.errors import AuthorError
from hookflash.graph.fields import Gather
from hookflash.graph.graph import Graph, get_fields, iter_rules
from hookflash.graph.paths import split_path
from hookflash.graph.rules import Complete
from hookflash.graph.tools import get_tool_name, get_tool_parameters

_BUILTIN_MEMBERS = {
    "intent": {"category", "confidence"},
    "caller": {field.name for field in dataclasses.fields(Caller)},
}
_NEGATED_OPERAND = re.compile(
    r"\bNOT\s+(?!IN\b|SET\b)[\w.\[\]]+\s*([=!]=|[<>]|\s(IN|contains|matches|startsWith|endsWith)\b)", re.I
)
_SINGLE_BRACES = re.compile(r"(?<!\{)\{ ?(\w+)[\w.]* ?\}(?!\})")


def iter_diagnostics(graph: Graph, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    for agent in graph.agents.values():
        for expression in iter_expressions(agent):
            yield from _check_syntax(expression) or _check_variables(expression, agent, scopes)
            yield from _check_single_braces(expression, agent, scopes)
        for rule in iter_rules(agent):
            if isinstance(rule, Complete):
                yield from _check_complete_rule(rule, agent, scopes)
        for field in get_fields(agent):
            yield from _check_option_function(field, agent, scopes)
    yield from _check_app_expressions(graph, scopes)


def _check_app_expressions(graph: Graph, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    """Check phrases and `always` rules. An `always` rule may use a variable of any agent."""
    app, agents = graph.app, graph.agents.values()
    for phrases in (app.phrases, app.phrases.desk):
        for text in vars(phrases).values():
            if isinstance(text, str):
                yield from _check_syntax(Expression("template", text, app.source))
    for expression in (item for rule in app.always for item in iter_rule_expressions(rule)):
        yield from (syntax_diagnostics := _check_syntax(expression))
        for name in () if syntax_diagnostics else sorted(set(map(get_path_root, expression.get_paths()))):
            if not any(scopes.has_variable(agent, name) for agent in agents):
                create_diagnostic = create_warning if scopes.has_user_code else create_error
                message = f"no agent has a variable {name}; declare it in the app's state"
                yield create_diagnostic(
                    "UNKNOWN_VARIABLE", expression.source, message + format_suggestion(name, scopes.state)
                )


def _check_syntax(expression: Expression) -> list[Diagnostic]:
    try:
        expression.get_paths()
    except AuthorError as error:
        return [create_error(f"INVALID_{expression.kind.upper()}", expression.source, str(error))]
    text = expression.text
    if (
        expression.kind == "condition"
        and not parse_condition(text).guidance
        and _NEGATED_OPERAND.search(text)
    ):
        message = f"in `{text}` NOT applies before the comparison; write NOT (a == b)"
        return [create_warning("NOT_BEFORE_COMPARISON", expression.source, message)]
    return []


def _check_single_braces(expression: Expression, agent: Agent, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    if expression.kind != "template":
        return
    for match in _SINGLE_BRACES.finditer(expression.text):
        if match[1] in expression.local_names or scopes.has_variable(agent, match[1]):
            message = f"{match[0]} stays as it is written; write {{{match[0]}}} for its value"
            yield create_warning("SINGLE_BRACES", expression.source, message)


def _check_variables(expression: Expression, agent: Agent, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    for path in sorted(expression.get_paths()):
        name, member = (*split_path(path), "", "")[:2]
        if name in expression.local_names or name in scopes[agent].names or name in scopes.state:
            continue
        if not scopes.has_variable(agent, name):
            problem = f"{agent.name} reads {name}, which nothing sets"
            yield from scopes.report_missing_variable(
                agent, name, "UNKNOWN_VARIABLE", expression.source, problem
            )
            continue
        members = _BUILTIN_MEMBERS.get(name)
        if name == "state" and not scopes.has_dynamic_state:
            members = scopes.state
        elif name == "queues":
            members = scopes.queue_names
        if member and members is not None and member not in members:
            message = f"{name} has no {member}{format_suggestion(member, members)}"
            yield create_error("UNKNOWN_VARIABLE", expression.source, message)


def _check_option_function(field: Gather, agent: Agent, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    if not callable(field.option_source):
        return
    fields = get_fields(agent)
    later_names = {other.name for other in fields[fields.index(field) :]}
    for name, is_required in get_tool_parameters(field.option_source).items():
        if name in later_names:
            message = f"the options of {field.name} need {name}, which is not asked for first; reorder them"
            yield create_error("OPTIONS_BEFORE_ARGUMENT", field.source, message)
        elif is_required and not scopes.has_variable(agent, name):
            problem = f"nothing supplies the argument {name} of {get_tool_name(field.option_source)}"
            yield from scopes.report_missing_variable(
                agent, name, "TOOL_ARGUMENT_UNSUPPLIED", field.source, problem
            )


def _check_complete_rule(rule: Complete, agent: Agent, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    if isinstance(rule.when, str):
        expression = Expression("condition", rule.when, rule.source)
        if not _check_syntax(expression) and parse_condition(rule.when).guidance is not None:
            message = "COMPLETE needs a condition and not a sentence; write one such as `order_id IS SET`"
            yield create_error("COMPLETE_REQUIRES_CONDITION", rule.source, message)
    if rule.call is None:
        return
    if not callable(rule.call):
        message = f"`call` must be the tool itself, not {rule.call!r}; import it and pass it"
        yield create_error("UNKNOWN_TOOL", rule.source, message)
        return
    for name, is_required in get_tool_parameters(rule.call).items():
        if is_required and not scopes.has_variable(agent, name):
            problem = f"nothing supplies the argument {name} of {get_tool_name(rule.call)}"
            # A tool's result cannot supply its own arguments.
            yield from scopes.report_missing_variable(
                agent, name, "TOOL_ARGUMENT_UNSUPPLIED", rule.source, problem, rule.call
            )
