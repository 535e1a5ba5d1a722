"""The command line of the call benchmark."""

import argparse
import json
import os
import platform
import sys
from collections.abc import Sequence
from dataclasses import asdict, fields
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks.calls import chart, report, servers
from benchmarks.calls.plan import DEFAULT_TRIALS, TRIALS_BY_PART, Plan, SampleSizes
from benchmarks.calls.provider import Delays
from benchmarks.calls.recordings import VOICES, Recordings
from benchmarks.calls.synthesis import OUTPUT_DIRECTORY
from benchmarks.calls.trials import Summary


def main(arguments: Sequence[str], epilog: str) -> None:
    parser = _build_parser(epilog)
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(TRIALS_BY_PART):
        parser.error(f"no part or script is called {', '.join(sorted(unknown))}; see --help")
    results = json.loads(options.reuse.read_bytes()) if options.reuse else None
    if results is None or options.parts or options.systems:
        conditions = _describe_conditions(options)
        if results and results["conditions"] != conditions:
            parser.error(f"{options.reuse} was measured under other conditions: {results['conditions']}")
        results = results or {"conditions": conditions, "systems": {}}
        _run_trials(options, results)
        print(f"Every figure is in {options.json}.\n", file=sys.stderr)
    print(report.format_markdown(results))
    if options.chart:
        options.chart.parent.mkdir(parents=True, exist_ok=True)
        options.chart.write_text(chart.draw_svg(results))


def describe_machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def _describe_conditions(options: argparse.Namespace) -> dict:
    return {
        "delays": asdict(Delays(**dict(options.provider))),
        "streaming_stt": options.streaming_stt,
        "voices": list(options.voices),
        "calls": options.calls,
        "machine": describe_machine(),
        "livekit_agents": version("livekit-agents"),
    }


def _run_trials(options: argparse.Namespace, results: report.Results) -> None:
    requested_trials = set().union(*(TRIALS_BY_PART[part] for part in options.parts or TRIALS_BY_PART))
    sizes = SampleSizes(options.calls, sorted(options.ladder), options.local_calls)
    recordings = Recordings(options.voices)
    options.json.parent.mkdir(parents=True, exist_ok=True)

    def save_summary(system: str, name: str, summary: Summary) -> None:
        trials = results["systems"].setdefault(system, {})
        if name == f"load-{sizes.ladder[0]}":  # a new load ramp replaces every step of a reused one
            for step in [trial_name for trial_name in trials if trial_name.startswith("load-")]:
                del trials[step]
        trials[name] = summary
        options.json.write_text(json.dumps(results, indent=2) + "\n")

    with servers.start_provider(Delays(**dict(options.provider)), options.voices) as provider:
        launcher = servers.Launcher(provider.port, options.streaming_stt, options.pipecat_python)
        for system in options.systems or DEFAULT_TRIALS:
            trials = requested_trials if options.systems else requested_trials & DEFAULT_TRIALS[system]
            Plan(system, trials, sizes, recordings, launcher, partial(save_summary, system)).run()


def parse_delay(text: str) -> tuple[str, float]:
    name, _, seconds = text.partition("=")
    if name not in (known := [field.name for field in fields(Delays)]):
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
    return name, float(seconds)


def parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _build_parser(epilog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Call hookflash, LiveKit Agents and Pipecat, and compare them with the targets.",
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add_list = partial(add, nargs="+")
    default_delays = " ".join(f"{name}={seconds}" for name, seconds in asdict(Delays()).items())
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(TRIALS_BY_PART)}; by default, all")
    add_list("--systems", choices=DEFAULT_TRIALS, metavar="NAME", help=", ".join(DEFAULT_TRIALS))
    add_list("--provider", type=parse_delay, default=[], metavar="DELAY=SECONDS", help=default_delays)
    add("--streaming-stt", action="store_true", help="transcribe over a WebSocket")
    add_list(
        "--voices", default=VOICES, metavar="VOICE", help=f"the callers' Piper voices: {' '.join(VOICES)}"
    )
    add("--calls", type=parse_count, default=5, metavar="N", help="calls in a trial without load: 5")
    add_list(
        "--ladder", type=parse_count, default=[20, 40, 60, 80], metavar="N", help="steps of load: 20 40 60 80"
    )
    add_list(
        "--local-calls", type=parse_count, default=[1, 10], metavar="N", help="calls on local models: 1 10"
    )
    add(
        "--pipecat-python", type=Path, metavar="PATH", help="a Python with Pipecat, in place of installing it"
    )
    add(
        "--json",
        type=Path,
        default=OUTPUT_DIRECTORY / "results.json",
        metavar="PATH",
        help="where to write figures",
    )
    add("--chart", type=Path, metavar="PATH", help="draw an SVG chart")
    add("--reuse", type=Path, metavar="JSON", help="start from these figures; measure only what is named")
    return parser
