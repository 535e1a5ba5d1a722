import hashlib
import hmac
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from sqlalchemy import select, update

from hookflash.graph.app import App
from hookflash.observability import webhook
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store.store import Store
from hookflash.store.tables import webhooks
from tests.support.polling import wait_until
from tests.support.stored_calls import FakeCall, on_both_databases

pytestmark = pytest.mark.realtime

SECRET = "a secret of some length"


@pytest.fixture
async def receiver(monkeypatch):
    received = SimpleNamespace(requests=[], status=200)

    async def receive(request):
        received.requests.append((request.headers["Hookflash-Signature"], await request.read()))
        return web.Response(status=received.status, headers={"Location": "/hook"})

    app = web.Application()
    app.router.add_post("/hook", receive)
    async with TestServer(app) as server:
        monkeypatch.setenv("HOOKFLASH_WEBHOOK_URL", str(server.make_url("/hook?key=hunter2")))
        monkeypatch.setenv("HOOKFLASH_WEBHOOK_SECRET", SECRET)
        monkeypatch.setattr(webhook, "POLL_INTERVAL_SECONDS", 0.02)
        yield received


@asynccontextmanager
async def open_worker():
    async with Store() as store, CallObserverFactory(store, App()) as recorder:
        yield store, recorder


async def wait_for_empty_delivery_queue(store):
    await store.flush()
    await wait_until(lambda: store.read(lambda c: not c.execute(select(webhooks)).all()))


@on_both_databases
async def test_two_workers_send_each_ended_call_once_and_signed(receiver):
    async with open_worker() as (store, recorder), open_worker():
        created = [FakeCall(recorder).emit_turn("héllo").end().id for _ in range(10)]
        await wait_for_empty_delivery_queue(store)
    assert sorted(json.loads(body)["call"]["id"] for _, body in receiver.requests) == sorted(created)
    header, body = receiver.requests[0]
    parts = dict(part.split("=") for part in header.split(","))
    assert (
        parts["v1"] == hmac.new(SECRET.encode(), f"{parts['t']}.".encode() + body, hashlib.sha256).hexdigest()
    )
    sent = json.loads(body)
    assert (sent["type"], sent["call"]["status"], sent["events"][1]["text"]) == (
        "call.ended",
        "ended",
        "héllo",
    )


async def test_failed_deliveries_and_cut_calls_are_sent_after_a_restart(receiver, monkeypatch):
    monkeypatch.setattr(webhook, "RETRY_DELAYS_SECONDS", (3600,))
    receiver.status = 500
    async with open_worker() as (store, recorder):
        ended, cut = FakeCall(recorder).end(), FakeCall(recorder)
        await wait_until(lambda: receiver.requests)
    assert len(receiver.requests) == 1

    receiver.status = 204
    async with open_worker() as (store, _):
        await store.write(
            lambda c: c.execute(update(webhooks).where(webhooks.c.call_id == ended.id), {"due_at": 0})
        )
        await wait_for_empty_delivery_queue(store)
    calls = [json.loads(body)["call"] for _, body in receiver.requests[1:]]
    assert {call["id"]: call["status"] for call in calls} == {ended.id: "ended", cut.id: "cut"}


async def test_a_redirect_is_a_failure_and_retries_are_bounded(receiver, monkeypatch, caplog):
    monkeypatch.setattr(webhook, "RETRY_DELAYS_SECONDS", (0, 0))
    receiver.status = 307
    async with open_worker() as (store, recorder):
        FakeCall(recorder).end()
        await wait_for_empty_delivery_queue(store)
    assert len(receiver.requests) == 3
    assert "giving up" in caplog.text and "hunter2" not in caplog.text
