"""Cut-offs and wait on recorded bank callers, for hookflash, LiveKit Agents and Pipecat in one run."""

import argparse
import asyncio
import json
import sys
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from benchmarks.calls.command import describe_machine, parse_count, parse_delay
from benchmarks.calls.provider import Delays
from benchmarks.calls.report import Results
from benchmarks.calls.synthesis import OUTPUT_DIRECTORY
from benchmarks.openings import chart, report, transcripts
from benchmarks.openings.corpus import CREDIT, CorpusError, load_openings
from benchmarks.openings.systems import SYSTEMS, Settings, measure_systems


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks callers", description=__doc__, epilog=f"The audio is from the {CREDIT}."
    )
    add = parser.add_argument
    add("corpus", type=Path, metavar="CORPUS", help="a clone of the corpus, or its git directory")
    add("--count", type=parse_count, default=100, metavar="N", help="openings to play: 100")
    add("--speakers", type=int, nargs="+", metavar="ID", help="only these speaker ids; by default, all")
    add("--exclude-speakers", type=int, nargs="+", default=[], metavar="ID", help="not these speaker ids")
    add("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS, metavar="NAME", help=", ".join(SYSTEMS))
    add("--concurrency", type=parse_count, default=3, metavar="N", help="simultaneous calls per system: 3")
    add(
        "--transfer", action="store_true", help="the LLM answers a complete request with a transfer tool call"
    )
    add(
        "--provider",
        type=parse_delay,
        nargs="+",
        default=[],
        metavar="DELAY=SECONDS",
        help="stt llm word tts",
    )
    add(
        "--pipecat-python", type=Path, metavar="PATH", help="a Python with Pipecat, in place of installing it"
    )
    add(
        "--json",
        type=Path,
        default=OUTPUT_DIRECTORY / "callers.json",
        metavar="PATH",
        help="where to write figures",
    )
    add(
        "--chart",
        type=Path,
        default=OUTPUT_DIRECTORY / "callers.svg",
        metavar="PATH",
        help="where to draw the chart",
    )
    add("--transcribe-only", action="store_true", help="fill the transcript cache, and place no calls")
    return parser


async def measure_callers(
    options: argparse.Namespace, sources: list[transcripts.TranscribedOpening]
) -> Results:
    delays = Delays(**dict(options.provider))
    settings = Settings(delays, options.transfer, options.concurrency, options.pipecat_python)
    measurements, cpu_percent = await measure_systems(list(dict.fromkeys(options.systems)), sources, settings)
    return {
        "conditions": {
            "corpus": CREDIT,
            "opening_count": len(sources),
            "speakers": sorted({source.opening.speaker_id for source in sources}),
            "transcripts": transcripts.MODEL,
            "delays": asdict(delays),
            "transfer": options.transfer,
            "concurrency": options.concurrency,
            "machine": describe_machine(),
            "livekit_agents": version("livekit-agents"),
        },
        "machine_cpu_percent": cpu_percent,
        "systems": {name: report.summarize_measurement(name, each) for name, each in measurements.items()},
    }


def main() -> None:
    parser = build_parser()
    options = parser.parse_args()

    def is_selected(speaker_id: int) -> bool:
        is_included = options.speakers is None or speaker_id in options.speakers
        return is_included and speaker_id not in options.exclude_speakers

    try:
        openings = load_openings(options.corpus, options.count, is_selected)
    except CorpusError as error:
        parser.error(str(error))
    if not openings:
        parser.error("--speakers and --exclude-speakers leave no opening in the corpus")
    sources = asyncio.run(transcripts.transcribe_openings(openings))
    if options.transcribe_only:
        return
    for path in (options.json, options.chart):
        path.parent.mkdir(parents=True, exist_ok=True)
    results = asyncio.run(measure_callers(options, sources))
    options.json.write_text(json.dumps(results, indent=2) + "\n")
    options.chart.write_text(chart.draw_svg(results))
    print(f"Every figure is in {options.json}, and the chart is {options.chart}.\n", file=sys.stderr)
    print(report.format_markdown(results))


if __name__ == "__main__":
    main()
