"""A client for each transport, which reaches a `CallHost` through the real protocol.

Each `serve_*(host)` yields a context manager factory that places a call, and hangs up on exit.
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
from aiohttp.test_utils import TestClient, TestServer

from hookflash.fleet.worker import Worker
from hookflash.lines.room.server import LiveKitServer, LiveKitSettings
from hookflash.lines.text import TextLine
from hookflash.web.app import create_app
from tests.support.livekit_fixtures import ParticipantFactory
from tests.support.ports import find_free_port
from tests.support.sip import scenarios
from tests.support.sip.sipp import Sipp
from tests.support.tone_analysis import SAMPLE_RATE

AUDIO_TRANSPORTS = ["websocket", "sip", "room"]


@dataclass
class TransportClient:
    send: Callable
    """Takes PCM, or a string on the text transport."""
    received_audio: bytearray | None = None
    rate: int = SAMPLE_RATE


@asynccontextmanager
async def serve_text(host):
    @asynccontextmanager
    async def place_call():
        line = TextLine()
        answer_task = asyncio.create_task(host.answer(line))
        try:
            yield TransportClient(line.type)
        finally:
            await line.hang_up("hangup")
            await answer_task

    yield place_call


@asynccontextmanager
async def serve_websocket(host):
    async def receive_audio(socket, received_audio):
        async for message in socket:
            if message.type is aiohttp.WSMsgType.BINARY:
                received_audio.extend(message.data)

    @asynccontextmanager
    async def place_call():
        received_audio = bytearray()
        async with client.ws_connect("/call") as socket:
            receive_task = asyncio.create_task(receive_audio(socket, received_audio))
            try:
                trailing_silence = bytes(SAMPLE_RATE // 4)
                yield TransportClient(lambda pcm: socket.send_bytes(pcm + trailing_silence), received_audio)
            finally:
                receive_task.cancel()

    async with TestClient(TestServer(create_app(host))) as client:
        yield place_call


@asynccontextmanager
async def serve_sip(host, directory):
    from hookflash.lines.sip.endpoint import SipEndpoint  # needs the sip extra

    @asynccontextmanager
    async def place_call():
        async with Sipp(directory) as sipp:
            scenario = scenarios.place_call() + scenarios.wait_for_trigger("leave") + scenarios.hang_up()
            await sipp.place_call(f"sip:1000@{address}", scenario)
            yield TransportClient(sipp.rtp.send_audio, sipp.rtp.received_audio, 8000)
            await sipp.send_trigger("leave")
            await sipp.assert_finished()

    address = f"127.0.0.1:{find_free_port()}"
    async with SipEndpoint(address, answer=host.answer, numbers=["1000"]):
        yield place_call


@asynccontextmanager
async def serve_room(host, environment):
    @asynccontextmanager
    async def place_call():
        phone = await ParticipantFactory(server).place_call(phone=True, frame_ms=100)
        try:
            yield TransportClient(phone.send_audio, phone.received_audio)
        finally:
            await phone.hang_up()

    settings = LiveKitSettings(**environment, LIVEKIT_AGENT_NAME=f"test-{secrets.token_hex(4)}")
    async with LiveKitServer(settings) as server, Worker(host, server):
        yield place_call
