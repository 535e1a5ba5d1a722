"""WebSocket connections to OpenAI's Realtime API, pooled so that a response costs no handshake."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import aiohttp
from livekit.agents import APIConnectionError, APIError, APIStatusError
from yarl import URL

from hookflash.tasks import TaskSet

logger = logging.getLogger(__name__)

SAMPLE_RATE = 24_000

ServerEvent = dict[str, Any]

_MAX_SESSION_AGE_SECONDS = 55 * 60  # the server ends a session after 60 minutes
_HEARTBEAT_INTERVAL_SECONDS = 20.0
_CANCEL_TIMEOUT_SECONDS = 5.0


class _Socket:
    """A task reads the WebSocket even while it is idle, which answers pings and detects a disconnect."""

    def __init__(self, websocket: aiohttp.ClientWebSocketResponse) -> None:
        self._websocket = websocket
        self._events: asyncio.Queue[ServerEvent | None] = asyncio.Queue()
        self._expiry_time = asyncio.get_running_loop().time() + _MAX_SESSION_AGE_SECONDS
        self.response_id: str | None = None

    @property
    def is_usable(self) -> bool:
        return not self._websocket.closed and asyncio.get_running_loop().time() < self._expiry_time

    async def read_events(self) -> None:
        try:
            with suppress(ValueError):  # a message that is not JSON closes the connection
                async for message in self._websocket:
                    if message.type is aiohttp.WSMsgType.TEXT:
                        self._events.put_nowait(json.loads(message.data))
        finally:
            self._events.put_nowait(None)
            await self.aclose()

    async def send_event(self, event_type: str, **fields: Any) -> None:
        # After a disconnect, `receive_event` raises the server's last error, which names the cause.
        with suppress(ConnectionError):
            await self._websocket.send_json({"type": event_type, **fields})

    async def receive_event(self) -> ServerEvent:
        event = await self._events.get()
        while event and event.get("error", {}).get("code") == "response_cancel_not_active":
            event = await self._events.get()  # the response ended before `response.cancel` arrived
        if event is None:
            raise APIConnectionError(f"the Realtime API disconnected with code {self._websocket.close_code}")
        if event["type"] == "error":
            raise build_api_error(event["error"])
        if event["type"] == "response.created":
            self.response_id = event["response"]["id"]
        elif event["type"] == "response.done":
            self.response_id = None
        return event

    async def aclose(self) -> None:
        await self._websocket.close()


class RealtimeSocketPool:
    """The sessions of one model and voice. Each runs one response at a time and stores no conversation."""

    def __init__(
        self, http: aiohttp.ClientSession, *, api_key: str, base_url: str, model: str, voice: str
    ) -> None:
        self._http = http
        self._url = (URL(base_url) / "realtime").with_query(model=model)
        self._headers = {"Authorization": f"Bearer {api_key}"}
        self._voice = voice
        self._idle_sockets: list[_Socket] = []
        self._tasks = TaskSet(lambda error: logger.error("a Realtime socket task failed", exc_info=error))

    async def stream_response(self, instructions: str) -> AsyncGenerator[ServerEvent, None]:
        """Yield the events of one out-of-band response, up to and including `response.done`."""
        socket = await self._acquire_socket()
        try:
            response = {"conversation": "none", "input": [], "instructions": instructions}
            await socket.send_event("response.create", response=response)
            while (event := await socket.receive_event())["type"] != "response.done":
                yield event
        except (asyncio.CancelledError, GeneratorExit):
            self._tasks.spawn(self._cancel_response(socket))
            raise
        except Exception:
            self._tasks.spawn(socket.aclose())
            raise
        self._idle_sockets.append(socket)
        yield event

    async def verify_session(self, error_timeout: float) -> None:
        """Raise `APIError` if the server rejects the key, model or voice within `error_timeout` seconds."""
        socket = await self._connect_socket()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(error_timeout):
                    while (await socket.receive_event())["type"] != "session.updated":
                        pass
        finally:
            self._tasks.spawn(socket.aclose())

    async def aclose(self) -> None:
        await self._tasks.aclose()

    async def _acquire_socket(self) -> _Socket:
        while self._idle_sockets:
            socket = self._idle_sockets.pop()
            if socket.is_usable:
                return socket
            self._tasks.spawn(socket.aclose())
        return await self._connect_socket()

    async def _connect_socket(self) -> _Socket:
        try:
            websocket = await self._http.ws_connect(
                self._url, headers=self._headers, heartbeat=_HEARTBEAT_INTERVAL_SECONDS
            )
        except aiohttp.ClientResponseError as error:  # not chained: its repr contains the API key
            message = f"the WebSocket handshake with {self._url.path} failed"
            raise APIStatusError(message, status_code=error.status) from None
        except aiohttp.ClientError as error:
            raise APIConnectionError(f"cannot connect to the Realtime API: {error}") from None
        socket = _Socket(websocket)
        self._tasks.spawn(socket.read_events())
        output: dict[str, Any] = {"format": {"type": "audio/pcm", "rate": SAMPLE_RATE}}
        if self._voice:
            output["voice"] = self._voice
        session = {"type": "realtime", "output_modalities": ["audio"], "audio": {"output": output}}
        await socket.send_event("session.update", session=session)
        return socket

    async def _cancel_response(self, socket: _Socket) -> None:
        """`socket` is reused only after `response.done`, so no other call receives this response's audio."""
        try:
            async with asyncio.timeout(_CANCEL_TIMEOUT_SECONDS):
                while socket.response_id is None:
                    await socket.receive_event()
                await socket.send_event("response.cancel", response_id=socket.response_id)
                while socket.response_id is not None:
                    await socket.receive_event()
        except (APIError, TimeoutError):
            await socket.aclose()
        else:
            self._idle_sockets.append(socket)


def build_api_error(error: dict[str, Any]) -> APIError:
    """Convert the `error` object of a server event. An invalid request is not retryable."""
    message = error.get("message") or error.get("code") or "the Realtime API reported an error"
    return APIError(message, body=error, retryable=error.get("type") != "invalid_request_error")
