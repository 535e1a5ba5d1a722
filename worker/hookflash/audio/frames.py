"""Converts between PCM bytes and livekit's audio frames."""

from collections.abc import AsyncIterable, AsyncIterator

from livekit import rtc

from hookflash.audio.format import SAMPLE_RATE
from hookflash.audio.resampler import Resampler


def create_audio_frame(pcm: bytes | bytearray) -> rtc.AudioFrame:
    return rtc.AudioFrame(bytes(pcm), SAMPLE_RATE, 1, len(pcm) // 2)


async def convert_frames_to_pcm(frames: AsyncIterable[rtc.AudioFrame]) -> AsyncIterator[bytes]:
    """Yield mono `frames` of any sample rate as PCM at `SAMPLE_RATE`."""
    resampler = None
    async for frame in frames:
        if frame.sample_rate == SAMPLE_RATE:
            yield bytes(frame.data)
            continue
        resampler = resampler or Resampler(frame.sample_rate, SAMPLE_RATE)
        yield resampler.convert(bytes(frame.data))
