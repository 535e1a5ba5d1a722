"""How quickly the live API answers with 60 calls up, and what the desk adds to each audio frame.

    python -m benchmarks.console [--calls 60] [--database-url URL of an empty database]

Calls are real sessions on scripted models, with audio flowing; a sixth of them wait on hold. Both nodes
and the HTTP client share this process's event loop, so the times include the calls' own work.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
import timeit
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp.test_utils import TestClient, TestServer

from hookflash import Agent, Escalate, TurnHandling
from hookflash.audio.mixer import FRAME_BYTES, mix_frames
from hookflash.desk.conference.bridge import ConferenceBridge
from hookflash.desk.host import CallHost
from hookflash.lines.callbacks import LineCallbacks
from hookflash.lines.text import TextLine
from hookflash.store import users
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.testing import ScriptedLine, ScriptedSTT, ScriptedTTS, ScriptedVAD
from hookflash.web.app import create_app

REQUEST_COUNT = 25
CONSOLE_COUNT = 10
CPU_SECONDS = 4
FRONT = Agent(
    "front",
    greeting="How can I help?",
    escalations=[Escalate(when='key == "0"', queue="support")],
    turn_handling=TurnHandling(silence_timeout=None),
)


def measure_frame_costs():
    def measure_microseconds(function):
        return round(min(timeit.repeat(function, number=10_000, repeat=5)) * 100, 2)

    frame, bridge = bytes(FRAME_BYTES), ConferenceBridge(TextLine())
    bridge.attach(LineCallbacks())
    return {
        "inbound": measure_microseconds(lambda: bridge.on_audio(frame)),
        "outbound": measure_microseconds(lambda: bridge.play(frame)),
        "summing_two_voices": measure_microseconds(lambda: mix_frames([frame, frame])),
    }


async def open_node(stack, settings, call_count):
    store = await stack.enter_async_context(Store(settings))
    models = {"stt": ScriptedSTT(), "tts": ScriptedTTS("front"), "vad": ScriptedVAD(), "llm": False}
    host = await stack.enter_async_context(CallHost(FRONT, store=store, max_calls=call_count, **models))
    server = TestServer(create_app(host))
    return host, await stack.enter_async_context(TestClient(server, raise_for_status=True))


async def measure_request_ms(client, method, path, body=None):
    times = []
    for _ in range(REQUEST_COUNT):
        started = time.perf_counter()
        await (await client.request(method, path, json=body)).json()
        times.append(1000 * (time.perf_counter() - started))
        await asyncio.sleep(0.03)
    return {"median": round(statistics.median(times), 1), "max": round(max(times), 1)}


async def measure_requests(client, call_id):
    call = f"/api/live/calls/{call_id}"
    return {
        "board": await measure_request_ms(client, "GET", "/api/live"),
        "detail": await measure_request_ms(client, "GET", call),
        "audited_action": await measure_request_ms(client, "POST", f"{call}/note", {"text": "Be brief."}),
    }


async def measure_cpu_percent():
    started = time.process_time()
    await asyncio.sleep(CPU_SECONDS)
    return round(100 * (time.process_time() - started) / CPU_SECONDS, 1)


async def subscribe_to_call(client, call_id):
    async with client.ws_connect("/api/live/stream") as stream:
        await stream.send_json({"watch": call_id})
        async for _ in stream:
            pass


async def run_benchmark(call_count, settings):
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
        host, local_client = await open_node(stack, settings, call_count)
        _, remote_client = await open_node(stack, settings, call_count)
        await host.store.write(lambda connection: users.add_user(connection, "lead", "supervisor"))
        token = await host.store.write(lambda connection: users.issue_token(connection, "lead", "api"))
        local_client.session.headers["Authorization"] = remote_client.session.headers["Authorization"] = (
            f"Bearer {token}"
        )
        await local_client.put("/api/live/duty", json={"onDuty": True})

        lines = [ScriptedLine() for _ in range(call_count)]
        for line in lines:
            tasks.create_task(host.answer(line, admitted=True))
            tasks.create_task(line.stream())
            await asyncio.sleep(0.02)
        await asyncio.sleep(1.5)
        for line in lines[::6]:
            line.press("0")
        await asyncio.sleep(2)

        call_ids = list(host.calls)
        result = {"database": host.store.database.engine.name, "cpu_percent": await measure_cpu_percent()}
        consoles = [
            tasks.create_task(subscribe_to_call(local_client, call_id))
            for call_id in call_ids[:CONSOLE_COUNT]
        ]
        result[f"cpu_percent_with_{CONSOLE_COUNT}_consoles"] = await measure_cpu_percent()
        result["own_node_ms"] = await measure_requests(local_client, call_ids[-1])
        result["other_node_ms"] = await measure_requests(remote_client, call_ids[-1])
        body = await (await local_client.get("/api/live")).read()
        board = json.loads(body)
        result |= {"calls": board["liveCalls"], "waiting": len(board["waiting"]), "board_bytes": len(body)}

        for console in consoles:
            console.cancel()
        await host.drain(0)
        return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=60)
    parser.add_argument("--database-url")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        settings = StoreSettings(data_dir=Path(directory), database_url=options.database_url)
        measured = asyncio.run(run_benchmark(options.calls, settings))
    print(json.dumps({**measured, "us_per_frame": measure_frame_costs()}, indent=2))
