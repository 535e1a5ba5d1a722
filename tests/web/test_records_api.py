import asyncio
import json
import re
from functools import partial
from pathlib import Path

import pytest
from aiohttp import DummyCookieJar
from aiohttp.test_utils import TestClient, TestServer
from pydantic import SecretStr
from sqlalchemy import update

from hookflash.desk.host import CallHost
from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store import users
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.store.tables import tokens
from hookflash.web.app import create_app
from hookflash.web.console import auth, history
from hookflash.web.console import users as people
from tests.support.auth import create_auth_headers
from tests.support.stored_calls import FakeCall, dump_stored_data, lock_database, on_both_databases

pytestmark = pytest.mark.realtime

AGENT_ROUTES = {"/api/login", "/api/logout", "/api/me"}
ROUTES = [(route.method, route.path) for route in (*auth.routes, *people.routes, *history.routes)]


@pytest.fixture
async def host(store):
    async with CallHost(Agent(name="front_desk", greeting="Hello."), store=store) as host:
        yield host


@pytest.fixture
async def client(host):
    async with TestClient(TestServer(create_app(host)), cookie_jar=DummyCookieJar()) as client:
        yield client


@pytest.fixture
async def supervisor_headers(store):
    return await create_auth_headers(store, "boss", "supervisor")


async def log_in(client, link, **headers):
    return await client.post("/api/login", json={"token": link.partition("#login=")[2]}, headers=headers)


def get_cookie_header(response):
    return {"Cookie": f"{auth.COOKIE}={response.cookies[auth.COOKIE].value}"}


async def get_audit_actions(client, supervisor_headers):
    entries = (await (await client.get("/api/audit", headers=supervisor_headers)).json())["entries"]
    return [(entry["user"], entry["action"]) for entry in reversed(entries)]


async def test_every_route_refuses_unauthenticated_requests_and_the_wrong_role(
    client, store, supervisor_headers
):
    agent = await create_auth_headers(store, "dana", "agent")
    link = await store.write(partial(users.issue_token, name="boss", kind="link"))
    invalid_credentials = [{}, {"Authorization": "Bearer hf_wrong"}, {"Authorization": f"Bearer {link}"}]
    invalid_credentials += [{"Cookie": f"{auth.COOKIE}={link}"}, {"Authorization": "Bearer "}]
    assert len(ROUTES) == 15
    for method, path in ROUTES:
        send_request = partial(client.request, method, re.sub(r"{\w+}", "nobody", path), json={"token": "x"})
        assert [(await send_request(headers=headers)).status for headers in invalid_credentials] == [
            401
        ] * 5, path
        if path not in AGENT_ROUTES:
            assert (await send_request(headers=agent)).status == 403, path
            assert (await send_request(headers=supervisor_headers)).status in (200, 400, 404), path


def test_every_route_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    assert [route for route in ROUTES if "`{} {}`".format(*route) not in page] == []


@on_both_databases
async def test_the_first_link_works_once_and_is_offered_until_then(client, store):
    unused = await auth.create_first_login_link(store, "http://localhost:8080/")
    link = await auth.create_first_login_link(store, "http://localhost:8080")
    assert link.startswith("http://localhost:8080/console#login=")

    replies = await asyncio.gather(*(log_in(client, link) for _ in range(4)))
    assert sorted(reply.status for reply in replies) == [200, 401, 401, 401]
    [reply] = [reply for reply in replies if reply.ok]
    cookie = reply.cookies[auth.COOKIE]
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Strict")
    me = await client.get("/api/me", headers=get_cookie_header(reply))
    assert await me.json() == {"name": "admin", "role": "supervisor"}

    assert (await log_in(client, unused)).status == 401
    assert await auth.create_first_login_link(store, "http://localhost:8080") is None
    await store.write(partial(users.issue_token, name="admin", kind="api"))
    stored = await dump_stored_data(store)
    assert cookie.value.lower() not in stored and link.partition("=")[2].lower() not in stored

    await client.post("/api/logout", headers=get_cookie_header(reply))
    assert (await client.get("/api/me", headers=get_cookie_header(reply))).status == 401


async def test_links_and_sessions_expire(client, store):
    cookie = get_cookie_header(await log_in(client, await auth.create_first_login_link(store, "")))
    link = (await (await client.post("/api/users/admin/link", headers=cookie)).json())["link"]
    await store.write(
        lambda c: c.execute(update(tokens).values(expires_at=tokens.c.expires_at - 31 * 86_400))
    )
    assert (await client.get("/api/me", headers=cookie)).status == 401
    assert (await log_in(client, link)).status == 401


async def test_another_sites_page_cannot_use_the_cookie(client, store):
    own_origin = f"https://{client.host}:{client.port}"
    reply = await log_in(client, await auth.create_first_login_link(store, ""), Origin=own_origin)
    assert reply.cookies[auth.COOKIE]["secure"]
    for origin, status in [(f"http://{client.host}:1", 403), ("null", 403), (own_origin, 201)]:
        headers = get_cookie_header(reply) | {"Origin": origin}
        created = await client.post("/api/users", json={"name": "dana", "role": "agent"}, headers=headers)
        assert created.status == status


@on_both_databases
async def test_user_changes_are_audited_and_take_effect_immediately(client, supervisor_headers):
    add = partial(
        client.post, "/api/users", json={"name": "dana", "role": "agent"}, headers=supervisor_headers
    )
    dana = get_cookie_header(await log_in(client, (await (await add()).json())["link"]))
    assert (await add()).status == 409
    assert (await client.delete("/api/users/boss", headers=supervisor_headers)).status == 409
    assert (
        await client.patch("/api/users/boss", json={"role": "agent"}, headers=supervisor_headers)
    ).status == 409

    assert (await client.get("/api/users", headers=dana)).status == 403
    await client.patch("/api/users/dana", json={"role": "supervisor"}, headers=supervisor_headers)
    listed = await (await client.get("/api/users", headers=dana)).json()
    assert [user["name"] for user in listed["users"]] == ["boss", "dana"]
    await client.delete("/api/users/dana", headers=supervisor_headers)
    await add()
    assert (await client.get("/api/me", headers=dana)).status == 401

    actions = [action for _, action in await get_audit_actions(client, supervisor_headers)]
    assert actions == ["add_user", "login", "set_role", "remove_user", "add_user"]
    first = await (await client.get("/api/audit?limit=3&user=boss", headers=supervisor_headers)).json()
    rest = await (
        await client.get(f"/api/audit?user=boss&cursor={first['next']}", headers=supervisor_headers)
    ).json()
    assert (len(first["entries"]), len(rest["entries"]), rest["next"]) == (3, 1, None)


async def test_a_supervisor_finds_plays_exports_and_erases_a_call(client, store, supervisor_headers):
    async with (
        Store(StoreSettings(record_audio=True)) as worker,
        CallObserverFactory(worker, App()) as recorder,
    ):
        call = FakeCall(recorder, "+14155550100").emit_turn("<b>my roof</b>").end()
        other = FakeCall(recorder).emit_turn("my door").end()
    get = partial(client.get, headers=supervisor_headers)

    found = await (await get("/api/calls?q=roof&status=&cursor=")).json()
    assert [one["id"] for one in found["calls"]] == [call.id]
    page = await (await get(f"/api/calls/{call.id}?after=1")).json()
    assert (page["events"][0]["text"], page["seq"], page["more"]) == ("<b>my roof</b>", 3, False)
    assert (await (await get(f"/api/calls/{call.id}/recording")).read()).startswith(b"RIFF")
    download = await get("/api/calls/export?format=jsonl&number=4155550100")
    assert "attachment" in download.headers["Content-Disposition"]
    assert json.loads(await download.text())["call"]["id"] == call.id

    erased = await client.post(
        "/api/callers/erase", json={"number": "4155550100"}, headers=supervisor_headers
    )
    assert await erased.json() == {"calls": 1, "callbacks": 0, "live": 0}
    assert (await client.delete(f"/api/calls/{other.id}", headers=supervisor_headers)).status == 200
    assert (await get(f"/api/calls/{call.id}")).status == 404
    actions = [action for _, action in await get_audit_actions(client, supervisor_headers)]
    assert actions == ["play_recording", "export", "erase_caller", "delete_call"]
    assert "5550100" not in await dump_stored_data(store)


async def test_bad_requests_report_the_cause(client, supervisor_headers):
    for method, path, body, status, expected_message in [
        ("GET", "/api/calls?limit=9999", None, 400, "limit"),
        ("GET", "/api/calls?cursor=x", None, 400, "cursor"),
        ("GET", "/api/calls?since=nan", None, 400, "since"),
        ("GET", "/api/calls/export?numbr=1", None, 400, "numbr"),
        ("GET", f"/api/calls/x?after={10**30}", None, 400, "after"),
        ("GET", "/api/calls/%00", None, 404, "no call"),
        ("POST", "/api/users", '{"name": "<b>", "role": "agent"}', 400, "name starts with"),
        ("POST", "/api/users", '{"name": "dana", "role": "king"}', 400, "role"),
        ("POST", "/api/callers/erase", '{"number": " "}', 400, "number"),
        ("POST", "/api/login", "[" * 5000, 400, "Invalid JSON"),
        ("POST", "/api/login", b"\xff", 400, "Invalid JSON"),
        ("POST", "/api/login", "x" * 70_000, 413, "larger"),
    ]:
        reply = await client.request(method, path, data=body, headers=supervisor_headers)
        assert (reply.status, expected_message in (await reply.json())["error"]) == (status, True), path


async def test_what_cannot_be_audited_is_refused(short_lock_timeout, client, store, supervisor_headers):
    async with lock_database(store):
        assert (await client.get("/api/calls", headers=supervisor_headers)).status == 200
        assert (await client.get("/api/calls/export", headers=supervisor_headers)).status == 503


async def test_a_draining_worker_is_alive_but_not_ready(client, host):
    assert await (await client.get("/readyz")).json() == {"status": "ready", "store": "ok"}
    await host.drain(0)
    ready = await client.get("/readyz")
    assert (ready.status, (await ready.json())["status"]) == (503, "draining")
    assert (await client.get("/healthz")).status == 200


async def test_metrics_require_loopback_or_the_metrics_token(client, store):
    text = await (await client.get("/metrics")).text()
    assert "hookflash_store_up 1.0" in text and "hookflash_active_calls" in text
    assert (await client.get("/metrics", headers={"X-Forwarded-For": "192.0.2.1"})).status == 401

    store.settings.metrics_token = SecretStr("a token of some length")
    for token, status in [("", 401), ("wrông", 401), ("a token of some length", 200)]:
        assert (await client.get("/metrics", headers={"Authorization": f"Bearer {token}"})).status == status
