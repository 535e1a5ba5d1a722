"""A livekit STT that streams to the paced provider, as the plugins of streaming services do."""

import asyncio
import os

import aiohttp
from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, APIConnectOptions, stt

from benchmarks.calls.synthesis import SAMPLE_RATE


class StreamingSTT(stt.STT):
    def __init__(self) -> None:
        capabilities = stt.STTCapabilities(streaming=True, interim_results=True, offline_recognize=False)
        super().__init__(capabilities=capabilities)

    async def _recognize_impl(self, *_, **__) -> stt.SpeechEvent:
        raise NotImplementedError("this STT only streams")

    def stream(self, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS, **_) -> "_Stream":
        return _Stream(stt=self, conn_options=conn_options, sample_rate=SAMPLE_RATE)


class _Stream(stt.RecognizeStream):
    async def _run(self) -> None:
        async with (
            aiohttp.ClientSession() as http,
            http.ws_connect(f"{os.environ['OPENAI_BASE_URL']}/listen") as socket,
            asyncio.TaskGroup() as tasks,
        ):
            reader = tasks.create_task(self._read_transcripts(socket))
            async for frame in self._input_ch:
                if isinstance(frame, rtc.AudioFrame):
                    await socket.send_bytes(bytes(frame.data))
            reader.cancel()

    async def _read_transcripts(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        kinds = stt.SpeechEventType
        async for message in socket:
            result = message.json()
            kind = kinds.FINAL_TRANSCRIPT if result["final"] else kinds.INTERIM_TRANSCRIPT
            transcript = stt.SpeechData(language="en", text=result["text"], confidence=1.0)
            self._event_ch.send_nowait(stt.SpeechEvent(kind, alternatives=[transcript]))
