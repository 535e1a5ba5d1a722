import csv
import io
import json
from functools import partial

import pytest
from sqlalchemy import update

from hookflash.graph.events import (
    CloseEvent,
    ErrorEvent,
    EscalationEvent,
    FieldEvent,
    HandoffCompletedEvent,
)
from hookflash.store import history
from hookflash.store.caller_key import normalize_caller_number
from hookflash.store.export import export_calls
from hookflash.store.history import CallQuery
from hookflash.store.tables import calls
from tests.support.polling import wait_until
from tests.support.stored_calls import FakeCall, get_call_record, list_call_ids, list_calls, on_both_databases

pytestmark = pytest.mark.realtime


@on_both_databases
async def test_a_call_is_readable_while_live_and_summarized_when_it_ends(store, recorder):
    call = FakeCall(recorder, "+14155550100").emit_turn("my bill is wrong")
    # No explicit flush: the writer's periodic flush stores the events.
    assert len(await wait_until(lambda: store.read(partial(history.read_events, call_id=call.id)))) <= 3
    [live] = await list_calls(store, status="live")
    assert (live["agent"], live["worker"], live["endedAt"]) == ("front_desk", store.worker_id, None)

    call.emit(HandoffCompletedEvent("billing", "success", 5), HandoffCompletedEvent("vault", "rejected", 0))
    call.emit_turn("a person please", "billing").emit(
        ErrorEvent("tool", "broke"), CloseEvent("caller_hangup")
    )
    call.emit(EscalationEvent("abandoned", "support")).end()
    await store.flush()

    page = await store.read(partial(history.get_timeline, call_id=call.id, after=3))
    assert [event["seq"] for event in page["events"]] == list(range(4, 12))
    expected = {"status": "ended", "endReason": "caller_hangup", "path": ["front_desk", "billing"]}
    expected |= {"turns": 2, "handoffs": 1, "errors": 1, "queue": "support"}
    assert page["call"].items() >= expected.items()


@on_both_databases
async def test_search_and_filters(store, recorder):
    one = FakeCall(recorder, "(415) 555-0100", "Zoë").emit_turn("The Straße was FLOODED", "claims").end()
    two = FakeCall(recorder, "+442079460000").emit_turn("請求書が違います 100% wrong", "claims_desk")
    two.emit(FieldEvent("claims_desk", "invoice", 4071), EscalationEvent("queued", "support"))
    started = (await get_call_record(store, two.id))["call"]["startedAt"]
    for filters, expected in [
        ({}, [two, one]),
        ({"q": "flood STRASSE"}, [one]),
        ({"q": "flooded wrong"}, []),
        ({"q": "ZOË"}, [one]),
        ({"q": "請求書"}, [two]),
        ({"q": "invoice' OR 1=1 --"}, []),
        ({"q": "%"}, []),
        ({"q": "4071 wrong"}, [two]),
        ({"q": "555-0100 zoë"}, [one]),
        ({"q": one.id[:12]}, [one]),
        ({"number": "+1 415 555 0100"}, [one]),
        ({"number": "555 0100"}, []),
        ({"agent": "claims"}, [one]),
        ({"escalated": True}, [two]),
        ({"escalated": False, "status": "ended"}, [one]),
        ({"since": started}, [two]),
        ({"until": started}, [one]),
    ]:
        assert await list_call_ids(store, **filters) == [call.id for call in expected], filters


@on_both_databases
async def test_pages_neither_skip_nor_repeat_when_calls_tie_or_arrive(store, recorder):
    created = [FakeCall(recorder).end().id for _ in range(7)]
    await store.flush()
    await store.write(lambda c: c.execute(update(calls).values(started_at=1_700_000_000.1234567)))
    received, cursor = [], None
    for _ in range(3):
        page = await store.read(partial(history.list_calls, query=CallQuery(limit=3, cursor=cursor)))
        received += [call["id"] for call in page["calls"]]
        cursor = page["next"]
        FakeCall(recorder).end()
        await store.flush()
    assert (sorted(received), cursor) == (sorted(created), None)


@on_both_databases
async def test_text_that_a_database_would_refuse_is_kept(store, recorder):
    call = FakeCall(recorder, "a\0b", "\ud800").emit_turn("nul \0 and 😀").end()
    assert (await get_call_record(store, call.id))["events"][1]["text"] == "nul \0 and 😀"
    assert await list_call_ids(store, q="nul \0", agent=None) == [call.id]
    assert store.writer.dropped_count == 0


async def export_bytes(store, export_format, **filters):
    await store.flush()
    return b"".join([chunk async for chunk in export_calls(store, CallQuery(**filters), export_format, "US")])


async def test_an_export_has_every_page(store, recorder):
    created = [FakeCall(recorder).emit_turn(f"call {n}").end().id for n in range(5)]
    records = [json.loads(line) for line in (await export_bytes(store, "jsonl", limit=2)).splitlines()]
    assert [record["call"]["id"] for record in records] == created[::-1]
    assert records[0]["events"][1]["text"] == "call 4"
    assert (await export_bytes(store, "csv", limit=2)).count(b"endReason") == 1


@pytest.mark.parametrize("delimiter", ",;")
async def test_no_cell_of_a_csv_export_is_a_formula(store, recorder, delimiter):
    for words in ("=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", 'x";=1', "x;=1", 'x",=1', "x\n=1"):
        FakeCall(recorder, words, words).emit_turn(words).end()
    text = (await export_bytes(store, "csv")).decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))
    assert len(rows) > 11
    assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))] == []
    assert "caller: x\\n=1\nfront_desk: Noted." in text


@pytest.mark.parametrize(
    ("written", "region", "key"),
    [
        ("415.555.0100", "US", "+14155550100"),
        ("14155550100", "US", "+14155550100"),
        ("020 7946 0000", "GB", "+442079460000"),
        ("442079460000", "US", "+442079460000"),
        ("1001", "US", "1001"),
        ("Alice", "US", "alice"),
    ],
)
def test_one_caller_has_one_key(written, region, key):
    assert normalize_caller_number(written, region) == key
