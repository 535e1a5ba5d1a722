"""A stub of OpenAI's API that responds without delay, and validates keys, models and voices.

The model `broken` returns status 500, and the model `stalled` never responds.
"""

import asyncio
import base64
import json
from collections import deque

from aiohttp import web

from hookflash.providers.realtime_tts import INSTRUCTIONS
from tests.providers.sdk_models import list_deprecated_models, list_realtime_voices
from tests.support.fake_openai import encode_server_sent_events

SPEECH_PCM = b"\x10\x27" * 4800  # 0.2 s at 24 kHz


def build_error(code, message, error_type="invalid_request_error"):
    return {"error": {"type": error_type, "code": code, "message": message}}


class StubOpenAIServer:
    def __init__(self):
        self.requests = []
        self.stalled = asyncio.Event()
        self.api_key = None
        """None accepts any key."""
        self.unknown_models = {"unknown"}
        self.is_chat_only = False
        self.faults = deque()
        """The status and the error code of each of the next HTTP responses."""
        self.transcripts = deque()
        """Transcripts that replace the requested text in the next Realtime responses."""
        self.websockets = []
        self.realtime_events = []
        self.app = web.Application(middlewares=[self.reject_request])
        self.app.router.add_post("/v1/audio/transcriptions", self.handle_transcription)
        self.app.router.add_post("/v1/audio/speech", self.handle_speech)
        self.app.router.add_post("/v1/chat/completions", self.handle_chat)
        self.app.router.add_get("/v1/realtime", self.serve_realtime)
        self.app.router.add_get("/v1/models/{model}", self.describe_model)

    @web.middleware
    async def reject_request(self, request, handler):
        api_key = request.headers["Authorization"].removeprefix("Bearer ")
        if self.api_key not in (None, api_key):
            return web.json_response(build_error("invalid_api_key", f"Incorrect key {api_key}"), status=401)
        if self.is_chat_only and request.path != "/v1/chat/completions":
            raise web.HTTPNotFound
        if self.faults:
            status, code = self.faults.popleft()
            return web.json_response(build_error(code, code), status=status)
        return await handler(request)

    async def accept_request(self, request, body):
        self.requests.append({**body, "peer": request.transport.get_extra_info("peername")})
        if body["model"] in self.unknown_models:
            error = build_error("model_not_found", f"The model {body['model']} does not exist")
            raise web.HTTPNotFound(text=json.dumps(error), content_type="application/json")
        if body["model"] == "broken":
            raise web.HTTPInternalServerError
        if body["model"] == "stalled":
            self.stalled.set()
            await asyncio.Future()
        return body["model"]

    async def describe_model(self, request):
        model = request.match_info["model"]
        return web.json_response({"id": model, "shutdown_date": list_deprecated_models().get(model)})

    async def serve_realtime(self, request):
        await self.accept_request(request, {"model": request.query["model"]})
        websocket = web.WebSocketResponse()
        await websocket.prepare(request)
        self.websockets.append(websocket)
        async for message in websocket:
            event = message.json()
            self.realtime_events.append(event)
            for reply in self.build_realtime_replies(event):
                await websocket.send_json(reply)
        return websocket

    def build_realtime_replies(self, event):
        audio = {"type": "response.output_audio.delta", "delta": base64.b64encode(SPEECH_PCM).decode()}
        match event:
            case {"session": {"audio": {"output": {"voice": voice}}}} if voice not in list_realtime_voices():
                yield {"type": "error", **build_error("invalid_value", f"Invalid value: {voice!r}")}
            case {"type": "session.update"}:
                yield {"type": "session.updated"}
            case {"type": "response.cancel", "response_id": "response_1"}:
                yield audio  # already in transit
                yield {"type": "response.done", "response": {"status": "cancelled"}}
            case {"type": "response.create", "response": {"instructions": instructions}}:
                text = instructions.removeprefix(INSTRUCTIONS)
                yield {"type": "response.created", "response": {"id": "response_1"}}
                yield audio
                for word in (self.transcripts.popleft() if self.transcripts else text).split():
                    yield {"type": "response.output_audio_transcript.delta", "delta": f"{word} "}
                if not text.startswith("Stall"):
                    status = "incomplete" if text.startswith("Truncate") else "completed"
                    usage = {"input_tokens": 60, "output_tokens": 8}
                    yield {"type": "response.done", "response": {"status": status, "usage": usage}}

    async def handle_transcription(self, request):
        form = await request.post()
        model = await self.accept_request(request, {"model": form["model"]})
        return web.json_response({"text": f"heard by {model}"})

    async def handle_speech(self, request):
        await self.accept_request(request, await request.json())
        return web.Response(body=SPEECH_PCM, content_type="audio/pcm")

    async def handle_chat(self, request):
        model = await self.accept_request(request, await request.json())
        chunks = [
            {"choices": [{"index": 0, "delta": {"role": "assistant", "content": f"said by {model}"}}]},
            {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}},
        ]
        events = encode_server_sent_events({"id": "1", **chunk} for chunk in chunks)
        return web.Response(body=b"".join(events), content_type="text/event-stream")
