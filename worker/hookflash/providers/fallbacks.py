"""Combines a list of models into one that uses the next model when one fails or times out."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, TypeVar

from livekit.agents import (
    DEFAULT_API_CONNECT_OPTIONS,
    NOT_GIVEN,
    APIConnectOptions,
    APITimeoutError,
    NotGivenOr,
    llm,
    stt,
    tts,
    utils,
)

from hookflash.graph.errors import AuthorError
from hookflash.livekit_compat.stt_fallback import BatchSTTFallbackAdapter
from hookflash.providers.silero import get_silero_vad
from hookflash.providers.specs import Kind

ATTEMPT_TIMEOUT_SECONDS = 2.0

T = TypeVar("T")


def build_fallback_adapter(kind: Kind, models: list[Any]) -> Any:
    """Return an adapter in which every model but the last has a timeout.

    livekit's adapters rely on the plugins' own timeouts, which may be 30 s.
    """
    *preferred, last = models
    if kind == "llm":
        return _build_llm_adapter(models)
    if kind == "tts":
        return tts.FallbackAdapter([*map(_TimeoutTTS, preferred), last], max_retry_per_tts=0)
    if kind == "vad":
        raise AuthorError("a VAD cannot have fallbacks; specify one model")
    options: dict[str, Any] = {"vad": get_silero_vad(), "max_retry_per_stt": 0}
    if any(model.capabilities.streaming for model in models):
        return stt.FallbackAdapter(models, attempt_timeout=ATTEMPT_TIMEOUT_SECONDS, **options)
    return BatchSTTFallbackAdapter([*map(_TimeoutSTT, preferred), last], **options)


def _build_llm_adapter(models: list[Any]) -> Any:
    realtime = [isinstance(model, llm.RealtimeModel) for model in models]
    if all(realtime):
        return llm.RealtimeModelFallbackAdapter(models)
    if any(realtime):
        raise AuthorError("a realtime model and a text model cannot be fallbacks for each other")
    *preferred, last = models
    return llm.FallbackAdapter([*map(_TimeoutLLM, preferred), last], attempt_timeout=ATTEMPT_TIMEOUT_SECONDS)


class _TimeoutLLM(llm.LLM[Any]):
    def __init__(self, inner: llm.LLM[Any]) -> None:
        super().__init__()
        self._inner = inner

    def chat(self, **request: Any) -> llm.LLMStream:
        return _TimeoutLLMStream(self, self._inner, request)


class _TimeoutLLMStream(llm.LLMStream):
    def __init__(self, owner: llm.LLM[Any], inner: llm.LLM[Any], request: dict[str, Any]) -> None:
        super().__init__(owner, **{name: request[name] for name in ("chat_ctx", "tools", "conn_options")})
        self._inner = inner
        self._request = request

    async def _run(self) -> None:
        async with self._inner.chat(**self._request) as stream:
            async for chunk in _iterate_with_timeout(stream):
                self._event_ch.send_nowait(chunk)


async def _iterate_with_timeout(stream: AsyncIterator[T]) -> AsyncIterator[T]:
    try:
        while item := await asyncio.wait_for(anext(stream, None), ATTEMPT_TIMEOUT_SECONDS):
            yield item
    except TimeoutError:
        raise APITimeoutError() from None


class _TimeoutSTT(stt.STT[Any]):
    def __init__(self, inner: stt.STT[Any]) -> None:
        super().__init__(capabilities=inner.capabilities)
        self._inner = inner

    async def _recognize_impl(
        self,
        buffer: utils.AudioBuffer,
        *,
        language: NotGivenOr[str] = NOT_GIVEN,
        conn_options: APIConnectOptions,
    ) -> stt.SpeechEvent:
        try:
            async with asyncio.timeout(ATTEMPT_TIMEOUT_SECONDS):
                return await self._inner.recognize(buffer, language=language, conn_options=conn_options)
        except TimeoutError:
            raise APITimeoutError() from None


class _TimeoutTTS(tts.TTS[Any]):
    def __init__(self, inner: tts.TTS[Any]) -> None:
        super().__init__(
            capabilities=tts.TTSCapabilities(streaming=False),
            sample_rate=inner.sample_rate,
            num_channels=inner.num_channels,
        )
        self._inner = inner

    def synthesize(
        self, text: str, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS
    ) -> tts.ChunkedStream:
        return _TimeoutChunkedStream(self, self._inner, text, conn_options)


class _TimeoutChunkedStream(tts.ChunkedStream):
    def __init__(self, owner: tts.TTS[Any], inner: tts.TTS[Any], text: str, options: APIConnectOptions):
        super().__init__(tts=owner, input_text=text, conn_options=options)
        self._inner = inner
        self._options = options

    async def _run(self, output_emitter: tts.AudioEmitter) -> None:
        output_emitter.initialize(
            request_id=utils.shortuuid(),
            sample_rate=self._inner.sample_rate,
            num_channels=self._inner.num_channels,
            mime_type="audio/pcm",
        )
        async with self._inner.synthesize(self.input_text, conn_options=self._options) as stream:
            async for audio in _iterate_with_timeout(stream):
                output_emitter.push(audio.frame.data.tobytes())
