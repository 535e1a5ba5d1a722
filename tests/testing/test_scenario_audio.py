"""Synthesis of the caller's turns for `hookflash test --voice`."""

import pytest
from livekit.agents import stt

from hookflash import Agent, App
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.testing import ScriptedTTS, ScriptedVAD, virtual_time
from hookflash.testing.scenario_audio import synthesize_utterance


class FixedTranscriptSTT(stt.STT):
    """Returns `texts` in order, and then repeats the last one."""

    def __init__(self, *texts):
        super().__init__(capabilities=stt.STTCapabilities(streaming=False, interim_results=False))
        self.texts = list(texts)

    async def _recognize_impl(self, buffer, **_):
        speech_data = stt.SpeechData(
            language="en", text=self.texts.pop(0) if self.texts[1:] else self.texts[0]
        )
        return stt.SpeechEvent(type=stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[speech_data])


@pytest.mark.parametrize(
    ("transcripts", "mismatched_transcript"),
    [(["May 5, 1918.", "May 6, 1980", "May 5, 1980."], None), (["Mises 1980"], "Mises 1980")],
)
@virtual_time
async def test_utterance_is_resynthesized_until_transcript_matches(transcripts, mismatched_transcript):
    agent = Agent("desk", stt=FixedTranscriptSTT(*transcripts), tts=ScriptedTTS("caller"), vad=ScriptedVAD())
    utterance = await synthesize_utterance(
        "May fifth nineteen eighty", ModelResolver(App(agent), {}, lambda *_: None), agent
    )
    assert utterance.audio
    assert utterance.mismatched_transcript == mismatched_transcript
