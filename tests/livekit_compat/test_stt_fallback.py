"""Contract: livekit's STT fallback adapter still works when it reports that it does not stream."""

from livekit.agents import APIConnectionError, LanguageCode, stt

from hookflash.audio.frames import create_audio_frame
from hookflash.livekit_compat.stt_fallback import BatchSTTFallbackAdapter
from hookflash.testing import ScriptedVAD


class FixedSTT(stt.STT):
    """Returns `text`, or fails if it is None."""

    def __init__(self, text):
        super().__init__(capabilities=stt.STTCapabilities(streaming=False, interim_results=False))
        self.text = text

    async def _recognize_impl(self, buffer, **_):
        if self.text is None:
            raise APIConnectionError("unreachable")
        data = stt.SpeechData(LanguageCode("en"), self.text)
        return stt.SpeechEvent(stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[data])


async def test_only_the_subclass_reports_that_batch_models_do_not_stream():
    models = [FixedSTT("first"), FixedSTT("second")]
    assert stt.FallbackAdapter(models, vad=ScriptedVAD()).capabilities.streaming
    assert not BatchSTTFallbackAdapter(models, vad=ScriptedVAD()).capabilities.streaming


async def test_recognize_uses_the_next_model_after_a_failure():
    models = [FixedSTT(None), FixedSTT("second")]
    adapter = BatchSTTFallbackAdapter(models, vad=ScriptedVAD(), max_retry_per_stt=0)
    try:
        event = await adapter.recognize(create_audio_frame(bytes(3200)))
    finally:
        await adapter.aclose()
    assert event.alternatives[0].text == "second"
