"""Resolves `voice:N`, the Nth voice of the default TTS."""

import os
from collections.abc import Hashable
from typing import Any

from hookflash.graph.errors import AuthorError
from hookflash.providers.defaults import (
    LOCAL_INSTALL_COMMAND,
    get_default_specs,
    get_model_settings,
    split_list,
)
from hookflash.providers.specs import OPENAI_REALTIME_VOICES, OPENAI_SPEECH_VOICES, flatten_spec, parse_spec

VOICES = {
    "openai": OPENAI_SPEECH_VOICES,
    "local": ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"),
}


def resolve_voices(spec: Any, default_tts: Any = None) -> list[Any]:
    """Return the members of a TTS spec, with each `voice:N` replaced by a concrete spec."""
    resolved = []
    for member in flatten_spec(spec):
        number = _parse_voice_number(member)
        if number is None:
            resolved.append(_select_voice(member, 1))
        else:
            first, *fallbacks = _get_default_members(default_tts)
            resolved.append(_select_voice(first, number, split_list(get_model_settings().voices)))
            resolved.extend(_select_voice(fallback, number) for fallback in fallbacks)
    return resolved


def get_voice_key(spec: Any, default_tts: Any = None) -> Hashable:
    """Return a cache key that is equal for two specs exactly when they resolve to the same voices."""
    return (os.getenv("OPENAI_BASE_URL"), *resolve_voices(spec, default_tts))


def _parse_voice_number(member: Any) -> int | None:
    if not isinstance(member, str) or not member.startswith("voice:"):
        return None
    number = member.removeprefix("voice:")
    if not number.isdecimal() or int(number) < 1:
        raise AuthorError(f"{member!r} is not a voice; write voice:1, voice:2 and so on")
    return int(number)


def _get_default_members(default_tts: Any) -> list[Any]:
    for candidate in (default_tts, get_default_specs().tts):
        if candidate and not any(_parse_voice_number(member) for member in flatten_spec(candidate)):
            return flatten_spec(candidate)
    raise AuthorError(
        f"voice:N needs a default TTS, and none is configured; set OPENAI_API_KEY, or {LOCAL_INSTALL_COMMAND}"
    )


def _select_voice(member: Any, number: int, configured_voices: list[str] | None = None) -> Any:
    if not isinstance(member, str):
        return member
    name = parse_spec("tts", member)
    known_voices = OPENAI_REALTIME_VOICES if name.is_realtime else VOICES.get(name.provider, ())
    if name.voice and name.voice not in known_voices and name.provider != "local":
        known_voices = ()  # a compatible server with voices of its own
    voices = configured_voices or [voice for voice in dict.fromkeys((name.voice, *known_voices)) if voice]
    if not voices:
        return member
    return f"{name.provider}/{name.model}:{voices[(number - 1) % len(voices)]}"
