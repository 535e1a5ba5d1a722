"""Publishes PCM to a LiveKit room, and reads PCM from a track."""

import asyncio
from collections.abc import Callable

from livekit import rtc

from hookflash.audio.format import SAMPLE_RATE

FRAME_MS = 32
"""One VAD window. The SDK dispatches every frame to every stream in the process,
so its default 10 ms frames would use three times the CPU without reducing latency."""
QUEUE_MS = 2000
MAX_QUEUED_SECONDS = 1.0
"""A longer queue is discarded. Otherwise a stall would delay live audio for the rest of the call."""
MAX_DRAIN_SECONDS = 0.5
JITTER_SECONDS = 0.2
"""The audio that the remote jitter buffer may hold after the last packet is sent."""


class AudioPublisher:
    """One published track. The SDK paces it, and sends silence when its queue is empty.

    The SDK leaks a source and its pacing thread if the server closes the room. Sources are therefore reused
    through `source_pool`, which limits their number to the peak of concurrent calls.
    """

    def __init__(self, source_pool: list[rtc.AudioSource]) -> None:
        self._source_pool = source_pool
        self._source = (
            source_pool.pop() if source_pool else rtc.AudioSource(SAMPLE_RATE, 1, queue_size_ms=QUEUE_MS)
        )
        self._pending_audio = bytearray()
        self._has_pending_audio = asyncio.Event()
        self._clear_count = 0

    async def publish(self, room: rtc.Room) -> None:
        self._source.clear_queue()
        track = rtc.LocalAudioTrack.create_audio_track("voice", self._source)
        options = rtc.TrackPublishOptions(source=rtc.TrackSource.SOURCE_MICROPHONE, dtx=False)
        await room.local_participant.publish_track(track, options)

    def play(self, pcm: bytes) -> None:
        self._pending_audio += pcm
        self._has_pending_audio.set()

    def clear(self) -> None:
        self._pending_audio.clear()
        self._clear_count += 1
        self._source.clear_queue()

    async def run(self) -> None:
        while True:
            await self._has_pending_audio.wait()
            self._has_pending_audio.clear()
            pcm, self._pending_audio = self._pending_audio, bytearray()
            if self._source.queued_duration > MAX_QUEUED_SECONDS:
                self._source.clear_queue()
            clear_count = self._clear_count
            await self._source.capture_frame(rtc.AudioFrame(pcm, SAMPLE_RATE, 1, len(pcm) // 2))
            if clear_count != self._clear_count:  # the frame may have been queued after the clear
                self._source.clear_queue()

    async def drain(self) -> None:
        """Wait until the remote party has played the queued audio."""
        await asyncio.sleep(min(self._source.queued_duration, MAX_DRAIN_SECONDS) + JITTER_SECONDS)

    def release_source(self) -> None:
        """Return the source to the pool. Disconnect first, or this room would get the next call's audio."""
        self._source_pool.append(self._source)


async def read_track(track: rtc.Track, on_audio: Callable[[bytes], None]) -> None:
    """Pass each frame to `on_audio` until `track` ends."""
    stream = rtc.AudioStream(track, sample_rate=SAMPLE_RATE, num_channels=1, frame_size_ms=FRAME_MS)
    try:
        async for event in stream:
            on_audio(event.frame.data.tobytes())
    finally:
        await stream.aclose()
