"""Call control for one live call: every state transition, with its event and its published summary."""

from __future__ import annotations

import asyncio
import time
from typing import Any

from hookflash.desk.api_models import CallSummary
from hookflash.desk.conference.bridge import ConferenceBridge, ParticipantMode
from hookflash.desk.conference.participant_manager import ParticipantManager
from hookflash.desk.conference.pending_joins import PendingJoins
from hookflash.desk.conference.transcript import ConferenceTranscript
from hookflash.desk.errors import log_task_error
from hookflash.desk.escalation.briefing import Briefing, serialize_fields
from hookflash.desk.escalation.event_buffer import EventBuffer
from hookflash.desk.escalation.state import EscalationState, ResumeOptions
from hookflash.desk.queue_service import QueueService
from hookflash.desk.states import CallbackReason, CallControlEvent, CallControlState, validate_transition
from hookflash.graph.events import AgentEvent, EscalationEvent, Event
from hookflash.graph.rules import Target
from hookflash.lines.line import Line
from hookflash.session.agent_session import AgentSession
from hookflash.tasks import TaskSet

HANGUP_TIMEOUT_SECONDS = 10.0
"""Time after the end of a call within which its participants must be notified and disconnected."""


class LiveCall:
    """The only class that applies call control events to an `EscalationState`."""

    def __init__(self, session: AgentSession, bridge: ConferenceBridge, queue_service: QueueService) -> None:
        self.id = session.id
        self.session = session
        self.bridge = bridge
        self.suspension_lock = asyncio.Lock()
        """Held from the suspension of the session until it has resumed."""
        self.tasks = TaskSet(log_task_error)
        """Cancelled when the call ends."""
        self.hangup_tasks = TaskSet(log_task_error)
        """May run for `HANGUP_TIMEOUT_SECONDS` after the call ends."""
        self.pending_joins = PendingJoins()
        self.transcript = ConferenceTranscript(session, self._handle_utterance)
        self._participant_manager = ParticipantManager(
            bridge,
            self.transcript,
            tasks=self.tasks,
            hangup_tasks=self.hangup_tasks,
            on_change=self._publish_summary,
            on_hangup=self.handle_participant_left,
        )
        self._queue_service = queue_service
        self._escalation: EscalationState | None = None
        self._is_closed = False
        self._started_at = time.time()
        self._agent_name = ""
        self._events = EventBuffer()
        session.subscribe(self._handle_session_event)

    @property
    def escalation(self) -> EscalationState | None:
        """The current or most recent escalation or takeover."""
        return self._escalation

    @property
    def state(self) -> CallControlState:
        return self._escalation.state if self._escalation else "agent"

    @property
    def human_agent(self) -> str | None:
        """The name of the human agent who has accepted the call or is talking to the caller."""
        return self._escalation.human_agent if self._escalation else None

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    def get_summary(self) -> CallSummary:
        caller = self.bridge.caller
        return CallSummary(
            id=self.id,
            worker=self._queue_service.worker_id,
            line=self.bridge.kind,
            audio=self.bridge.has_audio,
            number=caller.number,
            name=caller.name,
            dialled=caller.dialled,
            started_at=self._started_at,
            agent=self._agent_name,
            supervisors=[
                {"name": participant.name, "mode": participant.mode}
                for participant in self.bridge.participants.values()
                if participant.mode != "talk"
            ],
            **self._get_escalation_fields(),
        )

    def get_details(self, after_sequence_number: int) -> dict[str, Any]:
        return {
            "call": self.get_summary().to_json(),
            "fields": serialize_fields(self.session),
            "path": list(self.session.path),
            "briefing": self._escalation.briefing.to_json() if self._escalation else None,
            "events": self._events.list_events(after_sequence_number),
            "seq": self._events.last_sequence_number,
        }

    def emit_status(self, status: str, **detail: Any) -> None:
        """Emit an `escalation` event, with the queue and reason of the active escalation if there is one."""
        escalation = self._active_escalation
        queue_name = escalation.queue.name if escalation and escalation.queue else ""
        reason = escalation.briefing.reason if escalation else ""
        self.session.emit(EscalationEvent(status, queue_name, reason, detail))

    def enter_queue(self, escalation: EscalationState) -> None:
        self._start_escalation(escalation, "escalate")
        self.emit_status("queued")
        self._publish_summary()

    def start_ringing(self, destination: str, participant_name: str) -> None:
        self._require_escalation().start_ringing(destination, participant_name)
        self.emit_status("ringing", destination=destination)
        self._publish_summary()

    def stop_ringing(self, escalation: EscalationState) -> None:
        escalation.stop_ringing()
        self._publish_summary()

    def accept_call(self, human_agent: str) -> None:
        """Assign the waiting call to `human_agent`, who has claimed its ticket."""
        self._apply_event("accept", "accepted", {"human": human_agent}, human_agent=human_agent)

    def connect_human_agent(self, human_agent: str, line: Line) -> None:
        """Connect the caller to the `human_agent` who accepted the call."""
        wait_ms = self._require_escalation().wait_ms
        self._apply_event("connect", "connected", {"human": human_agent, "waitMs": wait_ms})
        self._participant_manager.add_participant(human_agent, line, "talk")

    def requeue_call(self, human_agent: str) -> None:
        """Return the caller to the queue, because `human_agent` did not connect or was disconnected."""
        self._apply_event("requeue", "requeued", {"human": human_agent})

    def offer_callback(self, reason: CallbackReason) -> None:
        """End the queue wait for `reason`, and enter the `callback` state."""
        escalation = self._require_escalation()
        escalation.set_callback_reason(reason)
        self._apply_event("give_up", "unanswered", {"why": reason, "waitMs": escalation.wait_ms})

    def save_callback_progress(self, fields: dict[str, Any], *, is_booked: bool = False) -> None:
        self._require_escalation().set_callback_progress(fields, is_booked=is_booked)
        self._save_escalation()

    def add_supervisor(self, supervisor: str, line: Line, mode: ParticipantMode) -> None:
        """Add `supervisor` in a `mode` that does not change the call control state."""
        self.emit_status(mode, user=supervisor)
        self._participant_manager.add_participant(supervisor, line, mode)

    def take_over(self, supervisor: str, line: Line) -> EscalationState:
        """Connect the caller to `supervisor`, who replaces the AI agent or the current human agent."""
        replaced_agent = self.human_agent
        if self.state == "agent":
            escalation = EscalationState(Briefing(self.session, "A supervisor took over"))
            self._start_escalation(escalation, "take_over", human_agent=supervisor)
            self.emit_status("taken_over", user=supervisor)
        else:
            self._apply_event("take_over", "taken_over", {"user": supervisor}, human_agent=supervisor)
        self._participant_manager.remove_participant(replaced_agent, "taken_over")
        self._participant_manager.add_participant(supervisor, line, "talk")
        return self._require_escalation()

    def hand_back(
        self,
        agent: Target | None = None,
        note: str | None = None,
        *,
        apologize: bool = False,
        intent: str | None = None,
    ) -> None:
        """End the escalation. The session resumes with `agent`, or with the suspended agent if it is None."""
        human_agent = self.human_agent
        self._apply_event("hand_back", "handed_back", {"note": note})
        self._require_escalation().set_resume_options(ResumeOptions(agent, note, apologize, intent))
        self._participant_manager.remove_participant(human_agent)

    def abort_escalation(self, escalation: EscalationState) -> None:
        """End `escalation` without a `handed_back` event, after a cancellation or an exception."""
        if escalation.state != "agent":
            human_agent = escalation.human_agent
            escalation.apply_event("hand_back")
            self._save_escalation()
            self._participant_manager.remove_participant(human_agent, "call_ended")
            self._publish_summary()
        self.bridge.restore_input()

    def handle_participant_left(self, name: str) -> None:
        """Remove the participant `name`. If they were the human agent, requeue or hand back the caller."""
        escalation = self._escalation
        if escalation is None or escalation.human_agent != name:
            self.emit_status("left", user=name)
        elif escalation.queue is None:
            self.hand_back(note=f"{name} took over the call and has left it.")
        elif escalation.was_dialed(name):
            # An agent on a phone finishes by hanging up, which is indistinguishable from a dropped call.
            self.hand_back(escalation.follow_up_agent, f"The call with {name} has ended.")
        else:
            self.requeue_call(name)
        self._participant_manager.remove_participant(name)

    async def aclose(self) -> None:
        self._is_closed = True
        self._queue_service.unpublish_call(self.id)
        for name in list(self.bridge.participants):
            self._participant_manager.remove_participant(name, "call_ended")
        self.bridge.mute_input()
        await self.tasks.aclose()
        await self.transcript.close_transcribers()
        await self.hangup_tasks.wait_finished(HANGUP_TIMEOUT_SECONDS)

    @property
    def _active_escalation(self) -> EscalationState | None:
        return self._escalation if self.state != "agent" else None

    def _require_escalation(self) -> EscalationState:
        assert self._escalation is not None
        return self._escalation

    def _start_escalation(
        self, escalation: EscalationState, event: CallControlEvent, *, human_agent: str | None = None
    ) -> None:
        validate_transition(self.state, event)
        escalation.apply_event(event, human_agent=human_agent)
        self._escalation = escalation
        self._save_escalation()
        self.tasks.spawn(escalation.briefing.generate_summary())

    def _apply_event(
        self, event: CallControlEvent, status: str, detail: dict[str, Any], *, human_agent: str | None = None
    ) -> None:
        """Make the transition for `event`. `status` is emitted first, while the escalation is active."""
        validate_transition(self.state, event)
        self.emit_status(status, **detail)
        self._require_escalation().apply_event(event, human_agent=human_agent)
        self._save_escalation()
        self._publish_summary()

    def _save_escalation(self) -> None:
        self.session.save_escalation(self._require_escalation().to_saved())

    def _get_escalation_fields(self) -> dict[str, Any]:
        """Return the `CallSummary` fields that describe the active escalation."""
        if (escalation := self._active_escalation) is None:
            return {}
        fields: dict[str, Any] = {
            "state": escalation.state,
            "human": escalation.human_agent,
            "reason": escalation.briefing.reason,
        }
        if escalation.queue is not None:
            fields |= {
                "queue": escalation.queue.name,
                "queued_at": escalation.queued_at,
                "ringing": escalation.ringing_destination,
                "priority": escalation.priority,
                "skills": escalation.skills,
            }
        return fields

    def _publish_summary(self) -> None:
        if not self._is_closed:
            self._queue_service.publish_call(self.get_summary())

    def _handle_utterance(self, speaker: str, text: str) -> None:
        if self._escalation is not None and self.suspension_lock.locked():
            self._escalation.add_utterance(speaker, text)
        elif not self._is_closed:
            self.session.add_note(f"{speaker}, a supervisor, joined in and said to the caller: {text}")

    def _handle_session_event(self, event: Event) -> None:
        self._events.add_event(event)
        if isinstance(event, AgentEvent):
            self._agent_name = event.agent
            self._publish_summary()
