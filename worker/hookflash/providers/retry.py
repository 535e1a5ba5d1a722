"""Retries and backoff for provider requests."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from hookflash.graph.errors import ProviderError, describe_exception

T = TypeVar("T")

_MAX_ATTEMPTS = 3
_BASE_DELAY_SECONDS = 0.2
_MAX_RECONNECT_DELAY_SECONDS = 15.0
_MAX_RECONNECT_DELAY_IN_SPEECH_SECONDS = 1.0


async def _back_off(attempt: int) -> None:
    """Sleep before a retry. The delay is short, because the caller hears silence during it."""
    if attempt:
        await asyncio.sleep(_BASE_DELAY_SECONDS * attempt**2)


async def call_with_retries(
    send_request: Callable[[int], Awaitable[T]],
    description: str,
    *,
    can_retry: Callable[[], bool] = lambda: True,
) -> T:
    """Return the result of `send_request(attempt_index)`. Raise `ProviderError` if every attempt fails."""
    for attempt_index in range(_MAX_ATTEMPTS):
        await _back_off(attempt_index)
        try:
            return await send_request(attempt_index)
        except Exception as error:
            failure = error
        if not can_retry():
            break
    raise ProviderError(f"{description} failed: {describe_exception(failure)}") from failure


def get_reconnect_delay(failure_count: int, *, is_caller_waiting: bool = False) -> float:
    """Return the seconds to wait before reopening a stream that has failed `failure_count` times in a row."""
    limit = _MAX_RECONNECT_DELAY_IN_SPEECH_SECONDS if is_caller_waiting else _MAX_RECONNECT_DELAY_SECONDS
    return min(limit, _BASE_DELAY_SECONDS * 2.0 ** min(failure_count - 1, 10))
