"""The virtual-time event loop."""

import asyncio
import socket
import threading

import pytest

from hookflash.testing.clock import VirtualTimeLoop


@pytest.mark.realtime
def test_time_is_skipped_except_while_a_socket_is_awaited():
    async def receive_after_sleep(receiver, sender):
        await asyncio.sleep(3600)
        receiver.setblocking(False)
        threading.Timer(0.05, sender.send, [b"late"]).start()
        async with asyncio.timeout(600):
            return await asyncio.get_running_loop().sock_recv(receiver, 4)

    receiver, sender = socket.socketpair()
    with receiver, sender, asyncio.Runner(loop_factory=lambda: VirtualTimeLoop(mind_sockets=True)) as runner:
        assert runner.run(receive_after_sleep(receiver, sender)) == b"late"
