"""Migrates a database to the current schema. Safe to run from several processes at once."""

from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, func, inspect, select, text

from hookflash.store.database import Database
from hookflash.store.errors import StoreError

HEAD = "0003"
"""The latest revision. It is duplicated here so that start-up imports Alembic only when it has to migrate."""
MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "hookflash_version"
POSTGRES_ADVISORY_LOCK_ID = int.from_bytes(b"hookflsh")


def migrate_database(database: Database) -> None:
    database.create_file()
    if database.file is None:
        if database.read(_read_revision) != HEAD:
            database.write(_upgrade_schema)
        return
    # Changing the journal mode fails immediately if another process has the file open, hence the lock.
    with FileLock(f"{database.file}-setup", mode=0o600):
        if database.read(_read_revision) != HEAD:
            with database.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            database.write(_upgrade_schema)


def _read_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))  # type: ignore[no-any-return]


def _upgrade_schema(connection: Connection) -> None:
    from alembic import command, config, util

    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(POSTGRES_ADVISORY_LOCK_ID)))
    alembic_config = config.Config(attributes={"connection": connection})
    alembic_config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(alembic_config, HEAD)
    except util.CommandError as error:
        raise StoreError(f"the database was written by a newer hookflash: {error}") from error
