"""Call-level types that several layers share."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

LOAD_TIMEOUT_SECONDS = 2.0
FINAL_CLOSE_REASONS = frozenset(
    {"completed", "failed", "agent_ended", "caller_silent", "transferred", "ended_by_human", "time_limit"}
)
"""A call that closes for one of these reasons has ended, and its thread cannot be resumed."""


@dataclass(frozen=True)
class Caller:
    number: str | None = None
    dialled: str | None = None
    name: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


class CheckpointStore(Protocol):
    """Stores the latest snapshot of each thread. A snapshot is JSON data.

    A store may also define `async commit(thread_id, call_id, snapshot)`, which returns once the snapshot is
    durable and raises if it cannot be stored. It is awaited before a tool that may have side effects starts.
    """

    async def load(self, thread_id: str) -> dict[str, Any] | None: ...

    def save(self, thread_id: str, call_id: str, snapshot: dict[str, Any]) -> None:
        """Queue a write. Never blocks and never raises."""


async def load_with_timeout(store: CheckpointStore, thread_id: str) -> dict[str, Any] | None:
    async with asyncio.timeout(LOAD_TIMEOUT_SECONDS):
        return await store.load(thread_id)
