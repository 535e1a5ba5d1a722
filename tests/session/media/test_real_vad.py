"""The real VADs, Whisper and Piper, with a synthesized caller."""

import pytest

from hookflash import Agent, App
from hookflash.graph.graph import Graph
from hookflash.providers.clients import close_shared_clients
from hookflash.providers.defaults import is_local_extra_installed
from hookflash.providers.startup import prepare_models
from hookflash.testing import ScriptedCall, virtual_time


@pytest.mark.skipif(not is_local_extra_installed(), reason="needs the local extra")
@pytest.mark.parametrize("vad", [None, "silero"])
@virtual_time
async def test_speech_is_transcribed_with_either_vad(vad):
    clerk = Agent("clerk", greeting="Hello.")
    graph = Graph(App(clerk, vad=vad))
    await prepare_models(graph)
    call = ScriptedCall(graph, real_models=True, speak=lambda text: call.session.synthesize(text))
    async with call:
        await call.say("I would like to talk about the money on my account")
        transcript = " ".join(event["text"] for event in call.find("user")).lower()
        assert "money" in transcript or "account" in transcript
        call.expect_no("error")
    await close_shared_clients()
