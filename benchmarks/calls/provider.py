"""OpenAI's STT, LLM and TTS endpoints with fixed delays, so that systems differ in orchestration alone.

Each voice is a constant tone whose amplitude identifies the agent.
"""

import asyncio
import io
import itertools
import json
import os
import time
import wave
from collections import Counter
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from aiohttp import web

from benchmarks.calls import utterances
from benchmarks.calls.recordings import Recordings
from benchmarks.calls.synthesis import AUDIBLE_AMPLITUDE, SAMPLE_RATE
from benchmarks.calls.transcripts import Transcriber

VOICE_AMPLITUDES = {utterances.FRONT_DESK_VOICE: 5_000, utterances.BILLING_VOICE: 15_000}
_TTS_SAMPLE_RATE = 24_000
_TONE_HZ = 500
_PERIODS_PER_LETTER = 30
"""60 ms per letter, a typical speaking rate."""
SECONDS_PER_LETTER = _PERIODS_PER_LETTER / _TONE_HZ
_SPEECH_CHUNK_BYTES = 9_600
_SPEECH_CHUNK_DELAY_SECONDS = 0.02
"""With `_SPEECH_CHUNK_BYTES`, audio streams at ten times real time."""
_INTERIM_BYTES = int(0.3 * 2 * SAMPLE_RATE)


@dataclass(frozen=True)
class Delays:
    """Seconds to a transcript, to the first token, to each later word and to the first audio."""

    stt: float = 0.2
    llm: float = 0.45
    word: float = 0.02
    tts: float = 0.25

    @property
    def turn_seconds(self) -> float:
        return self.stt + self.llm + self.tts


class Recognizer(Protocol):
    def transcribe(self, pcm: bytes, rate: int) -> str: ...


class FakeProviderServer:
    def __init__(self, delays: Delays, transcriber: Recognizer) -> None:
        self._delays = delays
        self._transcriber = transcriber
        self._serials = itertools.count(100)
        self._requests: Counter[str] = Counter()
        self._announce = True
        period = np.sin(np.linspace(0, 2 * np.pi, _TTS_SAMPLE_RATE // _TONE_HZ, endpoint=False))
        self._periods = {
            voice: (amplitude * period).astype("<i2").tobytes()
            for voice, amplitude in VOICE_AMPLITUDES.items()
        }

    def create_app(self) -> web.Application:
        app = web.Application(client_max_size=32 * 2**20)
        app.router.add_post("/v1/audio/transcriptions", self._handle_transcription)
        app.router.add_get("/v1/listen", self._handle_streaming_transcription)
        app.router.add_post("/v1/chat/completions", self._handle_completion)
        app.router.add_post("/v1/audio/speech", self._handle_speech)
        app.router.add_post("/trial", self._start_trial)
        return app

    async def _start_trial(self, request: web.Request) -> web.Response:
        """Sets whether the LLM announces transfers, and returns the previous trial's request counts."""
        self._announce = (await request.json())["announce"]
        return web.json_response(self.pop_request_counts())

    def pop_request_counts(self) -> Counter[str]:
        """Returns the requests to each endpoint since the previous call."""
        counts, self._requests = self._requests, Counter()
        return counts

    async def _handle_transcription(self, request: web.Request) -> web.Response:
        self._requests["stt"] += 1
        respond_at = time.monotonic() + self._delays.stt
        parts = await request.multipart()
        while (part := await parts.next()).name != "file":
            pass
        with wave.open(io.BytesIO(await part.read())) as clip:
            text = self._transcriber.transcribe(clip.readframes(clip.getnframes()), clip.getframerate())
        await asyncio.sleep(respond_at - time.monotonic())
        return web.json_response({"text": text})

    async def _handle_streaming_transcription(self, request: web.Request) -> web.WebSocketResponse:
        """Interim transcripts lag by half the STT delay. A final one follows that delay in silence."""
        self._requests["stt"] += 1
        socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        lag_bytes = 2 * round(self._delays.stt / 2 * SAMPLE_RATE)
        audio, speech_end_offset, reported_offset = bytearray(), 0, 0
        async for message in socket:
            audible_indices = np.flatnonzero(np.abs(np.frombuffer(message.data, "<i2")) > AUDIBLE_AMPLITUDE)
            if audible_indices.size:
                speech_end_offset = len(audio) + 2 * audible_indices[-1]
            if speech_end_offset:
                audio += message.data
                is_final = bool(len(audio) - speech_end_offset >= self._delays.stt * 2 * SAMPLE_RATE)
                if is_final or len(audio) - reported_offset >= _INTERIM_BYTES:
                    text = self._transcriber.transcribe(
                        bytes(audio if is_final else audio[: len(audio) - lag_bytes]), SAMPLE_RATE
                    )
                    await socket.send_json(
                        {"text": text if is_final else text.rstrip("."), "final": is_final}
                    )
                    reported_offset = len(audio)
                if is_final:
                    audio, speech_end_offset, reported_offset = bytearray(), 0, 0
        return socket

    async def _handle_completion(self, request: web.Request) -> web.StreamResponse:
        self._requests["llm"] += 1
        deltas = self._build_reply(await request.json())
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await asyncio.sleep(self._delays.llm)
        for delta in deltas:
            await response.write(_encode_event({"role": "assistant"} | delta))
            await asyncio.sleep(self._delays.word)
        ending = _encode_event({}, "tool_calls" if "tool_calls" in deltas[0] else "stop")
        await response.write(ending + b"data: [DONE]\n\n")
        return response

    def _build_reply(self, prompt: dict) -> list[dict]:
        serial = next(self._serials)
        at_front_desk = any(
            tool["function"]["name"] == utterances.TRANSFER_TOOL for tool in prompt.get("tools") or ()
        )
        user_text = str([message["content"] for message in prompt["messages"] if message["role"] == "user"])
        if at_front_desk and any(word in user_text for word in utterances.MONEY_WORDS):
            return build_tool_call(utterances.TRANSFER_TOOL, {"announce": self._announce}, serial)
        return build_text(
            (utterances.ANSWER if at_front_desk else utterances.BILLING_OPENING).format(serial=serial)
        )

    async def _handle_speech(self, request: web.Request) -> web.StreamResponse:
        self._requests["tts"] += 1
        body = await request.json()
        pcm = self._periods[body["voice"]] * (_PERIODS_PER_LETTER * len(body["input"]))
        response = web.StreamResponse(headers={"Content-Type": "audio/pcm", "X-Request-Id": "paced"})
        await response.prepare(request)
        await asyncio.sleep(self._delays.tts)
        for start in range(0, len(pcm), _SPEECH_CHUNK_BYTES):
            await response.write(pcm[start : start + _SPEECH_CHUNK_BYTES])
            await asyncio.sleep(_SPEECH_CHUNK_DELAY_SECONDS)
        return response


def build_tool_call(name: str, arguments: dict, serial: int) -> list[dict]:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [{"tool_calls": [{"index": 0, "id": f"call_{serial}", "type": "function", "function": function}]}]


def build_text(text: str) -> list[dict]:
    return [{"content": f"{word} "} for word in text.split()]


def _encode_event(delta: dict, finish_reason: str | None = None) -> bytes:
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    chunk = {"id": "paced", "object": "chat.completion.chunk", "created": 0, "model": "paced"}
    return f"data: {json.dumps(chunk | {'choices': choices})}\n\n".encode()


if __name__ == "__main__":
    recordings = Recordings(json.loads(os.environ["VOICES"])).list_transcribable()
    provider = FakeProviderServer(Delays(**json.loads(os.environ["DELAYS"])), Transcriber(recordings))
    port = int(os.environ["PORT"])
    web.run_app(provider.create_app(), host="127.0.0.1", port=port, print=None, handler_cancellation=True)
