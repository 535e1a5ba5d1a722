"""How far an activation's rules with side effects have run. A checkpoint saves and restores it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from hookflash.graph.rules import Complete, Rule
from hookflash.session.core.activation import Activation

CompletionOutcome = Literal["unknown", "succeeded", "failed"]


@dataclass(frozen=True)
class Completion:
    rule: Complete | None
    """None if a delegate called the tool, or the project no longer has the rule."""
    outcome: CompletionOutcome = "unknown"
    response: str | None = None
    """The rendered `respond` or `on_error`, or None if it is not known."""


@dataclass(eq=False)
class RuleProgress:
    completion: Completion | None = None
    """The `Complete` rule that has begun and that the activation has not moved on from."""
    restored_delegate_inputs: dict[Rule, Mapping[str, Any]] = field(default_factory=dict)
    """The non-sensitive input, as JSON, of each `Delegate` rule that started a tool before the resume."""

    def set_completion(self, completion: Completion | None) -> None:
        self.completion = completion

    def restore_delegate_input(self, rule: Rule, saved_input: Mapping[str, Any]) -> None:
        self.restored_delegate_inputs[rule] = saved_input

    def has_run_before_resume(self, rule: Rule, values: Mapping[str, Any]) -> bool:
        """Whether `rule` ran on `values`. An unsaved input matches the first value given for it."""
        saved_input = self.restored_delegate_inputs.pop(rule, None)
        if saved_input is None:
            return False
        json_values = to_jsonable_python(values, fallback=str)
        if any(json_values.get(name) not in (None, value) for name, value in saved_input.items()):
            return False
        if any(value is None and saved_input.get(name, True) is not None for name, value in values.items()):
            self.restored_delegate_inputs[rule] = saved_input
        return True


def get_rule_progress(activation: Activation) -> RuleProgress:
    return activation.get_or_create_resource(RuleProgress, RuleProgress)
