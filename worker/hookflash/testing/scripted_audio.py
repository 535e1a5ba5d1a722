"""A scripted TTS and VAD for the audio encoding in `sound`, with configurable delays and failures."""

import asyncio
from typing import Any

import numpy as np
from livekit.agents import (
    DEFAULT_API_CONNECT_OPTIONS,
    APIConnectionError,
    APIConnectOptions,
    tts,
    utils,
)

from hookflash.audio.format import SAMPLE_RATE
from hookflash.testing import sound

SECONDS_PER_CHARACTER = 0.06


class ScriptedVAD:
    """Detects the audio of `sound`. `final` has no effect, because endpointing depends on the words alone."""

    def __init__(self, final: bool = True) -> None:
        del final

    def predict(self, window: np.ndarray[Any, Any]) -> float:
        return float(window.max() > sound.LOUD)


class ScriptedTTS(tts.TTS[Any]):
    """Produces audio that encodes the name `voice`. The next `failures` requests fail."""

    def __init__(self, voice: str, *, delay: float = 0.15, failures: int = 0) -> None:
        super().__init__(
            capabilities=tts.TTSCapabilities(streaming=False), sample_rate=SAMPLE_RATE, num_channels=1
        )
        self.voice = voice
        self.delay = delay
        self.failures = failures
        self.texts: list[str] = []

    def synthesize(
        self, text: str, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS
    ) -> tts.ChunkedStream:
        self.texts.append(text)
        stream = _ScriptedChunkedStream(tts=self, input_text=text, conn_options=conn_options)
        stream.script = self
        return stream


class _ScriptedChunkedStream(tts.ChunkedStream):
    script: ScriptedTTS

    async def _run(self, output_emitter: tts.AudioEmitter) -> None:
        await asyncio.sleep(self.script.delay)
        if self.script.failures > 0:
            self.script.failures -= 1
            raise APIConnectionError("scripted failure")
        output_emitter.initialize(
            request_id=utils.shortuuid(), sample_rate=SAMPLE_RATE, num_channels=1, mime_type="audio/pcm"
        )
        output_emitter.push(sound.voiced(self.script.voice, len(self.input_text) * SECONDS_PER_CHARACTER))
