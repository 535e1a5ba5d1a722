"""Deletes calls and their related data, on request or after the retention period. All functions block."""

import time
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, bindparam, delete, or_, select

from hookflash.store.audit import add_audit_entry
from hookflash.store.caller_key import normalize_caller_number
from hookflash.store.database import Query
from hookflash.store.desk_tables import callbacks
from hookflash.store.errors import ConflictError, InvalidRequestError, StoreError
from hookflash.store.files import get_recording_path
from hookflash.store.history import get_call
from hookflash.store.store import Store
from hookflash.store.tables import (
    calls,
    checkpoints,
    events,
    pending_recording_deletions,
    thread_calls,
    webhooks,
)
from hookflash.store.users import SECONDS_PER_DAY

BATCH_CALLS = 200
"""Calls per delete statement. Small batches keep the write lock short for live calls."""
RECORDING_DELETION_RETRY_DAYS = 90
"""How long workers keep looking for the recording file of a deleted call."""


def delete_call(store: Store, call_id: str, user_name: str) -> dict[str, int]:
    """Delete the call `call_id` and, if it was resumed, its other parts."""

    def delete_rows(connection: Connection) -> dict[str, int]:
        get_call(connection, call_id)  # raises `NotFoundError`
        statuses = _find_call_parts(connection, calls.c.id == call_id)
        for part_id, status in statuses.items():
            if status == "live":
                raise ConflictError(f"call {part_id!r} is still live; end it before deleting it")
        add_audit_entry(connection, user_name, "delete_call", call_id)
        callback_count = connection.execute(
            delete(callbacks).where(callbacks.c.call_id.in_(list(statuses)))
        ).rowcount
        return {"calls": _delete_calls(store, connection, list(statuses)), "callbacks": callback_count}

    return _run_deletion(store, delete_rows)


def erase_caller(store: Store, number: str, region: str, user_name: str) -> dict[str, int]:
    """Delete all data of the caller with `number`, except live calls.

    This covers their calls, callbacks to their number, anonymous calls that requested those callbacks,
    and every other part of such a call that was resumed.
    """
    caller_key = normalize_caller_number(number, region)
    if not caller_key:
        raise InvalidRequestError("`number` must not be empty")

    def delete_rows(connection: Connection) -> dict[str, int]:
        numbers = connection.scalars(select(callbacks.c.number).distinct())
        callbacks_to_caller = callbacks.c.number.in_(
            [
                stored_number
                for stored_number in numbers
                if stored_number and normalize_caller_number(stored_number, region) == caller_key
            ]
        )
        anonymous_requesters = calls.c.caller_key.is_(None) & calls.c.id.in_(
            select(callbacks.c.call_id).where(callbacks_to_caller)
        )
        belongs_to_caller = or_(calls.c.caller_key == caller_key, anonymous_requesters)
        statuses = _find_call_parts(connection, belongs_to_caller)
        ended_call_ids = [call_id for call_id, status in statuses.items() if status != "live"]
        callbacks_from_caller = callbacks.c.call_id.in_(list(statuses))
        callback_count = connection.execute(
            delete(callbacks).where(or_(callbacks_to_caller, callbacks_from_caller))
        ).rowcount
        for start in range(0, len(ended_call_ids), BATCH_CALLS):
            _delete_calls(store, connection, ended_call_ids[start : start + BATCH_CALLS])
        counts = {
            "calls": len(ended_call_ids),
            "callbacks": callback_count,
            "live": len(statuses) - len(ended_call_ids),
        }
        add_audit_entry(connection, user_name, "erase_caller", **counts)
        return counts

    return _run_deletion(store, delete_rows)


def delete_expired_batch(store: Store, retention_days: float) -> bool:
    """Delete one batch of records older than `retention_days`. Return True if more may remain."""
    cutoff = time.time() - retention_days * SECONDS_PER_DAY

    def delete_batch(connection: Connection) -> bool:
        expired_calls = select(calls.c.id).where(calls.c.started_at < cutoff, calls.c.ended_at < cutoff)
        deleted = _delete_calls(store, connection, connection.scalars(expired_calls.limit(BATCH_CALLS)).all())
        expired_threads = (
            select(checkpoints.c.thread).where(checkpoints.c.saved_at < cutoff).limit(BATCH_CALLS)
        )
        threads = connection.scalars(expired_threads).all()
        _delete_threads(connection, threads)
        connection.execute(delete(callbacks).where(callbacks.c.closed_at < cutoff))
        return BATCH_CALLS in (deleted, len(threads))

    return store.database.write(delete_batch)


def delete_pending_recordings(store: Store) -> None:
    """Delete the local recording files of deleted calls.

    A recording is on the disk of the worker that made it, so every worker runs this.
    """
    pending_deletions = store.database.read(
        lambda connection: connection.execute(select(pending_recording_deletions)).all()
    )
    cutoff = time.time() - RECORDING_DELETION_RETRY_DAYS * SECONDS_PER_DAY
    completed = [
        {"deleted_call_id": call_id}
        for call_id, deleted_at in pending_deletions
        if _delete_file(get_recording_path(store.settings.data_dir, call_id)) or deleted_at < cutoff
    ]
    if completed:
        statement = delete(pending_recording_deletions).where(
            pending_recording_deletions.c.call_id == bindparam("deleted_call_id")
        )
        store.database.write(lambda connection: connection.execute(statement, completed))


def _find_call_parts(connection: Connection, condition: ColumnElement[bool]) -> dict[str, str]:
    """Return the status, by call ID, of the calls that match `condition` or share a thread with one."""
    matching_ids = select(calls.c.id).where(condition).correlate(None)
    threads = select(thread_calls.c.thread).where(thread_calls.c.call_id.in_(matching_ids)).correlate(None)
    part_ids = select(thread_calls.c.call_id).where(thread_calls.c.thread.in_(threads))
    query = select(calls.c.id, calls.c.status).where(calls.c.id.in_(matching_ids.union(part_ids)))
    return {row.id: row.status for row in connection.execute(query)}


def _delete_file(path: Path) -> bool:
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True


def _run_deletion(store: Store, delete_rows: Query[dict[str, int]]) -> dict[str, int]:
    if not store.writer.flush():  # pending writes would re-insert the deleted rows
        raise StoreError(f"nothing was deleted, because pending writes failed: {store.writer.last_error}")
    counts = store.database.write(delete_rows)
    delete_pending_recordings(store)
    store.database.truncate_journal()
    return counts


def _delete_calls(store: Store, connection: Connection, call_ids: Sequence[str]) -> int:
    threads = select(thread_calls.c.thread).where(thread_calls.c.call_id.in_(call_ids))
    connection.execute(delete(checkpoints).where(checkpoints.c.thread.in_(threads)))
    # Other parts of the threads stay linked, so that a later erasure finds all of them.
    for table in (thread_calls, events, webhooks):
        connection.execute(delete(table).where(table.c.call_id.in_(call_ids)))
    statement = delete(calls).where(calls.c.id.in_(call_ids)).returning(calls.c.id, calls.c.recorded)
    deleted = connection.execute(statement).all()
    if recording_rows := [
        {"call_id": call.id, "deleted_at": time.time()} for call in deleted if call.recorded
    ]:
        connection.execute(store.build_insert_ignore(pending_recording_deletions), recording_rows)
    return len(deleted)


def _delete_threads(connection: Connection, threads: Sequence[str]) -> None:
    for table in (checkpoints, thread_calls):
        connection.execute(delete(table).where(table.c.thread.in_(threads)))
