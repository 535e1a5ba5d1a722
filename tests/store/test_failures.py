import asyncio
import sys
import wave
from pathlib import Path

import pytest
from sqlalchemy import event, insert, select

from hookflash.graph.app import App
from hookflash.graph.events import UserEvent
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store import write_behind
from hookflash.store.files import get_recording_path
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.store.tables import events, workers
from tests.support.polling import wait_until
from tests.support.stored_calls import (
    FakeCall,
    get_call_record,
    list_call_ids,
    list_calls,
    lock_database,
    on_both_databases,
)

pytestmark = [pytest.mark.realtime, pytest.mark.usefixtures("short_lock_timeout")]


@on_both_databases
async def test_after_kill_9_the_records_open_and_the_call_is_marked_cut(monkeypatch):
    monkeypatch.setenv("HOOKFLASH_RECORD_AUDIO", "true")
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "tests.store.killable_worker", stdout=-1, cwd=Path(__file__).parents[2]
    )
    try:
        await worker.stdout.readline()
        async with Store() as cli_store:
            await wait_until(lambda: list_call_ids(cli_store, q="turn 60", id="going"))
        async with Store() as cli_store:
            assert await list_call_ids(cli_store, status="live") == ["going"]
    finally:
        worker.kill()
        await worker.communicate()

    async with Store(StoreSettings(worker_timeout=0.4)) as store:
        if store.database.file:
            assert await list_call_ids(store, status="cut") == ["going"]  # at once, with no worker running
        async with CallObserverFactory(store, App()):
            [cut] = await wait_until(lambda: list_calls(store, status="cut"))
        stored = (await get_call_record(store, "going"))["events"]
        assert [event["text"] for event in stored] == [f"turn {n + 1}" for n in range(len(stored))]
        assert (cut["id"], cut["endReason"], cut["turns"]) == ("going", "worker_lost", len(stored))
        assert cut["endedAt"] >= stored[-1]["at"]
        assert await list_call_ids(store, status="ended") == ["over"]
        with wave.open(str(get_recording_path(store.settings.data_dir, "going"))) as audio:
            assert b"\x01\x01\0\0" * 320 in audio.readframes(audio.getnframes())


async def test_a_locked_database_delays_records_and_loses_none(store, recorder):
    call = FakeCall(recorder).emit_turn("before")
    await store.flush()
    async with lock_database(store):
        call.emit_turn("during").end()
        store.checkpoints.save("thread", call.id, {"step": "during"})
        assert "locked" in await wait_until(lambda: store.writer.last_error)
        assert await store.checkpoints.load("thread") == {"step": "during"}
        async with Store() as cli_store:
            assert await list_call_ids(cli_store, status="live") == [call.id]
    await wait_until(lambda: store.writer.last_error is None)
    record = await get_call_record(store, call.id)
    assert (record["call"]["status"], len(record["events"]), store.writer.dropped_count) == ("ended", 6, 0)


async def test_a_full_disk_delays_records_and_loses_none(store, recorder):
    limit = 1  # SQLite raises this to the pages in use, and then reports a full disk
    event.listen(
        store.database.engine, "checkout", lambda raw, *_: raw.execute(f"PRAGMA max_page_count = {limit}")
    )
    call = FakeCall(recorder).emit(*[UserEvent("word " * 500)] * 20).end()
    assert "disk is full" in await wait_until(lambda: store.writer.last_error)
    limit = 1_000_000
    await wait_until(lambda: store.writer.last_error is None)
    assert len((await get_call_record(store, call.id))["events"]) == 20


async def test_a_long_outage_drops_events_but_bounds_the_backlog_and_keeps_the_call_summary(
    store, recorder, monkeypatch
):
    monkeypatch.setattr(write_behind, "MAX_BACKLOG_ROWS", 20)
    monkeypatch.setattr(write_behind, "BATCH_ROWS", 7)
    async with lock_database(store):
        call = FakeCall(recorder).emit(*[UserEvent("again")] * 100).end()
        assert store.writer.backlog_size <= 21
    await wait_until(store.flush)
    record = await get_call_record(store, call.id)
    assert (record["call"]["status"], record["call"]["turns"]) == ("ended", 100)
    assert len(record["events"]) + store.writer.dropped_count == 100


@on_both_databases
async def test_a_row_that_cannot_be_stored_blocks_no_other(store, recorder):
    call = FakeCall(recorder).emit_turn("before")
    store.enqueue_write(insert(events), {"call_id": "x", "seq": 1, "at": None, "data": {}})
    call.emit_turn("after").end()
    assert len((await get_call_record(store, call.id))["events"]) == 6
    assert (store.writer.dropped_count, store.writer.last_error) == (1, None)


async def test_a_postgresql_restart_loses_nothing_and_cuts_no_call(postgres_server, postgres_url):
    # The second worker's heartbeat is slow, so it is still stale when the first checks for dead workers.
    short_timeout_settings, long_timeout_settings = (
        StoreSettings(database_url=postgres_url, worker_timeout=limit) for limit in (2, 600)
    )
    async with (
        Store(short_timeout_settings) as store,
        CallObserverFactory(store, App()),
        Store(long_timeout_settings) as other,
        CallObserverFactory(other, App()) as other_recorder,
    ):
        call = FakeCall(other_recorder).emit_turn("before")
        await asyncio.to_thread(postgres_server.stop)
        try:
            call.emit_turn("during")
            await wait_until(lambda: other.writer.last_error)
            await asyncio.sleep(2)
        finally:
            await asyncio.to_thread(postgres_server.start)
        heartbeat_query = select(workers.c.seen_at).where(workers.c.id == store.worker_id)
        for _ in range(2):  # the second heartbeat follows a check for dead workers
            last = await store.read(lambda c: c.scalar(heartbeat_query))
            await wait_until(lambda last=last: store.read(lambda c: c.scalar(heartbeat_query) > last))
        assert await store.read(lambda c: len(c.execute(select(workers)).all())) == 2
        record = await get_call_record(other, call.id)
        assert (record["call"]["status"], len(record["events"])) == ("live", 6)
