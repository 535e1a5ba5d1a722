"""`POST /api/dial`, from the request to a ringing phone."""

from contextlib import asynccontextmanager

import pytest
from aiohttp.test_utils import TestClient, TestServer
from pydantic import BaseModel

from hookflash import Agent, App
from hookflash.store.store import Store
from hookflash.web.app import create_app
from tests.support.auth import create_auth_headers
from tests.support.polling import wait_until
from tests.support.sip import scenarios as sip
from tests.support.sip.harness import AGENT_VOICE_HZ, TONE_MODELS, open_sip_host
from tests.support.tone_analysis import measure_tone_seconds

pytestmark = pytest.mark.realtime


class Invoice(BaseModel):
    invoice_id: str


@asynccontextmanager
async def open_dial_api(sipp, role="supervisor", **host_options):
    reminder = Agent(name="reminder", accepts=Invoice, greeting="About invoice {{ invoice_id }}.")
    app = App(Agent(name="desk", greeting="Hello."), agents=[reminder], destinations={"customer": sipp.uri})
    async with Store() as store, open_sip_host(app, store=store, **TONE_MODELS, **host_options) as sip_host:
        headers = await create_auth_headers(store, role, role) if role else {}
        async with TestClient(TestServer(create_app(sip_host.host)), headers=headers) as client:
            yield client, sip_host.host


async def test_the_chosen_agent_greets_the_callee(sipp):
    await sipp.listen(sip.expect_invite() + sip.answer_call() + sip.expect_bye())
    async with open_dial_api(sipp) as (client, host):
        body = {"to": "customer", "agent": "reminder", "payload": {"invoice_id": "4071"}}
        placed = await (await client.post("/api/dial", json=body)).json()
        assert placed["outcome"] == "answered"
        await wait_until(lambda: measure_tone_seconds(AGENT_VOICE_HZ, sipp.rtp.received_audio, 8000))
        session = host.calls[placed["callId"]].session
        await wait_until(lambda: "About invoice 4071." in str(session.history.to_dict()))
        audit = await (await client.get("/api/audit")).json()
        assert [(entry["action"], entry["detail"]) for entry in audit["entries"]] == [
            ("dial", {"to": "customer"})
        ]
    await sipp.assert_finished()


async def test_busy_is_a_result_and_releases_its_call_slot(sipp):
    await sipp.listen(sip.expect_invite() + sip.reject_call("486 Busy Here"))
    async with open_dial_api(sipp, max_calls=1) as (client, host):
        response = await client.post("/api/dial", json={"to": "customer"})
        assert await response.json() == {"outcome": "busy", "callId": None}
        assert host.is_accepting


@pytest.mark.parametrize(
    ("role", "body", "status"),
    [
        (None, {}, 401),
        ("agent", {}, 403),
        ("supervisor", {"to": "+19005550100"}, 403),
        ("supervisor", {"agent": "nobody"}, 400),
        ("supervisor", {"agent": "reminder", "payload": {}}, 400),
        ("supervisor", {"state": {"verified": True}}, 400),
        ("supervisor", {"timeout": 9999}, 400),
    ],
    ids=str,
)
async def test_a_refused_request_sends_no_invite(sipp, role, body, status):
    await sipp.listen(sip.expect_invite() + sip.reject_call("603 Decline"))
    async with open_dial_api(sipp, role) as (client, _):
        response = await client.post("/api/dial", json={"to": "customer"} | body)
        assert (response.status, list(await response.json())) == (status, ["error"])
    assert "INVITE" not in sipp.messages


async def test_a_server_that_cannot_dial_reports_the_cause(sipp):
    async with open_dial_api(sipp) as (client, host):
        await host.drain(0)
        draining = await client.post("/api/dial", json={"to": "customer"})
        assert (draining.status, "draining" in await draining.text()) == (503, True)
        host.dialer = None
        no_line = await client.post("/api/dial", json={"to": "customer"})
        assert (no_line.status, "--sip" in await no_line.text()) == (503, True)
