"""Synthesizes the caller's utterances for voice scenarios.

TTS output is not deterministic, and at 8 kHz some outputs are unintelligible: "bill" is transcribed as
"bell". A scenario tests the agents and not the TTS, so synthesis is retried until the STT recognizes the
text.
"""

import re
from dataclasses import dataclass

from hookflash.audio.format import SAMPLE_RATE
from hookflash.audio.resampler import Resampler
from hookflash.dialog.values.normalization import normalize_text
from hookflash.graph.agent import Agent
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.testing.call import ScriptedCall
from hookflash.testing.scripted_audio import ScriptedTTS

_TELEPHONY_SAMPLE_RATE = 8000
_MAX_SYNTHESIS_ATTEMPTS = 8


@dataclass(frozen=True)
class SynthesizedUtterance:
    audio: bytes
    mismatched_transcript: str | None = None


async def synthesize_utterance(
    text: str, model_resolver: ModelResolver, agent: Agent
) -> SynthesizedUtterance:
    """Return the first synthesis of `text` that the agent's STT transcribes correctly, or else the last."""
    for _ in range(_MAX_SYNTHESIS_ATTEMPTS):
        pcm = bytearray()
        await model_resolver.get_tts_client(agent).synthesize(text, pcm.extend, cached=False)
        audio = _limit_to_narrowband(bytes(pcm))
        if model_resolver.get_spec("stt", agent) is None:  # a realtime model uses no STT
            return SynthesizedUtterance(audio)
        if _normalize_transcript(
            transcript := await _transcribe_audio(audio, text, model_resolver, agent)
        ) == _normalize_transcript(text):
            return SynthesizedUtterance(audio)
    return SynthesizedUtterance(audio, transcript)


def _limit_to_narrowband(pcm: bytes) -> bytes:
    return Resampler(_TELEPHONY_SAMPLE_RATE, SAMPLE_RATE).convert(
        Resampler(SAMPLE_RATE, _TELEPHONY_SAMPLE_RATE).convert(pcm)
    )


async def _transcribe_audio(audio: bytes, text: str, model_resolver: ModelResolver, agent: Agent) -> str:
    """Transcribe `audio` in a separate call, because the transcript depends on the VAD's segmentation."""

    async def speak(_: str) -> bytes:
        return audio

    input_models = {kind: model_resolver.get_spec(kind, agent) for kind in ("stt", "vad")}
    listening_agent = Agent(
        "listener", greeting="Go.", fallback="Thanks.", turn_handling=model_resolver.get_turn_handling(agent)
    )
    call = ScriptedCall(
        listening_agent, real_models=True, speak=speak, llm=False, tts=ScriptedTTS("listener"), **input_models
    )
    async with call:
        await call.say(text)
    return " ".join(event["text"] for event in call.find("user"))


def _normalize_transcript(text: str) -> str:
    """Normalize `text`, so that "May fifth nineteen eighty" equals "May 5, 1980"."""
    return re.sub(r"(?<=[0-9])(?:st|nd|rd|th)\b|\W", "", normalize_text(text).normalized)
