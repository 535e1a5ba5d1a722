"""The dashboard: queues, live calls, callbacks and on-duty agents across all workers."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

from pydantic.alias_generators import to_camel
from sqlalchemy import Connection

from hookflash.desk.api_models import Availability, CallSummary
from hookflash.desk.control.action_router import ActionRouter
from hookflash.desk.host import CallHost
from hookflash.desk.queue_service import QueueSnapshot
from hookflash.desk.shared_rows import parse_rows
from hookflash.store import desk_queries
from hookflash.store.desk_tables import desk_duty
from hookflash.store.users import User
from hookflash.tasks import now

SNAPSHOT_TTL_SECONDS = 0.4
DUTY_RENEWAL_INTERVAL_SECONDS = 5.0


def _filter_valid_cards(cards: list[Any]) -> list[dict[str, Any]]:
    return [summary.to_json() for summary in parse_rows(CallSummary, cards)]


@dataclass(frozen=True)
class DashboardSnapshot:
    queue_snapshot: QueueSnapshot
    human_calls: list[dict[str, Any]]
    agent_calls: list[dict[str, Any]]
    call_count: int
    callbacks: list[dict[str, Any]]

    @classmethod
    def read(cls, connection: Connection) -> "DashboardSnapshot":
        callbacks = desk_queries.list_open_callbacks(connection)
        return cls(
            QueueSnapshot.read(connection),
            _filter_valid_cards(desk_queries.list_call_cards(connection, "connecting", "human")),
            _filter_valid_cards(desk_queries.list_newest_call_cards(connection, "agent", "callback")),
            desk_queries.count_calls(connection),
            [{to_camel(name): value for name, value in callback.items()} for callback in callbacks],
        )


class Dashboard:
    """Caches one snapshot for `SNAPSHOT_TTL_SECONDS`, so that more consoles add no database load."""

    def __init__(self, host: CallHost, action_router: ActionRouter) -> None:
        self._declared_queues = host.graph.app.queues
        self._queue_service = action_router.queue_service
        self._store = action_router.store
        self._snapshot_lock = asyncio.Lock()
        self._snapshot: DashboardSnapshot | None = None
        self._read_at = 0.0
        self._renewed_at: dict[str, float] = {}

    def invalidate(self) -> None:
        self._read_at = float("-inf")

    async def set_duty(self, name: str, availability: Availability | None) -> None:
        if availability is None:
            await self._store.write(lambda connection: desk_queries.delete_duty(connection, name))
        else:
            row = {"name": name, "duty": availability.to_json(), "seen_at": time.time()}
            await self._store.write(
                lambda connection: connection.execute(self._store.build_upsert(desk_duty), row)
            )
        self.invalidate()

    async def get_availability(self, name: str) -> Availability:
        return (await self._get_snapshot()).queue_snapshot.availability.get(name, Availability())

    async def get_view(self, user: User) -> dict[str, Any]:
        """Return the dashboard as `user` may see it. This also renews the user's on-duty status."""
        snapshot = await self._get_snapshot()
        queue_snapshot, is_supervisor = snapshot.queue_snapshot, user.role == "supervisor"
        availability = queue_snapshot.availability.get(user.name)
        if availability is not None:
            self._renew_duty(user.name)
        own_availability = availability or Availability()
        busy_agents = {card["human"] for card in snapshot.human_calls}
        calls = [*snapshot.human_calls, *snapshot.agent_calls]
        visible_calls = [card for card in calls if is_supervisor or card["human"] == user.name]
        return {
            "me": {
                "name": user.name,
                "role": user.role,
                "onDuty": availability is not None,
                **own_availability.to_json(),
            },
            "queues": self._build_queue_rows(queue_snapshot),
            "waiting": self._build_waiting_rows(queue_snapshot, None if is_supervisor else own_availability),
            "calls": sorted(visible_calls, key=lambda card: -card["startedAt"]),
            "liveCalls": snapshot.call_count,
            "callbacks": snapshot.callbacks,
            "duty": [
                {"name": name, "busy": name in busy_agents, **agent_availability.to_json()}
                for name, agent_availability in queue_snapshot.availability.items()
            ],
        }

    async def _get_snapshot(self) -> DashboardSnapshot:
        async with self._snapshot_lock:
            if self._snapshot is None or now() - self._read_at > SNAPSHOT_TTL_SECONDS:
                self._read_at = now()
                self._snapshot = await self._store.read(DashboardSnapshot.read)
            return self._snapshot

    def _renew_duty(self, name: str) -> None:
        if now() - self._renewed_at.get(name, float("-inf")) > DUTY_RENEWAL_INTERVAL_SECONDS:
            self._renewed_at[name] = now()
            self._store.enqueue_write(
                desk_queries.RENEW_DUTY, {"user_name": name, "seen_at": time.time()}, ("duty", name)
            )

    def _build_waiting_rows(
        self, queue_snapshot: QueueSnapshot, availability: Availability | None
    ) -> list[dict[str, Any]]:
        rows = []
        positions: dict[str | None, int] = {}
        for card in queue_snapshot.waiting:
            position = positions[card.queue] = positions.get(card.queue, 0) + 1
            can_accept = availability is None or availability.can_accept(card.queue, card.skills)
            rows.append({**card.to_json(), "position": position, "canAccept": can_accept})
        return rows

    def _build_queue_rows(self, queue_snapshot: QueueSnapshot) -> list[dict[str, Any]]:
        names = [
            *(queue.name for queue in self._declared_queues),
            *(card.queue or "" for card in queue_snapshot.waiting),
        ]
        rows = []
        for queue in map(self._queue_service.get_queue, dict.fromkeys(names)):
            queued_at = [card.queued_at or 0.0 for card in queue_snapshot.waiting if card.queue == queue.name]
            skills = list(queue.skills)
            rows.append(
                {
                    "name": queue.name,
                    "open": self._queue_service.is_open(queue),
                    "skills": skills,
                    "maxWait": queue.max_wait,
                    "waiting": len(queued_at),
                    "oldestQueuedAt": min(queued_at, default=None),
                    "onDuty": sum(
                        availability.can_accept(queue.name, skills)
                        for availability in queue_snapshot.availability.values()
                    ),
                }
            )
        return rows
