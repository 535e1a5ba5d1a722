"""Queries on the escalation state that workers share. Each runs in the transaction of its `connection`."""

import time
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update

from hookflash.store.desk_tables import callbacks, desk_calls, desk_claims, desk_duty, desk_messages
from hookflash.store.tables import workers

DUTY_TIMEOUT_SECONDS = 30.0
STALE_ROW_AGE_SECONDS = 60.0
MAX_ROWS = 500

DELETE_CALL = delete(desk_calls).where(desk_calls.c.id == bindparam("call_id"))
RENEW_DUTY = update(desk_duty).where(desk_duty.c.name == bindparam("user_name"))
DELETE_MESSAGE = delete(desk_messages).where(desk_messages.c.id == bindparam("message_id"))

_WORKER_IS_ALIVE = desk_calls.c.worker_id.in_(select(workers.c.id))


def list_call_cards(connection: Connection, *states: str) -> list[Any]:
    query = select(desk_calls.c.card).where(_WORKER_IS_ALIVE, desk_calls.c.state.in_(states))
    return list(connection.scalars(query))


def list_newest_call_cards(connection: Connection, *states: str) -> list[Any]:
    query = select(desk_calls.c.card).where(_WORKER_IS_ALIVE, desk_calls.c.state.in_(states))
    return list(connection.scalars(query.order_by(desk_calls.c.started_at.desc()).limit(MAX_ROWS)))


def count_calls(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(desk_calls).where(_WORKER_IS_ALIVE)) or 0


def locate_call(connection: Connection, call_id: str) -> tuple[str, str | None] | None:
    query = select(desk_calls.c.worker_id, desk_calls.c.node_url).where(
        _WORKER_IS_ALIVE, desk_calls.c.id == call_id
    )
    row = connection.execute(query).first()
    return (row.worker_id, row.node_url) if row else None


def claim_ticket(connection: Connection, ticket: str, claimant: str) -> None:
    """Raise `IntegrityError` if `ticket` is already claimed."""
    connection.execute(insert(desk_claims).values(ticket=ticket, claimant=claimant, claimed_at=time.time()))


def list_on_duty_agents(connection: Connection) -> dict[str, Any]:
    query = select(desk_duty.c.name, desk_duty.c.duty).where(
        desk_duty.c.seen_at > time.time() - DUTY_TIMEOUT_SECONDS
    )
    return {row.name: row.duty for row in connection.execute(query.order_by(desk_duty.c.name))}


def delete_duty(connection: Connection, name: str) -> None:
    connection.execute(delete(desk_duty).where(desk_duty.c.name == name))


def check_messages_and_peers(connection: Connection, worker_id: str) -> tuple[bool, bool]:
    """Return whether `worker_id` has messages, and whether any other worker is registered."""
    query = select(
        exists().where(desk_messages.c.worker_id == worker_id), exists().where(workers.c.id != worker_id)
    )
    has_messages, has_peers = connection.execute(query).one()
    return bool(has_messages), bool(has_peers)


def insert_message(connection: Connection, message_id: str, worker_id: str, body: Any) -> None:
    row = {"id": message_id, "worker_id": worker_id, "sent_at": time.time(), "body": body}
    connection.execute(insert(desk_messages), row)


def pop_messages(connection: Connection, worker_id: str) -> list[Any]:
    """Delete and return the messages for `worker_id`, oldest first."""
    statement = delete(desk_messages).where(desk_messages.c.worker_id == worker_id)
    rows = connection.execute(statement.returning(desk_messages.c.sent_at, desk_messages.c.body))
    return [row.body for row in sorted(rows, key=lambda row: row.sent_at)]


def list_open_callbacks(connection: Connection) -> list[dict[str, Any]]:
    excluded_columns = ("closed_at", "closed_by", "note")
    query = select(*(column for column in callbacks.c if column.name not in excluded_columns))
    query = query.where(callbacks.c.closed_at.is_(None)).order_by(callbacks.c.created_at).limit(MAX_ROWS)
    return [dict(row) for row in connection.execute(query).mappings()]


def close_callback(connection: Connection, callback_id: str, user: str, note: str) -> bool | None:
    """Return True if the callback was open, False if it was already closed, None if it does not exist."""
    matches_id = callbacks.c.id == callback_id
    update_if_open = update(callbacks).where(matches_id, callbacks.c.closed_at.is_(None))
    if connection.execute(update_if_open.values(closed_at=time.time(), closed_by=user, note=note)).rowcount:
        return True
    return False if connection.scalar(select(exists().where(matches_id))) else None


def delete_stale_rows(connection: Connection) -> None:
    """Delete the calls of dead workers, and expired messages, claims and duty rows."""
    cutoff = time.time() - STALE_ROW_AGE_SECONDS
    connection.execute(delete(desk_calls).where(~_WORKER_IS_ALIVE))
    connection.execute(delete(desk_messages).where(desk_messages.c.sent_at < cutoff))
    connection.execute(delete(desk_claims).where(desk_claims.c.claimed_at < cutoff))
    connection.execute(delete(desk_duty).where(desk_duty.c.seen_at < cutoff))
