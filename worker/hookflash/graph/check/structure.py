"""Checks the entry agent, reachability, roles, termination, fallbacks and field options."""

from collections.abc import Iterator

from hookflash.graph.agent import Agent
from hookflash.graph.check.diagnostic import Diagnostic, create_error, create_warning
from hookflash.graph.check.references import get_referenced_intents
from hookflash.graph.check.scopes import has_user_code
from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph, get_fields, iter_always_targets, iter_rules, iter_targets
from hookflash.graph.phrases import Phrases
from hookflash.graph.rules import Complete, Escalate, Handoff, get_target_name


def iter_diagnostics(graph: Graph) -> Iterator[Diagnostic]:
    yield from _check_reachability(graph)
    for agent in graph.agents.values():
        yield from _check_role(agent)
        yield from _check_termination(agent)
        yield from _check_fallback(agent, graph)
        for field in get_fields(agent):
            if field.kind == "choice" and not field.options and field.option_source is None:
                yield create_error("CHOICE_WITHOUT_OPTIONS", field.source, f"give {field.name} its OPTIONS")
            if len(field.options) == 1 and "," in str(field.options[0]):
                message = f"{field.name} has one option, {field.options[0]!r}; write several as a list"
                yield create_warning("OPTIONS_IN_ONE_STRING", field.source, message)


def _check_reachability(graph: Graph) -> Iterator[Diagnostic]:
    app = graph.app
    roots = [*app.numbers.values(), *app.agents, *iter_always_targets(app)]
    try:
        roots.append(graph.entry)
    except AuthorError as error:
        if not graph.agents:
            yield create_error(
                "NO_AGENTS", app.source, "no agent is declared; assign an Agent at module level"
            )
            return
        if app.entry is not None:
            yield create_error("UNKNOWN_ENTRY", app.source, str(error))
            return
        if not app.numbers:
            yield create_warning("AMBIGUOUS_ENTRY", app.source, str(error))
            return
    reached, frontier = set(), list(map(get_target_name, roots))
    while frontier:
        name = frontier.pop()
        if name in graph.agents and name not in reached:
            reached.add(name)
            frontier += map(get_target_name, iter_targets(graph.agents[name]))
    for name, agent in graph.agents.items():
        if name not in reached:
            message = f"no route leads to {name}; add a HANDOFF to it, or list it in an agent's `transfers`"
            yield create_warning("UNREACHABLE_AGENT", agent.source, message)


def _check_role(agent: Agent) -> Iterator[Diagnostic]:
    has_handoff = agent.transfers or any(isinstance(rule, Handoff) for rule in iter_rules(agent))
    if agent.role == "router" and not has_handoff:
        message = f"{agent.name} is a router with nowhere to route; add a HANDOFF or change its role"
        yield create_error("AGENT_ROUTER_REQUIRES_HANDOFF", agent.source, message)
    if agent.delegates and agent.role not in (None, "orchestrator"):
        message = f"{agent.name} is a {agent.role} and cannot DELEGATE; set role: orchestrator or use HANDOFF"
        yield create_error("AGENT_RETURNED_WORK_REQUIRES_ORCHESTRATOR", agent.delegates[0].source, message)


def _check_termination(agent: Agent) -> Iterator[Diagnostic]:
    has_exit_rule = any(
        isinstance(rule, Escalate)
        or (isinstance(rule, Complete) and rule.step is None)
        or (isinstance(rule, Handoff) and (not rule.come_back or agent.role == "router"))
        for rule in iter_rules(agent)
    )
    if not (has_exit_rule or agent.transfers or agent.returns or has_user_code(agent)):
        message = f"{agent.name} has no way to finish; add COMPLETE, ESCALATE or a permanent HANDOFF"
        yield create_warning("NO_WAY_TO_FINISH", agent.source, message)


def _check_fallback(agent: Agent, graph: Graph) -> Iterator[Diagnostic]:
    routes = [rule for rule in iter_rules(agent) if isinstance(rule, Handoff)]
    by_intent_only = routes and all(get_referenced_intents(route) for route in routes)
    can_respond = agent.role != "router" and (get_fields(agent) or agent.llm or graph.app.llm)
    has_custom_fallback = agent.fallback or graph.app.phrases.fallback != Phrases.fallback
    if by_intent_only and not can_respond and not has_custom_fallback:
        message = (
            f"{agent.name} has no answer of its own for a request that matches no intent; "
            "give it a fallback line, or a last route that needs no intent"
        )
        yield create_warning("NO_ANSWER_FOR_UNMATCHED_REQUEST", agent.source, message)
