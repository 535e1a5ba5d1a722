"""HTTP clients that all calls on an event loop share, so that connections are reused."""

import asyncio
import os
from contextlib import AsyncExitStack

import aiohttp
import httpx2
import openai
from livekit.agents.utils import http_context

from hookflash.graph.errors import AuthorError
from hookflash.providers.realtime_sockets import RealtimeSocketPool

_KEEP_ALIVE_SECONDS = 120  # with the default, most turns would need a new TLS handshake


class SharedClients:
    def __init__(self) -> None:
        self._openai_clients: dict[tuple[str, str], openai.AsyncOpenAI] = {}
        self._realtime_sockets: dict[tuple[str, ...], RealtimeSocketPool] = {}
        self._http_session: aiohttp.ClientSession | None = None
        self._exit_stack = AsyncExitStack()

    def get_openai_client(self) -> openai.AsyncOpenAI:
        api_key, base_url = server = get_openai_server()
        if server not in self._openai_clients:
            limits = httpx2.Limits(max_connections=1000, keepalive_expiry=_KEEP_ALIVE_SECONDS)
            transport = openai.DefaultAioHttpClient(limits=limits)
            client = openai.AsyncOpenAI(
                api_key=api_key, base_url=base_url, max_retries=0, http_client=transport
            )
            self._exit_stack.push_async_callback(client.close)
            self._openai_clients[server] = client
        return self._openai_clients[server]

    def get_http_session(self) -> aiohttp.ClientSession:
        if self._http_session is None:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS)
            self._http_session = aiohttp.ClientSession(connector=connector)
            self._exit_stack.push_async_callback(self._http_session.close)
        return self._http_session

    def get_realtime_sockets(self, model: str, voice: str) -> RealtimeSocketPool:
        api_key, base_url = get_openai_server()
        key = (api_key, base_url, model, voice)
        if key not in self._realtime_sockets:
            pool = RealtimeSocketPool(
                self.get_http_session(), api_key=api_key, base_url=base_url, model=model, voice=voice
            )
            self._exit_stack.push_async_callback(pool.aclose)
            self._realtime_sockets[key] = pool
        return self._realtime_sockets[key]

    async def open_http_context(self) -> None:
        """Provide the HTTP session that plugins built by a factory expect from a livekit job.

        It applies to the current task and to the tasks that it creates afterwards.
        """
        session = await self._exit_stack.enter_async_context(http_context.open())
        self._exit_stack.push_async_callback(session.close)  # the context closes it only from this task

    async def aclose(self) -> None:
        await self._exit_stack.aclose()


_clients_by_loop: dict[asyncio.AbstractEventLoop, SharedClients] = {}


def get_shared_clients() -> SharedClients:
    loop = asyncio.get_running_loop()
    if loop not in _clients_by_loop:
        _clients_by_loop[loop] = SharedClients()
    return _clients_by_loop[loop]


async def close_shared_clients() -> None:
    """Call this before the running loop ends."""
    if clients := _clients_by_loop.pop(asyncio.get_running_loop(), None):
        await clients.aclose()


def get_openai_server() -> tuple[str, str]:
    """Return the API key and the base URL. A self-hosted server may need no key."""
    api_key, base_url = os.getenv("OPENAI_API_KEY"), os.getenv("OPENAI_BASE_URL")
    if not api_key and not base_url:
        raise AuthorError("set OPENAI_API_KEY, or OPENAI_BASE_URL for a compatible server that needs no key")
    return api_key or "unused", base_url or "https://api.openai.com/v1"
