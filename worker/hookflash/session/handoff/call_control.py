"""Executes the requests that take a caller away from the agents: escalation, transfer, hold and hang-up."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from hookflash.graph.events import EscalationEvent, TransferEvent
from hookflash.lines.line import Line
from hookflash.session.core.escalation import EscalationOptions
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.phases import Phase, PhaseMachine
from hookflash.session.core.protocols import RequestClose, TranscriptSpeculator
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.core.transitions import (
    CallControlRequest,
    EscalationRequest,
    HangupRequest,
    HoldRequest,
    TransferRequest,
)
from hookflash.session.handoff.holds import HoldControl
from hookflash.session.media.agent_output import AgentOutput
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import StateCondition, TaskSet

RunEscalation = Callable[[EscalationOptions], Awaitable[None]]

_FAR_END_LATENCY_SECONDS = 0.25


@dataclass(frozen=True, kw_only=True)
class CallControl:
    line: Line
    run_escalation: RunEscalation | None
    holds: HoldControl
    phases: PhaseMachine
    speculator: TranscriptSpeculator
    playout: PlayoutQueue
    output: AgentOutput
    renderer: TemplateRenderer
    events: EventBus
    tasks: TaskSet
    changes: StateCondition
    request_close: RequestClose

    def execute_request(self, request: CallControlRequest) -> None:
        self.phases.transition_to(Phase.ENDING if isinstance(request, HangupRequest) else Phase.LEAVING)
        self.speculator.discard_generations()
        match request:
            case HoldRequest():
                return
            case HangupRequest():
                self.output.say_text(request.origin, request.goodbye or "")
                self.tasks.spawn(self._hang_up(request.reason))
            case EscalationRequest():
                self._start_escalation(request)
            case TransferRequest():
                self.output.say_text(request.origin, request.announce or "")
                self.tasks.spawn(self._transfer(request, self.holds.release_count))
        for segment in self.playout.segments:
            segment.disallow_interruptions()
        self.playout.resume()

    def cancel_transfer(self, request: TransferRequest) -> None:
        self.events.emit_event(TransferEvent(request.destination, "cancelled"))
        self.holds.report_cancellation(f"The transfer to {request.destination}")

    async def _wait_for_far_end_playout(self) -> None:
        await self.holds.drain_playout()
        if self.line.has_audio:
            await self.changes.wait_until(lambda: self.phases.is_closing, _FAR_END_LATENCY_SECONDS)

    async def _hang_up(self, reason: str) -> None:
        await self._wait_for_far_end_playout()
        self.request_close(reason)

    def _start_escalation(self, request: EscalationRequest) -> None:
        self.events.emit_event(EscalationEvent("requested", request.options.queue, request.options.reason))
        if self.run_escalation is None:
            self._fail_escalation(request.options)
            return
        if request.announce is None:
            self.output.say_template(request.origin, self.renderer.phrases.escalating)
        else:
            self.output.say_text(request.origin, request.announce)
        self.tasks.spawn(self._escalate(self.run_escalation, request.options, self.holds.release_count))

    async def _escalate(
        self, run_escalation: RunEscalation, options: EscalationOptions, release_count: int
    ) -> None:
        try:
            await run_escalation(options)
        except Exception as error:
            self.events.report_error("desk", error)
        if self.holds.release_count == release_count and self.holds.is_holding:
            self._fail_escalation(options)

    def _fail_escalation(self, options: EscalationOptions) -> None:
        self.events.emit_event(EscalationEvent("failed", options.queue, options.reason))
        self.holds.release_hold("No person is available to take this call.")
        self.holds.apologize(self.renderer.phrases.nobody_available)

    async def _transfer(self, request: TransferRequest, release_count: int) -> None:
        def was_taken_over() -> bool:
            return self.holds.is_hold_requested or self.holds.release_count != release_count

        await self._wait_for_far_end_playout()
        if was_taken_over():
            self.cancel_transfer(request)
            return
        try:
            outcome = await self.line.transfer(request.address)
        except Exception as error:
            self.events.report_error("session", error)
            outcome = "unknown"
        self.events.emit_event(TransferEvent(request.destination, outcome))
        failure_note = f"The transfer to {request.destination} did not happen. Do not try it again."
        if outcome == "transferred":
            self.request_close("transferred")
        elif was_taken_over():  # the hold now belongs to the supervisor, who releases it
            self.holds.report_cancellation(f"The transfer to {request.destination}")
        elif self.holds.release_hold(failure_note):
            self.holds.apologize(self.renderer.phrases.transfer_failed)
