"""Runs the guarantees of docs/guarantees.md in real time over text, WebSocket, SIP and a LiveKit room."""

import asyncio
import shutil
from functools import partial

import pytest

from tests.end_to_end import transport_clients
from tests.support.polling import wait_until

pytest.register_assert_rewrite("tests.end_to_end.harness")


@pytest.fixture(params=["text", *transport_clients.AUDIO_TRANSPORTS])
def transport_name(request):
    return request.param


@pytest.fixture
def serve_host(transport_name, request, tmp_path):
    """The `serve_*` function of the transport under test."""
    if transport_name == "sip":
        pytest.importorskip("baresip")
        if shutil.which("sipp") is None:
            pytest.skip("needs sipp (Debian: sip-tester)")
        return partial(transport_clients.serve_sip, directory=tmp_path)
    if transport_name == "room":
        return partial(transport_clients.serve_room, environment=request.getfixturevalue("livekit_address"))
    return transport_clients.serve_text if transport_name == "text" else transport_clients.serve_websocket


@pytest.fixture
async def transport(serve_host):
    """A `TransportHarness`. Its teardown fails if the test leaks a task (guarantee 5)."""
    from tests.end_to_end.harness import TransportHarness  # after its registration for assert rewriting

    yield TransportHarness(serve_host)
    await wait_until(lambda: not asyncio.all_tasks() - {asyncio.current_task()}, timeout=10)
