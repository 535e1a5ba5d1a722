import re
import time
from functools import partial

import pytest
from sqlalchemy import insert, select, update

from hookflash.graph.app import App
from hookflash.graph.events import (
    ErrorEvent,
    EscalationEvent,
    FieldEvent,
    SayEvent,
    TimingEvent,
    ToolEvent,
    UserEvent,
)
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store import deletion
from hookflash.store.desk_tables import callbacks
from hookflash.store.errors import ConflictError
from hookflash.store.files import get_recording_path
from hookflash.store.maintenance import delete_expired_records
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.store.tables import calls, checkpoints
from tests.support.polling import wait_until
from tests.support.stored_calls import (
    FakeCall,
    dump_stored_data,
    get_call_record,
    list_call_ids,
    on_both_databases,
)

pytestmark = pytest.mark.realtime

CARD = "4111111111111111"


def emit_sensitive_data(store, call, words=CARD):
    call.emit(
        UserEvent(f"it is {words}"),
        SayEvent(f"I heard {words}", "billing"),
        FieldEvent("billing", "card", int(words)),
        ToolEvent("billing", "charge", {"name": [words]}, f"charged {words}", False, 12),
        EscalationEvent("handed_back", "support", f"card {words}", {"note": words, "waitMs": 7}),
        ErrorEvent("tool", f"bad card {words}"),
        TimingEvent("billing", 60, 10, 20, 30),
    )
    snapshot = {
        "history": [{"id": "item_1111", "role": "user", "content": [f"it is {words}"]}],
        "stack": [
            {"agent": "billing", "fields": {"values": {"card": words, "plan": "gold"}, "summary": words}}
        ],
        "state": {"verified": True},
    }
    store.checkpoints.save(f"thread of {call.id}", call.id, snapshot)
    return call


async def insert_callback(store, call, number, closed_at=None):
    row = {"id": call.id, "call_id": call.id, "queue": "q", "number": number, "reason": "", "why": "asked"}
    row |= {"summary": "", "created_at": 0, "closed_at": closed_at}
    await store.write(lambda c: c.execute(insert(callbacks), row))


async def test_without_transcripts_no_text_is_stored_but_the_timeline_is():
    async with (
        Store(StoreSettings(transcripts=False)) as store,
        CallObserverFactory(store, App()) as recorder,
    ):
        call = emit_sensitive_data(store, FakeCall(recorder)).end()
        stored = await dump_stored_data(store)
        assert CARD not in stored and "heard" not in stored and "gold" not in stored
        tool, escalation, _, timing = (await get_call_record(store, call.id))["events"][3:]
        assert (tool["name"], escalation["detail"], timing["thinkMs"]) == ("charge", {"waitMs": 7}, 20)
        snapshot = await store.checkpoints.load(f"thread of {call.id}")
        assert snapshot == {
            "history": [],
            "state": {"verified": True},
            "stack": [{"agent": "billing", "fields": {}}],
        }


async def test_the_redaction_hook_sees_all_text_before_it_is_stored(store):
    async with CallObserverFactory(store, App(redact=partial(re.sub, r"\d{4,}", "#"))) as recorder:
        call = emit_sensitive_data(store, FakeCall(recorder, name=CARD)).end()
    assert CARD not in await dump_stored_data(store)
    assert (await get_call_record(store, call.id))["events"][0]["text"] == "it is #"
    snapshot = await store.checkpoints.load(f"thread of {call.id}")
    assert snapshot["history"] == [{"id": "item_1111", "role": "user", "content": ["it is #"]}]
    assert snapshot["stack"][0]["fields"] == {"values": {"plan": "gold"}, "summary": "#"}


@pytest.mark.parametrize("hook", [lambda text: {}[text], lambda text: None])
async def test_text_is_withheld_when_the_hook_fails(store, caplog, hook):
    async with CallObserverFactory(store, App(redact=hook)) as recorder:
        call = emit_sensitive_data(store, FakeCall(recorder)).end()
    assert (await get_call_record(store, call.id))["events"][0]["text"] == "[redaction failed]"
    assert "App.redact" in caplog.text
    assert CARD not in await dump_stored_data(store) + caplog.text


@on_both_databases
async def test_erasing_a_caller_deletes_all_and_only_their_data():
    async with Store(StoreSettings(record_audio=True)) as store:
        async with CallObserverFactory(store, App()) as recorder:
            by_phone = [FakeCall(recorder, number) for number in ("+14155550100", "415-555-0100")]
            by_browser = FakeCall(recorder)
            for call in (*by_phone, by_browser):
                emit_sensitive_data(store, call).end()
            other = emit_sensitive_data(store, FakeCall(recorder, "+14155550199"), "5500000000000004").end()
        await insert_callback(store, by_browser, "(415) 555 0100")
        await insert_callback(store, other, "+14155550199")
        assert CARD in await dump_stored_data(store)

        counts = await store.run_blocking(
            partial(deletion.erase_caller, store, "1 415 555 0100", "US", "dana")
        )

        assert counts == {"calls": 3, "callbacks": 1, "live": 0}
        stored = await dump_stored_data(store)
        assert [trace for trace in (CARD, "5550100", "555 0100", by_browser.id) if trace in stored] == []
        data_dir = store.settings.data_dir
        assert list(data_dir.rglob("*.wav")) == [get_recording_path(data_dir, other.id)]
        assert len((await get_call_record(store, other.id))["events"]) == 7
        assert await store.checkpoints.load(f"thread of {other.id}")


async def test_a_live_call_is_not_deleted_and_is_reported(store, recorder):
    call = FakeCall(recorder, "+14155550100").emit_turn("still here")
    with pytest.raises(ConflictError, match="still live"):
        await store.run_blocking(partial(deletion.delete_call, store, call.id, "dana"))
    counts = await store.run_blocking(partial(deletion.erase_caller, store, "+14155550100", "US", "dana"))
    assert (counts["calls"], counts["live"], await list_call_ids(store)) == (0, 1, [call.id])


async def test_a_recording_on_another_workers_disk_is_deleted_by_that_worker(postgres_url, tmp_path):
    worker_settings = StoreSettings(database_url=postgres_url, data_dir=tmp_path / "far", record_audio=True)
    async with Store(worker_settings) as worker, Store(StoreSettings(database_url=postgres_url)) as console:
        async with CallObserverFactory(worker, App()) as recorder:
            call = FakeCall(recorder).end()
        await console.run_blocking(partial(deletion.delete_call, console, call.id, "dana"))
        assert get_recording_path(tmp_path / "far", call.id).exists()
        await delete_expired_records(worker)
        assert not get_recording_path(tmp_path / "far", call.id).exists()


@on_both_databases
async def test_retention_deletes_what_is_old_and_only_when_it_is_set(monkeypatch):
    monkeypatch.setattr(deletion, "BATCH_CALLS", 2)
    expired_time = time.time() - 31 * 86_400
    async with Store(StoreSettings(record_audio=True)) as store:
        async with CallObserverFactory(store, App()) as recorder:
            old = [emit_sensitive_data(store, FakeCall(recorder)).end() for _ in range(3)]
            store.checkpoints.save("a chat with no call record", "chat", {"history": [CARD]})
            await store.flush()
            await store.write(
                lambda c: c.execute(update(calls).values(started_at=expired_time, ended_at=expired_time))
            )
            await store.write(lambda c: c.execute(update(checkpoints).values(saved_at=expired_time)))
            new = emit_sensitive_data(store, FakeCall(recorder), "5500000000000004").end()
        await insert_callback(store, old[0], "closed", closed_at=expired_time)
        await insert_callback(store, old[1], "still open")
        await delete_expired_records(store)
        assert len(await list_call_ids(store)) == 4

    async with Store(StoreSettings(retention_days=30)) as store, CallObserverFactory(store, App()):
        await wait_until(lambda: len(list(store.settings.data_dir.rglob("*.wav"))) == 1)
        await store.run_blocking(store.database.truncate_journal)
        assert await list_call_ids(store) == [new.id]
        assert CARD not in await dump_stored_data(store)
        assert await store.checkpoints.load(f"thread of {new.id}")
        assert await store.read(lambda c: c.scalars(select(callbacks.c.number)).all()) == ["still open"]
