import asyncio
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from hookflash.graph.app import App
from hookflash.graph.errors import AuthorError
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store import migrate
from hookflash.store.errors import StoreError
from hookflash.store.schema import metadata
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from tests.support.stored_calls import FakeCall, dump_stored_data, on_both_databases

pytestmark = pytest.mark.realtime

OPEN_ON_SIGNAL = """
import asyncio, sys, alembic.command
from hookflash.store.store import Store
from hookflash.store.users import issue_first_link_token

async def main():
    store = Store()
    print(flush=True)
    sys.stdin.read()
    async with store:
        assert await store.write(issue_first_link_token)

asyncio.run(main())
"""


@on_both_databases
async def test_the_migrations_create_exactly_the_declared_tables(store):
    def get_schema_differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": migrate.VERSION_TABLE})
        for name, table in metadata.tables.items():  # Alembic does not compare primary keys
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()
        return compare_metadata(context, metadata)

    assert "callbacks" in metadata.tables
    assert await store.read(get_schema_differences) == []
    assert ScriptDirectory(str(migrate.MIGRATIONS)).get_heads() == [migrate.HEAD]


@on_both_databases
async def test_two_processes_can_create_the_database_concurrently():
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    processes = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", OPEN_ON_SIGNAL, **pipes) for _ in "ab"
    ]
    for process in processes:
        await process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [await process.wait() for process in processes] == [0, 0]


async def test_a_database_of_a_newer_version_is_refused(store):
    await store.write(lambda c: c.execute(text(f"UPDATE {migrate.VERSION_TABLE} SET version_num = '9999'")))
    with pytest.raises(StoreError, match="newer hookflash"):
        await Store().__aenter__()


async def test_a_damaged_file_is_reported_and_not_modified(tmp_path):
    file = tmp_path / "hookflash.db"
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"hookflash\.db: file is not a database"):
        await Store(StoreSettings(data_dir=tmp_path)).__aenter__()
    assert file.read_bytes() == b"not a database" * 100


async def test_two_hosts_cannot_share_a_worker_id(store, recorder):
    with pytest.raises(AuthorError, match="one CallHost"):
        await CallObserverFactory(store, App()).__aenter__()


async def test_only_the_owner_can_read_the_files():
    async with Store(StoreSettings(record_audio=True)) as store:
        async with CallObserverFactory(store, App()) as recorder:
            FakeCall(recorder).emit_turn("hello").end()
        paths = [store.settings.data_dir, *store.settings.data_dir.rglob("*")]
        assert {".db", ".db-wal", ".wav"} <= {path.suffix for path in paths}
        assert [path for path in paths if path.stat().st_mode & 0o077 and path.name != ".gitignore"] == []


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@localhost/x", "must be postgresql://"),
        ("DATABASE_URL", "hunter2", "must be postgresql://"),
        ("DATABASE_URL", "sqlite://", "must be postgresql://"),
        ("RETENTION_DAYS", "0", "HOOKFLASH_RETENTION_DAYS: Input should be greater than 0"),
        ("TRANSCRIPTS", "perhaps", "HOOKFLASH_TRANSCRIPTS"),
        ("WEBHOOK_URL", "http://localhost/hunter2", "needs HOOKFLASH_WEBHOOK_SECRET"),
        ("WEBHOOK_SECRET", "hunter2", "HOOKFLASH_WEBHOOK_SECRET"),
    ],
)
def test_a_bad_setting_is_named_but_not_quoted(monkeypatch, name, value, expected_message):
    monkeypatch.setenv(f"HOOKFLASH_{name}", value)
    with pytest.raises(AuthorError, match=expected_message) as caught:
        Store()
    assert "hunter2" not in str(caught.value)


@on_both_databases
async def test_a_checkpoint_is_read_back_at_once_and_after_a_restart():
    async with Store() as store:
        assert await store.checkpoints.load("thread-secret") is None
        for step in ("first", "second"):
            store.checkpoints.save("thread-secret", "call", {"step": step, "odd": "\0\ud800"})
            assert (await store.checkpoints.load("thread-secret"))["step"] == step
    async with Store() as store:
        assert await store.checkpoints.load("thread-secret") == {"step": "second", "odd": "\0\ud800"}
        assert await store.checkpoints.load("another") is None
        assert "thread-secret" not in await dump_stored_data(store)
