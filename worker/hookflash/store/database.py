"""Blocking database access. All differences between SQLite and PostgreSQL queries are handled here."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.event import listen

from hookflash.graph.errors import AuthorError
from hookflash.store.errors import StoreError
from hookflash.store.files import create_private_file, make_private_directory
from hookflash.store.settings import StoreSettings

T = TypeVar("T")
Query = Callable[[Connection], T]

LOCK_TIMEOUT_SECONDS = 2
POSTGRES_CONNECTION_DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "10000"}
"""Without these timeouts, an unreachable server blocks a thread for minutes."""


def get_database_url(settings: StoreSettings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.absolute() / "hookflash.db"))
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(
                drivername="postgresql+psycopg", query={**POSTGRES_CONNECTION_DEFAULTS, **url.query}
            )
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise AuthorError("HOOKFLASH_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE")


def _configure_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # Database.transaction sends BEGIN itself
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA secure_delete = ON")


def _create_engine(url: URL) -> Engine:
    if url.drivername == "sqlite":
        engine = create_engine(url, hide_parameters=True, connect_args={"timeout": LOCK_TIMEOUT_SECONDS})
        listen(engine, "connect", _configure_sqlite)
        return engine
    try:
        return create_engine(url, hide_parameters=True, pool_pre_ping=True)
    except ImportError as error:
        raise AuthorError(
            "HOOKFLASH_DATABASE_URL is a PostgreSQL URL, but the driver is missing: "
            "pip install 'hookflash[postgres]'"
        ) from error


@cache
def _build_insert(dialect: str, table: Table, *, replace: bool, fence: str | None = None) -> Insert:
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    if not replace:
        return statement.on_conflict_do_nothing()
    values = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    condition = table.c[fence] <= statement.excluded[fence] if fence else None
    return statement.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=values, where=condition
    )


class Database:
    def __init__(self, settings: StoreSettings) -> None:
        url = get_database_url(settings)
        self.file = Path(url.database).resolve() if url.drivername == "sqlite" and url.database else None
        """The SQLite file, or None for PostgreSQL."""
        self.engine = _create_engine(url)

    def create_file(self) -> None:
        """Create the SQLite file with mode 0600, which its journal inherits. SQLite's default is 0644."""
        if self.file is not None:
            make_private_directory(self.file.parent)
            with suppress(FileExistsError):
                create_private_file(self.file).close()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.IntegrityError, exc.DataError):
            raise  # caused by the row, so a retry cannot succeed
        except exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise StoreError(f"cannot use {self.file or 'the PostgreSQL database'}: {cause}") from error

    def _run_transaction(self, query: Query[T], sqlite_begin_statement: str) -> T:
        with self.connect() as connection, connection.begin():
            if self.file is not None:
                connection.exec_driver_sql(sqlite_begin_statement)
            return query(connection)

    def write(self, query: Query[T]) -> T:
        # Take the write lock first: SQLite does not wait when it upgrades a read transaction.
        return self._run_transaction(query, "BEGIN IMMEDIATE")

    def read(self, query: Query[T]) -> T:
        return self._run_transaction(query, "BEGIN")

    def build_upsert(self, table: Table) -> Insert:
        return _build_insert(self.engine.name, table, replace=True)

    def build_fenced_upsert(self, table: Table, column_name: str) -> Insert:
        """Return an upsert that keeps the existing row if its `column_name` is greater than the new row's."""
        return _build_insert(self.engine.name, table, replace=True, fence=column_name)

    def build_insert_ignore(self, table: Table) -> Insert:
        return _build_insert(self.engine.name, table, replace=False)

    def truncate_journal(self) -> None:
        """Truncate SQLite's write-ahead log, which contains copies of deleted rows."""
        if self.file is not None:
            with self.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
