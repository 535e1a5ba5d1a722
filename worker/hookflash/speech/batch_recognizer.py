"""Transcribes utterances with an STT that takes a complete clip in each request."""

import asyncio
from typing import Any

from livekit.agents import APIConnectOptions, stt

from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.audio.frames import create_audio_frame
from hookflash.graph.errors import ProviderError
from hookflash.providers.retry import call_with_retries
from hookflash.tasks import TaskSet

_BASE_TIMEOUT_SECONDS = 5.0
_SPLIT_AT_PAUSE_BYTES = 10 * BYTES_PER_SECOND
_MAX_CLIP_BYTES = 28 * BYTES_PER_SECOND
_TRAILING_SILENCE = bytes(BYTES_PER_SECOND // 10)
"""An STT may treat the last word as truncated if no silence follows it."""


class BatchRecognizer:
    """Implements `Recognizer`."""

    detects_end_of_turn = False

    def __init__(self, model: stt.STT[Any], tasks: TaskSet) -> None:
        self._model = model
        self._tasks = tasks
        self._audio = bytearray()
        self._transcribed_byte_count = 0
        self._earlier_requests: list[asyncio.Task[str | ProviderError]] = []
        self._preemptive_request: asyncio.Task[str | ProviderError] | None = None

    def start_utterance(self, pre_roll: bytes) -> None:
        self._audio[:] = pre_roll

    def push_audio(self, pcm: bytes, in_utterance: bool) -> None:
        """Do nothing, because only the windows of an utterance are sent."""

    def append_window(self, window: bytes) -> None:
        self._audio += window
        if len(self._audio) > _MAX_CLIP_BYTES:
            self._split_clip()

    def expect_pause(self, unprocessed_audio: bytes) -> None:
        if len(self._audio) <= _SPLIT_AT_PAUSE_BYTES:
            pcm = bytes(self._audio) + unprocessed_audio + _TRAILING_SILENCE
            self._preemptive_request = self._tasks.spawn(self._transcribe(pcm))

    def resume(self) -> None:
        self._cancel_preemptive_request()

    def _cancel_preemptive_request(self) -> None:
        if self._preemptive_request is not None:
            self._preemptive_request.cancel()
            self._preemptive_request = None

    def _split_clip(self) -> None:
        self._cancel_preemptive_request()
        self._earlier_requests.append(self._tasks.spawn(self._transcribe(bytes(self._audio))))
        self._audio.clear()
        self._transcribed_byte_count = 0

    def pause(self) -> None:
        if len(self._audio) > _SPLIT_AT_PAUSE_BYTES:  # so that a later split does not fall inside a word
            self._split_clip()

    async def wait_for_end_of_turn(self) -> None:
        await asyncio.Event().wait()

    def predict_transcript(self) -> str:
        return ""

    async def get_transcript(self) -> str:
        self._transcribed_byte_count = len(self._audio)
        preemptive_request, self._preemptive_request = self._preemptive_request, None
        last_result: str | ProviderError = ""
        if self._audio:
            last_result = await (preemptive_request or self._transcribe(bytes(self._audio)))
        texts = []
        for result in (*[await asyncio.shield(task) for task in self._earlier_requests], last_result):
            if isinstance(result, ProviderError):
                raise result
            texts.append(result)
        return " ".join(filter(None, texts))

    async def _transcribe(self, pcm: bytes) -> str | ProviderError:
        """Return an error instead of raising it, because the task set treats an exception as a crash."""
        timeout = _BASE_TIMEOUT_SECONDS + len(pcm) / BYTES_PER_SECOND / 2
        options = APIConnectOptions(max_retry=0, timeout=timeout)

        async def send_request(_attempt_index: int) -> str:
            async with asyncio.timeout(timeout):
                event = await self._model.recognize(create_audio_frame(pcm), conn_options=options)
            return event.alternatives[0].text.strip() if event.alternatives else ""

        try:
            return await call_with_retries(send_request, "speech recognition")
        except ProviderError as error:
            return error

    def commit(self) -> None:
        del self._audio[: self._transcribed_byte_count]
        self._transcribed_byte_count = 0
        self._earlier_requests.clear()

    def close(self) -> None:
        self._cancel_preemptive_request()
