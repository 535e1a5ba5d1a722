"""Continues what a lost connection interrupted: a tool, a `Complete` rule or an escalation."""

from dataclasses import dataclass, field

from hookflash.graph.rules import get_target_name
from hookflash.session.core.activation import Activation
from hookflash.session.core.escalation import EscalationOptions
from hookflash.session.core.history import ChatHistory
from hookflash.session.core.rule_progress import Completion, get_rule_progress
from hookflash.session.core.tool_journal import ToolJournal, ToolRecord
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import EscalationRequest
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.turn.completion import CompletionRunner
from hookflash.tasks import StateCondition


@dataclass(eq=False, kw_only=True)
class ResumeRunner:
    outcome_unknown_template: str
    journal: ToolJournal
    completions: CompletionRunner
    history: ChatHistory
    output: AgentOutput
    transitions: TransitionQueue
    changes: StateCondition
    _activation: Activation | None = field(init=False, default=None)
    _escalation: EscalationOptions | None = field(init=False, default=None)

    def schedule_resume(self, activation: Activation, escalation: EscalationOptions | None) -> None:
        """`activation` is the top of the loaded stack."""
        self._activation, self._escalation = activation, escalation

    async def resume_interrupted_work(self, activation: Activation) -> None:
        """Runs before the first turn of every activation, and acts only for the scheduled one."""
        if activation is not self._activation:
            return
        self._activation = None
        records = self.journal.get_unreported_records()
        completion = get_rule_progress(activation).completion
        if completion is None and _is_awaiting_delegate(activation, records):
            completion = Completion(None)
        if not (records or completion or self._escalation):
            return
        await self.changes.wait_until(lambda: self.transitions.can_take_turn(activation))
        self._report_unknown_outcomes(activation, records, completion)
        if self._escalation is not None:
            self.transitions.submit_transition(EscalationRequest(activation, self._escalation, announce=""))
        elif completion is not None:
            self.completions.resume_completion(activation, completion)

    def _report_unknown_outcomes(
        self, activation: Activation, records: list[ToolRecord], completion: Completion | None
    ) -> None:
        for record in records:
            self.history.add_note(
                activation.view,
                f"The connection was lost after {record.tool_name} had started. Its outcome is unknown: it "
                "may or may not have taken effect. Do not call it again unless the caller asks you to.",
            )
        if records or (completion is not None and completion.outcome == "unknown"):
            segment = self.output.say_template(activation, self.outcome_unknown_template, must_be_heard=True)

            def mark_reported_if_played() -> None:
                if not segment.interrupted:
                    self.journal.mark_reported(records)

            segment.add_finish_callback(mark_reported_if_played)


def _is_awaiting_delegate(activation: Activation, records: list[ToolRecord]) -> bool:
    """Whether a `Delegate` rule of `activation` started one of `records` and returned no result."""
    restored_rules = get_rule_progress(activation).restored_delegate_inputs
    names = {get_target_name(rule.to) for rule in activation.agent.delegates if rule in restored_rules}
    return any(names.intersection(record.agent_names[:-1]) for record in records)
