"""The default models, for an app that specifies none."""

import importlib.util
import os
from functools import cache, lru_cache
from typing import NamedTuple

from pydantic_settings import BaseSettings, SettingsConfigDict

from hookflash.graph.agent import ModelSpec
from hookflash.providers.specs import OPENAI_MODELS, OPENAI_REALTIME_VOICES, OPENAI_SPEECH_VOICES, Kind

LOCAL_INSTALL_COMMAND = 'pip install "hookflash[local]" (in a checkout: pip install ".[local]")'


class DefaultModelSpecs(NamedTuple):
    stt: "ModelSpec | None"
    llm: "ModelSpec | None"
    tts: "ModelSpec | None"


OPENAI_SPECS = DefaultModelSpecs(**{kind: f"openai/{model}" for kind, model in OPENAI_MODELS.items()})
LOCAL_SPECS = DefaultModelSpecs("local/whisper-base.en", None, "local/piper")
_COMPATIBLE_TTS = "openai/tts-1"
"""Shut down at OpenAI, but the model name that compatible servers accept on /audio/speech."""

_replacements: "dict[tuple[str | None, ...], ModelSpec]" = {}
"""Defaults that replace the first candidate because it failed at start-up, by kind and server."""


class ModelSettings(BaseSettings):
    """Each value is a comma-separated list."""

    model_config = SettingsConfigDict(env_prefix="HOOKFLASH_")

    stt: str = ""
    llm: str = ""
    tts: str = ""
    voices: str = ""


def get_model_settings() -> ModelSettings:
    # Cached, because every call needs it and reading the whole environment takes a millisecond.
    return _read_settings(*(os.getenv(f"HOOKFLASH_{name.upper()}") for name in ModelSettings.model_fields))


@lru_cache(maxsize=1)
def _read_settings(*_values: str | None) -> ModelSettings:
    return ModelSettings()


def split_list(setting: str) -> list[str]:
    return [item.strip() for item in setting.split(",") if item.strip()]


@cache
def is_local_extra_installed() -> bool:
    return importlib.util.find_spec("piper") is not None


def get_default_specs() -> DefaultModelSpecs:
    """For each kind: its setting, else the replacement chosen at start-up, else the first candidate."""
    return DefaultModelSpecs(_get_default("stt"), _get_default("llm"), _get_default("tts"))


def list_candidates(kind: Kind) -> list[str]:
    """The possible defaults for `kind`, best first. Empty when a setting names the model."""
    if kind == "vad" or split_list(getattr(get_model_settings(), kind)):
        return []
    local = [spec] if (spec := getattr(LOCAL_SPECS, kind)) and is_local_extra_installed() else []
    if not os.getenv("OPENAI_API_KEY"):
        return local
    hosted = [getattr(OPENAI_SPECS, kind)]
    if kind != "tts":
        return hosted + local
    if os.getenv("OPENAI_BASE_URL"):
        hosted.append(_COMPATIBLE_TTS)
    if set(split_list(get_model_settings().voices)) & {*OPENAI_REALTIME_VOICES, *OPENAI_SPEECH_VOICES}:
        return hosted
    return local + hosted  # Piper never rephrases a read-back, and a Realtime model can


def replace_default(kind: Kind, spec: "ModelSpec") -> None:
    _replacements[_get_replacement_key(kind)] = spec


def _get_replacement_key(kind: Kind) -> tuple[str | None, ...]:
    return kind, os.getenv("OPENAI_API_KEY"), os.getenv("OPENAI_BASE_URL")


def _get_default(kind: Kind) -> "ModelSpec | None":
    automatic = _replacements.get(_get_replacement_key(kind)) or next(iter(list_candidates(kind)), None)
    return _parse_setting(getattr(get_model_settings(), kind), automatic)


def _parse_setting(setting: str, default: "ModelSpec | None") -> "ModelSpec | None":
    match split_list(setting):
        case []:
            return default
        case ["none"]:
            return None
        case [spec]:
            return spec
        case fallbacks:
            return tuple(fallbacks)
