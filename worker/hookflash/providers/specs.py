"""Parses model specs of the form `provider/model[:voice]`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from hookflash.graph.errors import AuthorError

Kind = Literal["stt", "llm", "tts", "vad"]

OPENAI_MODELS = {"stt": "gpt-transcribe", "llm": "gpt-5.4-mini", "tts": "gpt-realtime-2.1-mini"}
"""The models of an `openai` spec that names none. The plugin's own defaults are deprecated."""
OPENAI_SPEECH_VOICES = ("alloy", "echo", "nova", "onyx", "shimmer", "fable")
OPENAI_REALTIME_VOICES = (
    "marin", "cedar", "alloy", "echo", "shimmer", "ash", "coral", "ballad", "sage", "verse",
)  # fmt: skip


@dataclass(frozen=True)
class ModelName:
    """An empty `model` or `voice` selects the provider's default."""

    provider: str
    model: str = ""
    voice: str = ""

    @property
    def is_realtime(self) -> bool:
        return self.provider == "openai" and self.model.startswith("gpt-") and "realtime" in self.model


def parse_spec(kind: Kind, spec: str) -> ModelName:
    match = re.fullmatch(r"([a-z][a-z0-9_]*)(?:/([^:]*))?(?::(.+))?", spec)
    if not match:
        raise AuthorError(f"{spec!r} is not a model spec; write provider/model[:voice]")
    provider, model, voice = match.groups(default="")
    if provider == "openai" and not model:
        model = OPENAI_MODELS.get(kind, "")
    name = ModelName(provider, model, voice)
    if voice and kind != "tts" and not name.is_realtime:
        return ModelName(provider, f"{model}:{voice}")  # part of the model name, as in llama3.2:3b
    return name


def flatten_spec(spec: Any) -> list[Any]:
    """Return the members of a fallback list in order, or a list of the single model."""
    if isinstance(spec, str) or not isinstance(spec, Sequence):
        return [spec]
    return [member for item in spec for member in flatten_spec(item)]
