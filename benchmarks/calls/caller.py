"""A minimal `/call` client. It sends audio in real time, plays audio on arrival and ignores `clear`."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from time import monotonic

import aiohttp
import numpy as np

from benchmarks.calls import utterances
from benchmarks.calls.provider import VOICE_AMPLITUDES
from benchmarks.calls.recordings import Recording
from benchmarks.calls.synthesis import AUDIBLE_AMPLITUDE, SAMPLE_RATE

FRAME_SECONDS = 0.02
_FRAME_BYTES = int(2 * SAMPLE_RATE * FRAME_SECONDS)
_ROOM_NOISE = np.random.default_rng(0).integers(-8, 9, _FRAME_BYTES // 2, dtype="<i2").tobytes()
"""Low-level noise, because a real microphone never produces digital silence."""
_BLOCK_SAMPLES = SAMPLE_RATE // 200
_BILLING_AMPLITUDE_THRESHOLD = (
    VOICE_AMPLITUDES[utterances.FRONT_DESK_VOICE] + VOICE_AMPLITUDES[utterances.BILLING_VOICE]
) / 2
_MAX_SEGMENT_GAP_SECONDS = 0.006
_POLL_INTERVAL_SECONDS = 0.05
_END_OF_REPLY_SILENCE_SECONDS = 1.0
_WAIT_TIMEOUT_SECONDS = 15


class CallFailedError(Exception):
    pass


@dataclass
class AudioSegment:
    """Continuous audio in one voice. Times are on the client's monotonic clock."""

    is_billing: bool
    start: float
    end: float


class Caller:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, dialed_at: float, noise: bytes) -> None:
        self.dialed_at = dialed_at
        self.speech_started_at = self.speech_ended_at = dialed_at
        self.transcripts: list[str] = []
        self.agents: list[str] = []
        """The agents that hookflash has announced, in order. The peers announce none."""
        self.max_send_delay = 0.0
        """The longest delay of a frame's send, in seconds. It is large if the client is overloaded."""
        self._socket = socket
        self._noise_frames = itertools.cycle(
            noise[start : start + _FRAME_BYTES] for start in range(0, len(noise), _FRAME_BYTES)
        )
        self._segments: list[AudioSegment] = []
        self._speech = b""
        self._position = 0
        self._onset_seconds = 0.0

    @classmethod
    @asynccontextmanager
    async def dial(cls, url: str, noise: bytes = _ROOM_NOISE) -> AsyncIterator["Caller"]:
        """`noise` is a whole number of frames, looped whenever the caller is silent."""
        async with aiohttp.ClientSession() as http:
            dialed_at = monotonic()
            async with http.ws_connect(url) as socket:
                caller = cls(socket, dialed_at, noise)
                tasks = [
                    asyncio.create_task(caller._send_audio()),
                    asyncio.create_task(caller._receive_messages()),
                ]
                try:
                    yield caller
                finally:
                    for task in tasks:
                        task.cancel()
                    await asyncio.wait(tasks)

    @property
    def is_speaking(self) -> bool:
        return self._position < len(self._speech)

    def start_speaking(self, recording: Recording) -> None:
        padding = -len(recording.pcm) % _FRAME_BYTES  # in front, so that the last frame ends the speech
        self._speech, self._position = _ROOM_NOISE[:padding] + recording.pcm, 0
        self._onset_seconds = (_FRAME_BYTES - padding) / 2 / SAMPLE_RATE

    async def say(self, recording: Recording) -> float:
        """Returns the time at which the speech ended."""
        self.start_speaking(recording)
        await self.wait_until(lambda: not self.is_speaking, "the speech to be sent")
        return self.speech_ended_at

    def get_segments_after(self, timestamp: float) -> list[AudioSegment]:
        return [segment for segment in self._segments if segment.end > timestamp]

    def is_silent_for(self, seconds: float) -> bool:
        return monotonic() - self._segments[-1].end > seconds

    async def wait_for_audio(self, after: float, *, billing: bool = False) -> AudioSegment:
        def find_segment() -> AudioSegment | None:
            return next(
                (segment for segment in self.get_segments_after(after) if segment.is_billing or not billing),
                None,
            )

        await self.wait_until(find_segment, "billing" if billing else "a reply")
        return find_segment()

    async def wait_for_reply(self, after: float) -> float:
        """Waits for the end of the reply. Returns the seconds from `after` to its start."""
        first = await self.wait_for_audio(after)
        if first.start < after:
            raise CallFailedError("the agent spoke over the caller")
        await self.wait_until(lambda: self.is_silent_for(_END_OF_REPLY_SILENCE_SECONDS), "the end of a reply")
        return first.start - after

    async def wait_until(self, condition: Callable[[], object], description: str) -> None:
        deadline = monotonic() + _WAIT_TIMEOUT_SECONDS
        while not condition():
            if self._socket.closed:
                raise CallFailedError(f"closed with code {self._socket.close_code}")
            if monotonic() > deadline:
                raise CallFailedError(f"timed out after {_WAIT_TIMEOUT_SECONDS} s waiting for {description}")
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    async def _send_audio(self) -> None:
        next_send_at = monotonic()
        with suppress(ConnectionError):
            while True:
                frame, now = next(self._noise_frames), monotonic()
                self.max_send_delay = max(self.max_send_delay, now - next_send_at)
                if self.is_speaking:
                    if self._position == 0:
                        self.speech_started_at = now - self._onset_seconds
                    frame = self._speech[self._position : self._position + _FRAME_BYTES]
                    self._position += _FRAME_BYTES
                    self.speech_ended_at = now
                await self._socket.send_bytes(frame)
                next_send_at += FRAME_SECONDS
                await asyncio.sleep(next_send_at - monotonic())

    async def _receive_messages(self) -> None:
        playhead = 0.0
        async for message in self._socket:
            if message.type is aiohttp.WSMsgType.BINARY and message.data:
                playhead = self._analyze_audio(np.frombuffer(message.data, "<i2"), max(playhead, monotonic()))
            elif message.type is aiohttp.WSMsgType.TEXT:
                event = json.loads(message.data)
                if event["event"] == "user":
                    self.transcripts.append(event["text"])
                elif event["event"] == "agent":
                    self.agents.append(event["agent"])

    def _analyze_audio(self, samples: np.ndarray, start: float) -> float:
        end_time = start + len(samples) / SAMPLE_RATE
        for peak in np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), _BLOCK_SAMPLES)).tolist():
            end = min(start + _BLOCK_SAMPLES / SAMPLE_RATE, end_time)
            if peak > AUDIBLE_AMPLITUDE:
                self._extend_segments(peak > _BILLING_AMPLITUDE_THRESHOLD, start, end)
            start = end
        return end_time

    def _extend_segments(self, is_billing: bool, start: float, end: float) -> None:
        last = self._segments[-1] if self._segments else None
        # Billing's tone is louder, so its edges can be misread as the front desk's, but not the reverse.
        if last and start - last.end < _MAX_SEGMENT_GAP_SECONDS and (last.is_billing or not is_billing):
            last.end = end
        else:
            self._segments.append(AudioSegment(is_billing, start, end))
