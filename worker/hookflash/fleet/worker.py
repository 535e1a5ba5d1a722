"""A LiveKit `AgentServer` whose calls all run on one event loop and share its models and caches.

`AgentServer` gives each job a thread with its own event loop. Here that thread only keeps the job alive:
the main loop joins the room and runs the call, and the thread is idle until the call ends.
"""

import asyncio
import contextvars
import logging
import math
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Self

from livekit.agents import AgentServer, JobContext, JobExecutorType, JobRequest
from livekit.agents.job import RunningJobInfo

from hookflash.desk.host import CallHost
from hookflash.fleet.dispatch import DispatchMetadata, connect_caller, run_call
from hookflash.fleet.room_legs import configure_room_legs
from hookflash.fleet.room_recovery import run_room_recovery
from hookflash.graph.errors import HookflashError
from hookflash.lines.room.line import RoomLine
from hookflash.lines.room.server import WORKER_IDENTITY_PREFIX, LiveKitServer
from hookflash.livekit_compat.agent_protocol_proxy import AgentProtocolProxy
from hookflash.livekit_compat.agent_server import (
    RETRIES_EXHAUSTED_ERROR,
    configure_idle_job_threads,
    restore_livekit_url_on_start,
)

logger = logging.getLogger(__name__)

DEFAULT_MAX_CALLS = 20
"""The SDK broadcasts each frame to every call in the process, so more calls are cheaper in a second one."""

_FAILURE_END_REASONS = ("error", "voice_failed")
"""The end reasons for which the job is reported as failed."""


class ServerUnreachableError(HookflashError):
    """Every connection attempt failed: LiveKit is unreachable, or it rejects the API key."""


class Worker:
    def __init__(self, host: CallHost, server: LiveKitServer) -> None:
        self._host = host
        self._server = server
        self._reserved_job_ids: set[str] = set()
        """Accepted jobs whose call has not started yet."""
        self._lines_by_job_id: dict[str, RoomLine] = {}
        self._job_tasks: set[asyncio.Task[None]] = set()
        self._registered = asyncio.Event()
        self._proxy = AgentProtocolProxy(server.settings.url)

    async def __aenter__(self) -> Self:
        """Start the worker, and return once LiveKit has registered it."""
        configure_idle_job_threads()
        configure_room_legs(self._host, self._server)
        self._main_loop = asyncio.get_running_loop()
        self._main_context = contextvars.copy_context()
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._proxy)
            await stack.enter_async_context(run_room_recovery(self._host.store, self._server))
            self._agent_server = self._create_agent_server()
            self._server_task = asyncio.create_task(self._agent_server.run())
            stack.push_async_callback(self._stop_agent_server)
            registration = asyncio.create_task(self._registered.wait())
            stack.callback(registration.cancel)
            await asyncio.wait([self._server_task, registration], return_when=asyncio.FIRST_COMPLETED)
            self.raise_if_unreachable()
            self._exit_stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit_stack.aclose()

    @property
    def is_registered(self) -> bool:
        return self._proxy.is_registered

    @property
    def load(self) -> float:
        return min(1.0, max(self._host.load, self._used_slot_count / self._host.max_calls))

    async def wait_until_stopped(self) -> None:
        """Wait until the `AgentServer` stops, which it does when its reconnection attempts are exhausted."""
        await asyncio.wait([self._server_task])

    def raise_if_unreachable(self) -> None:
        try:
            if self._server_task.done():
                self._server_task.result()
        except RETRIES_EXHAUSTED_ERROR:
            raise ServerUnreachableError(
                f"cannot reach LiveKit at {self._server.settings.url}, or it refuses the API key and secret"
            ) from None

    async def drain(self, timeout: float) -> None:
        """Refuse new jobs, and wait up to `timeout` seconds for the live calls and the accepted jobs."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout), asyncio.TaskGroup() as group:
                group.create_task(self._agent_server.drain(timeout=None))
                group.create_task(self._host.drain(timeout))

    @property
    def _used_slot_count(self) -> int:
        return len(self._host.calls) + len(self._reserved_job_ids)

    def _create_agent_server(self) -> AgentServer:
        settings = self._server.settings
        agent_server = AgentServer(
            ws_url=self._proxy.local_url,
            http_proxy=None,
            api_key=settings.api_key,
            api_secret=settings.api_secret.get_secret_value(),
            max_retry=settings.retries,
            job_executor_type=JobExecutorType.THREAD,
            num_idle_processes=1,
            # With a finite threshold, AgentServer estimates the load of starting jobs and rejects bursts.
            load_threshold=math.inf,
            load_fnc=lambda: self.load,
            # Its health endpoint reports OK while draining, so it is bound to an ephemeral loopback port.
            host="127.0.0.1",
            port=0,
        )
        agent_server.rtc_session(
            self._run_job_entrypoint, agent_name=settings.agent_name, on_request=self._handle_job_request
        )
        restore_livekit_url_on_start(agent_server, settings.url)
        agent_server.on("worker_registered", lambda *_: self._registered.set())
        return agent_server

    async def _stop_agent_server(self) -> None:
        await self._host.drain(0)
        await self._agent_server.aclose()
        await asyncio.gather(self._server_task, *self._job_tasks, return_exceptions=True)

    async def _handle_job_request(self, request: JobRequest) -> None:
        if not self._host.is_accepting or self._used_slot_count >= self._host.max_calls:
            await request.reject(terminate=False)  # LiveKit then offers the job to another worker
            return
        self._reserved_job_ids.add(request.id)
        try:
            await request.accept(identity=f"{WORKER_IDENTITY_PREFIX}-{request.id}")
        except BaseException:
            self._reserved_job_ids.discard(request.id)
            raise

    async def _run_job_entrypoint(self, context: JobContext) -> None:
        """Runs in the job's thread. It returns immediately, or a job shutdown would wait 15 s for it."""
        job_id, job_loop = context.job.id, asyncio.get_running_loop()
        call_ended: Future[None] = Future()

        def shut_down_job() -> None:
            job_loop.call_soon_threadsafe(context.shutdown, "the call has ended")
            call_ended.set_result(None)

        async def end_call_and_wait() -> None:
            self._schedule_on_main_loop(lambda: self._end_call(job_id))
            await asyncio.shield(asyncio.wrap_future(call_ended))

        context.add_shutdown_callback(end_call_and_wait)
        self._schedule_on_main_loop(lambda: self._start_job(job_id, shut_down_job))

    def _schedule_on_main_loop(self, callback: Callable[[], None]) -> None:
        # With the job's context variables, plugins would use an HTTP session that is bound to the job's loop.
        self._main_loop.call_soon_threadsafe(callback, context=self._main_context)

    def _start_job(self, job_id: str, on_done: Callable[[], None]) -> None:
        job = next(job for job in self._agent_server.active_jobs if job.job.id == job_id)
        # LiveKit fails a running job whose agent leaves the room, so the status is reported before leaving.
        report_status = partial(self._report_job_status, job_id)
        line = RoomLine(self._server, job.job.room.name, before_disconnect=report_status)
        self._lines_by_job_id[job_id] = line
        task = asyncio.create_task(self._run_job(line, job))
        self._job_tasks.add(task)
        task.add_done_callback(self._job_tasks.discard)
        task.add_done_callback(lambda _: on_done())

    async def _report_job_status(self, job_id: str, end_reason: str) -> None:
        error = f"the call ended with {end_reason}" if end_reason in _FAILURE_END_REASONS else None
        await self._proxy.report_job_status(job_id, error)

    def _end_call(self, job_id: str) -> None:
        if line := self._lines_by_job_id.get(job_id):
            line.ended("shutdown" if self._host.is_draining else "hangup")

    async def _run_job(self, line: RoomLine, job: RunningJobInfo) -> None:
        job_id, end_reason = job.job.id, "not_answered"
        try:
            metadata = DispatchMetadata.parse_json(job.job.metadata)
            if await connect_caller(line, job, metadata, self._host.graph, self._server):
                self._reserved_job_ids.discard(job_id)
                await run_call(line, job, metadata, self._host)
        except Exception as error:
            end_reason = "error"
            is_unexpected = not isinstance(error, HookflashError)
            logger.error(
                "could not start a call in the room %s: %s", line.name, error, exc_info=is_unexpected
            )
        finally:
            self._reserved_job_ids.discard(job_id)
            del self._lines_by_job_id[job_id]
            await line.hang_up(end_reason)
