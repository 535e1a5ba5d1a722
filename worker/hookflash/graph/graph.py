"""The agent graph: a project's agents by name, its entry agent and its app."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.graph.errors import AuthorError
from hookflash.graph.fields import Gather, Memory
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


def iter_rules(agent: Agent) -> Iterator[Rule]:
    """Yield every rule of `agent`, including the rules of all its steps."""
    yield from (*agent.escalations, *agent.handoffs, *agent.delegates, *agent.complete)
    for step in agent.steps:
        yield from (*step.handoffs, *step.complete)


def get_fields(agent: Agent) -> list[Gather]:
    return [*agent.gather, *(field for step in agent.steps for field in step.gather)]


def get_variables(agent: Agent) -> list[Gather | Memory]:
    return [*get_fields(agent), *agent.memory]


def iter_rule_targets(rule: Rule) -> Iterator[Target]:
    if isinstance(rule, Handoff | Delegate):
        yield rule.to
        if isinstance(rule.on_failure, OnFailure) and rule.on_failure.then:
            yield rule.on_failure.then
    elif isinstance(rule, Complete | Escalate) and rule.then:
        yield rule.then


def iter_targets(agent: Agent) -> Iterator[Target]:
    yield from agent.transfers
    for rule in iter_rules(agent):
        yield from iter_rule_targets(rule)


def iter_always_targets(app: App) -> Iterator[Target]:
    for rule in app.always:
        yield from iter_rule_targets(rule)


class Graph:
    """Contains `agents` and every `Agent` object that is reachable from them or from `app`."""

    def __init__(self, app: App, agents: Iterable[Agent] = (), entry: Target | None = None) -> None:
        self.app = app
        self.agents: dict[str, Agent] = {}
        self.duplicates: list[Agent] = []
        """Agents that were excluded because their name was already registered."""
        self._entry = entry or app.entry
        self._collect_agents(
            [self._entry, *agents, *app.agents, *app.numbers.values(), *iter_always_targets(app)]
        )

    def _collect_agents(self, pending: list[Target | None]) -> None:
        for agent in pending:  # the loop body appends to `pending`
            if not isinstance(agent, Agent):
                continue
            if agent.name not in self.agents:
                self.agents[agent.name] = agent
                pending.extend(iter_targets(agent))
            elif self.agents[agent.name] is not agent and agent not in self.duplicates:
                self.duplicates.append(agent)

    @classmethod
    def of(cls, project: Graph | App | Agent) -> Graph:
        if isinstance(project, Graph):
            return project
        return cls(project if isinstance(project, App) else App(project))

    def resolve(self, target: Target) -> Agent:
        if isinstance(target, Agent):
            return target
        if target not in self.agents:
            raise AuthorError(f"no agent is named {target!r}; the agents are: {', '.join(self.agents)}")
        return self.agents[target]

    @cached_property
    def entry(self) -> Agent:
        if self._entry is not None:
            return self.resolve(self._entry)
        routes = (
            (name, get_target_name(to)) for name, agent in self.agents.items() for to in iter_targets(agent)
        )
        target_names = {target for source, target in routes if target != source}
        target_names |= set(map(get_target_name, iter_always_targets(self.app)))
        roots = [name for name in self.agents if name not in target_names]
        if len(roots) == 1:
            return self.agents[roots[0]]
        candidates = ", ".join(roots or self.agents) or "none"
        raise AuthorError(f"cannot tell which agent answers; pass --entry with one of: {candidates}")

    @cached_property
    def sensitive_fields(self) -> list[Gather]:
        return [field for agent in self.agents.values() for field in get_fields(agent) if field.sensitive]
