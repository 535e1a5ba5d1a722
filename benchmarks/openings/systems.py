"""Starts the systems under test, and plays the same openings into all of them at the same time."""

import asyncio
import sys
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

import aiohttp
import psutil

from benchmarks.calls.caller import CallFailedError
from benchmarks.calls.provider import Delays
from benchmarks.calls.servers import Launcher, Server
from benchmarks.openings.playback import Outcome, play_opening
from benchmarks.openings.provider import BankProvider
from benchmarks.openings.recognizer import OpeningRecognizer
from benchmarks.openings.transcripts import TranscribedOpening

_STAGGER_SECONDS = 2.0
"""Between the first calls of a system's workers, so that its calls do not all begin together."""


@dataclass(frozen=True)
class System:
    label: str
    launcher_name: str
    project: str = "tool"

    @property
    def has_intents(self) -> bool:
        return self.project == "bank"


SYSTEMS = {
    "hookflash-intents": System("hookflash, intents", "hookflash", "bank"),
    "hookflash-llm": System("hookflash, LLM only", "hookflash"),
    "livekit": System("LiveKit Agents", "livekit-default"),
    "pipecat": System("Pipecat", "pipecat-default"),
}


@dataclass(frozen=True)
class Settings:
    delays: Delays
    transfer: bool
    concurrency: int
    """Simultaneous calls to each system."""
    pipecat_python: Path | None


@dataclass
class Measurement:
    outcomes: list[Outcome] = field(default_factory=list)
    failures: Counter[str] = field(default_factory=Counter)
    request_counts: Counter[str] = field(default_factory=Counter)
    match_counts: Counter[str] = field(default_factory=Counter)
    core_percent: float = 0.0


@dataclass(frozen=True)
class _Deployment:
    """A running system. It has a provider instance of its own, so that requests are counted per system."""

    system: System
    server: Server
    provider: BankProvider
    recognizer: OpeningRecognizer

    async def measure_openings(self, openings: Sequence[TranscribedOpening], concurrency: int) -> Measurement:
        measurement, pending = Measurement(), iter(openings)
        self.provider.pop_request_counts()
        self.recognizer.match_counts.clear()
        start_time, start_cpu_seconds = monotonic(), self.server.get_cpu_seconds()

        async def run_worker(index: int) -> None:
            await asyncio.sleep(index * _STAGGER_SECONDS)
            for source in pending:
                try:
                    with self.recognizer.activate(source):
                        measurement.outcomes.append(await play_opening(self.server.call_url, source.opening))
                except (CallFailedError, aiohttp.ClientError) as failure:
                    measurement.failures[str(failure)] += 1
                if (call_count := len(measurement.outcomes) + measurement.failures.total()) % 20 == 0:
                    print(f"{self.system.label}: {call_count} of {len(openings)} calls.", file=sys.stderr)

        await asyncio.gather(*map(run_worker, range(concurrency)))
        measurement.request_counts = self.provider.pop_request_counts()
        measurement.match_counts = self.recognizer.match_counts.copy()
        cpu_seconds = self.server.get_cpu_seconds() - start_cpu_seconds
        measurement.core_percent = 100 * cpu_seconds / (monotonic() - start_time)
        return measurement


@asynccontextmanager
async def _deploy_system(system: System, settings: Settings) -> AsyncIterator[_Deployment]:
    recognizer = OpeningRecognizer()
    provider = BankProvider(settings.delays, recognizer, transfer=settings.transfer)
    async with provider.serve() as port:
        launcher = Launcher(port, pipecat_python=settings.pipecat_python)
        with ExitStack() as stack:
            # In a thread, because the provider must answer the requests that a system makes at start-up.
            process = launcher.start(system.launcher_name, system.project)
            server = await asyncio.to_thread(stack.enter_context, process)
            yield _Deployment(system, server, provider, recognizer)


async def measure_systems(
    names: Sequence[str], openings: Sequence[TranscribedOpening], settings: Settings
) -> tuple[dict[str, Measurement], float]:
    """Returns each system's measurement, and the machine's CPU utilization in percent while they ran."""
    async with AsyncExitStack() as stack:
        deployments = [
            await stack.enter_async_context(_deploy_system(SYSTEMS[name], settings)) for name in names
        ]
        # One call is not counted, for whatever a system loads on first use.
        await asyncio.gather(*(each.measure_openings(openings[-1:], 1) for each in deployments))
        psutil.cpu_percent()
        measurements = await asyncio.gather(
            *(each.measure_openings(openings, settings.concurrency) for each in deployments)
        )
        return dict(zip(names, measurements, strict=True)), psutil.cpu_percent()
