"""The outbox of end-of-call webhooks.

A delivery is enqueued when its call starts, so it is sent even if the worker dies during the call.
"""

import time

from sqlalchemy import Connection, delete, select, update

from hookflash.store.store import Store
from hookflash.store.tables import calls, webhooks


def enqueue_delivery(store: Store, call_id: str) -> None:
    row = {"call_id": call_id, "attempts": 0, "due_at": time.time()}
    store.enqueue_write(store.build_insert_ignore(webhooks), row, key=(webhooks.name, call_id))


def list_due_deliveries(connection: Connection, limit: int) -> list[str]:
    call_has_ended = (
        select(calls.c.id).where(calls.c.id == webhooks.c.call_id, calls.c.status != "live").exists()
    )
    query = select(webhooks.c.call_id).where(webhooks.c.due_at <= time.time(), call_has_ended)
    return list(connection.scalars(query.order_by(webhooks.c.due_at).limit(limit)))


def claim_delivery(connection: Connection, call_id: str, seconds: float) -> int | None:
    """Lease the delivery for `seconds`. Return the attempt number, or None if another worker holds it."""
    now = time.time()
    attempt: int | None = connection.scalar(
        update(webhooks)
        .where(webhooks.c.call_id == call_id, webhooks.c.due_at <= now)
        .values(due_at=now + seconds, attempts=webhooks.c.attempts + 1)
        .returning(webhooks.c.attempts)
    )
    return attempt


def postpone_delivery(connection: Connection, call_id: str, seconds: float) -> None:
    connection.execute(
        update(webhooks).where(webhooks.c.call_id == call_id).values(due_at=time.time() + seconds)
    )


def delete_delivery(connection: Connection, call_id: str) -> None:
    connection.execute(delete(webhooks).where(webhooks.c.call_id == call_id))
