"""The LiveKit server for tests and benchmarks: the fake in a network namespace, or a real one.

This is a pytest plugin (see `addopts`), so that all test directories share one server.
"""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from ipaddress import IPv4Address
from pathlib import Path

import pytest

from tests.support.network_lock import lock_network_interfaces

REPOSITORY_ROOT = Path(__file__).parents[2]
SERVER_PORT = 7880
FIRST_TEST_ADDRESS = IPv4Address("198.18.0.0")
"""RFC 2544 reserves 198.18.0.0/15 for test networks."""


def get_fake_livekit_skip_reason():
    has_programs = all(map(shutil.which, ("ip", "unshare", "nsenter")))
    if sys.platform != "linux" or os.geteuid() != 0 or not has_programs:
        return "the fake LiveKit server needs a network namespace: Linux, root, iproute2 and util-linux"
    return None


@contextmanager
def _create_veth_pair(namespace_pid):
    """Link this host to the network namespace of `namespace_pid`, and yield the address inside it."""
    network = FIRST_TEST_ADDRESS + 4 * (namespace_pid % 2**15)
    host_interface, server_address = f"hf{namespace_pid}", network + 2
    in_namespace = f"nsenter --target {namespace_pid} --net"
    with lock_network_interfaces(exclusive=True):
        for command in (
            f"ip link add {host_interface} type veth peer name server netns {namespace_pid}",
            f"ip address add {network + 1}/30 dev {host_interface}",
            f"ip link set {host_interface} addrgenmode none up",
            f"{in_namespace} ip address add {server_address}/30 dev server",
            f"{in_namespace} ip link set server addrgenmode none up",
        ):
            subprocess.run(command.split(), check=True)
    try:
        yield server_address
    finally:
        with lock_network_interfaces(exclusive=True):
            subprocess.run(["ip", "link", "delete", host_interface], check=False)


@contextmanager
def run_fake_livekit():
    """Yield the environment variables for clients. WebRTC ignores loopback, so a veth pair is used."""
    keys = {"LIVEKIT_API_KEY": "test", "LIVEKIT_API_SECRET": secrets.token_hex(20)}
    # The namespace and the veth pair do not outlive the server process.
    script = 'echo unshared && read address && exec "$0" -m tests.support.fake_livekit.server "$address" "$1"'
    command = ["unshare", "--net", "sh", "-c", script, sys.executable, str(SERVER_PORT)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=REPOSITORY_ROOT, env=os.environ | keys, **pipes) as server:
        try:
            assert server.stdout.readline() == "unshared\n"
            with _create_veth_pair(server.pid) as address:
                print(f"{address}/30", file=server.stdin, flush=True)
                assert server.stdout.readline() == "listening\n"
                yield keys | {"LIVEKIT_URL": f"ws://{address}:{SERVER_PORT}"}
        finally:
            server.kill()


@pytest.fixture(scope="session")
def livekit_address(shell_settings):
    """The URL, key and secret of the server that the shell's environment names, or else of the fake."""
    if "LIVEKIT_URL" in shell_settings:
        names = ("LIVEKIT_URL", "LIVEKIT_API_KEY", "LIVEKIT_API_SECRET")
        yield {name: shell_settings[name] for name in names}
        return
    if reason := get_fake_livekit_skip_reason():
        pytest.skip(reason)
    with run_fake_livekit() as environment:
        yield environment
