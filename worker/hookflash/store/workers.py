"""Worker registration, and detection and cleanup of dead workers.

With SQLite, all workers are on one machine and each holds a file lock, which the operating system releases
when the process dies. With PostgreSQL, a worker is dead when its heartbeat has expired.
"""

import logging
import threading
import time
from functools import partial
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import ColumnElement, Connection, Double, case, cast, delete, func, literal, select, update

from hookflash.store.database import Database
from hookflash.store.tables import calls, events, workers

logger = logging.getLogger(__name__)


def _create_file_lock(database_file: Path, worker_id: str) -> BaseFileLock:
    return FileLock(f"{database_file}-worker-{worker_id}", mode=0o600, blocking=False, thread_local=False)


def _remove_lock(lock: BaseFileLock) -> None:
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)


def _is_lock_held(database_file: Path, worker_id: str) -> bool:
    lock = _create_file_lock(database_file, worker_id)
    try:
        lock.acquire()
    except Timeout:
        return True
    _remove_lock(lock)
    return False


def _build_current_time(database: Database) -> ColumnElement[float]:
    """Return the current time.

    With PostgreSQL it is the server's, so clock skew between workers is harmless.
    """
    return literal(time.time()) if database.file else cast(func.extract("epoch", func.now()), Double)


def _remove_worker(connection: Connection, worker_id: str) -> None:
    """Delete the worker, and end each of its live calls at the later of its last event and last heartbeat."""
    seen_at = connection.scalar(delete(workers).where(workers.c.id == worker_id).returning(workers.c.seen_at))
    if seen_at is None:
        return  # another process already removed it
    newest_event_at = select(func.max(events.c.at)).where(events.c.call_id == calls.c.id).scalar_subquery()
    last_activity_at = func.coalesce(newest_event_at, calls.c.started_at)
    result = connection.execute(
        update(calls)
        .where(calls.c.status == "live", calls.c.worker == worker_id)
        .values(
            status="cut",
            end_reason="worker_lost",
            ended_at=case((last_activity_at > seen_at, last_activity_at), else_=seen_at),
        )
    )
    if result.rowcount:
        logger.warning("worker %s is dead; %d of its calls are marked as cut", worker_id, result.rowcount)


def remove_dead_workers(database: Database, heartbeat_timeout: float | None = None) -> None:
    """Remove workers whose file lock is free (SQLite) or whose heartbeat has expired (PostgreSQL).

    With PostgreSQL, nothing is removed if `heartbeat_timeout` is None.
    """
    if (file := database.file) is not None:
        worker_ids = database.read(lambda connection: connection.scalars(select(workers.c.id)).all())
        dead_worker_ids = [worker_id for worker_id in worker_ids if not _is_lock_held(file, worker_id)]
    elif heartbeat_timeout is not None:
        expired_workers = select(workers.c.id).where(
            workers.c.seen_at < _build_current_time(database) - heartbeat_timeout
        )
        dead_worker_ids = database.read(lambda connection: list(connection.scalars(expired_workers)))
    else:
        return
    for worker_id in dead_worker_ids:
        database.write(partial(_remove_worker, worker_id=worker_id))


class WorkerRegistration:
    """This process's row in `workers`. All methods block."""

    def __init__(self, database: Database, worker_id: str, timeout_seconds: float) -> None:
        self._database = database
        self._worker_id = worker_id
        self._timeout_seconds = timeout_seconds
        self._file_lock = _create_file_lock(database.file, worker_id) if database.file else None
        self._last_heartbeat_at = self._healthy_since = time.monotonic()
        self._is_unregistered = False
        self._state_lock = threading.Lock()  # a heartbeat may be in progress when `unregister` is called

    def send_heartbeat(self) -> None:
        """Update this worker's heartbeat, and remove dead workers."""
        with self._state_lock:
            if self._is_unregistered:
                return
            if self._file_lock and not self._file_lock.is_locked:
                self._file_lock.acquire()
            statement = self._database.build_upsert(workers).values(
                id=self._worker_id, seen_at=_build_current_time(self._database)
            )
            self._database.write(lambda connection: connection.execute(statement))
        now = time.monotonic()
        if now - self._last_heartbeat_at > self._timeout_seconds / 2:
            # A database outage also blocked other workers' heartbeats. Allow them a full timeout to resume.
            self._healthy_since = now
        self._last_heartbeat_at = now
        is_healthy = now - self._healthy_since >= self._timeout_seconds
        remove_dead_workers(self._database, self._timeout_seconds if is_healthy else None)

    def unregister(self) -> None:
        with self._state_lock:
            self._is_unregistered = True
        try:
            self._database.write(partial(_remove_worker, worker_id=self._worker_id))
        finally:
            if self._file_lock:
                _remove_lock(self._file_lock)
