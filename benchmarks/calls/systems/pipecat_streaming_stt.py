"""A Pipecat STT that streams to the paced provider, as its services for streaming providers do."""

import os
from collections.abc import AsyncGenerator

import aiohttp
from pipecat.frames import frames
from pipecat.services.settings import STTSettings
from pipecat.services.stt_service import STTService
from pipecat.utils.time import time_now_iso8601


class StreamingSTT(STTService):
    def __init__(self) -> None:
        super().__init__(settings=STTSettings(model="paced", language=None), ttfs_p99_latency=1.0)

    async def start(self, frame: frames.StartFrame) -> None:
        await super().start(frame)
        self._http = aiohttp.ClientSession()
        self._socket = await self._http.ws_connect(f"{os.environ['OPENAI_BASE_URL']}/listen")
        self._reader = self.create_task(self._read_transcripts())

    async def cleanup(self) -> None:
        await super().cleanup()
        await self.cancel_task(self._reader)
        await self._http.close()

    async def run_stt(self, audio: bytes) -> AsyncGenerator[None, None]:
        await self._socket.send_bytes(audio)
        yield None

    async def _read_transcripts(self) -> None:
        async for message in self._socket:
            result = message.json()
            transcript = result["text"], "caller", time_now_iso8601()
            if result["final"]:
                await self.push_frame(frames.TranscriptionFrame(*transcript, finalized=True))
            else:
                await self.push_frame(frames.InterimTranscriptionFrame(*transcript))
