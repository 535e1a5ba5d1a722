"""A loopback server that implements OpenAI's HTTP and Realtime protocols, with fault injection."""

import asyncio
import base64
import contextlib
import itertools
import json
from collections import defaultdict, deque

from aiohttp import web
from aiohttp.test_utils import TestServer

from hookflash.providers.clients import close_shared_clients
from hookflash.testing import sound

REPLY = "We open at nine in the morning, and we close at five."
API_KEY = "test-key-0123456789"
_PCM_SAMPLE = (8000).to_bytes(2, "little")


def encode_server_sent_events(chunks):
    return [f"data: {data}\n\n".encode() for data in [*map(json.dumps, chunks), "[DONE]"]]


class FakeOpenAIServer:
    """Streams responses with delays. `faults[kind]` holds the faults of the next requests to one endpoint."""

    def __init__(self):
        self.faults = defaultdict(deque)
        self.chat_requests = []
        self.realtime_replies = deque()
        self.realtime_requests = []
        self.app = web.Application()
        self.app.router.add_post("/v1/audio/transcriptions", self.handle_transcription)
        self.app.router.add_post("/v1/audio/speech", self.handle_speech)
        self.app.router.add_post("/v1/chat/completions", self.handle_chat)
        self.app.router.add_get("/v1/realtime", self.handle_realtime)

    async def stream_response(self, kind, request, content_type, parts):
        fault = self.faults[kind].popleft() if self.faults[kind] else None
        if fault in (429, 500):
            return web.json_response({"error": {"message": "scripted"}}, status=fault)
        await asyncio.sleep(600 if fault == "stall" else 0.2)
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        for index, part in enumerate(parts):
            if fault in ("cut", "stall midway") and index == len(parts) // 2:
                await asyncio.sleep(600 if fault == "stall midway" else 0.05)
                request.transport.abort()
                break
            await response.write(part)
            await asyncio.sleep(0.02)
        return response

    async def handle_transcription(self, request):
        await request.read()
        return await self.stream_response(
            "stt", request, "application/json", [b'{"text": ', b'"when do you open"}']
        )

    async def handle_speech(self, request):
        seconds = len((await request.json())["input"]) * 0.06
        return await self.stream_response(
            "tts", request, "audio/pcm", [_PCM_SAMPLE * int(seconds * 6000)] * 4
        )

    async def handle_chat(self, request):
        messages = (await request.json())["messages"]
        self.chat_requests.append(messages)
        truncated_reply = messages[-2]["content"] if "cut off" in str(messages[-1]["content"]) else ""
        words = REPLY.split()[len(truncated_reply.split()) :]
        chunks = [{"id": "1", "choices": [{"index": 0, "delta": {"content": f"{word} "}}]} for word in words]
        events = encode_server_sent_events(chunks)
        return await self.stream_response("llm", request, "text/event-stream", events)

    async def handle_realtime(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await RealtimeConversation(self, socket).run()
        return socket


class RealtimeConversation:
    def __init__(self, server, socket):
        self.server, self.socket = server, socket
        self.ids = (f"id_{number}" for number in itertools.count())
        self.session, self.items, self.audio = {}, [], b""

    async def send_event(self, event_type, **fields):
        await self.socket.send_json({"type": event_type, "event_id": next(self.ids), **fields})

    async def add_item(self, item, previous_id="last"):
        ids = [existing["id"] for existing in self.items]
        previous_id = (ids[-1] if ids else None) if previous_id == "last" else previous_id
        previous_id = previous_id if previous_id in ids else None
        self.items.insert(ids.index(previous_id) + 1 if previous_id else 0, item)
        await self.send_event("conversation.item.added", item=item, previous_item_id=previous_id)

    async def run(self):
        async for message in self.socket:
            event = json.loads(message.data)
            match event["type"]:
                case "session.update":
                    self.session |= event["session"]
                case "conversation.item.create":
                    await self.add_item(event["item"], event.get("previous_item_id"))
                case "conversation.item.delete":
                    self.items = [item for item in self.items if item["id"] != event["item_id"]]
                    await self.send_event("conversation.item.deleted", item_id=event["item_id"])
                case "input_audio_buffer.append":
                    self.audio += base64.b64decode(event["audio"])
                case "input_audio_buffer.commit":
                    content = [
                        {"type": "input_audio", "transcript": f"{len(self.audio) // 4800} tenths of sound"}
                    ]
                    self.audio = b""
                    await self.add_item(
                        {"id": next(self.ids), "type": "message", "role": "user", "content": content}
                    )
                case "response.create":
                    await self.send_response(event["response"].get("metadata"))

    async def send_response(self, metadata):
        self.server.realtime_requests.append({"session": dict(self.session), "items": list(self.items)})
        text, tool = self.server.realtime_replies.popleft()
        response = {"id": next(self.ids), "object": "realtime.response", "metadata": metadata, "output": []}
        await self.send_event("response.created", response=response | {"status": "in_progress"})
        item = {"id": next(self.ids), "type": "message", "role": "assistant", "content": []}
        output_fields = {"response_id": response["id"], "output_index": 0}
        part = output_fields | {"item_id": item["id"], "content_index": 0}
        await self.send_event("response.output_item.added", item=item, **output_fields)
        await self.add_item(item)
        await self.send_event("response.content_part.added", part={"type": "audio"}, **part)
        await self.send_event("response.output_audio_transcript.delta", delta=text, **part)
        audio = sound.voiced("realtime", len(text) * 0.09)
        await self.send_event("response.output_audio.delta", delta=base64.b64encode(audio).decode(), **part)
        item["content"] = [{"type": "output_audio", "transcript": text}]
        await self.send_event("response.output_item.done", item=item, **output_fields)
        if tool:
            call = {
                "id": next(self.ids),
                "type": "function_call",
                "call_id": next(self.ids),
                "name": tool,
                "arguments": "{}",
            }
            await self.send_event("response.output_item.added", item=call, **output_fields)
            await self.add_item(call)
            await self.send_event("response.output_item.done", item=call, **output_fields)
        usage = {"input_tokens": 9, "output_tokens": 4, "total_tokens": 13}
        await self.send_event("response.done", response=response | {"status": "completed", "usage": usage})


@contextlib.asynccontextmanager
async def serve_openai_api(fake, monkeypatch):
    """Serves `fake.app` on loopback, points the OpenAI settings at it, and yields `fake`."""
    async with TestServer(fake.app) as server:
        monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", str(server.make_url("/v1")))
        try:
            yield fake
        finally:
            await close_shared_clients()  # the server's shutdown waits for open WebSockets
