"""Suspends the agents for a hold, and gives them the call back afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hookflash.dialog.reply_policy import TurnTrigger
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.history import ChatHistory
from hookflash.session.core.phases import Phase, PhaseMachine
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import HandoffRequest, HoldRequest, ReturnRequest
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.media.user_activity import UserActivity
from hookflash.session.media.user_input import UserInput
from hookflash.session.media.user_transcript import UserTranscript
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import StateCondition

_DRAIN_TIMEOUT_SECONDS = 60.0
_FINAL_UTTERANCE_TIMEOUT_SECONDS = 2.0


@dataclass(eq=False, kw_only=True)
class HoldControl:
    phases: PhaseMachine
    transitions: TransitionQueue
    stack: ActivationStack
    turns: UserTurnQueue
    history: ChatHistory
    playout: PlayoutQueue
    output: AgentOutput
    user_input: UserInput
    activity: UserActivity
    transcript: UserTranscript
    changes: StateCondition
    release_count: int = field(init=False, default=0)
    is_hold_requested: bool = field(init=False, default=False)
    """True from `start_hold` until the release. It is False while an agent only announces a transfer."""
    _deferred: list[HandoffRequest | ReturnRequest] = field(init=False, default_factory=list)

    @property
    def is_holding(self) -> bool:
        return self.phases.is_holding

    async def drain_playout(self) -> None:
        if not await self.changes.wait_until(lambda: self.playout.is_idle, _DRAIN_TIMEOUT_SECONDS):
            self.playout.interrupt(lambda _: True)

    async def start_hold(self, *, interrupt: bool) -> None:
        self.is_hold_requested = True
        if self.phases.accepts_transitions:
            self.transitions.submit_transition(HoldRequest())
            await self.changes.wait_until(lambda: not self.transitions.has_pending)
        if interrupt:
            self.playout.interrupt(lambda _: True)
        await self.drain_playout()
        await self.changes.wait_until(
            lambda: not self.activity.has_pending_turn, _FINAL_UTTERANCE_TIMEOUT_SECONDS
        )
        if self.phases.transition_to(Phase.HELD):
            self.user_input.stop_recognition()
            self.playout.interrupt(lambda _: True)
            self.turns.clear_turns()  # the human agent sees them in the transcript

    def defer_transition(self, transition: HandoffRequest | ReturnRequest) -> None:
        """Execute `transition` when the hold is released."""
        self._deferred.append(transition)

    def report_cancellation(self, action: str) -> None:
        """Tell the active agent's LLM that the hold cancelled `action`."""
        self.history.add_note(self.stack.active.view, f"{action} did not happen: the call was put on hold.")

    def release_hold(
        self, note: str | None, transcript: Sequence[tuple[str, str]] = (), *, cancel_deferred: bool = False
    ) -> bool:
        """Give the call back to the active agent. Return False if it was not on hold."""
        if not self.is_holding:
            return False
        active = self.stack.active
        self.phases.transition_to(Phase.ACTIVE)
        self.release_count += 1
        self.is_hold_requested = False
        self.transcript.record_hold_transcript(transcript)
        if note:
            self.history.add_note(active.view, note)
        active.resume_after_hold()
        self.transitions.reset_cycle_detection()
        self._flush_deferred(cancel=cancel_deferred)
        self.playout.resume()
        self.user_input.start_recognition()
        return True

    def apologize(self, template: str) -> None:
        self.output.say_template(self.stack.active, template, must_be_heard=True)
        self.stack.active.schedule_turn(TurnTrigger.STATE_CHANGE)

    def _flush_deferred(self, *, cancel: bool) -> None:
        deferred, self._deferred = self._deferred, []
        for transition in deferred:
            if not cancel:
                self.transitions.requeue_transition(transition)
            elif isinstance(transition, HandoffRequest):
                self.transitions.resolve_handoff(transition, "superseded")
                self.report_cancellation(f"The handoff to {transition.target.name}")
