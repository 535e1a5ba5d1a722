import pytest

from tests.support.browser import launch_chromium
from tests.support.store_fixtures import each_database, short_lock_timeout, store  # noqa: F401
from tests.support.web_fixtures import http, place_call  # noqa: F401
from tests.support.web_servers import run_server


@pytest.fixture
async def server():
    async with run_server() as server:
        yield server


@pytest.fixture
async def open_page():
    async with launch_chromium() as open_page:
        yield open_page
