"""The lifecycle of a fleet worker process: warm up, register, serve calls, drain."""

import resource
from contextlib import AsyncExitStack

from aiohttp import web

from hookflash.desk.host import CallHost
from hookflash.fleet.worker import DEFAULT_MAX_CALLS, Worker
from hookflash.graph.graph import Graph
from hookflash.lines.room.server import LiveKitServer, LiveKitSettings
from hookflash.providers.clients import close_shared_clients
from hookflash.session.warmup import warm_up
from hookflash.settings import read_settings
from hookflash.store.store import Store
from hookflash.tasks import run_until_first_done
from hookflash.web import health
from hookflash.web.http_listener import HttpListener
from hookflash.web.server import StatusPrinter, install_stop_signal_handlers
from hookflash.web.settings import WebSettings

OPEN_FILE_LIMIT = 10_240


def _raise_open_file_limit() -> None:
    """ICE opens dozens of sockets per connection, so a burst of calls exceeds the usual limit of 1,024."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft_limit < OPEN_FILE_LIMIT:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILE_LIMIT, hard_limit), hard_limit))


async def run_worker(
    graph: Graph, livekit_settings: LiveKitSettings, address: str, port: int, print_status: StatusPrinter
) -> None:
    """Run until a stop signal.

    Raise `ServerUnreachableError` after draining if LiveKit became unreachable.
    """
    _raise_open_file_limit()
    settings = read_settings(WebSettings)
    max_calls = settings.max_calls if "max_calls" in settings.model_fields_set else DEFAULT_MAX_CALLS
    async with AsyncExitStack() as stack:
        listener = await stack.enter_async_context(HttpListener(address, port))
        stack.push_async_callback(close_shared_clients)
        store = await stack.enter_async_context(Store())
        server = await stack.enter_async_context(LiveKitServer(livekit_settings))
        await warm_up(graph)
        host = await stack.enter_async_context(CallHost(graph, store=store, max_calls=max_calls))
        worker = await stack.enter_async_context(Worker(host, server))

        signal_queue = install_stop_signal_handlers()
        health_app = web.Application()
        health.add_routes(health_app, host, is_connected=lambda: worker.is_registered)
        await listener.serve(health_app)
        print_status(
            f"hookflash takes calls for {livekit_settings.agent_name!r} from {livekit_settings.url}. "
            f"Health: {listener.url}"
        )

        await run_until_first_done(worker.wait_until_stopped(), signal_queue.get())
        if host.calls:
            print_status(f"Draining {len(host.calls)} call(s) for up to {settings.drain_seconds:g} s.")
        await run_until_first_done(worker.drain(settings.drain_seconds), signal_queue.get())
        worker.raise_if_unreachable()
