"""Resolves an agent's models: its own, else the session's, else the app's, else the defaults."""

from functools import partial
from typing import Any

from livekit.agents import llm, tts

from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.graph.errors import ProviderError
from hookflash.graph.turn_handling import TurnHandling
from hookflash.providers.defaults import LOCAL_INSTALL_COMMAND, get_default_specs
from hookflash.providers.models import ModelCache
from hookflash.providers.usage import OnUsage
from hookflash.providers.voices import get_voice_key
from hookflash.speech.audio_recognition import RecognitionConfig
from hookflash.speech.tts_client import TTSClient, stream_tts_frames


class ModelResolver:
    def __init__(self, app: App, overrides: dict[str, Any], on_usage: OnUsage) -> None:
        self._app = app
        self.overrides = overrides
        defaults = get_default_specs()._asdict()
        self._specs = {
            kind: _get_first_set(overrides.get(kind), getattr(app, kind), defaults.get(kind))
            for kind in ("stt", "llm", "tts", "vad")
        }
        self._custom_tts_clients: dict[Agent, TTSClient] = {}
        self.cache = ModelCache(on_usage, default_tts=self._specs["tts"])

    def get_spec(self, kind: str, agent: Agent) -> Any:
        if self.overrides.get(kind) is False:
            return None
        model_override = self.overrides.get("model_override")
        agent_spec = model_override(kind, agent) if model_override else getattr(agent, kind)
        return _get_first_set(agent_spec, self._specs[kind]) or None

    def has_llm(self, agent: Agent) -> bool:
        return self.get_spec("llm", agent) is not None

    def get_llm(self, agent: Agent) -> llm.LLM[Any] | llm.RealtimeModel:
        return self.cache.get_llm(self._require_spec("llm", agent))

    def get_text_llm(self, agent: Agent) -> llm.LLM[Any] | None:
        """Return None if `agent` has no LLM, or a speech-to-speech one."""
        model = self.get_llm(agent) if self.has_llm(agent) else None
        return model if isinstance(model, llm.LLM) else None

    def get_turn_handling(self, agent: Agent) -> TurnHandling:
        return agent.turn_handling or self._app.turn_handling

    def get_tts(self, agent: Agent) -> tts.TTS[Any]:
        return self.cache.get_tts(self._require_spec("tts", agent))

    def get_tts_client(self, agent: Agent) -> TTSClient:
        if agent in self._custom_tts_clients:
            return self._custom_tts_clients[agent]
        voice_key = get_voice_key(self._require_spec("tts", agent), self._specs["tts"])
        fillers = (self._app.phrases.filler, self._app.phrases.trouble)
        return TTSClient(partial(stream_tts_frames, self.get_tts(agent)), voice_key, fillers)

    def has_custom_tts_client(self, agent: Agent) -> bool:
        return agent in self._custom_tts_clients

    def set_custom_tts_client(self, agent: Agent, client: TTSClient) -> None:
        """For a wrapped livekit agent that overrides `tts_node`."""
        self._custom_tts_clients[agent] = client

    def get_recognition_config(self, agent: Agent) -> RecognitionConfig:
        vad = self.get_spec("vad", agent)
        if vad == "local":
            vad = None  # Silero's model, run inline
        elif vad is not None and not hasattr(vad, "predict"):
            vad = self.cache.get_vad(vad)
        stt = self.cache.get_stt(self._require_spec("stt", agent))
        return RecognitionConfig(stt, vad, self.get_turn_handling(agent))

    def _require_spec(self, kind: str, agent: Agent) -> Any:
        spec = self.get_spec(kind, agent)
        if spec is None:
            raise ProviderError(
                f"{agent.name} has no {kind.upper()}: set OPENAI_API_KEY, or {LOCAL_INSTALL_COMMAND}"
            )
        return spec


def _get_first_set(*specs: Any) -> Any:
    return next((spec for spec in specs if spec is not None), None)
