"""`/readyz` during outages and failures of background tasks, and rows that a worker cannot parse."""

import threading
import time
from functools import partial

import pytest
from aiohttp.test_utils import TestClient, TestServer
from sqlalchemy import insert

from hookflash.desk.api_models import Availability
from hookflash.desk.control import worker_rpc
from hookflash.desk.host import CallHost
from hookflash.graph.agent import Agent
from hookflash.store import desk_queries, maintenance
from hookflash.store.desk_tables import desk_calls, desk_duty
from hookflash.store.errors import StoreError
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.web.app import create_app
from hookflash.web.console.dashboard import DashboardSnapshot
from tests.support.polling import wait_until

pytestmark = pytest.mark.realtime

READY = {"status": "ready", "store": "ok"}


@pytest.fixture
async def store(monkeypatch):
    monkeypatch.setattr(worker_rpc, "SINGLE_WORKER_POLL_INTERVAL_SECONDS", 0.02)
    async with Store(StoreSettings(worker_timeout=0.4)) as store:
        yield store


@pytest.fixture
async def wait_for_readiness(store):
    async def wait_for_readiness(status_code, body):
        async def has_expected_response():
            response = await client.get("/readyz")
            return (response.status, await response.json()) == (status_code, body)

        await wait_until(has_expected_response)

    async with (
        CallHost(Agent(name="front_desk", greeting="Hello."), store=store) as host,
        TestClient(TestServer(create_app(host))) as client,
    ):
        yield wait_for_readiness


@pytest.mark.parametrize("stall_seconds", [0, 30], ids=["refused", "stalled"])
async def test_idle_worker_reports_store_outage(store, wait_for_readiness, monkeypatch, stall_seconds):
    recovered = threading.Event()

    def fail_write(_):
        recovered.wait(stall_seconds)
        raise StoreError("unavailable")

    with monkeypatch.context() as patch:
        patch.setattr(maintenance, "HEARTBEAT_STALL_SECONDS", 0.1)
        patch.setattr(store.database, "write", fail_write)
        await wait_for_readiness(200, READY | {"store": "failing"})
    recovered.set()
    await wait_for_readiness(200, READY)


async def test_failing_message_poll_is_reported_and_recovers(wait_for_readiness, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(desk_queries, "check_messages_and_peers", lambda *_: 1 / 0)
        failure = {"status": "degraded", "failingTasks": [worker_rpc.POLL_TASK_NAME]}
        await wait_for_readiness(503, READY | failure)
    await wait_for_readiness(200, READY)


async def test_invalid_message_does_not_discard_the_next_one(store):
    async def echo_request(request):
        return request

    for index, body in enumerate([[], {"version": 2}, {"id": "x", "request": {}}]):
        await store.write(
            partial(desk_queries.insert_message, message_id=str(index), worker_id=store.worker_id, body=body)
        )
    async with worker_rpc.WorkerRpc(store, echo_request) as rpc:
        assert await rpc.send_request(store.worker_id, {"a": 1}) == {"a": 1}


@pytest.mark.usefixtures("wait_for_readiness")  # registers the worker
async def test_invalid_rows_do_not_hide_valid_ones(store):
    def insert_rows(connection):
        for name, duty in (("dana", Availability().to_json()), ("newer", {"skills": {"es": 3}})):
            connection.execute(insert(desk_duty), {"name": name, "duty": duty, "seen_at": time.time()})
        for state in ("waiting", "human"):
            row = {
                "id": state,
                "worker_id": store.worker_id,
                "state": state,
                "started_at": 0,
                "card": {"v": 2},
            }
            connection.execute(insert(desk_calls), row)

    await store.write(insert_rows)
    snapshot = await store.read(DashboardSnapshot.read)
    assert list(snapshot.queue_snapshot.availability) == ["dana"]
    assert (snapshot.queue_snapshot.waiting, snapshot.human_calls) == ([], [])
