"""Validates and executes console actions on the worker that hosts the call."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from hookflash.desk.api_models import Action, ActionType
from hookflash.desk.conference.bridge import ParticipantMode
from hookflash.desk.conference.legs import LegProvider
from hookflash.desk.control.participant_join import ParticipantJoin
from hookflash.desk.errors import ActionConflictError, ForbiddenActionError, InvalidActionError
from hookflash.desk.escalation.live_call import LiveCall
from hookflash.desk.queue_service import QueueService
from hookflash.desk.states import STATE_DESCRIPTIONS, validate_transition
from hookflash.graph.agent import Agent
from hookflash.graph.errors import AuthorError, HookflashError

SUPERVISOR_ONLY_ACTIONS: frozenset[ActionType] = frozenset(
    {"listen", "whisper", "note", "barge", "take_over", "swap"}
)


class ActionHandler:
    """Executes one action on one call."""

    def __init__(
        self, call: LiveCall, action: Action, queue_service: QueueService, leg_provider: LegProvider
    ) -> None:
        self._call = call
        self._action = action
        self._user = action.user
        self._queue_service = queue_service
        self._leg_provider = leg_provider
        self._connection_info: Mapping[str, Any] | None = None

    async def perform_action(self) -> dict[str, Any]:
        """Return the JSON response of the action, or raise `ActionError`."""
        if self._action.verb == "describe":
            return self._describe_call()
        handlers: dict[ActionType, Callable[[], Awaitable[None]]] = {
            "accept": self._accept_call,
            "listen": partial(self._join_as_supervisor, "listen"),
            "whisper": self._start_whisper,
            "barge": partial(self._join_as_supervisor, "barge"),
            "take_over": self._take_over_call,
            "note": self._add_note,
            "leave": self._leave_call,
            "say": self._send_text,
            "swap": self._swap_agent,
            "hand_back": self._hand_back_call,
            "end": self._end_call,
        }
        await handlers[self._action.verb]()
        leg = self._connection_info and dict(self._connection_info)
        return {"call": self._call.get_summary().to_json(), "leg": leg}

    def _describe_call(self) -> dict[str, Any]:
        if self._call.state != "waiting":
            self._require_call_access()
        return self._call.get_details(self._action.arguments.after)

    async def _accept_call(self) -> None:
        call, escalation = self._call, self._call.escalation
        validate_transition(call.state, "accept")
        assert escalation is not None and escalation.queue is not None
        queue_name = escalation.queue.name
        if not self._action.supervisor and not self._action.duty.can_accept(queue_name, escalation.skills):
            skills = "".join(f", skill {skill}" for skill in escalation.skills)
            raise ForbiddenActionError(f"your duty does not cover this call: queue {queue_name}{skills}")
        is_claimed = await self._queue_service.claim_ticket(escalation.ticket, self._user)
        if not is_claimed or call.escalation is not escalation:
            raise ActionConflictError(STATE_DESCRIPTIONS["connecting"])
        call.accept_call(self._user)
        await self._join_call("talk", has_accepted=True)

    async def _start_whisper(self) -> None:
        if self._call.state != "human":
            raise ActionConflictError(
                "there is no person on this call to whisper to; send the AI a note instead"
            )
        await self._join_as_supervisor("whisper")

    async def _take_over_call(self) -> None:
        if self._call.state == "waiting":
            return await self._accept_call()
        self._require_not_assigned()
        validate_transition(self._call.state, "take_over")
        await self._join_call("talk")

    async def _add_note(self) -> None:
        text = self._require_text()
        self._call.session.add_note(text)
        self._call.emit_status("note", user=self._user, note=text)

    async def _leave_call(self) -> None:
        call = self._call
        if self._user not in call.bridge.participants and self._user not in call.pending_joins:
            raise ActionConflictError("you are not on this call")
        await call.pending_joins.cancel_join(self._user)
        if self._user in call.bridge.participants:
            call.handle_participant_left(self._user)

    async def _send_text(self) -> None:
        call = self._call
        if call.human_agent != self._user or call.state != "human":
            raise ForbiddenActionError("only the person who is connected to the caller can send them text")
        if call.bridge.has_audio:
            raise ActionConflictError("cannot send text: the caller is on a voice line")
        call.transcript.add_utterance(self._user, self._require_text())

    async def _swap_agent(self) -> None:
        call, agent = self._call, self._resolve_agent()
        if agent is None:
            raise InvalidActionError("agent is missing: name the agent to swap to")
        if call.state != "agent":
            raise ActionConflictError(f"cannot swap: {STATE_DESCRIPTIONS[call.state]}; hand back instead")
        if call.suspension_lock.locked():
            raise ActionConflictError("cannot swap: the call is being handed back to the AI")
        try:
            await call.session.update_agent(agent)
        except HookflashError as error:
            raise ActionConflictError(str(error)) from error

    async def _hand_back_call(self) -> None:
        self._require_call_access()
        self._call.hand_back(self._resolve_agent(), self._action.arguments.note or None)

    async def _end_call(self) -> None:
        """End the call, unless the user is its human agent and the escalation has a follow-up agent."""
        self._require_call_access()
        call, escalation = self._call, self._call.escalation
        if (
            escalation is not None
            and call.human_agent == self._user
            and escalation.follow_up_agent is not None
        ):
            return call.hand_back(escalation.follow_up_agent)
        call.emit_status("finished", user=self._user)
        await call.session.aclose("ended_by_human")

    async def _join_as_supervisor(self, mode: ParticipantMode) -> None:
        self._require_not_assigned()
        await self._join_call(mode)

    async def _join_call(self, mode: ParticipantMode, *, has_accepted: bool = False) -> None:
        join = ParticipantJoin(self._call, self._leg_provider, self._user, mode, has_accepted=has_accepted)
        self._connection_info = await join.start_join()

    def _require_call_access(self) -> None:
        if not self._action.supervisor and self._call.human_agent != self._user:
            raise ForbiddenActionError("this call is not yours")

    def _require_not_assigned(self) -> None:
        if self._call.human_agent == self._user:
            raise ActionConflictError("this call is assigned to you; hand it back or leave it first")

    def _require_text(self) -> str:
        if not self._action.arguments.text:
            raise InvalidActionError("text is empty")
        return self._action.arguments.text

    def _resolve_agent(self) -> Agent | None:
        name = self._action.arguments.agent
        try:
            return self._call.session.graph.resolve(name) if name else None
        except AuthorError as error:
            raise InvalidActionError(str(error)) from error
