"""The fixed-delay provider, with an LLM scripted for bank callers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from benchmarks.calls import utterances
from benchmarks.calls.provider import Delays, FakeProviderServer, Recognizer, build_text, build_tool_call
from benchmarks.openings.tasks import find_requested_task

# The serial number defeats any TTS cache, as a real model's varied wording does.
PROMPT_FOR_REQUEST = "Hello, desk {serial} here, how can I help?"


@web.middleware
async def _ignore_disconnect(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A system closes the connection when it cancels a preemptive request. That needs no traceback."""
    try:
        return await handler(request)
    except ConnectionResetError:
        return web.Response()


class BankProvider(FakeProviderServer):
    def __init__(self, delays: Delays, recognizer: Recognizer, *, transfer: bool) -> None:
        """With `transfer`, the LLM answers a complete request with a tool call instead of text."""
        super().__init__(delays, recognizer)
        self._transfer = transfer

    @asynccontextmanager
    async def serve(self) -> AsyncIterator[int]:
        """Listens on loopback in the running event loop, and yields the port."""
        app = self.create_app()
        app.middlewares.append(_ignore_disconnect)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield runner.addresses[0][1]
        finally:
            await runner.cleanup()

    def _build_reply(self, prompt: dict) -> list[dict]:
        serial = next(self._serials)
        user_messages = [message["content"] for message in prompt["messages"] if message["role"] == "user"]
        task = find_requested_task(str(user_messages))
        if task is None:
            return build_text(PROMPT_FOR_REQUEST.format(serial=serial))
        tool_names = {tool["function"]["name"] for tool in prompt.get("tools") or ()}
        if self._transfer and task.tool_name in tool_names:
            return build_tool_call(task.tool_name, {}, serial)
        if self._transfer and utterances.TRANSFER_TOOL in tool_names:
            return build_tool_call(utterances.TRANSFER_TOOL, {"announce": True}, serial)
        return build_text(utterances.ANSWER.format(serial=serial))
