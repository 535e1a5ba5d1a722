"""One small request to a hosted model, which shows at start-up whether calls can use it."""

import asyncio
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import openai
from livekit import rtc
from livekit.agents import APIConnectOptions, APIError, APIStatusError, APITimeoutError, llm, stt, tts

from hookflash.providers.clients import get_shared_clients
from hookflash.providers.specs import Kind, ModelName
from hookflash.providers.tts_stream import open_tts_stream

logger = logging.getLogger(__name__)

RETRY_DELAYS = (1.0, 2.0, 4.0)
SPEECH_TIMEOUT = 10.0
_LLM_TIMEOUT_SECONDS = 60.0
"""A self-hosted server may load the model's weights during this request."""
_STREAM_ERROR_TIMEOUT_SECONDS = 2.0
_METADATA_TIMEOUT_SECONDS = 2.0
_SAMPLE_RATE = 16_000
_TRANSIENT_CLIENT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_MAX_CAUSE_LENGTH = 400
_MIN_SECRET_LENGTH = 12
"""A shorter API key is a placeholder, and may be an ordinary word in a message."""


@dataclass(frozen=True)
class ProbeFailure:
    cause: str
    is_permanent: bool
    """The server rejected the request, so a retry with the same settings fails too."""


async def probe_model(kind: Kind, name: ModelName, model: Any) -> ProbeFailure | None:
    """Return None if `model` works. An STT or a TTS is retried after a transient failure."""
    failure = await _probe_once(name, model, _LLM_TIMEOUT_SECONDS if kind == "llm" else SPEECH_TIMEOUT)
    for delay in () if kind == "llm" else RETRY_DELAYS:
        if failure is None or failure.is_permanent:
            break
        await asyncio.sleep(delay)
        failure = await _probe_once(name, model, SPEECH_TIMEOUT)
    if failure is None and name.provider == "openai":
        await _warn_of_shutdown(name.model)
    return failure


async def _probe_once(name: ModelName, model: Any, timeout: float) -> ProbeFailure | None:
    options = APIConnectOptions(max_retry=0, timeout=timeout)
    try:
        async with asyncio.timeout(timeout):
            if isinstance(model, stt.STT):
                await _request_transcript(model, options)
            elif isinstance(model, tts.TTS):
                await _request_speech(model, options)
            elif isinstance(model, llm.LLM):
                await _request_completion(model, options)
            elif name.is_realtime:
                sockets = get_shared_clients().get_realtime_sockets(name.model, name.voice)
                await sockets.verify_session(_STREAM_ERROR_TIMEOUT_SECONDS)
    except TimeoutError:
        return ProbeFailure(f"no response in {timeout:g} s", is_permanent=False)
    except Exception as error:  # a plugin may raise its vendor SDK's own exceptions
        return ProbeFailure(_describe_error(error), _is_permanent(error))
    return None


async def _request_transcript(model: stt.STT[Any], options: APIConnectOptions) -> None:
    silence = rtc.AudioFrame.create(_SAMPLE_RATE, 1, _SAMPLE_RATE)
    if not model.capabilities.streaming:
        await model.recognize(silence, conn_options=options)
        return
    async with model.stream(conn_options=options) as stream:
        stream.push_frame(silence)
        with suppress(TimeoutError):  # silence produces no event, so only an error is informative
            await asyncio.wait_for(anext(stream, None), _STREAM_ERROR_TIMEOUT_SECONDS)


async def _request_speech(model: tts.TTS[Any], options: APIConnectOptions) -> None:
    async with open_tts_stream(model, "Hello.", options) as stream:
        async for _ in stream:
            pass


async def _request_completion(model: llm.LLM[Any], options: APIConnectOptions) -> None:
    context = llm.ChatContext()
    context.add_message(role="user", content="Reply with OK.")
    async with model.chat(chat_ctx=context, conn_options=options) as stream:
        await anext(stream, None)


async def _warn_of_shutdown(model_id: str) -> None:
    with suppress(openai.OpenAIError, ValueError):  # a compatible server need not have this endpoint
        metadata = (
            await get_shared_clients()
            .get_openai_client()
            .models.retrieve(model_id, timeout=_METADATA_TIMEOUT_SECONDS)
        )
        if shutdown_date := getattr(metadata, "shutdown_date", None):
            logger.warning("OpenAI shuts down the model %s on %s", model_id, shutdown_date)


def _is_permanent(error: Exception) -> bool:
    if not isinstance(error, APIError):
        return False
    if "insufficient_quota" in str(error.body):  # status 429, like a rate limit
        return True
    if isinstance(error, APIStatusError) and error.status_code >= HTTPStatus.BAD_REQUEST:
        # A plugin's `retryable` flag also depends on its own retry state, so only the status is used.
        is_client_error = error.status_code < HTTPStatus.INTERNAL_SERVER_ERROR
        is_rejection = is_client_error and error.status_code not in _TRANSIENT_CLIENT_STATUSES
        return is_rejection or error.status_code == HTTPStatus.NOT_IMPLEMENTED
    return not error.retryable


def _describe_error(error: Exception) -> str:
    cause = str(error) or type(error).__name__
    if isinstance(error, APITimeoutError):  # OpenAI's SDK also reports a refused connection as a timeout
        cause = "the connection was refused or timed out"
    elif isinstance(error, APIStatusError):
        detail = error.body.get("message") if isinstance(error.body, dict) else None
        cause = f"status {error.status_code}: {detail or error.message}"
    for variable, value in os.environ.items():
        if variable.endswith("_API_KEY") and len(value) >= _MIN_SECRET_LENGTH:
            cause = cause.replace(value, f"${variable}")  # some servers echo the key
    return " ".join(cause.split())[:_MAX_CAUSE_LENGTH]
