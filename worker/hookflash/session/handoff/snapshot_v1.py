"""Converts the stack frames of a version 1 checkpoint, which names rules by index, to the current format."""

from collections.abc import Mapping
from typing import Any

from hookflash.dialog.context import DialogContext
from hookflash.dialog.rules import get_trigger_intents, is_rule_satisfied
from hookflash.dialog.state import DialogState
from hookflash.graph.agent import Agent
from hookflash.graph.graph import iter_rules
from hookflash.graph.rules import Delegate, Handoff, Rule, get_target_name


def convert_spent_rules(agent: Agent, frame: Mapping[str, Any], rule_ids: Mapping[Rule, str]) -> list[str]:
    return [
        rule_ids[rule]
        for index, rule in enumerate(iter_rules(agent))
        if index in frame["spent"] and not isinstance(rule, Delegate)
    ]


def find_route(parent: DialogState, frame: Mapping[str, Any], context: DialogContext) -> Handoff | None:
    """Return the route by which `parent` entered the agent of `frame`, or None if it is ambiguous.

    The routes may have been reordered, so the saved index only chooses among those that can have fired.
    """
    child_name, indexed_route = frame["agent"], dict(enumerate(iter_rules(parent.agent))).get(frame["route"])
    routes = [
        route for route in parent.handoffs if route.come_back and get_target_name(route.to) == child_name
    ]
    if len(routes) > 1:
        scope = context.build_scope(parent)
        routes = [
            route for route in routes if get_trigger_intents(route) or is_rule_satisfied(route, parent, scope)
        ]
    return next((route for route in routes if len(routes) == 1 or route is indexed_route), None)
