"""A line over one WebSocket: binary messages are PCM, text messages are JSON."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

from aiohttp import WSCloseCode, WSMsgType, web

from hookflash.audio.format import SAMPLE_RATE
from hookflash.audio.resampler import Resampler
from hookflash.graph.calls import Caller
from hookflash.lines.line import Line, LineEventHandler
from hookflash.lines.read_throttle import IdleReadThrottle
from hookflash.lines.websocket_messages import NOTICE_FIELDS, DtmfMessage, TextMessage, parse_message
from hookflash.rate_limit import TokenBucket

SAMPLE_RATES = range(8_000, 48_001)
MAX_MESSAGE_BYTES = 256 * 1024
MAX_BACKLOG_BYTES = 1024 * 1024
"""The limit of outbound data buffered for a client that has stopped reading."""
MAX_AUDIO_SPEED = 1.5
AUDIO_BURST_SECONDS = 30
"""Allows for the audio that arrives at once after a network stall."""
MIN_AUDIO_COST_SECONDS = 0.002
"""The minimum cost of an audio message, so that a flood of tiny messages also exceeds the limit."""
MESSAGES_PER_SECOND = 5
MESSAGE_BURST = 40
HEARTBEAT_SECONDS = 20
CLOSE_TIMEOUT_SECONDS = 2
CLEARABLE_LEAD_SECONDS = 0.25
"""A larger lead against jitter, for a client that declares with `?clear=1` that it handles `clear`."""
_MAX_BATCH_SECONDS = 0.1

CLOSE_CODES = {
    "audio_too_fast": WSCloseCode.POLICY_VIOLATION,
    "too_many_messages": WSCloseCode.POLICY_VIOLATION,
    "connection_lost": WSCloseCode.GOING_AWAY,
    "error": WSCloseCode.INTERNAL_ERROR,
    "shutdown": WSCloseCode.SERVICE_RESTART,
    "full": WSCloseCode.TRY_AGAIN_LATER,
    "overloaded": WSCloseCode.TRY_AGAIN_LATER,
    "draining": WSCloseCode.TRY_AGAIN_LATER,
    "too_many_calls": WSCloseCode.TRY_AGAIN_LATER,
    "time_limit": WSCloseCode.OK,
    "superseded": WSCloseCode.OK,
}
"""The end reasons that are sent to the client. Any other is sent as `ended`."""


class WebSocketLine(Line):
    kind = "websocket"

    def __init__(self, request: web.Request, caller: Caller | None = None) -> None:
        super().__init__(caller)
        rate = _parse_sample_rate(request)
        self.socket = web.WebSocketResponse(
            compress=False, max_msg_size=MAX_MESSAGE_BYTES + 1, heartbeat=HEARTBEAT_SECONDS
        )
        if request.query.get("clear") == "1":
            self.lead = CLEARABLE_LEAD_SECONDS
        self._transport = request.transport
        self._read_throttle = IdleReadThrottle(request.transport)
        self._bytes_per_second = 2 * rate
        self._inbound_resampler = None if rate == SAMPLE_RATE else Resampler(rate, SAMPLE_RATE)
        self._outbound_resampler = None if rate == SAMPLE_RATE else Resampler(SAMPLE_RATE, rate)
        self._is_idle = False
        self._pending_audio = b""
        self._audio_bucket = TokenBucket(MAX_AUDIO_SPEED, AUDIO_BURST_SECONDS)
        self._message_bucket = TokenBucket(MESSAGES_PER_SECOND, MESSAGE_BURST)
        self._backlog: deque[bytes | str] = deque()
        self._backlog_bytes = 0
        self._writable = asyncio.Event()
        self._attached = asyncio.Event()
        self._ended = asyncio.Event()

    @classmethod
    @asynccontextmanager
    async def accept(cls, request: web.Request, caller: Caller | None = None) -> AsyncIterator[Self]:
        """Upgrade `request`, and run the line until the block exits. The handler returns `line.socket`."""
        line = cls(request, caller)
        await line.socket.prepare(request)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(line._run())
            try:
                yield line
            finally:
                line.ended("closed")

    def attach(self, owner: LineEventHandler) -> None:
        super().attach(owner)
        self._attached.set()

    def ended(self, reason: str) -> None:
        self._ended.set()
        self._writable.set()
        super().ended(reason)

    async def hang_up(self, reason: str) -> None:
        self.ended(reason)

    async def wait_closed(self) -> None:
        await self._ended.wait()

    def play(self, pcm: bytes) -> None:
        if audio := self._outbound_resampler.convert(pcm) if self._outbound_resampler else pcm:
            self._enqueue_message(audio)

    def clear(self) -> None:
        self._backlog = deque(message for message in self._backlog if isinstance(message, str))
        self._backlog_bytes = sum(map(len, self._backlog))
        self.send_json({"event": "clear"})

    def note_idle(self, is_idle: bool) -> None:
        self._is_idle = is_idle
        if is_idle:
            self._read_throttle.pause_reading()
        else:
            self._read_throttle.resume_reading()

    def show(self, notice: Mapping[str, Any]) -> None:
        if fields := NOTICE_FIELDS.get(notice["event"]):
            self.send_json({name: notice[name] for name in ("event", *fields) if name in notice})

    def send_json(self, message: Mapping[str, Any]) -> None:
        self._enqueue_message(json.dumps(message))

    def _enqueue_message(self, message: bytes | str) -> None:
        if self.end_reason is not None:
            return
        self._backlog.append(message)
        self._backlog_bytes += len(message)
        self._writable.set()
        if self._backlog_bytes > MAX_BACKLOG_BYTES:
            self._backlog.clear()
            self.ended("connection_lost")

    async def _run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                reader = tasks.create_task(self._read_messages())
                writer = tasks.create_task(self._write_messages())
                await self._ended.wait()
                await asyncio.wait([writer], timeout=CLOSE_TIMEOUT_SECONDS)
                reader.cancel()
                writer.cancel()
            await self._close_socket()
        finally:
            # A graceful close would wait indefinitely for a client that does not read.
            if self._transport is not None and self._transport.get_write_buffer_size():
                self._transport.abort()

    async def _close_socket(self) -> None:
        reason = self.end_reason if self.end_reason in CLOSE_CODES else "ended"
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_TIMEOUT_SECONDS):
                await self.socket.close(code=CLOSE_CODES.get(reason, WSCloseCode.OK), message=reason.encode())

    async def _write_messages(self) -> None:
        try:
            while self._backlog or self.end_reason is None:
                if not self._backlog:
                    self._writable.clear()
                    await self._writable.wait()
                    continue
                message = self._backlog.popleft()
                self._backlog_bytes -= len(message)
                if isinstance(message, str):
                    await self.socket.send_str(message)
                else:
                    await self.socket.send_bytes(message)
        except ConnectionError:
            self.ended("connection_lost")

    async def _read_messages(self) -> None:
        # Input stays in the socket's buffer until a handler is attached, so none is lost.
        await self._attached.wait()
        while self.owner is not None and self.end_reason is None:
            message = await self.socket.receive()
            if self.end_reason is not None:
                return
            if message.type is WSMsgType.BINARY:
                self._receive_audio(message.data)
                continue
            self._deliver_audio()
            if message.type is WSMsgType.TEXT:
                self._handle_message(self.owner, message.data)
            else:
                self.ended("hangup" if message.type is WSMsgType.CLOSE else "connection_lost")

    def _receive_audio(self, pcm: bytes) -> None:
        if not self._audio_bucket.try_consume(max(len(pcm) / self._bytes_per_second, MIN_AUDIO_COST_SECONDS)):
            self.ended("audio_too_fast")
            return
        is_first = len(self._pending_audio) < 2
        self._pending_audio += pcm
        if not self._is_idle or len(self._pending_audio) >= _MAX_BATCH_SECONDS * self._bytes_per_second:
            self._deliver_audio()
        elif is_first:  # deliver the messages of one batched read as one chunk, which costs less
            asyncio.get_running_loop().call_soon(self._deliver_audio)

    def _deliver_audio(self) -> None:
        byte_count = len(self._pending_audio) & ~1
        pcm, self._pending_audio = self._pending_audio[:byte_count], self._pending_audio[byte_count:]
        if self.owner is None or self.end_reason is not None:
            return
        if audio := self._inbound_resampler.convert(pcm) if self._inbound_resampler else pcm:
            self.owner.on_audio(audio)

    def _handle_message(self, owner: LineEventHandler, text: str) -> None:
        if not self._message_bucket.try_consume():
            self.ended("too_many_messages")
            return
        try:
            message = parse_message(text)
        except ValueError as error:
            self.send_json({"event": "rejected", "message": str(error)})
            return
        if isinstance(message, TextMessage):
            owner.on_text(message.text)
        elif isinstance(message, DtmfMessage):
            for key in message.keys:
                owner.on_key(key)
        else:
            self.ended("hangup")


def _parse_sample_rate(request: web.Request) -> int:
    with suppress(ValueError):
        if (rate := int(request.query.get("rate", SAMPLE_RATE))) in SAMPLE_RATES:
            return rate
    raise web.HTTPBadRequest(text=f"rate must be an integer from {SAMPLE_RATES[0]} to {SAMPLE_RATES[-1]}")
