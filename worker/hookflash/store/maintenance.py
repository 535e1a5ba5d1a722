"""Background store tasks of a process that serves calls: the heartbeat and retention."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from hookflash.store.deletion import delete_expired_batch, delete_pending_recordings
from hookflash.store.errors import StoreError
from hookflash.store.store import Store
from hookflash.store.workers import WorkerRegistration
from hookflash.tasks import run_periodically

HEARTBEAT_TASK_NAME = "worker heartbeat"
HEARTBEAT_STALL_SECONDS = 5.0
HEARTBEATS_PER_TIMEOUT = 8
RETENTION_INTERVAL_SECONDS = 60.0
BATCH_DELAY_SECONDS = 0.1
"""The delay between deletion batches, during which live calls can take the write lock."""


def is_store_failing(store: Store) -> bool:
    """Return whether writes fail or stall. The heartbeat detects this even while no call writes."""
    return (
        store.writer.last_error is not None
        or HEARTBEAT_TASK_NAME in store.task_health.errors
        or store.task_health.get_running_seconds(HEARTBEAT_TASK_NAME) > HEARTBEAT_STALL_SECONDS
    )


async def delete_expired_records(store: Store) -> None:
    if (retention_days := store.settings.retention_days) is not None:
        while await store.run_blocking(partial(delete_expired_batch, store, retention_days)):  # noqa: ASYNC110
            await asyncio.sleep(BATCH_DELAY_SECONDS)
    await store.run_blocking(partial(delete_pending_recordings, store))


@asynccontextmanager
async def run_maintenance(store: Store) -> AsyncIterator[None]:
    """Register this process as a worker, and run the heartbeat and retention tasks until exit."""
    timeout_seconds = store.settings.worker_timeout
    registration = WorkerRegistration(store.database, store.worker_id, timeout_seconds)
    send_heartbeat = partial(store.run_blocking, registration.send_heartbeat)
    run_task = partial(run_periodically, expected_errors=(StoreError,), health=store.task_health)
    with store.reserve_worker_id():
        try:
            await send_heartbeat()
            async with (
                run_task(HEARTBEAT_TASK_NAME, timeout_seconds / HEARTBEATS_PER_TIMEOUT, send_heartbeat),
                run_task(
                    "record retention", RETENTION_INTERVAL_SECONDS, partial(delete_expired_records, store)
                ),
            ):
                yield
        finally:
            await store.flush()
            with suppress(StoreError):  # other workers will then remove this one as dead
                await store.run_blocking(registration.unregister)
