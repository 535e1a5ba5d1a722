"""Contract: livekit's TTS streams report the token counts that were set, and end with a silent frame."""

import asyncio

from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, tts

from hookflash.audio.format import SAMPLE_RATE
from hookflash.livekit_compat.tts_streams import is_end_marker, set_token_usage

PCM = b"\x10\x10" * (SAMPLE_RATE // 2)


class ConstantTTS(tts.TTS):
    def __init__(self, *, flush):
        capabilities = tts.TTSCapabilities(streaming=False)
        super().__init__(capabilities=capabilities, sample_rate=SAMPLE_RATE, num_channels=1)
        self.flush = flush

    def synthesize(self, text, *, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        flush = self.flush

        class Stream(tts.ChunkedStream):
            async def _run(self, output_emitter):
                output_emitter.initialize(
                    request_id="request", sample_rate=SAMPLE_RATE, num_channels=1, mime_type="audio/pcm"
                )
                output_emitter.push(PCM)
                if flush:
                    output_emitter.flush()
                set_token_usage(self, input_tokens=3, output_tokens=7)

        return Stream(tts=self, input_text=text, conn_options=conn_options)


async def collect_events(model):
    async with model.synthesize("Hello.") as stream:
        return [event async for event in stream]


async def test_token_usage_is_in_the_metrics():
    model, metrics = ConstantTTS(flush=False), asyncio.Queue()
    model.on("metrics_collected", metrics.put_nowait)
    await collect_events(model)
    actual = await asyncio.wait_for(metrics.get(), 5)
    assert (actual.input_tokens, actual.output_tokens) == (3, 7)


async def test_the_frame_appended_after_a_flush_is_an_end_marker():
    *events, last_event = await collect_events(ConstantTTS(flush=True))
    assert is_end_marker(last_event)
    assert b"".join(bytes(event.frame.data) for event in events) == PCM


async def test_a_final_frame_with_audio_is_not_an_end_marker():
    events = await collect_events(ConstantTTS(flush=False))
    assert events[-1].is_final
    assert b"".join(bytes(event.frame.data) for event in events if not is_end_marker(event)) == PCM
