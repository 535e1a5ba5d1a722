"""Reports the usage of each model request."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, Literal

from livekit.agents import NOT_GIVEN, APIConnectOptions, NotGivenOr, metrics, stt, utils
from livekit.agents.types import DEFAULT_API_CONNECT_OPTIONS

from hookflash.livekit_compat.stt_keyterms import KeytermSTT, set_keyterms

OnUsage = Callable[[Literal["stt", "llm", "tts"], str, dict[str, Any]], None]
"""Takes the kind, the model's name, and the amounts under the names that `UsageEvent` gives them."""


def report_usage(on_usage: OnUsage, model_name: str, model_metrics: object) -> None:
    if isinstance(model_metrics, metrics.LLMMetrics):
        tokens = {
            "input_tokens": model_metrics.prompt_tokens,
            "output_tokens": model_metrics.completion_tokens,
        }
        on_usage("llm", model_name, tokens)
    elif isinstance(model_metrics, metrics.RealtimeModelMetrics):
        on_usage("llm", model_name, _get_token_counts(model_metrics))
    elif isinstance(model_metrics, metrics.STTMetrics):
        on_usage(
            "stt",
            model_name,
            {**_get_token_counts(model_metrics), "audio_seconds": model_metrics.audio_duration},
        )
    elif isinstance(model_metrics, metrics.TTSMetrics):
        amounts = {
            "characters": model_metrics.characters_count,
            "audio_seconds": model_metrics.audio_duration,
        }
        on_usage("tts", model_name, {**_get_token_counts(model_metrics), **amounts})


def _get_token_counts(
    model_metrics: metrics.RealtimeModelMetrics | metrics.STTMetrics | metrics.TTSMetrics,
) -> dict[str, Any]:
    return {"input_tokens": model_metrics.input_tokens, "output_tokens": model_metrics.output_tokens}


class MeteredSTT(KeytermSTT):
    """Reports the usage of a cancelled transcription, which livekit omits although its audio was sent."""

    def __init__(self, inner: stt.STT[Any]) -> None:
        super().__init__(capabilities=inner.capabilities)
        self.inner = inner

    @property
    def model(self) -> str:
        return self.inner.model

    @property
    def provider(self) -> str:
        return self.inner.provider

    async def _recognize_impl(
        self,
        buffer: utils.AudioBuffer,
        *,
        language: NotGivenOr[str] = NOT_GIVEN,
        conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS,
    ) -> stt.SpeechEvent:
        set_keyterms(self.inner, self.keyterms)
        started_at = time.perf_counter()
        single_attempt = APIConnectOptions(
            max_retry=0, timeout=conn_options.timeout
        )  # `recognize` does the retries
        try:
            return await self.inner.recognize(buffer, language=language, conn_options=single_attempt)
        except asyncio.CancelledError:
            request_metrics = metrics.STTMetrics(
                label=self.inner.label,
                request_id="",
                timestamp=time.time(),
                duration=time.perf_counter() - started_at,
                audio_duration=utils.audio.calculate_audio_duration(buffer),
                streamed=False,
            )
            self.inner.emit("metrics_collected", request_metrics)
            raise
