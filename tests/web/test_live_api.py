"""The live API over real sockets."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

import pytest
from aiohttp import WSMsgType, WSServerHandshakeError
from aiohttp.test_utils import TestClient, TestServer

from hookflash.store import users
from hookflash.store.errors import StoreError
from hookflash.testing import sound
from hookflash.web.app import create_app
from tests.support.host_harness import WAIT_TIMEOUT_SECONDS, create_call_center_app, open_host_harness
from tests.support.polling import wait_until
from tests.support.ports import find_free_port

pytestmark = pytest.mark.realtime

ROLES = {"boss": "supervisor", "dana": "agent", "eli": "agent"}
SUPERVISORS_ONLY = ["listen", "whisper", "note", "barge", "take_over", "swap"]


class ConsoleClient:
    def __init__(self, client, tokens):
        self.client, self.tokens = client, tokens

    def _get_headers(self, user):
        return {"Authorization": f"Bearer {self.tokens[user]}"} if user else {}

    async def send(self, user, method, path, status=200, **body):
        response = await self.client.request(method, path, headers=self._get_headers(user), json=body or None)
        assert response.status == status, (method, path, await response.text())
        return await response.json()

    async def perform_action(self, user, call, verb, status=200, **body):
        return await self.send(user, "POST", f"/api/live/calls/{call.id}/{verb}", status, **body)

    def open_socket(self, user, path):
        return self.client.ws_connect(path, headers=self._get_headers(user))


@asynccontextmanager
async def open_console(harness, tokens=None, port=None):
    def add_users(connection):
        added = [users.add_user(connection, name, role) for name, role in ROLES.items()]
        return {user.name: users.issue_token(connection, user.name, "api") for user in added}

    tokens = tokens or await harness.store.write(add_users)
    async with TestClient(TestServer(create_app(harness.host), port=port)) as client:
        yield ConsoleClient(client, tokens)


async def receive_matching_message(socket, condition):
    while not condition(message := await socket.receive_json(timeout=WAIT_TIMEOUT_SECONDS)):
        pass
    return message


async def assert_two_way_audio(call, socket):
    await socket.send_bytes(sound.spoken("hello"))
    await call.line.say("hi")
    received_audio = b""
    while sound.words_in(received_audio) != "hi":
        message = await socket.receive(timeout=WAIT_TIMEOUT_SECONDS)
        received_audio += message.data if message.type is WSMsgType.BINARY else b""
    await wait_until(lambda: call.line.words == "hello")


async def test_every_route_refuses_unauthenticated_requests_and_the_wrong_role():
    async with open_host_harness() as harness, open_console(harness) as console:
        call = await harness.place_call(has_audio=False)
        routes = [route for route in console.client.app.router.routes() if route.method != "HEAD"]
        live = [route for route in routes if route.resource.canonical.startswith("/api/live")]
        assert len(live) == 8
        for route in live:
            await console.send(
                None, route.method, route.resource.canonical.format(id=call.id, verb="end"), 401
            )

        for verb in [*SUPERVISORS_ONLY, "hand_back", "end", "say"]:
            await console.perform_action("dana", call, verb, 403)
        await console.send("dana", "GET", f"/api/live/calls/{call.id}", 403)
        await harness.store.flush()
        assert (await console.send("dana", "GET", "/api/live"))["calls"] == []
        async with console.open_socket("dana", "/api/live/stream") as stream:
            await stream.send_json({"watch": call.id})
            assert (await receive_matching_message(stream, lambda message: message["type"] != "board"))[
                "type"
            ] == "gone"

        leg = (await console.perform_action("boss", call, "listen"))["leg"]
        with pytest.raises(WSServerHandshakeError, match="409"):
            await console.open_socket("dana", leg["path"])
        assert call.line.end_reason is None


async def test_bad_requests_report_the_cause():
    async with open_host_harness() as harness, open_console(harness) as console:
        call = await harness.place_call(has_audio=False)
        act = partial(console.perform_action, "boss", call)
        for refused, expected_text in [
            (await act("swap", 400, agent="nobody"), "billing"),
            (await act("swap", 400), "name the agent"),
            (await act("note", 400, text=" "), "empty"),
            (await act("note", 400, text="x" * 4001), "4000"),
            (await act("note", 400, txet="typo"), "txet"),
            (await act("perform", 404), "take_over"),
            (await act("accept", 409), "with the AI"),
            (await act("whisper", 409), "note"),
            (await act("hand_back", 409), "with the AI"),
            (await act("leave", 409), "not on this call"),
            (await console.send("boss", "GET", "/api/live/calls/%00x", 404), "ended"),
            (await console.send("boss", "GET", f"/api/live/calls/{call.id}?after=x", 400), "after"),
            (await console.send("boss", "PUT", "/api/live/duty", 400, skills=["a"]), "onDuty"),
        ]:
            assert expected_text in refused["error"]


async def test_a_listen_or_takeover_is_audited_or_does_not_happen(monkeypatch):
    def raise_store_error(query):
        raise StoreError("down")

    async with open_host_harness() as harness, open_console(harness) as console:
        call = await harness.place_call(has_audio=False)
        with monkeypatch.context() as outage:
            outage.setattr(harness.store.database, "write", raise_store_error)
            await console.perform_action("boss", call, "listen", 503)
        assert not harness.host.websocket_legs.is_leg_expected(call.id, "boss")
        await console.perform_action("boss", call, "listen")
        await console.perform_action("boss", call, "take_over")
        entries = (await console.send("boss", "GET", f"/api/audit?callId={call.id}"))["entries"]
        assert [(each["user"], each["action"]) for each in entries] == [
            ("boss", "take_over"),
            ("boss", "listen"),
        ]


async def test_an_agent_goes_on_duty_sees_a_call_arrive_and_talks():
    async with open_host_harness() as harness, open_console(harness) as console:
        board = await console.send("dana", "PUT", "/api/live/duty", onDuty=True)
        assert board["me"]["onDuty"] and board["queues"][0]["onDuty"] == 1
        call = await (await harness.place_call("+14155550123")).escalate()
        async with console.open_socket("dana", "/api/live/stream") as stream:
            (card,) = (await receive_matching_message(stream, lambda board: board["waiting"]))["waiting"]
            assert (card["id"], card["agent"], card["position"], card["canAccept"]) == (
                call.id,
                "front",
                1,
                True,
            )
            await stream.send_json({"watch": call.id})
            leg = (await console.perform_action("dana", call, "accept"))["leg"]
            await console.perform_action("eli", call, "accept", 409)
            async with console.open_socket("dana", leg["path"]) as audio:
                await call.wait_for_status("connected")
                await assert_two_way_audio(call, audio)
                await receive_matching_message(
                    stream, lambda sent: "hi" in [e.get("text") for e in sent.get("events", [])]
                )
            await call.wait_for_status("requeued")


async def test_a_callback_is_closed_once():
    async with open_host_harness() as harness, open_console(harness) as console:
        call = await harness.place_queued_call("+14155550123", has_audio=False)
        call.line.type("1")
        await call.wait_for_status("callback")
        await harness.store.flush()
        (callback,) = (await console.send("dana", "GET", "/api/live"))["callbacks"]
        assert callback["callId"] == call.id
        await console.send("dana", "POST", f"/api/live/callbacks/{callback['id']}/close", note="Done")
        await console.send("eli", "POST", f"/api/live/callbacks/{callback['id']}/close", 409)
        await console.send("eli", "POST", "/api/live/callbacks/0123/close", 404)
        assert (await console.send("dana", "GET", "/api/live"))["callbacks"] == []


async def test_a_removed_user_loses_their_audio(monkeypatch):
    monkeypatch.setattr("hookflash.web.console.live_stream.ACCESS_CHECK_INTERVAL_SECONDS", 0.05)
    async with open_host_harness() as harness, open_console(harness) as console:
        call = await harness.place_queued_call(has_audio=False)
        async with console.open_socket(
            "dana", (await console.perform_action("dana", call, "accept"))["leg"]["path"]
        ):
            await call.wait_for_status("connected")
            await console.send("boss", "DELETE", "/api/users/dana")
            await call.wait_for_status("requeued")


async def test_the_graph_has_a_node_for_each_end_of_an_edge():
    async with (
        open_host_harness(create_call_center_app(then="billing")) as harness,
        open_console(harness) as console,
    ):
        graph = await console.send("dana", "GET", "/api/live/graph")
        assert [node["id"] for node in graph["nodes"]] == ["front", "billing", "queue:support"]
        assert {(edge["from"], edge["kind"], edge["to"]) for edge in graph["edges"]} == {
            ("front", "escalate", "queue:support"),
            ("queue:support", "then", "billing"),
        }


async def test_a_console_on_another_node_acts_on_a_call_and_carries_its_audio(database_url, monkeypatch):
    port = find_free_port()
    monkeypatch.setenv("HOOKFLASH_NODE_URL", f"http://127.0.0.1:{port}")
    app = create_call_center_app(redact=lambda text: text.replace("Wants", "[x]"))
    async with (
        open_host_harness(app, url=database_url) as worker,
        open_host_harness(app, url=database_url) as front,
        open_console(worker, port=port) as worker_console,
        open_console(front, worker_console.tokens) as front_console,
    ):
        call = await worker.place_queued_call()
        detail, refusal = await asyncio.gather(
            front_console.send("dana", "GET", f"/api/live/calls/{call.id}"),
            front_console.perform_action("eli", call, "end", 403),
        )
        assert detail["briefing"]["reason"] == "[x] a person" and "Wants" not in str(detail)
        assert "not yours" in refusal["error"]
        async with front_console.open_socket(
            "dana", (await front_console.perform_action("dana", call, "accept"))["leg"]["path"]
        ) as audio:
            await call.wait_for_status("connected")
            await assert_two_way_audio(call, audio)
            await front_console.perform_action("dana", call, "hand_back", agent="billing")
            await wait_until(lambda: call.session.agent.name == "billing")
