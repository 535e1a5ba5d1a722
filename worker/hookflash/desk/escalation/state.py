"""The state of one escalation or takeover, from the suspension of the session until it resumes."""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hookflash.desk.escalation.briefing import Briefing
from hookflash.desk.states import CallbackReason, CallControlEvent, CallControlState, get_next_state
from hookflash.graph.queues import Queue
from hookflash.graph.rules import Target, get_target_name
from hookflash.session.core.escalation import SavedEscalation
from hookflash.tasks import now

StateHandler = Callable[[], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class ResumeOptions:
    """The arguments with which the session resumes."""

    agent: Target | None = None
    note: str | None = None
    apologize: bool = False
    intent: str | None = None


class EscalationState:
    """Other classes read the attributes, and change them only through the methods."""

    def __init__(
        self,
        briefing: Briefing,
        queue: Queue | None = None,
        *,
        priority: int = 0,
        skills: Sequence[str] = (),
        follow_up_agent: Target | None = None,
    ) -> None:
        self.briefing = briefing
        self.queue = queue
        """None if a supervisor took the call over from the AI agent."""
        self.priority = priority
        self.skills = list(skills)
        self.follow_up_agent = follow_up_agent
        """The AI agent that receives the caller when the human agent finishes."""

        self.state: CallControlState = "agent"
        self.ticket = uuid.uuid4().hex
        """The ID that a human agent claims to accept the call. Each requeue generates a new one."""
        self.queued_at = time.time()
        """Unchanged by a requeue, so that the caller keeps their queue position."""
        self.human_agent: str | None = None
        self.ringing_destination: str | None = None
        self.was_disconnected = False
        """True if the last requeue followed the loss of a connected human agent."""
        self.callback_reason: CallbackReason = "asked"
        self.callback_fields: dict[str, Any] = {}
        """The answers of the callback dialog so far, as JSON data."""
        self.is_callback_booked = False
        self.utterances: list[tuple[str, str]] = []
        """`(speaker, text)` pairs that are added to the chat history when the session resumes."""
        self.resume_options = ResumeOptions()

        self._wait_started_at = now()
        self._dialed_participants: set[str] = set()
        self._handler_task: asyncio.Task[None] | None = None
        self._transitioned = asyncio.Event()
        self._session_suspended = asyncio.Event()

    @property
    def wait_seconds(self) -> float:
        return now() - self._wait_started_at

    @property
    def wait_ms(self) -> int:
        return round(self.wait_seconds * 1000)

    def to_saved(self) -> SavedEscalation | None:
        """Return what a resumed call needs to continue, or None if there is nothing to continue."""
        if self.queue is None or self.state == "agent" or self.is_callback_booked:
            return None
        metadata = {
            "queue": self.queue.name,
            "priority": self.priority - self.queue.priority,
            "skills": self.skills,
            "then": self.follow_up_agent and get_target_name(self.follow_up_agent),
            "queued_at": self.queued_at,
            "state": self.state,
            "callback_reason": self.callback_reason,
        }
        return SavedEscalation(metadata, {"reason": self.briefing.reason, "callback": self.callback_fields})

    def restore_progress(self, saved: SavedEscalation) -> None:
        self.queued_at = saved.metadata["queued_at"]
        self.was_disconnected = saved.metadata["state"] == "human"
        self.callback_reason = saved.metadata["callback_reason"]
        self.callback_fields = saved.fields.get("callback", {})

    def apply_event(self, event: CallControlEvent, *, human_agent: str | None = None) -> None:
        """Make the transition for `event`, and assign the call to `human_agent` if given.

        The handler of the previous state is cancelled immediately, so it never acts in a later state.
        """
        was_connected = self.state == "human"
        self.state = get_next_state(self.state, event)
        if event == "requeue":
            self.ticket = uuid.uuid4().hex
            self.was_disconnected = was_connected
            if was_connected:
                self._wait_started_at = now()
        if self.state not in ("connecting", "human"):
            self.human_agent = None
        elif human_agent is not None:
            self.human_agent = human_agent
        if self._handler_task is not None:
            self._handler_task.cancel()
        self._transitioned.set()

    async def run_until_transition(self, handler: StateHandler | None) -> None:
        """Run `handler`, if any, and return after the next transition."""
        self._transitioned.clear()
        async with asyncio.TaskGroup() as group:
            self._handler_task = group.create_task(handler()) if handler else None
            await self._transitioned.wait()

    def mark_session_suspended(self) -> None:
        self._session_suspended.set()

    async def wait_until_session_suspended(self) -> None:
        """Wait until the escalation announcement has ended and the AI agents are suspended."""
        await self._session_suspended.wait()

    def keep_queue_position(self, previous: EscalationState) -> None:
        self.queued_at = previous.queued_at

    def start_ringing(self, destination: str, participant_name: str) -> None:
        self._dialed_participants.add(participant_name)
        self.ringing_destination = destination

    def stop_ringing(self) -> None:
        self.ringing_destination = None

    def was_dialed(self, participant_name: str) -> bool:
        return participant_name in self._dialed_participants

    def set_callback_reason(self, reason: CallbackReason) -> None:
        self.callback_reason = reason

    def set_callback_progress(self, fields: dict[str, Any], *, is_booked: bool) -> None:
        self.callback_fields, self.is_callback_booked = dict(fields), is_booked

    def add_utterance(self, speaker: str, text: str) -> None:
        self.utterances.append((speaker, text))

    def set_resume_options(self, options: ResumeOptions) -> None:
        self.resume_options = options

    def request_apology(self) -> None:
        self.resume_options = replace(self.resume_options, apologize=True)
