"""Fixtures for clients of a web server."""

import aiohttp
import pytest

from tests.support.web_servers import WebSocketCaller


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as http:
        yield http


@pytest.fixture
def place_call(http):
    async def place_call(url, headers=None, **query):
        return WebSocketCaller(await http.ws_connect(f"{url}/call", headers=headers, params=query))

    return place_call
