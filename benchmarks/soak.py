"""Memory, threads and sockets of one server under continuous calls, and their growth rates."""

import argparse
import asyncio
import itertools
import json
import statistics
import sys
from time import monotonic

from benchmarks.calls import servers
from benchmarks.calls.provider import Delays
from benchmarks.calls.recordings import VOICES, Recordings
from benchmarks.calls.trials import Trial, build_handoff_scenarios

SAMPLE_COUNT = 120
WARMUP_FRACTION = 0.25
"""The fraction of the run that the regression excludes, while pools and caches fill."""
CALL_SECONDS = 20


def get_resource_usage(server: servers.Server) -> dict[str, float]:
    process = server.process
    return {
        "rss_mb": round(process.memory_info().rss / 2**20, 1),
        "threads": process.num_threads(),
        "sockets": len(process.net_connections("all")),
        "open_files": process.num_fds(),
    }


async def run_soak(server: servers.Server, recordings: Recordings, minutes: float, concurrency: int) -> dict:
    variant_count = len(recordings.questions)
    calls = itertools.cycle(
        build_handoff_scenarios(recordings, variant_count, variant_count)
        + build_handoff_scenarios(recordings, variant_count, variant_count, interrupt=True)
    )
    trial, idle, started = Trial(server), get_resource_usage(server), monotonic()
    samples: list[dict[str, float]] = []

    async def run_worker(worker_index: int) -> None:
        await asyncio.sleep(worker_index * CALL_SECONDS / concurrency)
        while len(samples) < SAMPLE_COUNT:
            await trial.run_call(next(calls))
            await asyncio.sleep(0.2)  # a server that refuses calls must not be flooded

    async with asyncio.TaskGroup() as group:
        for worker_index in range(concurrency):
            group.create_task(run_worker(worker_index))
        while len(samples) < SAMPLE_COUNT:
            await asyncio.sleep(60 * minutes / SAMPLE_COUNT)
            samples.append({"minute": round((monotonic() - started) / 60, 3)} | get_resource_usage(server))
            if len(samples) % 10 == 0:
                print(samples[-1], file=sys.stderr)
    await asyncio.sleep(2)  # for the last call's record to be written
    steady_samples = samples[int(WARMUP_FRACTION * SAMPLE_COUNT) :]
    sample_minutes = [sample["minute"] for sample in steady_samples]
    return {
        "minutes": minutes,
        "calls_at_once": concurrency,
        "calls": {name: value for name, value in trial.summarize().items() if name != "transcripts"},
        "before": idle,
        "peak": {name: max(sample[name] for sample in samples) for name in idle},
        "after": get_resource_usage(server),
        "growth_per_minute": {
            name: round(
                statistics.linear_regression(
                    sample_minutes, [sample[name] for sample in steady_samples]
                ).slope,
                3,
            )
            for name in idle
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--calls", type=int, default=20, help="at once")
    options = parser.parse_args()
    recordings = Recordings(VOICES)
    with (
        servers.start_provider(Delays(), VOICES) as provider,
        servers.Launcher(provider.port).start("hookflash") as server,
    ):
        print(json.dumps(asyncio.run(run_soak(server, recordings, options.minutes, options.calls)), indent=2))


if __name__ == "__main__":
    main()
