import asyncio
import shutil
from contextlib import AsyncExitStack
from importlib.util import find_spec

import pytest

from tests.support.line_handlers import RecordingLineHandler
from tests.support.ports import find_free_port
from tests.support.sip.sipp import Sipp

if find_spec("baresip") is None:
    collect_ignore_glob = ["test_*.py"]  # they need the sip extra


class SipEndpointHarness:
    """A real SIP endpoint that attaches a `RecordingLineHandler` to each call."""

    def __init__(self, cleanup):
        self.calls = asyncio.Queue()
        self.cleanup = cleanup
        self.port = find_free_port()

    async def open(self, *, numbers=(), answer=None, **settings):
        from hookflash.lines.sip.endpoint import SipEndpoint
        from hookflash.lines.sip.settings import SipSettings

        self.endpoint = SipEndpoint(
            f"127.0.0.1:{self.port}",
            numbers=numbers,
            answer=answer or self._answer,
            settings=SipSettings(**settings),
        )
        await self.cleanup.enter_async_context(self.endpoint)
        return self.endpoint.uri

    def get_uri(self, number):
        return f"sip:{number}@127.0.0.1:{self.port}"

    async def wait_for_call(self):
        return await asyncio.wait_for(self.calls.get(), 30)

    async def dial(self, address, timeout=30):
        result = await self.endpoint.dial(address, timeout=timeout)
        return result.outcome, result.line and RecordingLineHandler(result.line)

    async def _answer(self, line):
        handler = RecordingLineHandler(line)
        self.calls.put_nowait(handler)
        await handler.hangup_event.wait()


@pytest.fixture
async def endpoint():
    async with AsyncExitStack() as cleanup:
        yield SipEndpointHarness(cleanup)


@pytest.fixture
async def new_sipp(tmp_path):
    if shutil.which("sipp") is None:
        pytest.skip("needs sipp (Debian: sip-tester)")
    async with AsyncExitStack() as cleanup:
        yield lambda **options: cleanup.enter_async_context(Sipp(tmp_path, **options))


@pytest.fixture
async def sipp(new_sipp):
    return await new_sipp()
