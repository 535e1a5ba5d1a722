"""Runs hookflash commands as child processes."""

import asyncio
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp

from tests.support.livekit_server import REPOSITORY_ROOT
from tests.support.polling import wait_until


class CliProcess:
    def __init__(self, environment, *arguments):
        self._environment = (
            os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT), "PYTHONUNBUFFERED": "1"} | environment
        )
        self._arguments = [*map(str, arguments), "--port", "0"]
        self.output = ""

    async def __aenter__(self):
        self.process = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("hookflash"),
            *self._arguments,
            cwd=REPOSITORY_ROOT,
            env=self._environment,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        self._reader = asyncio.create_task(self._read_output())
        return self

    async def __aexit__(self, *_):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.wait_for_exit()

    async def wait_until_ready(self):
        await wait_until(lambda: "http://localhost" in self.output or self._reader.done(), timeout=300)
        assert not self._reader.done(), self.output
        self.url = re.search(r"http://localhost:\d+", self.output)[0]
        return self

    async def wait_for_exit(self):
        await asyncio.wait_for(self._reader, 60)
        return await self.process.wait()

    async def fetch_path(self, path):
        async with aiohttp.request("GET", self.url + path) as response:
            return response.status, await response.text()

    async def _read_output(self):
        async for line in self.process.stdout:
            self.output += line.decode()
