"""The HTTP application: calls, pages and the console's API."""

from aiohttp import web

from hookflash.desk.host import CallHost
from hookflash.lines.room.server import LiveKitServer
from hookflash.settings import read_settings
from hookflash.web import call, console, dial_api, health, livekit_token, pages
from hookflash.web.address_limits import ADDRESS_LIMITER, AddressLimiter
from hookflash.web.security_middleware import install_security_middleware
from hookflash.web.settings import SETTINGS, WebSettings


def create_app(
    host: CallHost, settings: WebSettings | None = None, *, livekit: LiveKitServer | None = None
) -> web.Application:
    """Create the application. With `livekit`, widget calls and console audio use LiveKit rooms."""
    app = web.Application()
    app[SETTINGS] = settings or read_settings(WebSettings)
    app[ADDRESS_LIMITER] = AddressLimiter(app[SETTINGS])
    install_security_middleware(app)
    pages.add_routes(app)
    call.add_routes(app, host, transport="livekit" if livekit else "websocket")
    console.add_routes(app, host)
    dial_api.add_routes(app, host)
    health.add_routes(app, host)
    if livekit is not None:
        livekit_token.add_routes(app, host, livekit)
    return app
