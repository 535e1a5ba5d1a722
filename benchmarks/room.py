"""A worker's CPU, memory and turn time on the room line: `python -m benchmarks.room [CALLS ...]`.

`hookflash worker` takes real WebRTC calls through the tests' fake LiveKit, which needs root on Linux. The
calls of each load arrive in one burst. Each caller then speaks for about 2 s in every 6, and the agent for 3,
with captions. The models answer at once; voice detection and the call records are the real ones,
but a turn always ends after 250 ms of silence. The callers run in that server, so times run from
one Opus packet to another: they include the worker's jitter buffer, and no network or caller's buffer.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from hookflash.lines.room.server import LiveKitServer, LiveKitSettings
from tests.support.cli_process import CliProcess
from tests.support.fake_livekit.client import FakeLiveKitClient
from tests.support.livekit_server import get_fake_livekit_skip_reason, run_fake_livekit
from tests.support.tone_models import QUESTION, synthesize_speech

PROJECT = Path(__file__).with_name("room_project.py")
TURN_SECONDS = 6
TURN_COUNT = 4


def summarize_ms(seconds):
    return {"median": round(1000 * statistics.median(seconds)), "max": round(1000 * max(seconds))}


def get_cpu_seconds(process):
    """Returns the CPU seconds of the whole process and of its event loop thread."""
    (loop,) = [thread for thread in process.threads() if thread.id == process.pid]
    return sum(process.cpu_times()[:2]), loop.user_time + loop.system_time


async def run_conversation(fake_server, room, delay):
    await asyncio.sleep(delay)
    for _ in range(TURN_COUNT):
        await fake_server.send_caller_audio(room, synthesize_speech(QUESTION))
        await asyncio.sleep(TURN_SECONDS)


def list_turn_latencies(caller):
    """Returns one latency for each turn that was answered before the next began."""
    return [
        start - end
        for end in caller["turnEnds"]
        for start in [start for start, _ in caller["sounds"] if 0 < start - end < TURN_SECONDS - 2][:1]
    ]


async def measure_load(fake_server, server, process, call_count):
    idle_bytes = process.memory_info().rss
    dialed_at = time.monotonic()
    greeting_times = await fake_server.place_calls(server, call_count)
    # Spread over one turn, so that the load is even while it is measured.
    turns = asyncio.gather(
        *(
            run_conversation(fake_server, room, 1 + TURN_SECONDS * index / call_count)
            for index, room in enumerate(greeting_times)
        )
    )
    await asyncio.sleep(1 + TURN_SECONDS)
    started, initial_cpu_seconds = time.monotonic(), get_cpu_seconds(process)
    await asyncio.sleep(TURN_SECONDS * (TURN_COUNT - 1))
    cores, loop = (
        (current - initial) / (time.monotonic() - started)
        for current, initial in zip(get_cpu_seconds(process), initial_cpu_seconds, strict=True)
    )
    memory = process.memory_info().rss
    await turns
    callers = await fake_server.get_callers(greeting_times)
    latencies = [latency for caller in callers.values() for latency in list_turn_latencies(caller)]
    return {
        "calls": call_count,
        "greeting_ms": summarize_ms([greeted_at - dialed_at for greeted_at in greeting_times.values()]),
        "cores": round(cores, 2),
        "cpu_percent_per_call": round(100 * cores / call_count, 2),
        "of_which_event_loop": round(100 * loop / call_count, 2),
        "idle_memory_mb": round(idle_bytes / 1e6),
        "memory_mb_per_call": round((memory - idle_bytes) / call_count / 1e6, 1),
        "turn_silence_ms": summarize_ms(latencies),
        "turns": call_count * TURN_COUNT,
        "turns_answered": len(latencies),
    }


async def run_load(call_count):
    """Measures `call_count` calls on a new server and worker."""
    with run_fake_livekit() as livekit, tempfile.TemporaryDirectory() as data_directory:
        settings = {
            "HOOKFLASH_DATA_DIR": data_directory,
            "HOOKFLASH_MAX_CALLS": str(call_count),
            "HOOKFLASH_LLM": "none",
        }
        async with (
            LiveKitServer(LiveKitSettings(**livekit)) as server,
            aiohttp.ClientSession(livekit["LIVEKIT_URL"].replace("ws", "http", 1)) as client,
            CliProcess(livekit | settings, "worker", PROJECT) as worker,
        ):
            try:
                await worker.wait_until_ready()
                return await measure_load(
                    FakeLiveKitClient(client), server, psutil.Process(worker.process.pid), call_count
                )
            finally:
                print(worker.output, file=sys.stderr, end="")


if __name__ == "__main__":
    if reason := get_fake_livekit_skip_reason():
        sys.exit(reason)
    counts = list(map(int, sys.argv[1:])) or [2, 20]
    print(json.dumps([asyncio.run(run_load(call_count)) for call_count in counts], indent=2))
