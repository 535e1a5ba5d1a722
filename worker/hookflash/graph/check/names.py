"""Checks that every referenced name is declared exactly once."""

from collections.abc import Iterable, Iterator

from hookflash.graph.agent import Agent
from hookflash.graph.check.diagnostic import Diagnostic, create_error, create_warning, format_suggestion
from hookflash.graph.check.references import get_referenced_intents
from hookflash.graph.check.scopes import ScopeIndex, get_completion_tools, get_tools
from hookflash.graph.graph import Graph, get_fields, iter_rule_targets, iter_rules
from hookflash.graph.intents import Intent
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
from hookflash.graph.source_location import SourceLocation
from hookflash.graph.tools import get_required_state_key, get_tool_name

_MAX_TARGET_SUGGESTIONS = 20


def iter_diagnostics(graph: Graph, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    app = graph.app
    for agent in graph.duplicates:
        first_location = graph.agents[agent.name].source
        message = (
            f"the agent at {first_location.file}:{first_location.line} is also named {agent.name}; rename one"
        )
        yield create_error("DUPLICATE_AGENT", agent.source, message)
    yield from _check_targets(graph)
    yield from _check_duplicates("queue", ((queue.name, queue.source) for queue in app.queues))

    always_intents = _get_inline_intents(app.always)
    intents = {
        name: {intent.name for intent in agent.intents}
        | _get_inline_intents(iter_rules(agent))
        | always_intents
        for name, agent in graph.agents.items()
    }
    all_intents = always_intents.union(*intents.values())
    for always_rule in app.always:
        yield from _check_intents(always_rule, all_intents, all_intents)
        yield from _check_queue(always_rule, graph)
    for agent in graph.agents.values():
        yield from _check_agent_duplicates(agent)
        yield from _check_required_state(agent, scopes)
        for rule in iter_rules(agent):
            yield from _check_intents(rule, intents[agent.name], all_intents)
            yield from _check_queue(rule, graph)
            if isinstance(rule, Complete):
                yield from _check_step_and_retry(rule, agent)


def _iter_target_references(graph: Graph) -> Iterator[tuple[Target, SourceLocation]]:
    app = graph.app
    yield from ((target, app.source) for target in app.numbers.values())
    yield from ((target, rule.source) for rule in app.always for target in iter_rule_targets(rule))
    for agent in graph.agents.values():
        yield from ((target, agent.source) for target in agent.transfers)
        yield from ((target, rule.source) for rule in iter_rules(agent) for target in iter_rule_targets(rule))


def _check_targets(graph: Graph) -> Iterator[Diagnostic]:
    unknown = [
        (get_target_name(to), source)
        for to, source in _iter_target_references(graph)
        if get_target_name(to) not in graph.agents
    ]
    for index, (name, source) in enumerate(unknown):
        # Each suggestion compares against every agent name, so their number is limited.
        hint = format_suggestion(name, graph.agents) if index < _MAX_TARGET_SUGGESTIONS else ""
        message = f"no agent is named {name}{hint}; correct the name or add the agent"
        yield create_error("INVALID_HANDOFF_TARGET", source, message)


def _check_duplicates(kind: str, declarations: Iterable[tuple[str, SourceLocation]]) -> Iterator[Diagnostic]:
    seen = set()
    for name, source in declarations:
        if name in seen:
            yield create_error(
                "DUPLICATE_NAME", source, f"the {kind} {name} is declared twice; rename or drop one"
            )
        seen.add(name)


def _check_agent_duplicates(agent: Agent) -> Iterator[Diagnostic]:
    for kind, declared in (("intent", agent.intents), ("step", agent.steps), ("variable", agent.memory)):
        yield from _check_duplicates(kind, ((item.name, item.source) for item in declared))
    for step in (None, *agent.steps):
        fields = (*agent.gather, *(step.gather if step else ()))
        yield from _check_duplicates("field", ((field.name, field.source) for field in fields))
        tools = {id(tool): tool for tool in (*agent.tools, *(step.tools if step else ()))}
        yield from _check_duplicates("tool", ((get_tool_name(tool), agent.source) for tool in tools.values()))


def _get_inline_intents(rules: Iterable[Rule]) -> set[str]:
    return {rule.intent.name for rule in rules if isinstance(rule.intent, Intent)}


def _check_intents(rule: Rule, local_intents: set[str], all_intents: set[str]) -> Iterator[Diagnostic]:
    for name in sorted(get_referenced_intents(rule) - local_intents):
        create_diagnostic = (
            create_warning if name in all_intents else create_error
        )  # a handoff can carry over another agent's intent
        hint = format_suggestion(name, local_intents)
        message = f"the intent {name} is not declared here{hint}; add it to INTENTS"
        yield create_diagnostic("UNDECLARED_INTENT_CATEGORY", rule.source, message)


def _check_queue(rule: Rule, graph: Graph) -> Iterator[Diagnostic]:
    name = rule.queue if isinstance(rule, Escalate) else None
    if isinstance(rule, Handoff | Delegate) and isinstance(rule.on_failure, OnFailure):
        name = graph.app.get_failure_queue(rule.on_failure)
    queues = [queue.name for queue in graph.app.queues]
    if name and queues and name not in queues:
        message = f"no queue is named {name}{format_suggestion(name, queues)}, so it has no hours or phones"
        yield create_warning(
            "UNKNOWN_QUEUE", rule.source, f"{message}; name one of App(queues=) or add it there"
        )


def _check_step_and_retry(rule: Complete, agent: Agent) -> Iterator[Diagnostic]:
    steps = [step.name for step in agent.steps]
    if rule.step is not None and rule.step not in steps:
        message = (
            f"{agent.name} has no step {rule.step}{format_suggestion(rule.step, steps)}; add it to `steps`"
        )
        yield create_error("UNKNOWN_STEP", rule.source, message)
    fields = [field.name for field in get_fields(agent)]
    for name in rule.retry:
        if name not in fields:
            hint = format_suggestion(name, fields)
            message = f"RETRY names {name}, which is not a field{hint}; add it to GATHER"
            yield create_error("UNKNOWN_VARIABLE", rule.source, message)


def _check_required_state(agent: Agent, scopes: ScopeIndex) -> Iterator[Diagnostic]:
    requirements = [
        (get_tool_name(tool), get_required_state_key(tool))
        for tool in (*get_tools(agent), *get_completion_tools(agent))
    ]
    for owner_name, key in [(agent.name, agent.requires), *requirements]:
        if key is not None and key not in scopes.state:
            create_diagnostic = create_warning if scopes.has_dynamic_state else create_error
            hint = format_suggestion(key, scopes.state)
            message = f"{owner_name} requires {key}, which is not in the app's state{hint}"
            yield create_diagnostic(
                "UNKNOWN_STATE_KEY", agent.source, f"{message}; declare it in App(state=)"
            )
