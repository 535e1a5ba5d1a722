"""Opens an audio leg for a console user, and adds the user to the call when the leg connects."""

import asyncio
from collections.abc import Mapping
from typing import Any

from hookflash.desk.conference.bridge import ParticipantMode
from hookflash.desk.conference.legs import LegProvider
from hookflash.desk.errors import ActionConflictError, ActionError
from hookflash.desk.escalation.live_call import LiveCall
from hookflash.desk.escalation.runner import run_takeover
from hookflash.lines.callbacks import LineCallbacks
from hookflash.lines.line import Line

INVITATION_TIMEOUT_SECONDS = 5.0
CONNECT_TIMEOUT_SECONDS = 15.0

_STATE_CHANGED_MESSAGE = "the state of the call changed while you were joining"


class ParticipantJoin:
    """One attempt by `user` to join a call in `mode`.

    `has_accepted` means that `user` accepted the waiting call. It is requeued if the attempt fails.
    """

    def __init__(
        self,
        call: LiveCall,
        leg_provider: LegProvider,
        user: str,
        mode: ParticipantMode,
        *,
        has_accepted: bool,
    ) -> None:
        self._call = call
        self._leg_provider = leg_provider
        self._user = user
        self._mode = mode
        self._has_accepted = has_accepted
        self._new_line: Line | None = None
        self._error = ActionError("no audio leg could be opened; see the worker's log")
        self._connection_info: asyncio.Future[Mapping[str, Any] | None] = (
            asyncio.get_running_loop().create_future()
        )

    async def start_join(self) -> Mapping[str, Any] | None:
        """Replace any pending join of the user with this one, which continues in a background task.

        Returns the connection details of the new leg, or None if the user's existing leg is reused.
        """
        call = self._call
        await call.pending_joins.cancel_join(self._user)
        if call.is_closed:
            raise ActionConflictError("the call has ended")
        join_task = call.tasks.spawn(self._run_join())
        call.pending_joins.add_join(self._user, join_task)
        join_task.add_done_callback(self._clean_up_join)
        futures: list[asyncio.Future[Any]] = [join_task, self._connection_info]
        await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        if self._connection_info.done():
            return self._connection_info.result()
        raise ActionConflictError(_STATE_CHANGED_MESSAGE) if join_task.cancelled() else self._error

    async def _run_join(self) -> None:
        call = self._call
        existing = call.bridge.participants.get(self._user)
        line = existing.line if existing else await self._open_leg()
        if line is None:
            return
        if self._mode == "talk" and call.escalation is not None and call.state != "agent":
            await call.escalation.wait_until_session_suspended()
        try:
            self._add_participant(line)
        except ActionConflictError as error:
            self._error = error
        else:
            if existing is not None:
                self._connection_info.set_result(None)

    async def _open_leg(self) -> Line | None:
        """Return the user's line, or None if it does not connect within `CONNECT_TIMEOUT_SECONDS`."""
        async with asyncio.timeout(INVITATION_TIMEOUT_SECONDS):
            invitation = await self._leg_provider.create_invitation(self._call.id, self._user)
        self._connection_info.set_result(invitation.connection_info)
        pending_line = invitation.line
        try:
            await asyncio.wait([pending_line], timeout=CONNECT_TIMEOUT_SECONDS)
        finally:
            if not pending_line.done():
                pending_line.cancel()
            elif not pending_line.cancelled():
                self._new_line = pending_line.result()
                # Discard input until the join completes. The line would buffer it and deliver it late.
                self._new_line.attach(LineCallbacks())
        return self._new_line

    def _clean_up_join(self, _: object) -> None:
        """If the user did not join, hang up their new line and requeue a call that they accepted."""
        call = self._call
        if self._new_line is not None and self._user not in call.bridge.participants:
            call.hangup_tasks.spawn(self._new_line.hang_up("finished"))
        if self._is_call_assigned() and not call.is_closed:
            call.requeue_call(self._user)

    def _is_call_assigned(self) -> bool:
        """Return whether the call that the user accepted still waits for them to connect."""
        return (
            self._has_accepted and self._call.state == "connecting" and self._call.human_agent == self._user
        )

    def _add_participant(self, line: Line) -> None:
        call = self._call
        if line.end_reason is not None:
            raise ActionConflictError(f"your audio connection has ended ({line.end_reason})")
        if self._mode != "talk":
            call.add_supervisor(self._user, line, self._mode)
        elif self._is_call_assigned():
            call.connect_human_agent(self._user, line)
        elif self._has_accepted:
            raise ActionConflictError(_STATE_CHANGED_MESSAGE)
        elif call.state == "agent":
            escalation = call.take_over(self._user, line)
            call.tasks.spawn(run_takeover(call, escalation))
        else:
            call.take_over(self._user, line)
