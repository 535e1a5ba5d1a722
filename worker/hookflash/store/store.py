"""The asynchronous interface to the database."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Self, TypeVar

from sqlalchemy import Executable, Insert, Table

from hookflash.graph.errors import AuthorError
from hookflash.settings import read_settings
from hookflash.store.checkpoints import StoredCheckpoints
from hookflash.store.database import Database, Query
from hookflash.store.errors import StoreError
from hookflash.store.migrate import migrate_database
from hookflash.store.redaction import RedactionPolicy
from hookflash.store.settings import StoreSettings
from hookflash.store.workers import remove_dead_workers
from hookflash.store.write_behind import PendingWrite, Row, WriteBehindQueue
from hookflash.tasks import TaskHealth

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Store:
    def __init__(
        self, settings: StoreSettings | None = None, *, redact: Callable[[str], str] | None = None
    ) -> None:
        self.settings = settings or read_settings(StoreSettings)
        self.worker_id = secrets.token_hex(6)
        self._is_worker_id_reserved = False
        self.redaction = RedactionPolicy(self.settings.transcripts, redact)
        self.database = Database(self.settings)
        self.writer = WriteBehindQueue(self.database)
        self.checkpoints = StoredCheckpoints(self)
        self.task_health = TaskHealth()
        """Tracks the background tasks that use this store."""
        # Dedicated pools, so that writes waiting for a lock block neither reads nor model inference.
        self._write_executor = ThreadPoolExecutor(4, "hookflash-write")
        self._read_executor = ThreadPoolExecutor(4, "hookflash-read")

    async def __aenter__(self) -> Self:
        try:
            await asyncio.to_thread(self._open)
        except BaseException:
            self.database.engine.dispose()
            raise
        self.writer.start()
        return self

    async def __aexit__(self, *_error: object) -> None:
        await asyncio.to_thread(self._close)

    async def write(self, query: Query[T]) -> T:
        """Run `query` in one write transaction."""
        return await self.run_blocking(lambda: self.database.write(query))

    async def read(self, query: Query[T]) -> T:
        """Run a `query` that only reads. It does not wait for writers."""
        return await asyncio.get_running_loop().run_in_executor(
            self._read_executor, self.database.read, query
        )

    async def run_blocking(self, function: Callable[[], T]) -> T:
        """Run `function`, which uses `database` directly, on a write thread."""
        return await asyncio.get_running_loop().run_in_executor(self._write_executor, function)

    def enqueue_write(
        self, statement: Executable, row: Row | Callable[[], Row], key: Hashable | None = None
    ) -> None:
        """Queue a write for the writer thread.

        A later write with the same `key` replaces it. A callable `row` is evaluated on that thread.
        """
        self.writer.enqueue_write(PendingWrite(statement, row), key)

    async def flush(self) -> bool:
        return await self.run_blocking(self.writer.flush)

    def build_upsert(self, table: Table) -> Insert:
        return self.database.build_upsert(table)

    def build_insert_ignore(self, table: Table) -> Insert:
        return self.database.build_insert_ignore(table)

    @contextmanager
    def reserve_worker_id(self) -> Iterator[None]:
        """Reserve `worker_id` for one `CallHost`. Raise `AuthorError` if it is already reserved."""
        if self._is_worker_id_reserved:
            raise AuthorError("a Store serves one CallHost at a time; open a separate Store for each")
        self._is_worker_id_reserved = True
        try:
            yield
        finally:
            self._is_worker_id_reserved = False

    def _open(self) -> None:
        try:
            migrate_database(self.database)
        except OSError as error:
            raise StoreError(f"cannot open the database: {error}; check HOOKFLASH_DATA_DIR") from error
        try:
            remove_dead_workers(self.database)
        except (StoreError, OSError) as error:  # not fatal: records can still be read
            logger.warning("failed to remove dead workers: %s", error)

    def _close(self) -> None:
        self._write_executor.shutdown()
        self._read_executor.shutdown()
        self.writer.stop()
        self.database.engine.dispose()
