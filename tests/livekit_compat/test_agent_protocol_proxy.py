"""Contract tests that run a real `AgentServer` against a loopback server, with and without the proxy."""

import asyncio
import math
import os
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from livekit import api
from livekit.agents import AgentServer, JobExecutorType
from livekit.protocol import agent, models

from hookflash.livekit_compat.agent_protocol_proxy import AgentProtocolProxy
from hookflash.livekit_compat.agent_server import (
    RETRIES_EXHAUSTED_ERROR,
    configure_idle_job_threads,
    restore_livekit_url_on_start,
)

API_KEY = "key"
API_SECRET = "contract-test-secret-of-32-bytes-or-more"
JOB = agent.Job(id="job", room=models.Room(name="room"))
WAIT_TIMEOUT_SECONDS = 30


class FakeAgentEndpoint:
    """LiveKit's `/agent` endpoint. It assigns `JOB`, without a room URL, to the worker that registers."""

    def __init__(self):
        self.url = None
        self.socket = None
        self.final_statuses = asyncio.Queue()

    async def handle_connection(self, request):
        self.socket = web.WebSocketResponse()
        await self.socket.prepare(request)
        async for frame in self.socket:
            message = agent.WorkerMessage.FromString(frame.data)
            match message.WhichOneof("message"):
                case "register":
                    await self.send_message(register=agent.RegisterWorkerResponse(worker_id="worker"))
                    await self.send_message(availability=agent.AvailabilityRequest(job=JOB))
                case "availability":
                    token = api.AccessToken(API_KEY, API_SECRET).with_identity("agent").to_jwt()
                    await self.send_message(assignment=agent.JobAssignment(job=JOB, token=token))
                case "ping":
                    await self.send_message(pong=agent.WorkerPong(last_timestamp=message.ping.timestamp))
                case "update_job" if message.update_job.status in (agent.JS_SUCCESS, agent.JS_FAILED):
                    self.final_statuses.put_nowait((message.update_job.status, message.update_job.error))
        return self.socket

    async def send_message(self, **fields):
        await self.socket.send_bytes(agent.ServerMessage(**fields).SerializeToString())

    async def get_final_status(self):
        return await asyncio.wait_for(self.final_statuses.get(), WAIT_TIMEOUT_SECONDS)


@pytest.fixture
async def endpoint(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    configure_idle_job_threads()
    endpoint, app = FakeAgentEndpoint(), web.Application()
    app.router.add_get("/agent", endpoint.handle_connection)
    async with TestServer(app, host="127.0.0.1") as server:
        endpoint.url = f"ws://127.0.0.1:{server.port}"
        yield endpoint


def create_agent_server(ws_url, entrypoint):
    agent_server = AgentServer(
        ws_url=ws_url,
        api_key=API_KEY,
        api_secret=API_SECRET,
        max_retry=0,
        job_executor_type=JobExecutorType.THREAD,
        num_idle_processes=0,
        load_threshold=math.inf,
        load_fnc=lambda: 0.0,
        host="127.0.0.1",
        port=0,
    )
    agent_server.rtc_session(entrypoint, agent_name="contract")
    return agent_server


@asynccontextmanager
async def run_agent_server(agent_server):
    task = asyncio.create_task(agent_server.run())
    try:
        yield task
    finally:
        await agent_server.aclose()
        await asyncio.gather(task, return_exceptions=True)


async def fail_job(context):
    context.shutdown()
    raise ValueError("the job failed")


async def test_agent_server_reports_a_failed_thread_job_as_successful(endpoint):
    """If this fails, livekit-agents reports failures itself and the proxy may be unnecessary."""
    async with run_agent_server(create_agent_server(endpoint.url, fail_job)):
        assert await endpoint.get_final_status() == (agent.JS_SUCCESS, "")


async def test_proxy_replaces_the_job_status_and_the_room_url(endpoint):
    main_loop, room_urls = asyncio.get_running_loop(), []

    async def report_failure(context):
        room_urls.extend(job.url for job in agent_server.active_jobs)
        report = proxy.report_job_status(context.job.id, "no audio")
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(report, main_loop))
        context.shutdown()

    async with AgentProtocolProxy(endpoint.url) as proxy:
        agent_server = create_agent_server(proxy.local_url, report_failure)
        async with run_agent_server(agent_server):
            # The first status is the proxy's report, and the second replaces AgentServer's JS_SUCCESS.
            statuses = [await endpoint.get_final_status(), await endpoint.get_final_status()]
    assert statuses == [(agent.JS_FAILED, "no audio")] * 2
    assert room_urls == [endpoint.url]


async def test_lost_connection_clears_the_registration_and_exhausts_the_retries(endpoint):
    async with AgentProtocolProxy(endpoint.url) as proxy:
        assert not proxy.is_registered
        async with run_agent_server(create_agent_server(proxy.local_url, fail_job)) as task:
            await endpoint.get_final_status()
            assert proxy.is_registered
            await endpoint.socket.close()
            with pytest.raises(RETRIES_EXHAUSTED_ERROR, match="failed to connect"):
                await asyncio.wait_for(task, WAIT_TIMEOUT_SECONDS)
            assert not proxy.is_registered


@pytest.mark.parametrize("is_restored", [False, True])
async def test_agent_server_overwrites_livekit_url_unless_it_is_restored(endpoint, is_restored):
    async with AgentProtocolProxy(endpoint.url) as proxy:
        agent_server = create_agent_server(proxy.local_url, fail_job)
        if is_restored:
            restore_livekit_url_on_start(agent_server, endpoint.url)
        async with run_agent_server(agent_server):
            await endpoint.get_final_status()
            assert os.environ["LIVEKIT_URL"] == (endpoint.url if is_restored else proxy.local_url)
