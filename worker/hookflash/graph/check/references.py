"""Enumerates a declaration's conditions and templates, and the names that they reference."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from hookflash.graph.agent import Agent
from hookflash.graph.conditions import parse_condition
from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import get_fields, iter_rules
from hookflash.graph.paths import split_path
from hookflash.graph.rules import Complete, Delegate, Escalate, Handoff, OnFailure, Rule
from hookflash.graph.source_location import SourceLocation
from hookflash.graph.templates import get_template_variables


@dataclass(frozen=True)
class Expression:
    kind: Literal["condition", "template", "path"]
    text: str
    source: SourceLocation
    local_names: tuple[str, ...] = ()
    """Variables that are defined only for this expression."""

    def get_paths(self) -> frozenset[str]:
        """Return the variable paths that `text` reads. Raise `AuthorError` if it cannot be parsed."""
        if self.kind == "path":
            return frozenset([self.text])
        return (
            parse_condition(self.text).paths
            if self.kind == "condition"
            else get_template_variables(self.text)
        )


def get_path_root(path: str) -> str:
    return next(iter(split_path(path)), "")


def iter_expressions(agent: Agent) -> Iterator[Expression]:
    yield from _iter_templates(
        agent.source, agent.instructions, agent.greeting, agent.opening, agent.fallback
    )
    for step in agent.steps:
        yield from _iter_templates(step.source, step.instructions)
    for field in get_fields(agent):
        texts = (field.prompt, field.retry_prompt, field.confirm)
        yield from _iter_templates(field.source, *texts, local_names=("value", "label", "options"))
        if isinstance(field.option_source, str):
            yield Expression("path", field.option_source, field.source)
        if isinstance(field.validate, str):
            yield Expression("condition", field.validate, field.source)
    for rule in iter_rules(agent):
        yield from iter_rule_expressions(rule)


def iter_rule_expressions(rule: Rule) -> Iterator[Expression]:
    if isinstance(rule.when, str):
        yield Expression("condition", rule.when, rule.source)
    if isinstance(rule, Handoff | Delegate):
        failure = rule.on_failure.respond if isinstance(rule.on_failure, OnFailure) else rule.on_failure
        yield from _iter_templates(rule.source, failure)
        paths = rule.pass_fields if isinstance(rule, Handoff) else rule.input.values()
        yield from (Expression("path", path, rule.source) for path in paths)
    if isinstance(rule, Handoff):
        yield from _iter_templates(rule.source, rule.announce, rule.summary)
    elif isinstance(rule, Escalate):
        yield from _iter_templates(rule.source, rule.announce, rule.reason)
    elif isinstance(rule, Complete):
        yield from _iter_templates(rule.source, rule.respond, local_names=("result",) if rule.call else ())
        yield from _iter_templates(rule.source, rule.on_error, local_names=("error",))


def get_referenced_names(agent: Agent) -> set[str]:
    names: set[str] = set()
    for expression in iter_expressions(agent):
        with suppress(AuthorError):  # `expressions.py` reports syntax errors
            names.update(map(get_path_root, expression.get_paths()))
    return names


def get_referenced_intents(rule: Rule) -> set[str]:
    names = {rule.intent_name} if rule.intent_name else set()
    if isinstance(rule.when, str):
        with suppress(AuthorError):
            names |= parse_condition(rule.when).intents
    return names


def _iter_templates(
    source: SourceLocation, *texts: object, local_names: tuple[str, ...] = ()
) -> Iterator[Expression]:
    return (
        Expression("template", text, source, local_names) for text in texts if isinstance(text, str) and text
    )
