"""A console user's audio WebSocket, connected to a local call or relayed to the node that has the call."""

import asyncio

import aiohttp
from aiohttp import WSMsgType, hdrs, web

from hookflash.desk.conference.legs import WebSocketLegProvider
from hookflash.desk.errors import ActionConflictError, ActionError
from hookflash.lines.websocket import HEARTBEAT_SECONDS, MAX_MESSAGE_BYTES, WebSocketLine
from hookflash.store.users import User
from hookflash.tasks import run_until_first_done
from hookflash.web.console.live_stream import wait_for_access_change

WebSocket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse

RELAYED_HEADER = "X-Hookflash-Relayed"
CONNECT_TIMEOUT_SECONDS = 5.0


async def connect_local_leg(
    request: web.Request, leg_provider: WebSocketLegProvider, call_id: str, user: User
) -> web.StreamResponse:
    if not leg_provider.is_leg_expected(call_id, user.name):
        raise ActionConflictError("this call expects no audio from you; accept or join it first")
    async with WebSocketLine.accept(request) as line:
        if leg_provider.deliver_leg(call_id, user.name, line):
            await run_until_first_done(line.wait_closed(), wait_for_access_change(request, user))
    return line.socket


async def relay_remote_leg(request: web.Request, node_url: str | None) -> web.StreamResponse:
    """Relay the WebSocket to `node_url`, which validates the same credentials against the same store."""
    if node_url is None or RELAYED_HEADER in request.headers:
        raise ActionConflictError(
            "this call is on another node, which needs its own address in HOOKFLASH_NODE_URL"
        )
    forwarded_headers = (hdrs.AUTHORIZATION, hdrs.COOKIE, hdrs.HOST)
    headers = {RELAYED_HEADER: "1"} | {
        str(name): request.headers[name] for name in forwarded_headers if name in request.headers
    }
    async with aiohttp.ClientSession(headers=headers) as client:
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                upstream = await client.ws_connect(node_url.rstrip("/") + request.raw_path)
        except aiohttp.WSServerHandshakeError as error:
            raise ActionError(
                "the node that has this call rejected the audio connection", error.status
            ) from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ActionError("the node that has this call cannot be reached") from error
        downstream = web.WebSocketResponse(
            compress=False, max_msg_size=MAX_MESSAGE_BYTES, heartbeat=HEARTBEAT_SECONDS
        )
        async with upstream:
            await downstream.prepare(request)
            await run_until_first_done(
                _forward_messages(downstream, upstream), _forward_messages(upstream, downstream)
            )
            await downstream.close()
    return downstream


async def _forward_messages(source: WebSocket, target: WebSocket) -> None:
    async for message in source:
        if message.type is WSMsgType.BINARY:
            await target.send_bytes(message.data)
        elif message.type is WSMsgType.TEXT:
            await target.send_str(message.data)
