"""The agents on stock livekit-agents, behind the same WebSocket. $TUNING is `tuned` or `default`."""

import asyncio
import os
import time
from contextlib import suppress

from aiohttp import web
from livekit import rtc
from livekit.agents import Agent, AgentSession, function_tool, inference
from livekit.agents.voice import io
from livekit.plugins import openai
from openai import AsyncOpenAI

from benchmarks.calls import utterances
from benchmarks.calls.synthesis import SAMPLE_RATE
from benchmarks.calls.systems.streaming_stt import StreamingSTT

LEAD_SECONDS = 0.1
"""How far ahead of playout audio is sent. hookflash uses the same value."""
PACKET_BYTES = 2 * SAMPLE_RATE // 25

client = AsyncOpenAI(max_retries=0)


def build_turn_handling() -> dict:
    if os.environ["TUNING"] == "tuned":
        return {
            "turn_detection": "vad",
            "endpointing": {"min_delay": 0.25},
            "interruption": {"mode": "vad", "min_duration": 0.12},
            "preemptive_generation": {"preemptive_tts": True},
        }
    # What a self-hosted worker gets by default, spelled out so that nothing is asked of LiveKit's cloud.
    return {"turn_detection": inference.TurnDetector(version="v1-mini"), "interruption": {"mode": "vad"}}


def create_tts(voice: str) -> openai.TTS:
    return openai.TTS(client=client, model="tts-1", voice=voice, response_format="pcm")


class Billing(Agent):
    async def on_enter(self) -> None:
        self.session.generate_reply(instructions=utterances.OPENING)


class FrontDesk(Agent):
    async def on_enter(self) -> None:
        self.session.say(utterances.GREETING)

    @function_tool
    async def transfer_to_billing(self, announce: bool) -> Agent:
        """Pass the call to whoever deals with payments."""
        if announce:
            self.session.say(utterances.ANNOUNCEMENT)
        history = self.chat_ctx.copy(exclude_instructions=True)
        return Billing(
            instructions=utterances.BILLING, chat_ctx=history, tts=create_tts(utterances.BILLING_VOICE)
        )


class SocketInput(io.AudioInput):
    def __init__(self) -> None:
        super().__init__(label="caller")
        self.packets: asyncio.Queue[bytes] = asyncio.Queue()

    async def __anext__(self) -> rtc.AudioFrame:
        pcm = await self.packets.get()
        return rtc.AudioFrame(pcm, SAMPLE_RATE, 1, len(pcm) // 2)


class PacedOutput(io.AudioOutput):
    """Paces audio in real time, so that an interruption can discard the unsent part."""

    def __init__(self, socket: web.WebSocketResponse) -> None:
        capabilities = io.AudioOutputCapabilities(pause=False)
        super().__init__(label="caller", capabilities=capabilities, sample_rate=SAMPLE_RATE)
        self._socket = socket
        self._packets: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._player: asyncio.Task[None] | None = None
        self._sent_seconds = 0.0

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        await super().capture_frame(frame)
        if self._player is None:
            self._player = asyncio.create_task(self._play())
        pcm = bytes(frame.data)
        for start in range(0, len(pcm), PACKET_BYTES):
            self._packets.put_nowait(pcm[start : start + PACKET_BYTES])

    def flush(self) -> None:
        super().flush()
        if self._player is not None:
            self._packets.put_nowait(None)

    def clear_buffer(self) -> None:
        if self._player is not None:
            self._player.cancel()
            self._finish(interrupted=True)

    async def _play(self) -> None:
        self.on_playback_started(created_at=time.time())
        playhead = 0.0
        while (packet := await self._packets.get()) and not self._socket.closed:
            seconds = len(packet) / 2 / SAMPLE_RATE
            playhead = max(playhead, time.monotonic()) + seconds
            await asyncio.sleep(playhead - LEAD_SECONDS - time.monotonic())
            with suppress(ConnectionError):
                await self._socket.send_bytes(packet)
            self._sent_seconds += seconds
        await asyncio.sleep(playhead - time.monotonic())
        self._finish(interrupted=False)

    def _finish(self, *, interrupted: bool) -> None:
        sent_seconds, self._sent_seconds, self._player, self._packets = (
            self._sent_seconds,
            0.0,
            None,
            asyncio.Queue(),
        )
        self.on_playback_finished(playback_position=sent_seconds, interrupted=interrupted)


async def handle_call(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(compress=False)
    await socket.prepare(request)
    session = AgentSession(
        stt=StreamingSTT() if os.environ["STT"] == "streaming" else openai.STT(client=client),
        llm=openai.LLM(client=client),
        tts=create_tts(utterances.FRONT_DESK_VOICE),
        turn_handling=build_turn_handling(),
    )
    session.input.audio = audio_input = SocketInput()
    session.output.audio = PacedOutput(socket)
    await session.start(FrontDesk(instructions=utterances.FRONT_DESK))
    async for message in socket:
        audio_input.packets.put_nowait(message.data)
    await session.aclose()
    return socket


if __name__ == "__main__":
    server = web.Application()
    server.router.add_get("/call", handle_call)
    web.run_app(server, host="127.0.0.1", port=int(os.environ["PORT"]), print=None)
