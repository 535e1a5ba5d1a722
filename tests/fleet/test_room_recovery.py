"""Recovery of rooms whose worker has no heartbeat. `test_console.py` kills a real worker."""

import json

import pytest
from sqlalchemy import insert, select

from hookflash.fleet import room_recovery as lost_rooms
from hookflash.lines.room.server import WORKER_IDENTITY_PREFIX
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.store.tables import rooms
from tests.support.polling import wait_until
from tests.support.remote_participant import create_room_token, dispatch_agent

pytestmark = pytest.mark.realtime


@pytest.fixture
async def store(livekit, tmp_path, monkeypatch):
    """The store of a node that runs room recovery, in a fleet with no worker."""
    monkeypatch.setattr(lost_rooms, "RETRY_INTERVAL_SECONDS", 0.1)
    async with (
        Store(StoreSettings(data_dir=tmp_path, worker_timeout=0.4)) as store,
        lost_rooms.run_room_recovery(store, livekit),
    ):
        yield store


async def insert_orphaned_rooms(store, *names):
    rows = [{"name": name, "worker": "dead", "claimed_until": 0} for name in names]
    await store.write(lambda connection: connection.execute(insert(rooms), rows))


async def list_room_rows(store):
    await store.flush()
    return await store.read(lambda connection: connection.execute(select(rooms)).all())


async def test_a_phone_call_that_no_worker_resumes_is_hung_up_and_not_redialed(
    store, livekit, callers, monkeypatch
):
    dispatched_metadata = []
    create = livekit.api.agent_dispatch.create_dispatch

    async def record_dispatch(request):
        dispatched_metadata.append(json.loads(request.metadata))
        return await create(request)

    phone = await callers.place_call({"to": "customer", "thread": "theirs"}, phone=True)
    monkeypatch.setattr(livekit.api.agent_dispatch, "create_dispatch", record_dispatch)
    await insert_orphaned_rooms(store, phone.room.name)
    await wait_until(lambda: phone.disconnected)
    assert dispatched_metadata == [{"thread": "theirs"}] * lost_rooms.MAX_REDISPATCH_COUNT


async def test_rooms_with_no_phone_are_deleted_and_unregistered(store, livekit, callers):
    app, empty = await callers.place_call(), await dispatch_agent(livekit)
    await insert_orphaned_rooms(store, app.room.name, empty, "deleted-long-ago")

    async def is_room_table_empty():
        return not await list_room_rows(store)

    await wait_until(is_room_table_empty)
    assert not await callers.room_exists(empty)
    await wait_until(lambda: app.disconnected)


async def test_a_worker_that_has_lost_only_the_database_keeps_its_call(store, livekit, callers):
    app = await callers.place_call()
    worker = await callers.join(
        create_room_token(livekit, app.room.name, identity=f"{WORKER_IDENTITY_PREFIX}-job")
    )
    await insert_orphaned_rooms(store, app.room.name)
    claim_deadlines = set()

    async def was_claimed_twice():
        claim_deadlines.update(row.claimed_until for row in await list_room_rows(store) if row.claimed_until)
        return len(claim_deadlines) >= 2 or app.disconnected

    await wait_until(was_claimed_twice)
    assert not app.disconnected
    await worker.hang_up()
    await wait_until(lambda: app.disconnected)
