"""Stores the latest checkpoint of each conversation thread."""

from __future__ import annotations

import asyncio
import copy
import time
from functools import partial
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, select

from hookflash.graph.calls import FINAL_CLOSE_REASONS
from hookflash.store.database import LOCK_TIMEOUT_SECONDS
from hookflash.store.digest import hash_secret
from hookflash.store.errors import ConflictError, StoreError
from hookflash.store.tables import calls, checkpoints, thread_calls

if TYPE_CHECKING:
    from hookflash.store.store import Store


class StoredCheckpoints:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._upsert = store.database.build_fenced_upsert(checkpoints, checkpoints.c.epoch.name)

    def save(self, thread_id: str, call_id: str, snapshot: dict[str, Any]) -> None:
        store, thread_hash, now = self._store, hash_secret(thread_id), time.time()
        store.enqueue_write(
            store.build_insert_ignore(thread_calls),
            {"call_id": call_id, "thread": thread_hash},
            key=(thread_calls.name, call_id, thread_hash),
        )
        store.enqueue_write(
            self._upsert,
            lambda: {
                "thread": thread_hash,
                "saved_at": now,
                "epoch": snapshot.get("epoch", 0),
                "snapshot": store.redaction.filter_snapshot(snapshot),
            },
            key=(checkpoints.name, thread_hash),
        )

    async def commit(self, thread_id: str, call_id: str, snapshot: dict[str, Any]) -> None:
        """Return when the database has `snapshot` or a later one of the same call.

        Raise `StoreError` if it is unavailable, and `ConflictError` if another call has resumed the thread.
        """
        store, thread_hash, dropped_count = (
            self._store,
            hash_secret(thread_id),
            self._store.writer.dropped_count,
        )
        self.save(thread_id, call_id, snapshot)

        def write_and_read_epoch() -> Any:
            keys = [(thread_calls.name, call_id, thread_hash), (checkpoints.name, thread_hash)]
            store.writer.flush_keys(keys, LOCK_TIMEOUT_SECONDS)
            query = select(checkpoints.c.epoch).where(checkpoints.c.thread == thread_hash)
            return store.database.read(lambda connection: connection.scalar(query))

        stored_epoch = await store.run_blocking(write_and_read_epoch)
        if store.writer.dropped_count != dropped_count:
            raise StoreError("the write queue dropped rows, which may include the checkpoint")
        if stored_epoch != snapshot.get("epoch", 0):
            raise ConflictError("another call has resumed this thread")

    async def load(self, thread_id: str) -> dict[str, Any] | None:
        thread_hash = hash_secret(thread_id)
        if pending_write := self._store.writer.get_pending_write((checkpoints.name, thread_hash)):
            row = pending_write.row
            resolved_row = await asyncio.to_thread(row) if callable(row) else row
            return copy.deepcopy(dict(resolved_row["snapshot"]))
        return await self._store.read(partial(_read_snapshot, thread_hash))


def _read_snapshot(thread_hash: str, connection: Connection) -> dict[str, Any] | None:
    snapshot = connection.scalar(select(checkpoints.c.snapshot).where(checkpoints.c.thread == thread_hash))
    if snapshot is None:
        return None
    if snapshot.get("version") == 1:  # this version has no `ended` key, so the call's record decides
        end_reason = connection.scalar(
            select(calls.c.end_reason)
            .join(thread_calls, thread_calls.c.call_id == calls.c.id)
            .where(thread_calls.c.thread == thread_hash)
            .order_by(calls.c.started_at.desc())
            .limit(1)
        )
        return dict(snapshot, ended=end_reason in FINAL_CLOSE_REASONS)
    return dict(snapshot)
