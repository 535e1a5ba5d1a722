"""A trial runs overlapping calls to one server, and summarizes their metrics."""

import asyncio
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from time import monotonic
from typing import Any

import aiohttp

from benchmarks.calls import scenarios
from benchmarks.calls.caller import Caller, CallFailedError
from benchmarks.calls.recordings import Recordings
from benchmarks.calls.servers import Server

Scenario = Callable[[Caller], Awaitable[scenarios.Metrics]]
Summary = dict[str, Any]

_MAX_RAMP_SECONDS = 6.0
_MAX_STAGGER_SECONDS = 0.7


def build_handoff_scenarios(
    recordings: Recordings,
    call_count: int,
    variant_count: int,
    *,
    interrupt: bool = False,
    short: bool = False,
) -> list[Scenario]:
    """Trials of any size cycle through the same `variant_count` recordings, so their metrics compare."""

    def select_recording(choices: Sequence[Any], call_index: int) -> Any:
        return choices[call_index % variant_count % len(choices)]

    return [
        partial(
            scenarios.run_handoff_call,
            question=select_recording(recordings.questions, call_index),
            complaint=select_recording(
                recordings.short_complaints if short else recordings.complaints, call_index
            ),
            interruption=select_recording(recordings.interruptions, call_index) if interrupt else None,
        )
        for call_index in range(call_count)
    ]


class Trial:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._samples: defaultdict[str, list[float]] = defaultdict(list)
        self._failures: Counter[str] = Counter()
        self._transcripts: Counter[str] = Counter()
        self._send_delays: list[float] = []
        self._call_count = 0
        self._call_seconds = 0.0
        self._cpu_before = server.get_cpu_seconds()

    async def run(self, calls: Sequence[Scenario], concurrency: int | None = None) -> Summary:
        slots = asyncio.Semaphore(concurrency or len(calls))
        stagger = min(_MAX_STAGGER_SECONDS, _MAX_RAMP_SECONDS / (concurrency or len(calls)))
        async with asyncio.TaskGroup() as group:
            for scenario in calls:
                await slots.acquire()
                group.create_task(self.run_call(scenario)).add_done_callback(lambda _: slots.release())
                await asyncio.sleep(stagger)
        return self.summarize()

    async def run_call(self, scenario: Scenario) -> None:
        started = monotonic()
        try:
            async with Caller.dial(self._server.call_url) as caller:
                metrics = await scenario(caller)
        except (CallFailedError, aiohttp.ClientError) as failure:
            self._failures[str(failure)] += 1
        else:
            for name, value in metrics.items():
                self._samples[name] += value if isinstance(value, list) else [value]
            self._transcripts.update(caller.transcripts)
            self._send_delays.append(caller.max_send_delay)
        self._call_count += 1
        self._call_seconds += monotonic() - started

    def summarize(self) -> Summary:
        cpu = self._server.get_cpu_seconds() - self._cpu_before
        summary: Summary = {
            "calls": self._call_count,
            "failed": self._failures.total(),
            "core_percent_per_call": round(100 * cpu / self._call_seconds, 2),
        }
        for name, values in self._samples.items():
            summary[f"{name}_ms"] = round(1000 * statistics.median(values))
            summary[f"{name}_p95_ms"] = round(1000 * sorted(values)[math.ceil(0.95 * len(values)) - 1])
        summary["client_lateness_ms"] = round(1000 * statistics.median(self._send_delays or [0]))
        return summary | {"failures": dict(self._failures), "transcripts": dict(self._transcripts)}
