"""Builds the model that a spec names, from the local models or a livekit plugin."""

import importlib
import inspect
from functools import cache
from types import ModuleType
from typing import Any

from hookflash.graph.errors import AuthorError
from hookflash.providers.clients import get_openai_server, get_shared_clients
from hookflash.providers.defaults import LOCAL_INSTALL_COMMAND, is_local_extra_installed
from hookflash.providers.realtime_tts import RealtimeTTS
from hookflash.providers.silero import get_silero_vad
from hookflash.providers.specs import Kind, ModelName

# These parameters have different names in different plugins.
_MODEL_PARAMETERS = ("model", "model_name", "model_id")
_VOICE_PARAMETERS = ("voice", "voice_id", "voice_name", "speaker", "voice_uuid")
_NO_REASONING_MODELS = ("gpt-6-luna", "gpt-6-sol")


def build_model(kind: Kind, name: ModelName) -> Any:
    if name.provider == "local":
        return _build_local(kind, name)
    plugin = import_plugin(name.provider)
    if name.provider == "openai":
        return _build_openai(plugin, kind, name)
    if name.provider == "silero" and kind == "vad":
        return get_silero_vad()
    if name.provider == "deepgram" and kind == "stt" and name.model.startswith("flux"):
        return _instantiate_model(plugin.STTv2, name)  # Flux is served only on /v2/listen
    return _instantiate_model(_get_model_class(plugin, kind), name)


def import_plugin(provider: str) -> ModuleType:
    """livekit lets a plugin be imported for the first time only on the main thread."""
    module = f"livekit.plugins.{provider}"
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        package = f"livekit-plugins-{provider.replace('_', '-')}"
        raise AuthorError(
            f"the provider {provider!r} is not installed; if livekit has such a plugin: pip install {package}"
        ) from None


def _build_local(kind: Kind, name: ModelName) -> Any:
    if kind == "vad":
        return get_silero_vad()
    if kind == "llm":
        raise AuthorError("there is no local LLM; point OPENAI_BASE_URL at your server and use openai/MODEL")
    if not is_local_extra_installed():
        raise AuthorError(f"the local models are not installed; {LOCAL_INSTALL_COMMAND}")
    if kind == "stt":
        from hookflash.providers.local.whisper import WhisperSTT

        return WhisperSTT(name.model) if name.model else WhisperSTT()
    from hookflash.providers.local.piper import PiperTTS

    if name.model not in ("", "piper"):
        raise AuthorError(f"the local TTS is piper, not {name.model!r}; write local/piper[:voice]")
    return PiperTTS(name.voice)


def _build_openai(plugin: ModuleType, kind: Kind, name: ModelName) -> Any:
    if kind == "llm" and name.is_realtime:
        api_key, base_url = get_openai_server()
        return _instantiate_model(
            plugin.realtime.RealtimeModel,
            name,
            api_key=api_key,
            base_url=base_url,
            input_audio_transcription=None,  # the call's STT makes the transcript; this one is billed too
        )
    if kind == "tts" and name.is_realtime:
        return RealtimeTTS(name.model, get_shared_clients().get_realtime_sockets(name.model, name.voice))
    if kind == "llm":
        from hookflash.providers.openai_llm import OpenAILLM

        # On Chat Completions these models reject function tools at their default reasoning effort.
        effort = {"reasoning_effort": "none"} if name.model.startswith(_NO_REASONING_MODELS) else {}
        return _instantiate_model(OpenAILLM, name, client=get_shared_clients().get_openai_client(), **effort)
    # PCM needs no decoder, which would use a thread and delay the first audio.
    options = {"response_format": "pcm"} if kind == "tts" else {}
    return _instantiate_model(
        _get_model_class(plugin, kind), name, client=get_shared_clients().get_openai_client(), **options
    )


def _get_model_class(plugin: ModuleType, kind: Kind) -> Any:
    if not hasattr(plugin, kind.upper()):
        raise AuthorError(f"{plugin.__name__} has no {kind.upper()}")
    return getattr(plugin, kind.upper())


@cache
def _get_parameter_names(model_class: type) -> frozenset[str]:
    return frozenset(inspect.signature(model_class).parameters)


def _instantiate_model(model_class: type, name: ModelName, **options: Any) -> Any:
    parameter_names = _get_parameter_names(model_class)
    for value, aliases in ((name.model, _MODEL_PARAMETERS), (name.voice, _VOICE_PARAMETERS)):
        if not value:
            continue
        parameter = next((alias for alias in aliases if alias in parameter_names), None)
        if parameter is None:
            raise AuthorError(f"{name.provider} takes no {aliases[0]}; build this model with a factory")
        options[parameter] = value
    if "http_session" in parameter_names:
        options["http_session"] = get_shared_clients().get_http_session()
    return model_class(**options)
