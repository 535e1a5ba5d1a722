"""Serves the pages and static files. They contain no data, so they need no authentication."""

from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

STATIC_DIRECTORY = Path(__file__).parent / "static"
PAGE_FILES = {
    "/": "demo/index.html",
    "/console": "console/index.html",
    "/widget.js": "widget/embed.js",
    "/favicon.ico": "logo.svg",
}


def add_routes(app: web.Application) -> None:
    for path, name in PAGE_FILES.items():
        app.router.add_get(path, _create_file_handler(STATIC_DIRECTORY / name))
    app.router.add_static("/static", STATIC_DIRECTORY)


def _create_file_handler(file: Path) -> Handler:
    async def serve_file(_: web.Request) -> web.FileResponse:
        return web.FileResponse(file)

    return serve_file
