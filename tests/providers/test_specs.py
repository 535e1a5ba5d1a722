import sys
from functools import partial
from types import ModuleType

import pytest
from livekit.agents import tts, utils

from hookflash import Agent, App, AuthorError, ProviderError
from hookflash.graph.graph import Graph
from hookflash.providers import defaults
from hookflash.providers.clients import close_shared_clients
from hookflash.providers.defaults import get_default_specs
from hookflash.providers.models import ModelCache
from hookflash.providers.plugins import build_model
from hookflash.providers.specs import parse_spec
from hookflash.providers.startup import prepare_models
from hookflash.providers.voices import get_voice_key, resolve_voices


class PluginTTS(tts.TTS):
    def __init__(self, *, model="standard", voice_id="plain", http_session=None):
        super().__init__(capabilities=tts.TTSCapabilities(streaming=False), sample_rate=8000, num_channels=1)
        self.arguments = (model, voice_id)
        self.http_session = http_session
        self.closed = False

    def synthesize(self, text, *, conn_options):
        raise NotImplementedError

    async def aclose(self):
        self.closed = True


@pytest.fixture
def plugin(monkeypatch):
    module = ModuleType("livekit.plugins.acme")
    module.TTS = PluginTTS
    monkeypatch.setitem(sys.modules, module.__name__, module)


def test_defaults_prefer_settings_then_openai_then_local(monkeypatch):
    assert get_default_specs() == defaults.LOCAL_SPECS
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    assert get_default_specs() == defaults.OPENAI_SPECS._replace(tts=defaults.LOCAL_SPECS.tts)
    monkeypatch.setenv("HOOKFLASH_VOICES", "echo,alloy")
    assert get_default_specs() == defaults.OPENAI_SPECS
    monkeypatch.setenv("HOOKFLASH_TTS", "acme/fast, local/piper")
    monkeypatch.setenv("HOOKFLASH_LLM", "none")
    assert get_default_specs() == (defaults.OPENAI_SPECS.stt, None, ("acme/fast", "local/piper"))


@pytest.mark.parametrize(
    ("spec", "default", "expected"),
    [
        ("voice:2", None, ["local/piper:en_US-john-medium"]),
        ("voice:4", None, ["local/piper:en_US-ljspeech-medium"]),
        ("voice:1", "openai/tts-1:echo", ["openai/tts-1:echo"]),
        ("voice:2", "openai/tts-1:echo", ["openai/tts-1:alloy"]),
        ("voice:2", "openai/kokoro:af_bella", ["openai/kokoro:af_bella"]),
        ("voice:2", ["openai/tts-1", "local/piper"], ["openai/tts-1:echo", "local/piper:en_US-john-medium"]),
        ("voice:2", "openai", ["openai/gpt-realtime-2.1-mini:cedar"]),
        ("voice:2", "acme/fast", ["acme/fast"]),
        ("voice:2", PluginTTS, [PluginTTS]),
    ],
)
def test_numbered_voice_follows_the_default(spec, default, expected):
    assert resolve_voices(spec, default) == expected


def test_voices_setting_applies_to_any_provider(monkeypatch):
    monkeypatch.setenv("HOOKFLASH_VOICES", "low,high")
    assert resolve_voices("voice:2", "acme/fast") == ["acme/fast:high"]


def test_voice_key_is_equal_for_equivalent_specs(monkeypatch):
    local = get_voice_key("voice:1")
    assert local == get_voice_key(["local/piper"]) != get_voice_key("voice:2")
    monkeypatch.setenv("HOOKFLASH_TTS", "openai")
    assert len({local, get_voice_key("voice:1")}) == 2


async def test_any_plugin_is_found_by_name_and_given_an_http_session(plugin, models):
    model = models.get_tts("acme/fast:deep")
    assert model.arguments == ("fast", "deep")
    assert model.http_session is models.get_tts("acme").http_session is not None


async def test_factory_plugins_get_http_session_outside_a_job():
    await prepare_models(Graph.of(Agent("desk", stt=lambda: None, tts=PluginTTS)))
    session = utils.http_context.http_session()
    await close_shared_clients()
    assert session.closed


async def test_only_models_built_by_the_call_are_closed(models):
    supplied = PluginTTS()
    built = models.get_tts(PluginTTS)
    assert models.get_tts(supplied) is supplied
    await models.aclose()
    assert (built.closed, supplied.closed) == (True, False)


@pytest.mark.parametrize(
    ("spec", "class_name"), [("deepgram/flux-general-en", "STTv2"), ("deepgram/nova-3", "STT")]
)
def test_flux_spec_builds_deepgram_v2_class(monkeypatch, spec, class_name):
    module = ModuleType("livekit.plugins.deepgram")
    module.STT, module.STTv2 = (lambda model: ("STT", model)), (lambda model: ("STTv2", model))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert build_model("stt", parse_spec("stt", spec)) == (class_name, spec.removeprefix("deepgram/"))


async def test_silero_is_loaded_once(models):
    assert models.get_vad("silero") is models.get_vad("local/silero") is ModelCache(print).get_vad("silero")
    assert type(models.get_vad("silero")).__module__.startswith("livekit.plugins.silero")


@pytest.mark.parametrize(
    ("kind", "spec", "cause"),
    [
        ("tts", "Not a spec", "provider/model"),
        ("tts", "voice:0", "voice:1"),
        ("tts", "local/piper:nobody", "en_US-john-medium"),
        ("tts", [], "empty"),
        ("stt", "absent_one/nova", "pip install livekit-plugins-absent-one"),
        ("stt", "acme/fast", "has no STT"),
        ("stt", PluginTTS, "not a livekit STT"),
        ("llm", "openai/gpt-5.4", "set OPENAI_API_KEY"),
        ("llm", "local/llama", "OPENAI_BASE_URL"),
    ],
)
async def test_invalid_spec_error_names_cause(plugin, models, kind, spec, cause):
    with pytest.raises(ProviderError, match=cause):
        models.get_model(kind, spec)


async def test_factory_secret_is_not_in_error_message(models):
    with pytest.raises(ProviderError) as raised:
        models.get_tts(partial(PluginTTS, api_key="hunter2"))
    assert "hunter2" not in str(raised.value)


async def test_startup_without_key_or_local_extra_names_what_to_install(no_local_models):
    for agent in (Agent("desk"), Agent("desk", tts="voice:2")):
        with pytest.raises(AuthorError, match=r"(?s)hookflash\[local\].*OPENAI_API_KEY"):
            await prepare_models(Graph.of(agent))
        await prepare_models(Graph.of(agent), audio=False)


async def test_startup_detects_invalid_spec_on_any_agent(no_local_models):
    app = App(Agent("desk", transfers=[Agent("billing", llm="absent/model")]))
    with pytest.raises(AuthorError, match="livekit-plugins-absent"):
        await prepare_models(Graph.of(app), audio=False)
