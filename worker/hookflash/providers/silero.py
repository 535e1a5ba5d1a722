"""Silero's VAD as a livekit VAD, for the `silero` spec and for the adapter of a list of STTs."""

import asyncio
import importlib
from functools import cache

from livekit.agents.vad import VAD


async def preload_silero_vad() -> None:
    """Load the weights on a thread, so that `get_silero_vad` does not block the event loop."""
    importlib.import_module("livekit.plugins.silero")  # livekit registers plugins only on the main thread
    await asyncio.to_thread(get_silero_vad)


@cache
def get_silero_vad() -> VAD:
    """One instance serves every call: it holds only the weights, and each stream has its own state."""
    from livekit.plugins import silero

    return silero.VAD.load(min_silence_duration=0.25)
