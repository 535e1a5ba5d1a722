"""Executes queued transitions one at a time, in order."""

from dataclasses import dataclass

from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.phases import Phase, PhaseMachine
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import (
    CallControlRequest,
    EscalationRequest,
    FallbackRequest,
    HandoffRequest,
    HangupRequest,
    RerouteRequest,
    ReturnRequest,
    StartRequest,
    TransferRequest,
    Transition,
)
from hookflash.session.handoff.activator import Activator
from hookflash.session.handoff.call_control import CallControl
from hookflash.session.handoff.handoffs import HandoffExecutor, get_failure_outcome
from hookflash.session.handoff.holds import HoldControl
from hookflash.session.handoff.returns import ReturnExecutor
from hookflash.session.media.agent_output import AgentOutput
from hookflash.tasks import StateCondition


@dataclass(frozen=True, kw_only=True)
class HandoffController:
    welcome_back_template: str
    transitions: TransitionQueue
    handoffs: HandoffExecutor
    returns: ReturnExecutor
    call_control: CallControl
    holds: HoldControl
    activator: Activator
    output: AgentOutput
    stack: ActivationStack
    phases: PhaseMachine
    changes: StateCondition

    async def run(self) -> None:
        """Run until the call closes, then unwind the stack."""
        try:
            while await self._wait_for_transition():
                await self._execute_transition(self.transitions.peek_transition())
                self.transitions.pop_transition()
                if self.phases.phase is Phase.SWAPPING:
                    self.phases.transition_to(Phase.ACTIVE)
                self.changes.notify()
        finally:
            self.transitions.abandon_transitions()
            await self.activator.unwind_stack("the call ended")

    async def _wait_for_transition(self) -> bool:
        await self.changes.wait_until(lambda: self.transitions.has_pending or self.phases.is_closing)
        return not self.phases.is_closing

    async def _execute_transition(self, transition: Transition) -> None:
        if self.phases.is_holding and transition.origin is self.stack.active:
            self._handle_during_hold(transition)
            return
        if self._is_stale(transition):
            if isinstance(transition, HandoffRequest):
                self.transitions.resolve_handoff(transition, "superseded")
            return
        if isinstance(transition, CallControlRequest):
            self.call_control.execute_request(transition)
            return
        self.phases.transition_to(Phase.SWAPPING)
        match transition:
            case StartRequest():
                await self._start_call(transition)
            case HandoffRequest():
                await self.handoffs.execute_handoff(transition)
            case ReturnRequest(origin=child, failure=failure):
                self.transitions.resolve_entry(child, "success")
                await self.returns.return_to_parent(child, failure)
            case RerouteRequest(origin=origin, reading=reading):
                self.transitions.resolve_entry(origin, "superseded")
                await self.returns.reroute(reading)
            case FallbackRequest(origin=failed, error=error) if failed.fallback is not None:
                self.transitions.resolve_entry(failed, get_failure_outcome(error), error)
                await self.returns.fall_back(failed, str(error))

    def _handle_during_hold(self, transition: Transition) -> None:
        """Defer a change of agent. Cancel a request to leave the call, which the hold has made obsolete."""
        match transition:
            case HandoffRequest() | ReturnRequest():
                self.holds.defer_transition(transition)
            case TransferRequest():
                self.call_control.cancel_transfer(transition)
            case EscalationRequest():
                self.holds.report_cancellation(f"The escalation to {transition.options.queue}")
            case HangupRequest():
                self.holds.report_cancellation("The hang-up")

    def _is_stale(self, transition: Transition) -> bool:
        if not self.phases.accepts_transitions or (
            isinstance(transition, HandoffRequest) and transition.outcome
        ):
            return True
        origin = transition.origin
        return origin is not None and (
            origin is not self.stack.active or self.transitions.has_waiting_hard_swap
        )

    async def _start_call(self, request: StartRequest) -> None:
        for activation in request.activations:
            if self.phases.is_closing:
                return
            is_resumed = activation.is_muted
            await self.activator.enter_agent(activation)
            activation.start_turn_loop()
            if is_resumed and activation is request.activations[-1]:
                self.output.say_template(activation, self.welcome_back_template)
