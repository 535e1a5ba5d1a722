"""Runs sipp as the remote party of a call."""

import asyncio
import re
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.polling import wait_until
from tests.support.ports import find_free_port
from tests.support.sip.rtp_endpoint import RtpEndpoint


class Sipp:
    def __init__(self, directory, **rtp_options):
        self.port = find_free_port()
        self.uri = f"sip:peer@127.0.0.1:{self.port}"
        self.rtp = RtpEndpoint(**rtp_options)
        self._directory = directory
        self._process = None

    async def __aenter__(self):
        self._directory = Path(tempfile.mkdtemp(prefix="sipp-", dir=self._directory))
        await self.rtp.__aenter__()
        return self

    async def __aexit__(self, *exception):
        await self.rtp.__aexit__()
        if self._process is not None:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()

    async def place_call(self, uri, scenario, *options):
        number, address = uri.removeprefix("sip:").split("@")
        await self._start_process(scenario, "-s", number, *options, address)

    async def listen(self, scenario, *options):
        await self._start_process(scenario, *options)
        process = psutil.Process(self._process.pid)
        await wait_until(
            lambda: any(
                c.laddr.port == self.port and (c.type == socket.SOCK_DGRAM or c.status == "LISTEN")
                for c in process.net_connections()
            )
        )

    async def wait_for_trigger_point(self, name):
        return (
            await wait_until(lambda: re.search(rf"^{name} (\S+)\n", self._read_log("cues"), re.MULTILINE))
        )[1]

    async def send_trigger(self, name):
        call_id = await self.wait_for_trigger_point(name)
        await asyncio.sleep(0.02)  # sipp logs one step before it listens
        head = f"MESSAGE sip:{name}@127.0.0.1 SIP/2.0\r\nVia: SIP/2.0/UDP 127.0.0.1;branch=z9hG4bK{name}\r\n"
        message = (
            f"{head}To: <sip:sipp>\r\nCall-ID: {call_id}\r\nCSeq: 99 MESSAGE\r\nContent-Length: 0\r\n\r\n"
        )
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.sendto(message.encode(), ("127.0.0.1", self.port))

    async def assert_finished(self, timeout=30):
        """Assert that sipp exits with 0: it received exactly the scenario's messages, in order."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), timeout)
        assert self._process.returncode == 0, self._read_log("errors") + self.messages[-6000:]

    @property
    def failure(self):
        return (
            self._process.returncode
            and f"sipp ended with {self._process.returncode}: {self._read_log('errors')}"
        )

    @property
    def messages(self):
        return self._read_log("messages")

    def _read_log(self, name):
        path = self._directory / name
        return path.read_text(errors="replace") if path.exists() else ""

    async def _start_process(self, scenario, *options):
        xml = f'<?xml version="1.0" encoding="UTF-8"?>\n<scenario name="test">\n{scenario}</scenario>\n'
        (self._directory / "scenario.xml").write_text(xml)
        self._process = await asyncio.create_subprocess_exec(
            *f"sipp -sf scenario.xml -m 1 -r 100 -nostdin -i 127.0.0.1 -bind_local -p {self.port}".split(),
            *f"-ci 127.0.0.1 -cp {find_free_port()} -mi 127.0.0.1 -mp {find_free_port()}".split(),
            *f"-key peer_rtp_port {self.rtp.port} -trace_msg -message_file messages".split(),
            *["-trace_err", "-error_file", "errors", "-trace_logs", "-log_file", "cues"],
            *options,
            cwd=self._directory,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
        )
