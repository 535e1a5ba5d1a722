"""Compares a run's results with the targets, and formats them as a Markdown table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from benchmarks.calls.plan import is_within_capacity
from benchmarks.calls.provider import Delays
from benchmarks.calls.trials import Summary

Results = dict[str, Any]
Trials = dict[str, Summary]
HOOKFLASH = "hookflash"


@dataclass(frozen=True)
class Target:
    text: str
    is_met: Callable[[float, float], bool]
    """Takes hookflash's value and the best peer's."""
    needs_peer: bool = False


def _limit_ratio(ratio: float) -> Target:
    text = "no more than the best peer" if ratio == 1 else f"at most {ratio} of the best peer"
    return Target(text, lambda actual, peer: actual <= ratio * peer, needs_peer=True)


def _limit_ms(milliseconds: int) -> Target:
    return Target(f"at most {milliseconds} ms", lambda actual, _: actual <= milliseconds)


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    values: dict[str, float]
    """By system."""
    target: Target | None
    failed_calls: int = 0
    """hookflash's failed calls. A row with any misses its target."""
    higher_is_better: bool = False
    is_charted: bool = False
    ranges: dict[str, str] = field(default_factory=dict)
    """Display text, by system, for a value that is only a lower bound."""

    @property
    def best_peer(self) -> str | None:
        best = max if self.higher_is_better else min
        return best(
            (system for system in self.values if system != HOOKFLASH), key=self.values.get, default=None
        )

    @property
    def verdict(self) -> str:
        if self.failed_calls:
            return f"missed: {self.failed_calls} failed"
        if not self.target or HOOKFLASH not in self.values or (self.target.needs_peer and not self.best_peer):
            return ""
        return (
            "met" if self.target.is_met(self.values[HOOKFLASH], self.values.get(self.best_peer)) else "missed"
        )

    def format_value(self, system: str | None) -> str:
        if system not in self.values:
            return ""
        return self.ranges.get(system, f"{self.values[system]:g}{self.unit}")

    def format_cells(self) -> list[str]:
        actual, peer = self.values.get(HOOKFLASH), self.values.get(self.best_peer)
        return [
            self.title,
            self.format_value(HOOKFLASH),
            f"{self.format_value(self.best_peer)} ({self.best_peer})" if self.best_peer else "",
            f"{actual / peer:.2f}" if actual is not None and peer and not self.ranges else "",
            self.target.text if self.target else "",
            self.verdict,
        ]


def build_rows(results: Results) -> list[Row]:
    return [row for row in _generate_rows(results) if row.values or row.failed_calls]


def _generate_rows(results: Results) -> Iterator[Row]:
    systems: dict[str, Trials] = results["systems"]
    hookflash_trials = systems.get(HOOKFLASH, {})

    def build_row(title, name, key, target, *, unit=" ms", peer_trial=None, offset=0, is_charted=False):
        values = {}
        for system, trials in systems.items():
            summary = trials.get(name if system == HOOKFLASH else peer_trial or name, {})
            if key in summary:
                values[system] = summary[key] - offset
        return Row(
            title,
            unit,
            values,
            target,
            hookflash_trials.get(name, {}).get("failed", 0),
            is_charted=is_charted,
        )

    provider_delay_ms = round(1000 * Delays(**results["conditions"]["delays"]).turn_seconds)
    turn = f"turn, above the provider's own {provider_delay_ms} ms"
    # The peers have no rules, so their fastest equivalent is the announced tool handoff.
    yield build_row(
        "dead air, handoff by rule",
        "rule",
        "dead_air_ms",
        _limit_ratio(0.33),
        peer_trial="announced",
        is_charted=True,
    )
    yield build_row(
        "the same, after a short request",
        "rule-short",
        "dead_air_ms",
        _limit_ratio(0.33),
        peer_trial="announced",
    )
    yield build_row(
        "dead air, handoff by LLM tool, announced",
        "announced",
        "dead_air_ms",
        _limit_ratio(0.67),
        is_charted=True,
    )
    yield build_row(
        "dead air, handoff by LLM tool, silent", "silent", "dead_air_ms", _limit_ratio(0.67), is_charted=True
    )
    yield build_row("voice gap, p95", "announced", "voice_gap_p95_ms", _limit_ms(20))
    yield build_row(
        turn, "announced", "turn_ms", _limit_ratio(0.5), offset=provider_delay_ms, is_charted=True
    )
    if steps := sorted({calls for trials in systems.values() for calls in _list_call_counts(trials, "load")}):
        title = f"CPU per call at {steps[0]} calls, of a core"
        yield build_row(
            title, f"load-{steps[0]}", "core_percent_per_call", _limit_ratio(0.33), unit="%", is_charted=True
        )
    yield _build_capacity_row(
        {system: trials for system, trials in systems.items() if _has_load_trials(trials)}
    )
    yield build_row(
        "fixed greeting, from connect", "announced", "greeting_ms", _limit_ms(100), is_charted=True
    )
    yield build_row(
        "barge-in, speech onset to silence", "silent", "barge_in_ms", _limit_ratio(1), is_charted=True
    )
    for calls in _list_call_counts(hookflash_trials, "local"):
        title = f"local models, end of speech to first sound, {calls} at once"
        yield build_row(title, f"local-{calls}", "turn_ms", _limit_ms(600) if calls == 1 else None)
    yield build_row(
        "provider requests per call", "announced", "requests_per_call", _limit_ratio(1.5), unit=""
    )


def _list_call_counts(trials: Trials, kind: str) -> list[int]:
    return sorted(int(name.removeprefix(f"{kind}-")) for name in trials if name.startswith(f"{kind}-"))


def _has_load_trials(trials: Trials) -> bool:
    return "announced" in trials and bool(_list_call_counts(trials, "load"))


def _build_capacity_row(systems: dict[str, Trials]) -> Row:
    """A system's capacity is between the last load step that passed and the first that failed."""
    capacities, ranges = {}, {}
    for system, trials in systems.items():
        capacities[system] = trials["announced"]["calls"]
        for calls in _list_call_counts(trials, "load"):
            if not is_within_capacity(trials[f"load-{calls}"], trials["announced"]):
                ranges[system] = f"{capacities[system]} to {calls - 1}"
                break
            capacities[system], ranges[system] = calls, f"{calls} or more"
    title = "calls in one process, p95 dead air within 25%"
    target = Target("at least 60", lambda actual, _: actual >= 60)
    return Row(title, "", capacities, target, higher_is_better=True, is_charted=True, ranges=ranges)


def format_grid(grid: list[list[str]]) -> str:
    """Returns a Markdown table whose header is the first row of `grid`."""
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    lines = [grid[0], ["-" * width for width in widths], *grid[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, cells, widths)) + " |" for cells in lines)


def format_markdown(results: Results) -> str:
    grid = [
        ["figure", HOOKFLASH, "best peer", "ratio", "target", ""],
        *(row.format_cells() for row in build_rows(results)),
    ]
    notes = [
        f"- {system}, {name}: {count} of {summary['calls']} calls failed: {cause}"
        for system, trials in results["systems"].items()
        for name, summary in trials.items()
        for cause, count in summary["failures"].items()
    ]
    for system, trials in results["systems"].items():
        if _has_load_trials(trials):
            steps = [
                trials["announced"],
                *(trials[f"load-{calls}"] for calls in _list_call_counts(trials, "load")),
            ]
            values = (f"{step.get('dead_air_p95_ms', 'no')} ms at {step['calls']}" for step in steps)
            notes.append(f"- {system}, p95 dead air by calls: {', '.join(values)}")
    return "\n".join([format_grid(grid), "", *notes]).rstrip()
