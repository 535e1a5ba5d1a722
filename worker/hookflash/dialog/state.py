"""The dialog state of one activation of an agent. Code outside `dialog` changes it only through methods."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from hookflash.graph.agent import Agent, Step
from hookflash.graph.errors import AuthorError
from hookflash.graph.fields import MASK, Gather
from hookflash.graph.graph import get_fields, get_variables
from hookflash.graph.rules import Complete, Handoff, Rule


@dataclass(frozen=True)
class NoMatch:
    """Why the last turn did not answer the question, with the candidate values if it was ambiguous."""

    status: str
    options: tuple[str, ...] = ()
    candidates: tuple[Any, ...] = ()
    needs_llm: bool = False
    """The LLM replies to the turn, instead of a retry prompt."""

    @property
    def is_failed_answer(self) -> bool:
        return self.status not in ("wait", "repeat", "digression")


@dataclass(frozen=True)
class RuleSnapshot:
    """The state just before a `Complete` rule fired, to which a correction of its inputs returns."""

    step: Step | None
    field_names: frozenset[str]
    fired_rules: Mapping[Rule, Any]
    is_restored: bool = False
    """The rule fired before the call was resumed from a checkpoint."""


@dataclass(frozen=True)
class ResolvedOptions:
    """A copy of a field with its run-time options, and the values that the options were derived from."""

    field: Gather
    inputs: Any


class ExitRequest(Enum):
    """A way to leave an agent that has no rule."""

    HAND_BACK = auto()
    FINISH = auto()
    CANCEL = auto()
    END_CALL = auto()


@dataclass
class DialogState:
    agent: Agent
    fields: dict[str, Any] = field(default_factory=dict)
    payload: Any = None
    step: Step | None = None

    intent: str | None = None
    confidence: float = 0.0
    ambiguous_intents: list[str] = field(default_factory=list)
    """Intents between which the caller must choose."""
    input_text: str = ""
    unmasked_input_text: str = field(default="", repr=False)
    """Read only by the conditions of `always` rules. It is never rendered or saved."""
    input_keys: str = ""

    awaited_field: Gather | None = None
    no_match: NoMatch | None = None
    partial: str = ""
    """The text of an incomplete value, which the next turn may complete."""
    unconfirmed: dict[str, Any] = field(default_factory=dict)
    locked: set[str] = field(default_factory=set)
    """Fields that another agent or a tool set, which the caller cannot overwrite."""
    unverified: set[str] = field(default_factory=set)
    """Fields whose values were not asked for. Each is read back before a tool receives it."""
    skipped: set[str] = field(default_factory=set)
    played_read_back: tuple[str, Any] | None = None
    """The name and value of the read-back that the caller heard before the last turn."""
    corrected_field: Gather | None = None
    """The field that the last turn corrected, which the next prompt acknowledges."""
    reopened_field: Gather | None = None
    """The field that the caller went back to, which is asked for before any other."""
    result_to_repeat: str | None = None
    unacknowledged_result: str | None = None
    """A result that no user turn has followed. A resumed call says it again."""
    is_cancelled: bool = False
    """The caller abandoned the form. No field is asked for, and only an intent fires a `Complete` rule."""
    retries: Counter[str] = field(default_factory=Counter)
    digression_counts: Counter[str] = field(default_factory=Counter)
    resolved_options: dict[str, ResolvedOptions] = field(default_factory=dict)
    miss_count: int = 0
    """Consecutive turns that nothing could answer."""

    fired_rules: dict[Rule, Any] = field(default_factory=dict)
    """Rules that do not fire again. A delegate's entry holds the input that it ran on."""
    rule_snapshots: dict[Complete, RuleSnapshot] = field(default_factory=dict)
    suppressed_rules: set[Rule] = field(default_factory=set)
    """Rules that do not fire again before the caller's next turn."""
    selected_rules: dict[Rule, Any] = field(default_factory=dict)
    """Rules that the LLM chose, with its arguments."""
    exit_requests: set[ExitRequest] = field(default_factory=set)

    @classmethod
    def begin(cls, agent: Agent, payload: Any = None) -> DialogState:
        defaults = {
            variable.name: copy.deepcopy(variable.default)
            for variable in get_variables(agent)
            if variable.default is not None
        }
        return cls(agent, defaults, payload, agent.steps[0] if agent.steps else None)

    def copy(self) -> DialogState:
        """Return a copy on which a provisional turn can be interpreted."""
        duplicate = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | set | list):
                setattr(duplicate, name, value.copy())
        return duplicate

    def revert_to(self, earlier: DialogState) -> None:
        """Undo the interpretation of a turn. `earlier` is a copy from before it."""
        vars(self).update(vars(earlier.copy()))

    @property
    def gather(self) -> list[Gather]:
        """The current fields, with the run-time options that are known."""
        declared, resolved = (
            (*self.agent.gather, *(self.step.gather if self.step else ())),
            self.resolved_options,
        )
        return [resolved[item.name].field if item.name in resolved else item for item in declared]

    @property
    def tools(self) -> list[Any]:
        return [*self.agent.tools, *(self.step.tools if self.step else ())]

    @property
    def handoffs(self) -> list[Handoff]:
        routes = (*self.agent.handoffs, *(self.step.handoffs if self.step else ()))
        return sorted(routes, key=lambda route: route.priority)

    @property
    def complete(self) -> list[Complete]:
        return [*(self.step.complete if self.step else ()), *self.agent.complete]

    @property
    def sensitive_names(self) -> set[str]:
        return {variable.name for variable in get_variables(self.agent) if variable.sensitive}

    @property
    def is_reading_back(self) -> bool:
        return self.awaited_field is not None and self.awaited_field.name in self.unconfirmed

    @property
    def has_value_in_progress(self) -> bool:
        return self.is_reading_back or (self.awaited_field is not None and bool(self.partial))

    def get_answers(self) -> dict[Gather, Any]:
        """Return the values that the caller can correct, from any step. The latest is first."""
        declared_fields = {item.name: item for item in (*get_fields(self.agent), *self.gather)}
        return {
            declared_fields[name]: value
            for name, value in reversed(self.fields.items())
            if name in declared_fields and name not in self.locked and value != declared_fields[name].default
        }

    def get_masked_fields(self) -> dict[str, Any]:
        sensitive_names = self.sensitive_names
        return {name: MASK if name in sensitive_names else value for name, value in self.fields.items()}

    def begin_turn(self, text: str, *, is_dtmf: bool, can_confirm: bool) -> None:
        """Reset all that lasts for one turn. `can_confirm` is whether the read-back has been played."""
        self.input_text, self.input_keys = ("", text) if is_dtmf else (text, "")
        self.unmasked_input_text = self.input_text
        self.ambiguous_intents, self.corrected_field, self.played_read_back = [], None, None
        self.unacknowledged_result = None
        self.suppressed_rules.clear()
        if self.awaited_field is None:
            self.partial = ""
        elif self.is_reading_back and can_confirm:
            self.played_read_back = self.awaited_field.name, self.unconfirmed[self.awaited_field.name]

    def set_agent(self, agent: Agent) -> None:
        self.agent = agent

    def set_payload(self, payload: Any) -> None:
        self.payload = payload

    def set_input_text(self, text: str) -> None:
        self.input_text = text

    def update_fields(self, values: Mapping[str, Any]) -> None:
        """Set fields with no coercion or validation."""
        self.fields.update(values)

    def clear_field(self, name: str) -> None:
        self.discard_value(name)
        self.resolved_options.pop(name, None)

    def discard_value(self, name: str) -> None:
        self.fields.pop(name, None)
        self.unconfirmed.pop(name, None)
        for names in (self.locked, self.unverified, self.skipped):
            names.discard(name)
        if self.reopened_field is not None and self.reopened_field.name == name:
            self.reopened_field = None

    def require_read_back(self, names: Iterable[str]) -> None:
        """The values stay in `fields`, so that what was derived from them stays valid."""
        self.unconfirmed.update({name: self.fields[name] for name in names})

    def mark_unverified(self, names: Iterable[str]) -> None:
        for name in self.fields.keys() & names:
            self.unverified.add(name)
            self.locked.discard(name)

    def cancel_form(self) -> None:
        """Discard the caller's values, and all that was derived from them."""
        initial_state = DialogState.begin(self.agent, self.payload)
        answer_names = {item.name for item in self.get_answers()}
        first_snapshot = next(iter(self.rule_snapshots.values()), None)
        kept_names = (first_snapshot.field_names if first_snapshot else self.fields.keys()) - answer_names
        initial_state.update_fields({name: self.fields[name] for name in kept_names if name in self.fields})
        initial_state.locked, initial_state.is_cancelled = self.locked & kept_names, True
        self.revert_to(initial_state)

    def resume_form(self, suspended: DialogState) -> None:
        """Continue from the state of an earlier activation of this agent. A new payload replaces the old."""
        agent, payload = self.agent, self.payload
        self.revert_to(suspended)
        self.agent, self.payload = agent, suspended.payload if payload is None else payload
        self.input_text = self.unmasked_input_text = self.partial = ""
        self.clear_pending_question()

    def set_unacknowledged_result(self, text: str) -> None:
        self.unacknowledged_result = text

    def take_result_to_repeat(self) -> str | None:
        result_text, self.result_to_repeat = self.result_to_repeat, None
        return result_text

    def set_resolved_options(self, options: ResolvedOptions) -> None:
        self.resolved_options[options.field.name] = options
        if self.awaited_field is not None and self.awaited_field.name == options.field.name:
            self.awaited_field = options.field

    def discard_options(self, name: str) -> None:
        """Clear the run-time options of the field `name`, and any choice that was made from them."""
        self.clear_field(name)
        if self.awaited_field is not None and self.awaited_field.name == name:
            self.clear_pending_question()

    def record_retry(self, name: str) -> None:
        self.retries[name] += 1

    def set_intent(self, name: str | None, confidence: float) -> None:
        self.intent, self.confidence = name, confidence

    def clear_ambiguous_intents(self) -> None:
        self.ambiguous_intents = []

    def await_field(self, awaited_field: Gather | None) -> None:
        self.awaited_field = awaited_field

    def clear_no_match(self) -> None:
        self.no_match = self.corrected_field = None

    def repeat_question(self) -> None:
        """Have the pending question asked again with no apology. A choice between candidates stays open."""
        no_match = self.no_match
        self.no_match = NoMatch("repeat", no_match.options, no_match.candidates) if no_match else None

    def clear_pending_question(self) -> None:
        self.awaited_field = self.no_match = None

    def record_miss(self) -> None:
        self.miss_count += 1

    def reset_misses(self) -> None:
        self.miss_count = 0

    def reset_retries(self, name: str) -> None:
        self.retries[name] = 0

    def restore_retries(self, retries: Mapping[str, int]) -> None:
        self.retries = Counter(retries)

    def reset_failures(self) -> None:
        self.no_match, self.miss_count = None, 0
        self.retries.clear()

    def mark_rule_fired(self, rule: Rule, delegate_input: Any = None) -> None:
        if isinstance(rule, Complete):
            self.rule_snapshots.pop(rule, None)
            self.rule_snapshots[rule] = RuleSnapshot(
                self.step, frozenset(self.fields), dict(self.fired_rules)
            )
        self.fired_rules[rule] = delegate_input

    def clear_rule_snapshots(self) -> None:
        """Prevent a correction from rearming any rule that has fired."""
        self.rule_snapshots.clear()

    def suppress_rule(self, rule: Rule) -> None:
        self.suppressed_rules.add(rule)

    def select_rule(self, rule: Rule, arguments: Any) -> None:
        self.selected_rules[rule] = arguments

    def request_exit(self, request: ExitRequest) -> None:
        self.exit_requests.add(request)

    def prepare_retry(self, rule: Complete) -> None:
        """Clear the fields in `rule.retry`, and let `rule` fire again after the next turn."""
        del self.fired_rules[rule]
        for name in rule.retry:
            self.clear_field(name)
            self.retries[name] += 1
        self.suppress_rule(rule)

    def enter_step(self, name: str) -> bool:
        """Return False if the step `name` was already the current one."""
        steps = {step.name: step for step in self.agent.steps}
        if name not in steps:
            raise AuthorError(f"{self.agent.name} has no step {name!r}; it has: {', '.join(steps) or 'none'}")
        if self.step is steps[name]:
            return False
        step = self.step = steps[name]
        if self.awaited_field not in self.gather:
            self.clear_pending_question()
        if fired_rules := [rule for rule in step.complete if rule in self.fired_rules]:
            # The step's old values would fire the same rule, and run its tool, again.
            for rule in fired_rules:
                del self.fired_rules[rule]
            for step_field in step.gather:
                self.clear_field(step_field.name)
                del self.retries[step_field.name]
        return True
