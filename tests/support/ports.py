"""Allocation of loopback ports for servers that cannot bind port 0."""

import itertools
import os
import random
import socket
from contextlib import ExitStack, suppress

BLOCK_SIZE = 4
# Above the SIP endpoint's RTP range and below the ephemeral range, so nothing else takes an allocated port.
_ALL_BLOCKS = range(20_004, 32_000, BLOCK_SIZE)
# Each pytest-xdist worker has a disjoint subset.
_WORKER_INDEX = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKER_COUNT = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
_WORKER_BLOCKS = _ALL_BLOCKS[_WORKER_INDEX::_WORKER_COUNT]
_candidate_blocks = itertools.cycle(random.sample(_WORKER_BLOCKS, len(_WORKER_BLOCKS)))


def find_free_port():
    """Return the first of `BLOCK_SIZE` ports free for UDP and TCP. SIP TLS and sipp use the next ones."""
    for first_port in _candidate_blocks:
        ports = range(first_port, first_port + BLOCK_SIZE)
        with suppress(OSError), ExitStack() as sockets:
            for port, socket_type in itertools.product(ports, (socket.SOCK_DGRAM, socket.SOCK_STREAM)):
                sockets.enter_context(socket.socket(type=socket_type)).bind(("127.0.0.1", port))
            return first_port
