"""A server starts only if the models of every agent respond."""

import sys
from types import ModuleType

import pytest
from livekit.agents import APIStatusError, stt

from hookflash import Agent, App, AuthorError
from hookflash.graph.graph import Graph
from hookflash.providers import probes
from hookflash.providers.defaults import LOCAL_SPECS, OPENAI_SPECS, get_default_specs
from hookflash.providers.local.piper import PiperTTS
from hookflash.providers.local.whisper import WhisperSTT
from hookflash.providers.startup import prepare_models
from tests.providers.sdk_models import list_deprecated_models
from tests.support.fake_openai import API_KEY

pytestmark = pytest.mark.realtime

OUTAGE = [(503, "overloaded")] * 50


@pytest.fixture(autouse=True)
def loaded_models(monkeypatch):
    """Records the local models that start-up loads, without loading their weights."""
    loaded = set()
    for model_class in (PiperTTS, WhisperSTT):
        monkeypatch.setattr(model_class, "load", lambda model: loaded.add(type(model)))
    monkeypatch.setattr(probes, "RETRY_DELAYS", (0, 0))
    return loaded


async def start_app(**models):
    await prepare_models(Graph(App(Agent("desk", transfers=[Agent("billing", tts="voice:2")]), **models)))


async def test_defaults_start_with_every_deprecated_model_shut_down(server, no_local_models, caplog):
    server.unknown_models |= list_deprecated_models().keys()
    await start_app()
    assert get_default_specs() == OPENAI_SPECS
    assert not caplog.messages


async def test_wrong_key_fails_startup_and_is_not_printed(server):
    server.api_key = "another key"
    with pytest.raises(AuthorError, match=r"(?s)status 401: Incorrect key.*check OPENAI_API_KEY") as raised:
        await start_app()
    assert API_KEY not in str(raised.value)


@pytest.mark.parametrize("kind", ["stt", "llm", "tts"])
async def test_unknown_explicit_model_fails_startup(server, kind):
    with pytest.raises(
        AuthorError, match=rf"(?s)unknown does not exist.*such as {getattr(OPENAI_SPECS, kind)}"
    ):
        await start_app(**{kind: "openai/unknown"})


async def test_model_from_setting_is_not_replaced(server, monkeypatch):
    monkeypatch.setenv("HOOKFLASH_STT", "openai/unknown")
    with pytest.raises(AuthorError, match="unknown does not exist"):
        await start_app()


@pytest.mark.parametrize("kind", ["llm", "tts"])
async def test_unknown_realtime_voice_fails_startup(server, kind):
    with pytest.raises(AuthorError, match="Invalid value: 'nova'"):
        await start_app(**{kind: "openai/gpt-realtime-2.1:nova"})


async def test_fallback_list_starts_if_one_model_works(server, caplog):
    await start_app(tts=["openai/unknown", "local/piper"])
    assert "unknown does not exist" in caplog.text


async def test_chat_only_server_uses_local_stt_and_tts(server, loaded_models, caplog):
    server.is_chat_only = True
    await start_app()
    assert get_default_specs() == LOCAL_SPECS._replace(llm=OPENAI_SPECS.llm)
    assert loaded_models == {PiperTTS, WhisperSTT}
    assert "status 404" in caplog.text and LOCAL_SPECS.stt in caplog.text


async def test_chat_only_server_without_local_models_fails_startup(server, no_local_models):
    server.is_chat_only = True
    with pytest.raises(AuthorError, match=r"(?s)STT.*status 404.*hookflash\[local\]"):
        await start_app()
    await prepare_models(Graph.of(Agent("desk")), audio=False)


async def test_server_without_realtime_api_uses_speech_endpoint(server, no_local_models):
    server.unknown_models.add("gpt-realtime-2.1-mini")
    await start_app()
    assert {request["voice"] for request in server.requests if "voice" in request} == {"alloy", "echo"}
    assert get_default_specs().tts == "openai/tts-1"


async def test_short_outage_keeps_defaults(server, no_local_models):
    server.faults += [(503, "overloaded"), (429, "rate_limit_exceeded"), (500, "server_error")]
    await start_app()
    assert get_default_specs() == OPENAI_SPECS and not server.faults


async def test_long_outage_adds_local_stt_fallback(server, loaded_models):
    server.faults += OUTAGE
    await start_app()
    assert get_default_specs() == (((OPENAI_SPECS.stt, LOCAL_SPECS.stt)), OPENAI_SPECS.llm, LOCAL_SPECS.tts)
    assert WhisperSTT in loaded_models


async def test_long_outage_without_local_models_fails_startup(server, no_local_models):
    server.faults += OUTAGE
    with pytest.raises(AuthorError, match=r"STT.*status 503"):
        await start_app()


async def test_stalled_tts_fails_startup(server, monkeypatch):
    monkeypatch.setattr(probes, "SPEECH_TIMEOUT", 0.05)
    with pytest.raises(AuthorError, match=r"TTS.*no response in 0\.05 s"):
        await start_app(stt=LOCAL_SPECS.stt, tts="openai/stalled")


async def test_exhausted_quota_is_not_an_outage(server):
    server.faults.append((429, "insufficient_quota"))
    with pytest.raises(AuthorError, match="insufficient_quota"):
        await start_app()


async def test_announced_shutdown_is_logged(server, caplog):
    model, date = next(iter(list_deprecated_models().items()))
    await start_app(llm=f"openai/{model}")
    assert f"{model} on {date}" in caplog.text


class RejectedStream(stt.RecognizeStream):
    async def _run(self):
        raise APIStatusError("Invalid credentials", status_code=401)


class RejectedSTT(stt.STT):
    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=True))

    async def _recognize_impl(self, buffer, **options):
        raise NotImplementedError

    def stream(self, *, conn_options):
        return RejectedStream(stt=self, conn_options=conn_options)


async def test_wrong_key_of_streaming_plugin_fails_startup(server, monkeypatch):
    module = ModuleType("livekit.plugins.acme")
    module.STT = RejectedSTT
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with pytest.raises(AuthorError, match="STT acme failed: status 401: Invalid credentials"):
        await start_app(stt="acme")
