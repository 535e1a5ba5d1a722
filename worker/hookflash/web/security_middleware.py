"""Validates the Host and Origin headers, and sets the CSP, CORS and cache headers of responses."""

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from yarl import URL

from hookflash.web.client_address import parse_address
from hookflash.web.settings import SETTINGS, WebSettings

CONNECT_SOURCES = web.AppKey("connect_sources", list[str])
"""Additional origins for the `connect-src` directive."""


def install_security_middleware(app: web.Application) -> None:
    app[CONNECT_SOURCES] = []
    app.middlewares.append(_validate_request)
    app.on_response_prepare.append(_add_security_headers)


@web.middleware
async def _validate_request(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not _is_host_allowed(request.host, request.app[SETTINGS]):
        raise web.HTTPForbidden(text="This host name is not allowed. Add it to HOOKFLASH_ALLOWED_HOSTS.")
    if not _is_origin_allowed(request):
        advice = " Add it to HOOKFLASH_ALLOWED_ORIGINS." if _is_call_endpoint(request) else ""
        raise web.HTTPForbidden(text=f"Requests from this origin are not allowed.{advice}")
    return await handler(request)


def _is_host_allowed(header: str, settings: WebSettings) -> bool:
    """Prevent DNS rebinding. It needs a host name, so IP addresses are always allowed."""
    try:
        host = URL.build(scheme="http", authority=header).host or ""
    except ValueError:
        return False
    return (
        host == "localhost"
        or parse_address(host) is not None
        or host in settings.allowed_hosts
        or (settings.public_url is not None and host == URL(settings.public_url).host)
    )


def _is_origin_allowed(request: web.Request) -> bool:
    settings = request.app[SETTINGS]
    origin = request.headers.get(hdrs.ORIGIN)
    if origin is None or _is_widget_file(request):
        return True
    if origin in (f"http://{request.host}", f"https://{request.host}", settings.public_url):
        return True
    return _is_call_endpoint(request) and not {origin, "*"}.isdisjoint(settings.allowed_origins)


def _is_call_endpoint(request: web.Request) -> bool:
    return request.path == "/call" or request.path.startswith("/call/")


def _is_widget_file(request: web.Request) -> bool:
    return request.path == "/widget.js" or request.path.startswith("/static/")


async def _add_security_headers(request: web.Request, response: web.StreamResponse) -> None:
    headers = response.headers
    connect_sources = " ".join(["'self'", *request.app[CONNECT_SOURCES]])
    headers["Content-Security-Policy"] = (
        f"default-src 'self'; connect-src {connect_sources}; base-uri 'none'; form-action 'self'; "
        "object-src 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    )
    headers["X-Content-Type-Options"] = "nosniff"
    headers["Referrer-Policy"] = "same-origin"
    headers.setdefault(hdrs.CACHE_CONTROL, "no-store" if request.path.startswith("/api/") else "no-cache")
    if _is_widget_file(request):
        headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = "*"
    elif _is_call_endpoint(request) and hdrs.ORIGIN in request.headers and _is_origin_allowed(request):
        headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = request.headers[hdrs.ORIGIN]
        headers[hdrs.VARY] = hdrs.ORIGIN
