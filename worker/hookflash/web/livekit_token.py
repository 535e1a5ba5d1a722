"""LiveKit routes of a web node: caller tokens, and a WebSocket-to-room bridge for console audio."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import ExitStack

from aiohttp import hdrs, web
from livekit import api
from yarl import URL

from hookflash.desk.host import CallHost
from hookflash.fleet.room_legs import LEG_PATH, configure_room_legs, get_leg_room_name
from hookflash.fleet.room_recovery import run_room_recovery
from hookflash.lines.callbacks import LineCallbacks
from hookflash.lines.room.line import RoomError, RoomLine
from hookflash.lines.room.server import API_ERRORS, API_TIMEOUT_SECONDS, LiveKitServer
from hookflash.lines.websocket import WebSocketLine
from hookflash.tasks import run_periodically, run_until_first_done
from hookflash.web.address_limits import ADDRESS_LIMITER
from hookflash.web.client_address import get_client_addresses
from hookflash.web.console.auth import require_role
from hookflash.web.console.live_stream import wait_for_access_change
from hookflash.web.console.requests import create_json_error
from hookflash.web.conversation_threads import ConversationThreadRegistry
from hookflash.web.security_middleware import CONNECT_SOURCES
from hookflash.web.settings import SETTINGS

logger = logging.getLogger(__name__)

ROOM_POLL_INTERVAL_SECONDS = 5


def add_routes(app: web.Application, host: CallHost, server: LiveKitServer) -> None:
    configure_room_legs(host, server)
    issuer = TokenIssuer(app, host, server)
    origin = URL(issuer.url).origin()
    app[CONNECT_SOURCES] += [str(origin), str(origin.with_scheme(origin.scheme.replace("ws", "http")))]
    app.cleanup_ctx.append(issuer.run_room_polling)
    app.router.add_post("/call/token", issuer.issue_token)

    async def handle_leg(request: web.Request) -> web.StreamResponse:
        return await _bridge_leg(request, server)

    async def recover_rooms(_: web.Application) -> AsyncIterator[None]:
        async with run_room_recovery(host.store, server):
            yield

    app.cleanup_ctx.append(recover_rooms)
    app.router.add_get(LEG_PATH, handle_leg, allow_head=False)


class TokenIssuer:
    def __init__(self, app: web.Application, host: CallHost, server: LiveKitServer) -> None:
        self.url = server.settings.public_url or server.settings.url
        self._server = server
        self._limiter = app[ADDRESS_LIMITER]
        self._max_seconds = app[SETTINGS].max_call_seconds
        self._threads = ConversationThreadRegistry(host.store.checkpoints if host.store else None)
        self._slots: dict[str, ExitStack] = {}
        """The `AddressLimiter` slot that each open room holds, by room name."""

    async def issue_token(self, request: web.Request) -> web.Response:
        addresses = get_client_addresses(request)
        if not self._limiter.admit_call(addresses):
            raise create_json_error(web.HTTPTooManyRequests, "Too many calls from this address.")
        room = f"web-{secrets.token_hex(12)}"
        with ExitStack() as slot:
            slot.enter_context(self._limiter.hold_slot(addresses))
            thread = await self._threads.get_or_create_thread(request.query.get("thread"))
            await self._dispatch_agent(room, {"thread": thread.id, "max_seconds": self._max_seconds})
            self._slots[room] = slot.pop_all()
        return web.json_response(
            {
                "url": self.url,
                "token": self._server.create_token(room, "caller"),
                "thread": thread.token,
                "resumed": thread.resumed,
            },
            headers={hdrs.CACHE_CONTROL: "no-store"},
        )

    async def _dispatch_agent(self, room: str, metadata: dict[str, object]) -> None:
        """Dispatch the agent explicitly. A token with a dispatch would start a call each time it was used."""
        try:
            await self._server.dispatch_agent(room, metadata)
        except API_ERRORS as error:
            logger.warning("LiveKit agent dispatch failed: %r", error)
            raise create_json_error(web.HTTPServiceUnavailable, "Calls cannot be taken now.") from error

    async def run_room_polling(self, _: web.Application) -> AsyncIterator[None]:
        async with run_periodically(
            "LiveKit room polling",
            ROOM_POLL_INTERVAL_SECONDS,
            self._release_closed_room_slots,
            expected_errors=API_ERRORS,
        ):
            yield

    async def _release_closed_room_slots(self) -> None:
        if not (names := set(self._slots)):
            return
        async with asyncio.timeout(API_TIMEOUT_SECONDS):
            response = await self._server.api.room.list_rooms(api.ListRoomsRequest(names=names))
        for name in names - {room.name for room in response.rooms}:
            self._slots.pop(name).close()


async def _bridge_leg(request: web.Request, server: LiveKitServer) -> web.StreamResponse:
    """Bridge audio between the user's WebSocket and the room in which a worker waits for them."""
    user = await require_role(request, "agent")
    room = RoomLine(server, get_leg_room_name(request.match_info["ticket"], user.name), keep_room=True)
    try:
        async with WebSocketLine.accept(request) as socket_line:
            await room.join(server.settings.url, server.create_token(room.name, "console"))
            await room.wait_for_participant()
            room.attach(LineCallbacks(on_audio=socket_line.play, on_hangup=socket_line.ended))
            socket_line.attach(LineCallbacks(on_audio=room.play))
            await run_until_first_done(socket_line.wait_closed(), wait_for_access_change(request, user))
    except* RoomError as errors:
        logger.warning("%s", errors.exceptions[0])
    finally:
        room.ended("hangup")
    return socket_line.socket
