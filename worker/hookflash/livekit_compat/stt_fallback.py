"""livekit's STT fallback adapter for STTs that do not stream."""

import dataclasses

from livekit.agents import stt


class BatchSTTFallbackAdapter(stt.FallbackAdapter):
    """Reports `streaming=False`, so the call's VAD decides when to transcribe instead of the adapter's."""

    @property
    def capabilities(self) -> stt.STTCapabilities:
        return dataclasses.replace(super().capabilities, streaming=False)
