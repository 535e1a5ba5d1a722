"""Enumerates the routes of a graph, for diagrams and coverage reports."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph, iter_rules
from hookflash.graph.rules import (
    Complete,
    Delegate,
    Escalate,
    Handoff,
    OnFailure,
    Rule,
    Target,
    get_target_name,
)


class RouteNode(NamedTuple):
    kind: Literal["agent", "queue", "start", "any"]
    name: str


class Route(NamedTuple):
    origin: RouteNode
    target: RouteNode
    kind: Literal["entry", "handoff", "transfer", "delegate", "escalate", "then"]
    label: str = ""
    returns: bool = False


START = RouteNode("start", "call")
ANY_AGENT = RouteNode("any", "any agent")


def get_agent_node(target: Target) -> RouteNode:
    return RouteNode("agent", get_target_name(target))


def iter_routes(graph: Graph) -> Iterator[Route]:
    with suppress(AuthorError):  # an ambiguous entry agent omits only the entry route
        yield Route(START, get_agent_node(graph.entry), "entry")
    for number, target in graph.app.numbers.items():
        yield Route(START, get_agent_node(target), "entry", number)
    for always_rule in graph.app.always:
        yield from _iter_rule_routes(ANY_AGENT, always_rule, graph)
    for agent in graph.agents.values():
        for rule in iter_rules(agent):
            yield from _iter_rule_routes(get_agent_node(agent), rule, graph)
        for target in agent.transfers:
            yield Route(get_agent_node(agent), get_agent_node(target), "transfer", "by tool")


def _iter_rule_routes(origin: RouteNode, rule: Rule, graph: Graph) -> Iterator[Route]:
    when = _format_condition_label(rule)
    if isinstance(rule, Handoff):
        yield Route(origin, get_agent_node(rule.to), "handoff", when or "model's choice", rule.come_back)
    elif isinstance(rule, Delegate):
        yield Route(origin, get_agent_node(rule.to), "delegate", when, returns=True)
    elif isinstance(rule, Escalate):
        yield Route(origin, RouteNode("queue", rule.queue), "escalate", when or "model's choice")
        if rule.then:
            yield Route(RouteNode("queue", rule.queue), get_agent_node(rule.then), "then", "afterwards")
    elif isinstance(rule, Complete) and rule.then and not rule.step:
        yield Route(origin, get_agent_node(rule.then), "then", "complete")
    if isinstance(rule, Handoff | Delegate) and isinstance(failure := rule.on_failure, OnFailure):
        label = f"{get_target_name(rule.to)} failed"
        if failure.then:
            yield Route(origin, get_agent_node(failure.then), "then", label)
        elif queue_name := graph.app.get_failure_queue(failure):
            yield Route(origin, RouteNode("queue", queue_name), "escalate", label)


def _format_condition_label(rule: Rule) -> str:
    when = rule.when if isinstance(rule.when, str | None) else getattr(rule.when, "__name__", "function")
    abbreviated = re.sub(r'intent\.category\s*==\s*"(\w+)"', r"\1", when or "")
    return " AND ".join(filter(None, [rule.intent_name, abbreviated]))
