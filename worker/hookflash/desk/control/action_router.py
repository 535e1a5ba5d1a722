"""Owns this worker's live calls, and routes each console action to the worker that hosts its call."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from hookflash.audio.hold_music import get_hold_music
from hookflash.desk.api_models import Action, CallSummary
from hookflash.desk.conference.bridge import ConferenceBridge
from hookflash.desk.conference.legs import LegProvider
from hookflash.desk.control.actions import ActionHandler
from hookflash.desk.control.worker_rpc import WorkerRpc
from hookflash.desk.errors import ActionNotFoundError
from hookflash.desk.escalation.live_call import LiveCall
from hookflash.desk.queue_service import QueueService
from hookflash.dialog.values.masking import mask_sensitive_numbers
from hookflash.session.agent_session import AgentSession
from hookflash.store import desk_queries
from hookflash.store.store import Store


def _mask_notes(action: Action) -> Action:
    """A request to another worker passes through the database."""
    text, note = action.arguments.text, action.arguments.note
    notes = {"text": mask_sensitive_numbers(text), "note": note and mask_sensitive_numbers(note)}
    return action.model_copy(update={"arguments": action.arguments.model_copy(update=notes)})


def _create_not_found_error(call_id: str) -> ActionNotFoundError:
    return ActionNotFoundError(f"no live call has the ID {call_id!r}; it may have ended")


class ActionRouter:
    def __init__(
        self, store: Store, queue_service: QueueService, get_leg_provider: Callable[[], LegProvider]
    ) -> None:
        self.store = store
        self.queue_service = queue_service
        self._get_leg_provider = get_leg_provider
        self._calls: dict[str, LiveCall] = {}
        self._rpc = WorkerRpc(store, self._handle_remote_request)

    @property
    def calls(self) -> Mapping[str, LiveCall]:
        """This worker's live calls, by call ID."""
        return self._calls

    @asynccontextmanager
    async def run_background_tasks(self) -> AsyncIterator[None]:
        """Serve requests from other workers and maintain the queues until the context exits."""
        get_hold_music()  # fills the cache, so that no call waits for the computation
        async with self._rpc, self.queue_service.run_background_tasks():
            yield

    def add_call(self, session: AgentSession, bridge: ConferenceBridge) -> None:
        self._calls[session.id] = LiveCall(session, bridge, self.queue_service)

    async def close_call(self, call_id: str) -> None:
        try:
            await self._calls[call_id].aclose()
        finally:
            del self._calls[call_id]

    async def perform_action(self, call_id: str, action: Action) -> dict[str, Any]:
        """Perform `action` on a local or remote call. A failure on either raises `ActionError`."""
        if call_id in self._calls:
            return await self._perform_local_action(call_id, action)
        worker_id, _ = await self.locate_call(call_id)
        return await self._rpc.send_request(
            worker_id, {"callId": call_id, "action": _mask_notes(action).to_json()}
        )

    async def locate_call(self, call_id: str) -> tuple[str, str | None]:
        """Return the ID of the other worker that hosts `call_id`, and its node URL if it has one."""
        location = await self.store.read(lambda connection: desk_queries.locate_call(connection, call_id))
        if location is None or location[0] == self.store.worker_id:
            raise _create_not_found_error(call_id)
        return location

    async def _perform_local_action(self, call_id: str, action: Action) -> dict[str, Any]:
        call = self._calls.get(call_id)
        if call is None or call.is_closed:
            raise _create_not_found_error(call_id)
        return await ActionHandler(
            call, action, self.queue_service, self._get_leg_provider()
        ).perform_action()

    async def _handle_remote_request(self, request: dict[str, Any]) -> dict[str, Any]:
        """Perform another worker's action. The result is redacted, as it passes through the database."""
        result = await self._perform_local_action(request["callId"], Action.model_validate(request["action"]))
        redaction = self.store.redaction
        result["call"] = self.queue_service.redact_summary(
            CallSummary.model_validate(result["call"])
        ).to_json()
        if "events" in result:
            result["events"] = [redaction.filter_event(event) for event in result["events"]]
            result["fields"] = redaction.filter_data(result["fields"]) or {}
            result["briefing"] = redaction.filter_data(result["briefing"])
        return result
