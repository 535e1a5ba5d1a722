"""Streams dashboard updates and the events of one watched call to a console."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import BaseModel, ValidationError

from hookflash.desk.api_models import Action, ActionArguments, NameString
from hookflash.desk.control.action_router import ActionRouter
from hookflash.desk.errors import ActionError
from hookflash.store.errors import StoreError
from hookflash.store.users import User
from hookflash.tasks import run_until_first_done
from hookflash.web.console.auth import require_role
from hookflash.web.console.dashboard import Dashboard

DASHBOARD_POLL_INTERVAL_SECONDS = 0.5
CALL_POLL_INTERVAL_SECONDS = 0.25
ACCESS_CHECK_INTERVAL_SECONDS = 5.0
MAX_MESSAGE_BYTES = 1024


class SubscribeMessage(BaseModel):
    watch: NameString | None


async def wait_for_access_change(request: web.Request, user: User) -> None:
    """Return when the credentials of a WebSocket's `request` no longer yield `user`.

    Store errors are ignored, so that a database outage does not close the socket.
    """
    while True:
        await asyncio.sleep(ACCESS_CHECK_INTERVAL_SECONDS)
        try:
            with suppress(StoreError):
                if await require_role(request, "agent") != user:
                    return
        except web.HTTPError:
            return


class DashboardStream:
    def __init__(self, dashboard: Dashboard, action_router: ActionRouter, user: User) -> None:
        self.socket = web.WebSocketResponse(heartbeat=15, max_msg_size=MAX_MESSAGE_BYTES)
        self._dashboard = dashboard
        self._action_router = action_router
        self._user = user
        self._watched_call_id: str | None = None
        self._subscription_id = 0

    async def serve(self, request: web.Request) -> None:
        await self.socket.prepare(request)
        access_changed = wait_for_access_change(request, self._user)
        await run_until_first_done(
            self._read_subscriptions(), self._stream_dashboard(), self._stream_watched_call(), access_changed
        )
        await self.socket.close(code=WSCloseCode.POLICY_VIOLATION)

    async def _read_subscriptions(self) -> None:
        async for message in self.socket:
            if message.type is not WSMsgType.TEXT:
                return
            try:
                self._watched_call_id = SubscribeMessage.model_validate_json(message.data).watch
                self._subscription_id += 1
            except ValidationError:
                await self.socket.send_json(
                    {"type": "error", "error": 'Send {"watch": "<call id>"} or null.'}
                )

    async def _stream_dashboard(self) -> None:
        last_sent = None
        while True:
            with suppress(StoreError):
                if (view := await self._dashboard.get_view(self._user)) != last_sent:
                    await self.socket.send_json({"type": "board", "now": time.time(), **view})
                    last_sent = view
            await asyncio.sleep(DASHBOARD_POLL_INTERVAL_SECONDS)

    async def _stream_watched_call(self) -> None:
        while True:
            if self._watched_call_id is not None:
                await self._stream_call(self._watched_call_id, self._subscription_id)
            await asyncio.sleep(CALL_POLL_INTERVAL_SECONDS / 5)

    async def _stream_call(self, call_id: str, subscription_id: int) -> None:
        last_sent: dict[str, Any] = {"seq": 0}
        is_supervisor = self._user.role == "supervisor"
        while self._subscription_id == subscription_id:
            arguments = ActionArguments(after=last_sent["seq"])
            action = Action(
                verb="describe", user=self._user.name, supervisor=is_supervisor, arguments=arguments
            )
            try:
                with suppress(StoreError):
                    detail = await self._action_router.perform_action(call_id, action)
                    if detail != last_sent:
                        await self.socket.send_json({"type": "call", **detail})
                        last_sent = {**detail, "events": []}
            except ActionError as error:
                await self.socket.send_json({"type": "gone", "id": call_id, "error": str(error)})
                if self._subscription_id == subscription_id:
                    self._watched_call_id = None
                return
            await asyncio.sleep(CALL_POLL_INTERVAL_SECONDS)
