"""The lifecycle of a single-machine server: warm up, listen, drain."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack

from hookflash.desk.host import CallHost
from hookflash.graph.graph import Graph
from hookflash.lines.room.server import LiveKitServer
from hookflash.providers.clients import close_shared_clients
from hookflash.session.warmup import warm_up
from hookflash.settings import read_settings
from hookflash.store.store import Store
from hookflash.tasks import run_until_first_done
from hookflash.web.app import create_app
from hookflash.web.console.auth import create_first_login_link
from hookflash.web.http_listener import HttpListener
from hookflash.web.settings import WebSettings

StatusPrinter = Callable[[str], None]


async def run_server(
    graph: Graph, address: str, port: int, *, sip: str | None, livekit: bool, print_status: StatusPrinter
) -> None:
    settings = read_settings(WebSettings)
    store = Store()
    host = CallHost(graph, store=store, max_calls=settings.max_calls)
    livekit_server = LiveKitServer() if livekit else None
    sip_endpoint = None
    if sip:
        from hookflash.lines.sip.endpoint import SipEndpoint  # an optional extra

        sip_endpoint = SipEndpoint(sip, numbers=graph.app.numbers, answer=host.answer)

    async with AsyncExitStack() as stack:
        listener = await stack.enter_async_context(HttpListener(address, port))
        stack.push_async_callback(close_shared_clients)
        await stack.enter_async_context(store)
        await warm_up(graph)
        if livekit_server is not None:
            await stack.enter_async_context(livekit_server)
        await stack.enter_async_context(host)
        if sip_endpoint is not None:
            host.dialer = await stack.enter_async_context(sip_endpoint)

        signal_queue = install_stop_signal_handlers()
        url = settings.public_url or listener.url
        await listener.serve(create_app(host, settings, livekit=livekit_server))
        stack.push_async_callback(listener.aclose)  # finish requests before the host and the store close
        login_link = await create_first_login_link(store, url)
        print_status(f"hookflash is ready.\n  Call     {url}/\n  Console  {login_link or f'{url}/console'}")
        if sip_endpoint is not None:
            print_status(f"  Dial     {sip_endpoint.uri}")

        await signal_queue.get()
        await _drain_calls(host, settings.drain_seconds, signal_queue, print_status)


def install_stop_signal_handlers() -> asyncio.Queue[None]:
    signal_queue: asyncio.Queue[None] = asyncio.Queue()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, signal_queue.put_nowait, None)
    return signal_queue


async def _drain_calls(
    host: CallHost, timeout_seconds: float, signal_queue: asyncio.Queue[None], print_status: StatusPrinter
) -> None:
    if host.calls:
        print_status(
            f"Letting {len(host.calls)} live call(s) finish, for up to {timeout_seconds:g} s. "
            "Ctrl-C ends them now."
        )
    await run_until_first_done(host.drain(timeout_seconds), signal_queue.get())
    await host.drain(0)
