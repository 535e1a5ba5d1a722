"""The model instances of one call."""

import logging
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, TypeAlias, cast

from livekit.agents.llm import LLM, RealtimeModel
from livekit.agents.stt import STT
from livekit.agents.tts import TTS
from livekit.agents.vad import VAD

from hookflash.graph.agent import ModelSpec
from hookflash.graph.errors import AuthorError, ProviderError
from hookflash.providers.fallbacks import build_fallback_adapter
from hookflash.providers.plugins import build_model
from hookflash.providers.specs import Kind, flatten_spec, parse_spec
from hookflash.providers.usage import MeteredSTT, OnUsage, report_usage
from hookflash.providers.voices import resolve_voices

logger = logging.getLogger(__name__)

AnyLLM: TypeAlias = "LLM[Any] | RealtimeModel"
_MODEL_CLASSES: dict[Kind, tuple[type, ...]] = {
    "llm": (LLM, RealtimeModel),
    "stt": (STT,),
    "tts": (TTS,),
    "vad": (VAD,),
}


class ModelCache:
    """Builds each model once, reports its usage, and closes the models that it built.

    Calls never share a model instance, because that would mix their usage and errors.
    `default_tts` is the TTS to which `voice:N` refers, if the app or the call specifies one.
    """

    def __init__(self, on_usage: OnUsage, *, default_tts: Any = None) -> None:
        self._on_usage = on_usage
        self._default_tts = default_tts
        self._models: dict[tuple[Any, ...], Any] = {}
        self._cleanup = AsyncExitStack()

    def get_llm(self, spec: "ModelSpec | AnyLLM") -> AnyLLM:
        return cast(AnyLLM, self.get_model("llm", spec))

    def get_stt(self, spec: "ModelSpec | STT[Any]") -> STT[Any]:
        return cast(STT[Any], self.get_model("stt", spec))

    def get_tts(self, spec: "ModelSpec | TTS[Any]") -> TTS[Any]:
        return cast(TTS[Any], self.get_model("tts", spec))

    def get_vad(self, spec: "ModelSpec | VAD") -> VAD:
        return cast(VAD, self.get_model("vad", spec))

    def get_model(self, kind: Kind, spec: Any) -> Any:
        try:
            members = resolve_voices(spec, self._default_tts) if kind == "tts" else flatten_spec(spec)
            return self._get_or_build(kind, members)
        except Exception as error:
            raise ProviderError(f"cannot build the {kind.upper()} {_describe_spec(spec)}: {error}") from error

    async def aclose(self) -> None:
        self._models.clear()
        await self._cleanup.aclose()

    def _get_or_build(self, kind: Kind, members: list[Any]) -> Any:
        key = (kind, *members)
        if key not in self._models:
            if len(members) == 1:
                self._models[key] = self._build_member(kind, members[0])
            else:
                self._models[key] = self._build_fallbacks(kind, members)
        return self._models[key]

    def _build_fallbacks(self, kind: Kind, members: list[Any]) -> Any:
        models = []
        failure: Exception = AuthorError("the list is empty")
        for member in members:
            try:
                models.append(self._get_or_build(kind, [member]))
            except Exception as error:  # the remaining members are its fallbacks
                logger.warning("skipping the %s %s: %s", kind.upper(), _describe_spec(member), error)
                failure = error
        if not models:
            raise failure
        if len(models) == 1:
            return models[0]
        adapter = build_fallback_adapter(kind, models)
        self._cleanup.push_async_callback(_close_model, adapter)
        return adapter

    def _build_member(self, kind: Kind, member: Any) -> Any:
        if isinstance(member, str):
            name = parse_spec(kind, member)
            model = build_model(kind, name)
        else:
            model = member() if callable(member) else member
        if not isinstance(model, _MODEL_CLASSES[kind]):
            raise AuthorError(f"a {type(model).__name__} is not a livekit {kind.upper()}")
        return model if kind == "vad" else self._register_model(model, member)

    def _register_model(self, model: Any, member: Any) -> Any:
        if model is not member:
            self._cleanup.push_async_callback(_close_model, model)
        if isinstance(model, RealtimeModel):
            return model  # its sessions emit the metrics: see `watch_usage`
        self.watch_usage(model, model.model)
        if isinstance(member, str) and isinstance(model, STT) and not model.capabilities.streaming:
            return MeteredSTT(model)
        return model

    def watch_usage(self, emitter: Any, model_name: str) -> None:
        """Report the usage in the `metrics_collected` events of a model or a realtime session."""
        listener = partial(report_usage, self._on_usage, model_name)
        emitter.on("metrics_collected", listener)
        self._cleanup.callback(emitter.off, "metrics_collected", listener)


async def _close_model(model: Any) -> None:
    try:
        await model.aclose()
    except Exception:  # the other models must still be closed
        logger.exception("closing a %s failed", type(model).__name__)


def _describe_spec(spec: Any) -> str:
    # Never a factory's repr: that of a partial would show its API key.
    names = (
        member if isinstance(member, str) else getattr(member, "__name__", type(member).__name__)
        for member in flatten_spec(spec)
    )
    return ", ".join(names)
