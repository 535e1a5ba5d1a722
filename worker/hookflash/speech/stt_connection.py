"""One call's stream to an STT: reopened with backoff when it fails, and sent the audio that it missed."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from livekit.agents import APIConnectOptions, stt

from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.audio.frames import create_audio_frame
from hookflash.graph.errors import ProviderError, describe_exception
from hookflash.providers.retry import get_reconnect_delay
from hookflash.tasks import StateCondition, TaskSet, now

_CONNECT_OPTIONS = APIConnectOptions(max_retry=0, timeout=5.0)
"""A plugin's own retries would hide the failure and discard the audio that was in flight."""
_STABLE_AFTER_SECONDS = 2 * _CONNECT_OPTIONS.timeout
_PRE_ROLL_BYTES = BYTES_PER_SECOND
_MAX_RETAINED_BYTES = 65 * BYTES_PER_SECOND
_REPLAY_FRAME_BYTES = BYTES_PER_SECOND // 10


class STTConnection:
    """Offsets count the bytes of audio appended since the connection was created."""

    def __init__(
        self,
        model: stt.STT[Any],
        tasks: TaskSet,
        *,
        on_event: Callable[[stt.SpeechEvent], None],
        on_open: Callable[[], None],
        on_failure: Callable[[ProviderError], None],
    ) -> None:
        self._model = model
        self._tasks = tasks
        self._on_event = on_event
        self._on_open = on_open
        self._on_failure = on_failure
        self._stream: stt.RecognizeStream | None = None
        self._opened_at = now()
        self._audio = bytearray()
        self._retain_until = -math.inf
        self._sent_offset = 0
        self._changed = StateCondition()
        self._failure: ProviderError | None = None
        self.end_offset = 0
        self._reader = tasks.spawn(self._read_streams())
        if isinstance(model, stt.FallbackAdapter):
            model.on("stt_availability_changed", self._on_availability_changed)

    @property
    def is_open(self) -> bool:
        return self._stream is not None

    @property
    def failure(self) -> ProviderError | None:
        """The latest error of the current outage, which ends with a result or a stable stream."""
        return None if self._is_stable else self._failure

    @property
    def _is_stable(self) -> bool:
        return self.is_open and now() - self._opened_at >= _STABLE_AFTER_SECONDS

    @property
    def _is_retaining(self) -> bool:
        return now() < self._retain_until

    @property
    def unsent_byte_count(self) -> int:
        return self.end_offset - self._sent_offset

    def append_audio(self, pcm: bytes) -> None:
        self._audio += pcm
        self.end_offset += len(pcm)
        limit = _MAX_RETAINED_BYTES if self._is_retaining else _PRE_ROLL_BYTES + len(pcm)
        del self._audio[:-limit]

    def retain_audio(self) -> None:
        """Keep the pre-roll and all later audio for replay, and end any backoff: the caller is speaking."""
        self._retain_until = math.inf
        self._changed.notify()

    def stop_retaining(self, delay: float) -> None:
        """After `delay` seconds, keep only the pre-roll."""
        self._retain_until = now() + delay

    def release_audio(self, offset: int) -> None:
        """Never replay the audio before `offset`."""
        del self._audio[: max(0, len(self._audio) - (self.end_offset - offset))]

    def send_audio(self) -> None:
        byte_count = min(self.unsent_byte_count, len(self._audio))
        if self._stream is not None and byte_count:
            self._push_frame(self._audio[-byte_count:])

    def _push_frame(self, pcm: bytearray) -> None:
        self._sent_offset = self.end_offset
        if self._stream is not None:
            with suppress(RuntimeError):  # the stream has just failed, and the next one gets a replay
                self._stream.push_frame(create_audio_frame(pcm))

    def flush(self) -> None:
        if self._stream is not None and self._model.capabilities.manual_flush:
            with suppress(RuntimeError):
                self._stream.flush()

    def restart(self) -> None:
        """Replace an open stream with a new one, which is sent the retained audio."""
        if self._stream is not None:
            self._stream = None
            self._reader.cancel()
            self._reader = self._tasks.spawn(self._read_streams())

    def _on_availability_changed(self, event: stt.AvailabilityChangedEvent) -> None:
        # The adapter moves on to its next STT without the audio that the failed one consumed.
        if not event.available and self._is_retaining:
            self.restart()

    async def _read_streams(self) -> None:
        failure_count = 0
        while True:
            cause: Exception = ConnectionError("the STT closed the stream")
            try:
                await self._read_stream()
            except Exception as error:
                cause = error
            is_new_outage = self.failure is None
            failure_count = 1 if self._is_stable else failure_count + 1
            self._stream = None
            self._failure = ProviderError(f"speech recognition failed: {describe_exception(cause)}")
            if is_new_outage:
                self._on_failure(self._failure)
            if self._is_retaining:
                await asyncio.sleep(get_reconnect_delay(failure_count, is_caller_waiting=True))
            else:
                await self._changed.wait_until(lambda: self._is_retaining, get_reconnect_delay(failure_count))

    async def _read_stream(self) -> None:
        async with self._model.stream(conn_options=_CONNECT_OPTIONS) as stream:
            self._stream, self._opened_at = stream, now()
            for index in range(0, len(self._audio), _REPLAY_FRAME_BYTES):
                self._push_frame(self._audio[index : index + _REPLAY_FRAME_BYTES])
            self._on_open()
            async for event in stream:
                if event.type is not stt.SpeechEventType.RECOGNITION_USAGE:
                    self._failure = None
                    self._on_event(event)

    def close(self) -> None:
        self._stream = None
        self._reader.cancel()
        if isinstance(self._model, stt.FallbackAdapter):
            self._model.off("stt_availability_changed", self._on_availability_changed)
