"""Runs delegates. Each is a session of its own, on a line that nobody hears."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hookflash.graph.agent import Agent
from hookflash.graph.errors import HandoffError, SubtaskError
from hookflash.graph.events import DelegateCompleteEvent, DelegateStartEvent, Outcome
from hookflash.graph.graph import Graph
from hookflash.graph.rules import Delegate
from hookflash.session.agent_api.subtask_results import SubtaskResults
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.delegate_run import DelegateRun
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.protocols import SessionHandle
from hookflash.session.core.rule_progress import get_rule_progress
from hookflash.session.core.tool_journal import ToolJournal
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.tasks import StateCondition, TaskSet, now

CreateDelegateSession = Callable[[Agent, Any, DelegateRun], SessionHandle]


@dataclass(eq=False, kw_only=True)
class DelegateRunner:
    create_session: CreateDelegateSession
    graph: Graph
    results: SubtaskResults
    journal: ToolJournal
    stack: ActivationStack
    transitions: TransitionQueue
    phases: PhaseMachine
    masker: SensitiveValueMasker
    events: EventBus
    tasks: TaskSet
    changes: StateCondition
    _running: set[asyncio.Task[None]] = field(init=False, default_factory=set)

    async def run_delegate(
        self,
        parent: Activation,
        agent: Agent,
        payload: Any,
        timeout: float,
        expected_fields: Sequence[str] = (),
    ) -> dict[str, Any]:
        """Return the delegate's fields. Raise `SubtaskError` if it does not finish."""
        started_at = now()
        outcome: Outcome = "error"
        run = DelegateRun(expected_fields, self.stack.depth)
        self.events.emit_event(DelegateStartEvent(parent.agent.name, agent.name))
        try:
            self.transitions.check_depth(agent)
            outcome = await self._run_session(parent, self.create_session(agent, payload, run), run, timeout)
            if not self.phases.is_closing:
                self.journal.record_delegate_result(agent.name)
        except HandoffError:
            outcome = "rejected"
            raise
        except asyncio.CancelledError:
            outcome = "superseded"
            raise
        finally:
            self.events.emit_event(
                DelegateCompleteEvent(agent.name, outcome, round(1000 * (now() - started_at)))
            )
        if run.result is None or outcome != "success":
            raise SubtaskError(f"{agent.name} did not finish: {run.failure or outcome}")
        return run.result

    async def run_rules(self, parent: Activation, inputs: dict[Delegate, dict[str, Any]]) -> None:
        await asyncio.gather(*(self._run_rule(parent, rule, values) for rule, values in inputs.items()))

    async def wait_for_delegates(self) -> None:
        if self._running:
            await asyncio.wait(self._running)

    async def _run_rule(self, parent: Activation, rule: Delegate, values: dict[str, Any]) -> None:
        parent.dialog_state.mark_rule_fired(rule, values)
        if get_rule_progress(parent).has_run_before_resume(rule, values):
            return
        payload = {name: value for name, value in values.items() if value is not None}
        self.masker.add_copied_names((path, name) for name, path in rule.input.items())
        for variable in rule.returns.values():
            parent.dialog_state.clear_field(variable)  # a result for other input is invalid if this run fails
        try:
            target = self.graph.resolve(rule.to)
            fields = await self.run_delegate(parent, target, payload, rule.timeout, list(rule.returns))
        except (SubtaskError, HandoffError) as error:
            self.events.report_error("handoff", error)
            self.results.handle_failure(parent, str(error), rule=rule, apologize=False)
        else:
            self.results.copy_result(parent, fields, rule.returns)

    async def _run_session(
        self, parent: Activation, session: SessionHandle, run: DelegateRun, timeout: float
    ) -> Outcome:
        task = self.tasks.spawn(session.run())
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        task.add_done_callback(lambda _: self.changes.notify())
        try:
            is_in_time = await self.changes.wait_until(
                lambda: task.done() or parent.has_exited or self.phases.is_closing, timeout
            )
        finally:
            session.close_soon("abandoned")
        if not task.done():
            return "superseded" if is_in_time else "timeout"
        return "success" if run.result is not None else "error"
