"""Write-behind queue.

One thread writes rows in batches, and retains them while the database is unavailable.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Executable

from hookflash.store.database import Database
from hookflash.store.errors import StoreError

logger = logging.getLogger(__name__)

Row = Mapping[str, Any]

FLUSH_INTERVAL_SECONDS = 0.25
BATCH_ROWS = 2_000
MAX_BACKLOG_ROWS = 100_000
KEYED_RESERVE_ROWS = 20_000
"""Extra capacity for keyed rows, such as call summaries, which take priority over events."""


@dataclass(slots=True, eq=False)
class PendingWrite:
    statement: Executable
    row: Row | Callable[[], Row]


def _execute_writes(writes: list[PendingWrite], connection: Connection) -> None:
    rows: dict[Executable, list[Row]] = defaultdict(list)
    for write in writes:
        if callable(write.row):
            write.row = write.row()
        rows[write.statement].append(write.row)
    for statement, parameters in rows.items():
        connection.execute(statement, parameters)


class WriteBehindQueue:
    def __init__(self, database: Database) -> None:
        self.last_error: str | None = None
        """The error of the last flush, or None if it succeeded."""
        self.dropped_count = 0
        self._database = database
        self._pending: dict[Hashable, PendingWrite] = {}  # oldest first
        self._pending_lock = threading.Lock()
        self._flush_lock = threading.Lock()
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_flush_loop, name="hookflash-records", daemon=True)

    @property
    def backlog_size(self) -> int:
        return len(self._pending)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop_event.set()
        self._thread.join()
        if not self.flush():
            logger.error("%d pending writes were lost at shutdown: %s", self.backlog_size, self.last_error)

    def enqueue_write(self, write: PendingWrite, key: Hashable | None) -> None:
        limit = MAX_BACKLOG_ROWS if key is None else MAX_BACKLOG_ROWS + KEYED_RESERVE_ROWS
        with self._pending_lock:
            self._pending.pop(key, None)
            if len(self._pending) < limit:
                self._pending[write if key is None else key] = write
            else:
                self.dropped_count += 1

    def get_pending_write(self, key: Hashable) -> PendingWrite | None:
        return self._pending.get(key)

    def flush(self) -> bool:
        """Write all pending rows. Return False if the database is unavailable."""
        with self._flush_lock:
            try:
                for _ in range(0, self.backlog_size, BATCH_ROWS):
                    self._write_batch()
            except StoreError as error:
                if self.last_error is None:
                    logger.error("database write failed; buffering records in memory: %s", error)
                self.last_error = str(error)
                return False
            if self.last_error is not None:
                logger.warning("database writes resumed; %d rows dropped in total", self.dropped_count)
                self.last_error = None
            return True

    def flush_keys(self, keys: Sequence[Hashable], lock_timeout: float) -> None:
        """Write the pending rows of `keys` ahead of the backlog. Raise `StoreError` if that fails."""
        if not self._flush_lock.acquire(timeout=lock_timeout):
            raise StoreError(f"the database did not finish an earlier write within {lock_timeout:g} s")
        try:
            batch = {key: write for key in keys if (write := self._pending.get(key))}
            if batch:
                self._database.write(partial(_execute_writes, list(batch.values())))
                self._remove_written(batch)
        finally:
            self._flush_lock.release()

    def _run_flush_loop(self) -> None:
        while not self._stop_event.wait(FLUSH_INTERVAL_SECONDS):
            self.flush()

    def _write_batch(self) -> None:
        with self._pending_lock:
            batch = dict(islice(self._pending.items(), BATCH_ROWS))
        self._write_with_bisection(list(batch.values()))
        self._remove_written(batch)

    def _remove_written(self, batch: Mapping[Hashable, PendingWrite]) -> None:
        with self._pending_lock:
            for key, write in batch.items():
                if self._pending.get(key) is write:  # otherwise a newer write has replaced it
                    del self._pending[key]

    def _write_with_bisection(self, writes: list[PendingWrite]) -> None:
        """Write `writes`. If a row is rejected, bisect the batch so that only that row is dropped."""
        try:
            self._database.write(partial(_execute_writes, writes))
        except StoreError:
            raise
        except Exception as error:
            if len(writes) == 1:
                self.dropped_count += 1
                logger.error("dropped a record that cannot be stored (%s)", type(error).__name__)
                return
            self._write_with_bisection(writes[: len(writes) // 2])
            self._write_with_bisection(writes[len(writes) // 2 :])
