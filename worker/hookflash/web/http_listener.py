"""An HTTP listener that binds its port before the application is ready."""

import asyncio
import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from aiohttp import web
from yarl import URL

from hookflash.graph.errors import AuthorError

LISTEN_BACKLOG = 1024
SHUTDOWN_TIMEOUT_SECONDS = 3


class HttpListener:
    """Binds on entry, so that a port conflict is reported before models load. `serve` starts listening."""

    _server: asyncio.Server

    def __init__(self, host: str, port: int) -> None:
        self._host = host
        self._port = port
        self._runner: web.AppRunner | None = None

    async def __aenter__(self) -> Self:
        with self._convert_bind_errors():
            self._server = await asyncio.get_running_loop().create_server(
                self._create_protocol, self._host, self._port, backlog=LISTEN_BACKLOG, start_serving=False
            )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    @property
    def url(self) -> str:
        host = "localhost" if self._host in ("127.0.0.1", "0.0.0.0", "::", "") else self._host
        return str(URL.build(scheme="http", host=host, port=self._server.sockets[0].getsockname()[1]))

    async def serve(self, app: web.Application) -> None:
        # The access log is disabled because the URL of a resumed call contains its thread token.
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_TIMEOUT_SECONDS)
        await self._runner.setup()
        with self._convert_bind_errors():
            await self._server.start_serving()

    async def aclose(self) -> None:
        self._server.close()
        runner, self._runner = self._runner, None
        if runner is not None:
            await runner.cleanup()

    def _create_protocol(self) -> asyncio.Protocol:
        assert self._runner is not None and self._runner.server is not None
        return self._runner.server()

    @contextmanager
    def _convert_bind_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise AuthorError(f"port {self._port} is in use; choose another with --port") from None
            raise AuthorError(f"cannot listen on {self._host}:{self._port}: {error}") from None
