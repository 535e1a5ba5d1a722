"""`/call`: answers a call over a WebSocket."""

import asyncio

from aiohttp import web

from hookflash.desk.host import CallHost, CallRefused
from hookflash.lines.websocket import WebSocketLine
from hookflash.web.address_limits import ADDRESS_LIMITER
from hookflash.web.client_address import get_client_addresses
from hookflash.web.conversation_threads import ConversationThreadRegistry
from hookflash.web.settings import SETTINGS


def add_routes(app: web.Application, host: CallHost, transport: str) -> None:
    """Add the call routes. `transport` names the transport module that the widget loads."""
    threads = ConversationThreadRegistry(host.store.checkpoints if host.store else None)
    limiter = app[ADDRESS_LIMITER]

    async def handle_call(request: web.Request) -> web.StreamResponse:
        addresses = get_client_addresses(request)
        # Browsers do not expose the status of a rejected upgrade, so rejections are sent as close reasons.
        async with WebSocketLine.accept(request) as line:
            if limiter.admit_call(addresses):
                with limiter.hold_slot(addresses):
                    await answer_call(line, request.query.get("thread"))
            else:
                await line.hang_up("too_many_calls")
        return line.socket

    async def answer_call(line: WebSocketLine, token: str | None) -> None:
        async with threads.claim_thread(token, line) as thread:
            if host.is_accepting:
                line.send_json({"event": "thread", "thread": thread.token, "resumed": thread.resumed})
            loop = asyncio.get_running_loop()
            time_limit_timer = loop.call_later(app[SETTINGS].max_call_seconds, line.ended, "time_limit")
            try:
                await host.answer(line, thread_id=thread.id)
            except CallRefused as error:
                await line.hang_up(error.reason)
            finally:
                time_limit_timer.cancel()

    async def get_config(_: web.Request) -> web.Response:
        return web.json_response({"transport": transport})

    app.router.add_get("/call", handle_call, allow_head=False)
    app.router.add_get("/call/config", get_config)
