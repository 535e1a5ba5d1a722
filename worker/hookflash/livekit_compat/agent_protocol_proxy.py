"""A loopback proxy for the WebSocket between `AgentServer` and the LiveKit server.

`AgentServer` reports every job that ran in a thread as successful, and does not expose whether it is
connected. The proxy forwards the agent protocol, corrects the job status and tracks the registration.
"""

import asyncio
import logging
import os
from contextlib import AsyncExitStack, suppress
from typing import Self

import aiohttp
from aiohttp import ClientWebSocketResponse, hdrs, web
from livekit.protocol import agent
from yarl import URL

from hookflash.tasks import StateCondition

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_SECONDS = 10
HEARTBEAT_INTERVAL_SECONDS = 10
ACKNOWLEDGMENT_TIMEOUT_SECONDS = 2


class AgentProtocolProxy:
    local_url: str
    """The `ws_url` for `AgentServer`. It is set when the context is entered."""

    def __init__(self, livekit_url: str) -> None:
        self._livekit_url = livekit_url
        self._registered_socket: ClientWebSocketResponse | None = None
        self._reported_statuses: dict[str, agent.UpdateJobStatus] = {}
        self._last_ping_id = 0
        self._last_pong_id = 0
        self._pong_received = StateCondition()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            # `AgentServer` reads the same variables for a direct connection.
            http_proxy = os.environ.get("HTTPS_PROXY") or os.environ.get("HTTP_PROXY")
            self._http_session = await stack.enter_async_context(aiohttp.ClientSession(proxy=http_proxy))
            app = web.Application()
            app.router.add_get("/agent", self._handle_connection)
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.local_url = f"ws://127.0.0.1:{runner.addresses[0][1]}"
            self._exit_stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit_stack.aclose()

    @property
    def is_registered(self) -> bool:
        return self._registered_socket is not None

    async def report_job_status(self, job_id: str, error: str | None) -> None:
        """Report the job as failed with `error`, or as successful if `error` is None.

        LiveKit keeps the first final status of a job, so this waits for the pong to a ping sent after it.
        """
        status = agent.JS_SUCCESS if error is None else agent.JS_FAILED
        update = agent.UpdateJobStatus(job_id=job_id, status=status, error=error)
        self._reported_statuses[job_id] = update
        if (server_socket := self._registered_socket) is None:
            return
        ping_id = self._last_ping_id = self._last_ping_id + 1
        with suppress(ConnectionError):
            await _send_message(server_socket, agent.WorkerMessage(update_job=update))
            await _send_message(server_socket, agent.WorkerMessage(ping=agent.WorkerPing(timestamp=ping_id)))
            await self._pong_received.wait_until(
                lambda: self._last_pong_id >= ping_id, ACKNOWLEDGMENT_TIMEOUT_SECONDS
            )

    async def _handle_connection(self, request: web.Request) -> web.StreamResponse:
        server_socket = await self._connect_to_server(request)
        worker_socket = web.WebSocketResponse()
        async with server_socket, asyncio.TaskGroup() as group:
            await worker_socket.prepare(request)
            group.create_task(self._forward_server_messages(server_socket, worker_socket))
            await self._forward_worker_messages(worker_socket, server_socket)
        return worker_socket

    async def _connect_to_server(self, request: web.Request) -> ClientWebSocketResponse:
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                return await self._http_session.ws_connect(
                    URL(self._livekit_url) / "agent",
                    params=request.query,
                    headers={hdrs.AUTHORIZATION: request.headers.get(hdrs.AUTHORIZATION, "")},
                    heartbeat=HEARTBEAT_INTERVAL_SECONDS,
                )
        except (aiohttp.ClientError, TimeoutError) as error:
            # The text of a `ClientResponseError` contains the request URL, which may contain a token.
            cause = error.status if isinstance(error, aiohttp.ClientResponseError) else error
            logger.warning("no connection to LiveKit at %s: %s", self._livekit_url, str(cause) or "timeout")
            raise web.HTTPBadGateway from None

    async def _forward_worker_messages(
        self, worker_socket: web.WebSocketResponse, server_socket: ClientWebSocketResponse
    ) -> None:
        with suppress(ConnectionError):
            async for frame in worker_socket:
                if frame.type is not aiohttp.WSMsgType.BINARY:
                    break
                message = agent.WorkerMessage.FromString(frame.data)
                update = message.update_job
                if update.status == agent.JS_SUCCESS and update.job_id in self._reported_statuses:
                    update.CopyFrom(self._reported_statuses.pop(update.job_id))
                await _send_message(server_socket, message)
        await server_socket.close()

    async def _forward_server_messages(
        self, server_socket: ClientWebSocketResponse, worker_socket: web.WebSocketResponse
    ) -> None:
        with suppress(ConnectionError):
            async for frame in server_socket:
                if frame.type is not aiohttp.WSMsgType.BINARY:
                    break
                message = agent.ServerMessage.FromString(frame.data)
                match message.WhichOneof("message"):
                    case "register":
                        self._registered_socket = server_socket
                    case "assignment":
                        # With an empty `url`, the job would use `local_url` to join its room.
                        message.assignment.url = message.assignment.url or self._livekit_url
                    case "pong":
                        self._last_pong_id = message.pong.last_timestamp
                        self._pong_received.notify()
                await worker_socket.send_bytes(message.SerializeToString())
        if self._registered_socket is server_socket:
            self._registered_socket = None
        await worker_socket.close()


async def _send_message(server_socket: ClientWebSocketResponse, message: agent.WorkerMessage) -> None:
    await server_socket.send_bytes(message.SerializeToString())
