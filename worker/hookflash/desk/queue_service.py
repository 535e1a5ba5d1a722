"""This worker's access to the queues that all workers share through the store."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from hookflash.desk.api_models import Availability, CallSummary
from hookflash.desk.settings import DeskSettings
from hookflash.desk.shared_rows import parse_row, parse_rows
from hookflash.desk.states import ON_HOLD_STATES, CallbackReason
from hookflash.graph.app import App
from hookflash.graph.errors import AuthorError
from hookflash.graph.queues import Queue
from hookflash.settings import read_settings
from hookflash.store import desk_queries
from hookflash.store.desk_tables import callbacks, desk_calls
from hookflash.store.errors import StoreError
from hookflash.store.store import Store
from hookflash.tasks import run_periodically

REFRESH_INTERVAL_SECONDS = 1.0
CLEANUP_INTERVAL_SECONDS = 15.0
STORE_TIMEOUT_SECONDS = 1.5
"""The maximum delay that a slow database may cause a caller."""


def _get_sort_key(call: CallSummary) -> tuple[int, float, str]:
    """Return the key that sorts waiting calls in the order in which they are answered."""
    return call.priority, call.queued_at or 0.0, call.id


@dataclass(frozen=True)
class QueueSnapshot:
    """The waiting calls and the on-duty human agents of all workers."""

    waiting: list[CallSummary] = field(default_factory=list)
    """In the order in which they are answered."""
    availability: dict[str, Availability] = field(default_factory=dict)
    """By user name."""

    @classmethod
    def read(cls, connection: Connection) -> Self:
        waiting = parse_rows(CallSummary, desk_queries.list_call_cards(connection, "waiting"))
        rows = desk_queries.list_on_duty_agents(connection)
        availability = {
            user: parsed for user, row in rows.items() if (parsed := parse_row(Availability, row))
        }
        return cls(sorted(waiting, key=_get_sort_key), availability)

    def get_position(self, call: CallSummary) -> int:
        """Return the 1-based position of `call` in its queue."""
        others = (other for other in self.waiting if other.queue == call.queue and other.id != call.id)
        return 1 + sum(_get_sort_key(other) < _get_sort_key(call) for other in others)

    def has_eligible_agent(self, call: CallSummary) -> bool:
        """Return whether an on-duty human agent serves the queue of `call` and has its skills."""
        return any(agent.can_accept(call.queue, call.skills) for agent in self.availability.values())


class QueueService:
    """Publishes this worker's calls to the store, and caches the state of the shared queues."""

    def __init__(self, app: App, store: Store, clock: Callable[[], datetime] | None = None) -> None:
        self._store = store
        self._declared_queues = app.queues
        self._clock = clock or (lambda: datetime.now(UTC))
        self._node_url = read_settings(DeskSettings).node_url
        self._snapshot = QueueSnapshot()
        self._published_calls: dict[str, CallSummary] = {}
        self._get_opening_hours = app.get_opening_hours
        try:
            self._timezone = ZoneInfo(app.timezone)
        except (ZoneInfoNotFoundError, ValueError):
            raise AuthorError(f"the time zone {app.timezone!r} is unknown; try 'Europe/Paris'") from None

    @property
    def worker_id(self) -> str:
        return self._store.worker_id

    @property
    def snapshot(self) -> QueueSnapshot:
        return self._snapshot

    @asynccontextmanager
    async def run_background_tasks(self) -> AsyncIterator[None]:
        """Periodically refresh the snapshot and delete stale rows until the context exits."""
        run_task = partial(run_periodically, health=self._store.task_health)
        async with (
            run_task("refreshing the queue snapshot", REFRESH_INTERVAL_SECONDS, self._refresh_if_needed),
            run_task("deleting stale desk rows", CLEANUP_INTERVAL_SECONDS, self._delete_stale_rows),
        ):
            yield

    def get_queue(self, name: str) -> Queue:
        """Return the declared queue `name`, or a queue with default settings if it is not declared."""
        return next((queue for queue in self._declared_queues if queue.name == name), None) or Queue(name)

    def is_open(self, queue: Queue) -> bool:
        current_time = self._clock()
        hours = self._get_opening_hours(queue.name)
        return (current_time.astimezone(self._timezone) if current_time.tzinfo else current_time) in hours

    def publish_call(self, call: CallSummary) -> None:
        self._published_calls[call.id] = call
        row = {
            "id": call.id,
            "worker_id": call.worker,
            "node_url": self._node_url and str(self._node_url),
            "state": call.state,
            "started_at": call.started_at,
            "card": self.redact_summary(call).to_json(),
        }
        self._store.enqueue_write(self._store.build_upsert(desk_calls), row, key=("desk_call", call.id))

    def unpublish_call(self, call_id: str) -> None:
        self._published_calls.pop(call_id, None)
        self._store.enqueue_write(desk_queries.DELETE_CALL, {"call_id": call_id}, key=("desk_call", call_id))

    def redact_summary(self, call: CallSummary) -> CallSummary:
        """Return a copy of `call` with the store's redaction policy applied to `name` and `reason`."""
        redaction = self._store.redaction
        name = call.name and redaction.apply_hook(call.name)
        reason = call.reason and redaction.filter_text(call.reason)
        return call.model_copy(update={"name": name, "reason": reason})

    async def refresh_snapshot(self) -> None:
        """Reload the snapshot. If the database is slow or unavailable, keep the previous one."""
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(STORE_TIMEOUT_SECONDS):
                self._snapshot = await self._store.read(QueueSnapshot.read)

    async def claim_ticket(self, ticket: str, claimant: str) -> bool:
        """Claim `ticket` for `claimant`. Return False if it is already claimed.

        Returns True if the database is unavailable: the call's state machine also admits only one claimant.
        """
        try:
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(STORE_TIMEOUT_SECONDS):
                    await self._store.write(
                        lambda connection: desk_queries.claim_ticket(connection, ticket, claimant)
                    )
        except IntegrityError:
            return False
        return True

    def add_callback_request(
        self,
        call: CallSummary,
        *,
        number: str,
        escalation_reason: str,
        conversation_summary: str,
        callback_reason: CallbackReason,
    ) -> None:
        redaction = self._store.redaction
        row = {
            "id": uuid.uuid4().hex,
            "call_id": call.id,
            "queue": call.queue,
            "number": number,
            "name": self.redact_summary(call).name,
            "reason": redaction.filter_text(escalation_reason),
            "summary": redaction.filter_text(conversation_summary),
            "why": callback_reason,
            "created_at": time.time(),
        }
        self._store.enqueue_write(
            self._store.build_insert_ignore(callbacks), row, key=("callback", row["id"])
        )

    async def _refresh_if_needed(self) -> None:
        if any(call.state in ON_HOLD_STATES for call in self._published_calls.values()):
            await self.refresh_snapshot()

    async def _delete_stale_rows(self) -> None:
        with suppress(StoreError):
            await self._store.write(desk_queries.delete_stale_rows)
        # If this worker stalled past its heartbeat timeout, another worker has deleted its rows.
        for call in list(self._published_calls.values()):
            self.publish_call(call)
