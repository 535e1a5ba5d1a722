"""Summarizes the measurements, and formats them as a Markdown table."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from benchmarks.calls.report import Results, format_grid
from benchmarks.openings.playback import REPLY_TIMEOUT_SECONDS
from benchmarks.openings.systems import SYSTEMS, Measurement

_MAX_LATENESS_MS = 50
_MAX_MACHINE_CPU_PERCENT = 75
_COLUMNS = {
    "cut off": ("cut_off_percent", "%"),
    "median wait": ("median_wait_ms", " ms"),
    "mean wait": ("mean_wait_ms", " ms"),
    "routed right": ("routed_right_percent", "%"),
    "routed wrong": ("routed_wrong_percent", "%"),
    "provider requests per call": ("requests_per_call", ""),
}


def summarize_measurement(name: str, measurement: Measurement) -> dict[str, Any]:
    """A figure that does not apply, or has no samples, is left out. Waits exclude the cut-off calls."""
    outcomes = measurement.outcomes
    call_count = len(outcomes) + measurement.failures.total()
    summary: dict[str, Any] = {"call_count": call_count}
    if outcomes:
        summary["cut_off_percent"] = _to_percent([outcome.wait_ms < 0 for outcome in outcomes])
        summary["client_lateness_ms"] = statistics.median(each.client_lateness_ms for each in outcomes)
    if waits := [outcome.wait_ms for outcome in outcomes if outcome.wait_ms >= 0]:
        summary["median_wait_ms"] = round(statistics.median(waits))
        summary["mean_wait_ms"] = round(statistics.mean(waits))
    if outcomes and SYSTEMS[name].has_intents:
        summary["routed_right_percent"] = _to_percent([each.final_agent == each.task for each in outcomes])
        summary["routed_wrong_percent"] = _to_percent(
            [each.final_agent not in (each.task, "front_desk", None) for each in outcomes]
        )
    return summary | {
        "unanswered_count": sum(not outcome.is_answered for outcome in outcomes),
        "requests_per_call": round(measurement.request_counts.total() / call_count, 1),
        "requests": dict(measurement.request_counts),
        "stt_matches": dict(measurement.match_counts),
        "core_percent": round(measurement.core_percent, 1),
        "failures": dict(measurement.failures),
        "calls": [asdict(outcome) for outcome in outcomes],
    }


def _to_percent(flags: Sequence[bool]) -> float:
    return round(100 * statistics.mean(flags), 1)


def format_markdown(results: Results) -> str:
    grid = [["system", *_COLUMNS]]
    for name, summary in results["systems"].items():
        cells = [f"{summary[key]:g}{unit}" if key in summary else "" for key, unit in _COLUMNS.values()]
        grid.append([SYSTEMS[name].label, *cells])
    return "\n".join([format_grid(grid), "", *(f"- {note}" for note in _list_notes(results))])


def _list_notes(results: Results) -> Iterator[str]:
    conditions, summaries = results["conditions"], results["systems"]
    yield (
        f"{conditions['opening_count']} openings by {len(conditions['speakers'])} speakers, "
        f"from the {conditions['corpus']}."
    )
    cpu_percent = results["machine_cpu_percent"]
    lateness_ms = max(summary.get("client_lateness_ms", 0) for summary in summaries.values())
    yield f"Machine CPU: {cpu_percent:.0f}%. Worst send delay in the median call: {lateness_ms:.0f} ms."
    if cpu_percent > _MAX_MACHINE_CPU_PERCENT or lateness_ms > _MAX_LATENESS_MS:
        yield "**The machine was overloaded, so the waits are too long.** Lower --concurrency."
    for name, summary in summaries.items():
        label = SYSTEMS[name].label
        for cause, count in summary["failures"].items():
            yield f"{label}: {count} of {summary['call_count']} calls failed and are left out: {cause}"
        if count := summary["unanswered_count"]:
            yield f"{label}: {count} calls had no reply, and count as a wait of {REPLY_TIMEOUT_SECONDS:g} s."
        if count := summary["stt_matches"].get("inexact"):
            yield f"{label}: {count} STT requests matched their recording poorly, and may have wrong words."
        if not summary["stt_matches"]:
            yield f"**{label} got no words from the provider's STT, so its figures are not comparable.**"
