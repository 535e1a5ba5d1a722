"""Selects the trials that the requested parts need, and runs them with the fewest server starts."""

import asyncio
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import aiohttp

from benchmarks.calls import scenarios, servers
from benchmarks.calls.recordings import Recordings
from benchmarks.calls.servers import Launcher, Server
from benchmarks.calls.trials import Scenario, Summary, Trial, build_handoff_scenarios

TRIALS_BY_PART = {
    "dead-air": {"announced", "silent", "rule"},
    "voice-gap": {"announced"},
    "turn": {"announced"},
    "greeting": {"announced"},
    "requests": {"announced"},
    "barge-in": {"silent"},
    "cpu": {"cpu"},
    "capacity": {"announced", "capacity"},
    "local": {"local"},
}
DEFAULT_TRIALS = {
    "hookflash": set().union(*TRIALS_BY_PART.values()),
    "livekit-tuned": {"announced", "silent", "cpu", "capacity"},
    "livekit-default": {"announced", "silent"},
    "pipecat-tuned": {"announced", "silent", "cpu", "capacity"},
    "pipecat-default": set(),
}
"""The trials that run without `--systems`: those that can decide a row of the report."""
MAX_DEAD_AIR_RATIO = 1.25
_MIN_LOCAL_CALLS = 4


@dataclass(frozen=True)
class SampleSizes:
    calls: int
    ladder: Sequence[int]
    """The call counts of the load steps. CPU is measured on the first."""
    local_calls: Sequence[int]


def is_within_capacity(loaded: Summary, baseline: Summary) -> bool:
    limit = MAX_DEAD_AIR_RATIO * baseline.get("dead_air_p95_ms", 0)
    return not loaded["failed"] and loaded["dead_air_p95_ms"] <= limit


@dataclass(frozen=True)
class Plan:
    system: str
    trials: Collection[str]
    sizes: SampleSizes
    recordings: Recordings
    launcher: Launcher
    save_summary: Callable[[str, Summary], None]

    def run(self) -> None:
        is_hookflash = self.system == "hookflash"
        shared = {"announced", "silent", "cpu", "capacity"}
        if shared_trials := shared.intersection(self.trials):
            with self.launcher.start(self.system) as server:
                self._run_on_shared_server(server, shared_trials)
        if is_hookflash and "rule" in self.trials:
            with self.launcher.start(self.system, "rule") as server:
                self._warm_up(server)
                self._run_trial("rule", server, self._build_scenarios(self.sizes.calls))
                self._run_trial("rule-short", server, self._build_scenarios(self.sizes.calls, short=True))
        if is_hookflash and "local" in self.trials:
            with servers.start_reference_call_center() as server:
                self._run_local_trials(server)

    def _run_on_shared_server(self, server: Server, trials: set[str]) -> None:
        self._warm_up(server)
        if "announced" in trials:
            baseline = self._run_trial("announced", server, self._build_scenarios(self.sizes.calls))
        if "silent" in trials:
            self._run_trial(
                "silent", server, self._build_scenarios(self.sizes.calls, interrupt=True), announce=False
            )
        if trials & {"cpu", "capacity"}:  # last, because an overloaded server is slow to recover
            for calls in self.sizes.ladder:
                loaded = self._run_trial(f"load-{calls}", server, self._build_scenarios(calls))
                if "capacity" not in trials or not is_within_capacity(loaded, baseline):
                    break

    def _warm_up(self, server: Server) -> None:
        """Runs one unmeasured call of each kind, so that lazily loaded resources are ready."""
        for announce in (False, True):
            asyncio.run(self._run_calls(server, self._build_scenarios(1, interrupt=True), announce=announce))

    def _build_scenarios(self, calls: int, **options: bool) -> list[Scenario]:
        return build_handoff_scenarios(self.recordings, calls, self.sizes.calls, **options)

    def _run_local_trials(self, server: Server) -> None:
        callers = [partial(scenarios.run_conversation, turns=turns) for turns in self.recordings.refund_calls]
        for concurrency in self.sizes.local_calls:
            calls = [callers[call % len(callers)] for call in range(max(concurrency, _MIN_LOCAL_CALLS))]
            self._run_trial(f"local-{concurrency}", server, calls, concurrency=concurrency)

    def _run_trial(self, name: str, server: Server, calls: Sequence[Scenario], **options) -> Summary:
        summary = asyncio.run(self._run_calls(server, calls, **options))
        metrics = " ".join(f"{key}={value}" for key, value in summary.items() if not isinstance(value, dict))
        print(f"{self.system} {name}: {metrics}", file=sys.stderr)
        self.save_summary(name, summary)
        return summary

    async def _run_calls(
        self,
        server: Server,
        calls: Sequence[Scenario],
        *,
        announce: bool = True,
        concurrency: int | None = None,
    ) -> Summary:
        async with aiohttp.ClientSession(f"http://127.0.0.1:{self.launcher.provider_port}") as provider:

            async def start_trial() -> dict[str, int]:
                async with provider.post("/trial", json={"announce": announce}) as response:
                    return await response.json()

            await start_trial()
            summary = await Trial(server).run(calls, concurrency)
            requests = await start_trial()
        return summary | {
            "requests_per_call": round(sum(requests.values()) / len(calls), 1),
            "requests": requests,
        }
