"""Routing accuracy and speed: python -m benchmarks.intents [DATA.json]

The file holds `domains` ({domain: {intent: {description?, examples, utterances}}}) and `out_of_scope`.
"""

import asyncio
import json
import statistics
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from hookflash.dialog.intents import classify_intent, prepare_intent_indexes
from hookflash.graph.intents import Intent

DEFAULT_DATA_PATH = Path(__file__).with_suffix(".json")


def build_intents(domain: dict[str, Any], *, examples: bool = True) -> tuple[Intent, ...]:
    return tuple(
        Intent(name, definition.get("description", ""), examples=definition["examples"] if examples else ())
        for name, definition in domain.items()
    )


async def count_outcomes(domain: dict[str, Any], out_of_scope: list[str], *, examples: bool) -> Counter[str]:
    intents = build_intents(domain, examples=examples)
    counts = Counter(out_of_scope=len(out_of_scope))
    for name, definition in domain.items():
        for text in definition["utterances"]:
            match = await classify_intent(text, intents)
            counts["requests"] += 1
            if match.name:
                counts["right" if match.name == name else "wrong"] += 1
            else:
                counts["asked" if match.ambiguous_intents else "unmatched"] += 1
                counts["asked_with_right_choice"] += name in match.ambiguous_intents
    for text in out_of_scope:
        counts["out_of_scope_routed"] += (await classify_intent(text, intents)).name is not None
    return counts


def to_percentages(counts: Counter[str]) -> dict[str, float]:
    kinds = ("right", "wrong", "asked", "asked_with_right_choice", "unmatched")
    return {
        "requests": counts["requests"],
        **{kind: round(100 * counts[kind] / counts["requests"], 1) for kind in kinds},
        "out_of_scope_routed": round(100 * counts["out_of_scope_routed"] / counts["out_of_scope"], 1),
    }


async def measure_accuracy(data: dict[str, Any], *, examples: bool) -> dict[str, dict[str, float]]:
    counts = {
        name: await count_outcomes(domain, data["out_of_scope"], examples=examples)
        for name, domain in data["domains"].items()
    }
    counts["all"] = sum(counts.values(), Counter())
    return {name: to_percentages(domain_counts) for name, domain_counts in counts.items()}


async def measure_speed(data: dict[str, Any]) -> dict[str, float]:
    """Runs first, while nothing is cached, with every intent in the file in one set."""
    entries = [entry for domain in data["domains"].values() for entry in domain.items()]
    intents = tuple(Intent(name, examples=definition["examples"]) for name, definition in entries)
    started = time.perf_counter()
    await prepare_intent_indexes(intents)
    prepared = time.perf_counter() - started
    seconds = []
    for text in [text for _, definition in entries for text in definition["utterances"]][:200]:
        started = time.perf_counter()
        await classify_intent(text, intents)
        seconds.append(time.perf_counter() - started)
    return {
        "intents": len(intents),
        "load_and_index_s": round(prepared, 2),
        "classify_median_ms": round(1000 * statistics.median(seconds), 2),
        "classify_mean_ms": round(1000 * statistics.mean(seconds), 2),
        "classify_p95_ms": round(1000 * statistics.quantiles(seconds, n=20)[-1], 2),
    }


async def run_benchmark(data: dict[str, Any]) -> dict[str, Any]:
    return {
        "speed": await measure_speed(data),
        "with_examples": await measure_accuracy(data, examples=True),
        "without_examples": await measure_accuracy(data, examples=False),
    }


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_DATA_PATH
    print(json.dumps(asyncio.run(run_benchmark(json.loads(path.read_bytes()))), indent=2))
