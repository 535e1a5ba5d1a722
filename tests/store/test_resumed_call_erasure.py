"""Deletion of calls that were resumed, and so have several records."""

import asyncio

import pytest
from sqlalchemy import update

from hookflash import Agent, App, Gather
from hookflash.desk.host import CallHost
from hookflash.lines.text import TextLine
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store import deletion
from hookflash.store.errors import ConflictError
from hookflash.store.store import Store
from hookflash.store.tables import calls
from tests.store.test_privacy import insert_callback
from tests.support.polling import wait_until
from tests.support.stored_calls import FakeCall, dump_stored_data, list_call_ids, on_both_databases

pytestmark = [pytest.mark.realtime, on_both_databases]


@pytest.fixture
async def store():
    async with Store() as store:
        yield store


@pytest.fixture
async def add_part(store):
    def add_part(thread_id, text):
        call = FakeCall(observer_factory).emit_turn(text)
        store.checkpoints.save(thread_id, call.id, {"history": []})
        return call

    async with CallObserverFactory(store, App()) as observer_factory:
        yield add_part


@pytest.mark.parametrize("is_by_number", [True, False])
async def test_every_part_is_deleted(store, add_part, is_by_number):
    parts = [add_part("resumed", text).end() for text in ("I am Zebediah", "call me", "still Zebediah")]
    unrelated = add_part("unrelated", "hello").end()
    await insert_callback(store, parts[1], "+14155550100")
    if is_by_number:
        counts = await store.run_blocking(lambda: deletion.erase_caller(store, "415 555 0100", "US", "sam"))
    else:
        counts = await store.run_blocking(lambda: deletion.delete_call(store, parts[0].id, "sam"))
    assert (counts["calls"], counts["callbacks"]) == (3, 1)
    assert await list_call_ids(store) == [unrelated.id]
    assert "zebediah" not in await dump_stored_data(store)


async def test_call_with_a_live_part_is_not_deleted(store, add_part):
    first, second = add_part("resumed", "one").end(), add_part("resumed", "two")
    with pytest.raises(ConflictError, match=second.id):
        await store.run_blocking(lambda: deletion.delete_call(store, first.id, "sam"))
    second.end()


async def test_parts_stay_linked_after_the_first_expires(store, add_part):
    first, second, _ = [add_part("resumed", "hello").end() for _ in range(3)]
    await store.flush()
    backdate = update(calls).where(calls.c.id == first.id).values(started_at=0, ended_at=1)
    await store.write(lambda connection: connection.execute(backdate))
    await store.run_blocking(lambda: deletion.delete_expired_batch(store, 1))
    assert (await store.run_blocking(lambda: deletion.delete_call(store, second.id, "sam")))["calls"] == 2


async def test_parts_of_a_real_resumed_call_are_linked(store):
    agent = Agent(
        "front", gather=[Gather("name", "Your name?", type="name"), Gather("age", "Age?", type=int)]
    )
    async with CallHost(agent, store=store, llm=False) as host:
        for call_id, text in (("first", "Zebediah Smith"), ("second", None)):
            line = TextLine()
            answer = asyncio.create_task(host.answer(line, thread_id="resumed", call_id=call_id))
            await wait_until(lambda: host.calls)
            await host.calls[call_id].session.wait_idle()
            if text:
                line.type(text)
                await host.calls[call_id].session.wait_idle()
            line.ended("connection_lost")
            await answer
    assert "zebediah" in await dump_stored_data(store)
    assert (await store.run_blocking(lambda: deletion.delete_call(store, "second", "sam")))["calls"] == 2
    assert "zebediah" not in await dump_stored_data(store)
