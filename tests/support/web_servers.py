"""In-process and child-process web servers, and a caller on a raw WebSocket."""

import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import aiohttp

from hookflash.desk.host import CallHost
from hookflash.store import users
from hookflash.store.store import Store
from hookflash.web.app import create_app
from hookflash.web.http_listener import HttpListener
from hookflash.web.settings import WebSettings
from tests.support import web_project
from tests.support.livekit_server import REPOSITORY_ROOT


@dataclass
class ServerHandle:
    url: str
    host: CallHost

    async def create_login_link(self, name, role):
        await self.host.store.write(lambda connection: users.add_user(connection, name, role))
        token = await self.host.store.write(lambda connection: users.issue_token(connection, name, "link"))
        return f"{self.url}/console#login={token}"


@asynccontextmanager
async def run_server(port=0, **options):
    settings = WebSettings(**options)
    async with (
        Store() as store,
        CallHost(web_project.app, store=store, max_calls=settings.max_calls) as host,
        HttpListener("127.0.0.1", port) as listener,
    ):
        await listener.serve(create_app(host, settings))
        try:
            yield ServerHandle(listener.url, host)
        finally:
            await host.drain(0)


@asynccontextmanager
async def run_serve_command(directory, *arguments, **environment):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from hookflash.cli.main import main; main()", "serve", *arguments),
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT)} | environment,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def wait_for_output(process, pattern):
    """Read the process's output up to the first match of `pattern`, and return group 1."""
    output = ""
    async with asyncio.timeout(600):  # the first start downloads the models
        while line := (await process.stdout.readline()).decode():
            output += line
            if match := re.search(pattern, line):
                return match[1]
    raise AssertionError(f"{pattern!r} is not in: {output}")


class WebSocketCaller:
    def __init__(self, socket):
        self.socket, self.notices, self.audio, self.closed = socket, [], b"", None

    async def send_text(self, text):
        await self.socket.send_json({"event": "text", "text": text})

    async def wait_for_notice(self, event, **fields):
        with suppress(TimeoutError):
            async with asyncio.timeout(30):
                while not self.closed:
                    if (notice := await self._receive()) and notice | fields | {"event": event} == notice:
                        return notice
        lines = [notice["text"] for notice in self.notices if notice["event"] in ("user", "say")]
        raise AssertionError(f"no {event} {fields} after {lines}; closed: {self.closed}")

    async def wait_for_utterance(self, text):
        return await self.wait_for_notice("say", text=text)

    async def wait_for_close(self):
        async with asyncio.timeout(30):
            while not self.closed:
                await self._receive()
        return self.closed

    async def _receive(self):
        message = await self.socket.receive()
        if message.type is aiohttp.WSMsgType.TEXT:
            self.notices.append(json.loads(message.data))
            return self.notices[-1]
        if message.type is aiohttp.WSMsgType.BINARY:
            self.audio += message.data
        else:
            self.closed = (message.data, message.extra)
        return None


async def answer_first_question(caller):
    thread = (await caller.wait_for_notice("thread"))["thread"]
    await caller.wait_for_utterance("Hello.")
    await caller.send_text("billing")
    await caller.wait_for_utterance("Which invoice?")
    await caller.send_text("4071")
    await caller.wait_for_utterance("What about it?")
    return thread
