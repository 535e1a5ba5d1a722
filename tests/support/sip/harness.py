"""A real host behind a real SIP endpoint, for calls over G.711."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from livekit import rtc

from hookflash.audio.resampler import Resampler
from hookflash.desk.host import CallHost
from hookflash.lines.sip.endpoint import SipEndpoint
from hookflash.lines.sip.settings import SipSettings
from hookflash.providers.models import ModelCache
from hookflash.providers.startup import prepare_models
from hookflash.testing import ScriptedSTT, ScriptedVAD
from tests.support.polling import wait_until
from tests.support.ports import find_free_port
from tests.support.sip import scenarios as sip
from tests.support.tone_models import ToneTTS

CALLER_TTS_SPEC = "local/piper:en_US-john-medium"
AGENT_VOICE_HZ = 1200
TONE_MODELS = {
    "tts": partial(ToneTTS, AGENT_VOICE_HZ, 0.01),
    "stt": ScriptedSTT,
    "vad": ScriptedVAD(),
    "llm": False,
    "model_override": lambda kind, agent: None,
}
"""`CallHost` options for tests of the transport: the agent's voice is one tone, which survives a codec."""


@dataclass
class SipHostHarness:
    host: CallHost
    uri: str

    async def receive_call(self, sipp, then=None, number="hookflash"):
        """Make `sipp` call the host, and return the call's events. By default sipp then expects BYE."""
        await sipp.place_call(
            self.uri.replace("hookflash", number),
            sip.place_call(f"X-Port: {sipp.port}") + (then or sip.expect_bye()),
        )

        def find_session():
            assert not sipp.failure, sipp.failure
            sessions = (call.session for call in self.host.calls.values())
            return next((s for s in sessions if s.caller.headers.get("X-Port") == str(sipp.port)), None)

        return EventCollector(await wait_until(find_session))


class EventCollector(list):
    def __init__(self, session):
        self.session = session
        session.subscribe(self.append)

    def get_by_type(self, kind):
        return [event for event in self if event.event == kind]

    def get_utterances(self):
        return [event.text for event in self.get_by_type("say")]

    async def wait_for_utterance(self, words):
        """Wait for a complete utterance that contains `words`."""
        await wait_until(lambda: any(words in text for text in self.get_utterances()))

    async def wait_for_escalation_status(self, status):
        await wait_until(lambda: status in [event.status for event in self.get_by_type("escalation")])


@asynccontextmanager
async def open_sip_host(project, **host_options):
    async with CallHost(project, **host_options) as host:
        await prepare_models(host.graph, audio="tts" not in host_options)
        settings = SipSettings(headers=["X-Port"])
        address, numbers = f"127.0.0.1:{find_free_port()}", host.graph.app.numbers
        async with SipEndpoint(address, numbers=numbers, answer=host.answer, settings=settings) as endpoint:
            host.dialer = endpoint
            yield SipHostHarness(host, endpoint.uri)


async def synthesize_caller_audio(text):
    """Return `text` as 8 kHz PCM."""
    models = ModelCache(lambda *_: None)
    async with models.get_tts(CALLER_TTS_SPEC).synthesize(text) as speech:
        frame = rtc.combine_audio_frames([audio.frame async for audio in speech])
    await models.aclose()
    return Resampler(frame.sample_rate, 8000).convert(frame.data.tobytes())
