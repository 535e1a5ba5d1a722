"""The console's HTTP API."""

from __future__ import annotations

from typing import TYPE_CHECKING

from aiohttp import web

from hookflash.web.console import auth, history, live, users
from hookflash.web.console.requests import convert_store_errors

if TYPE_CHECKING:
    from hookflash.desk.host import CallHost


def add_routes(app: web.Application, host: CallHost) -> None:
    if host.store is not None:
        app[auth.STORE] = host.store
    app[history.REGION] = host.graph.app.region
    app.middlewares.append(convert_store_errors)
    app.add_routes([*auth.routes, *users.routes, *history.routes])
    live.add_routes(app, host)
