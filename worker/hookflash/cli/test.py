"""`hookflash test`: run a project's scenarios."""

import asyncio
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hookflash.cli.options import EntryOption, ProjectPathArgument
from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph

if TYPE_CHECKING:
    from hookflash.testing.scenario_file import Scenario


def run_tests(
    path: ProjectPathArgument = None,
    scenarios: Annotated[
        Path | None, typer.Option(help="A file or directory to use instead of scenarios/.")
    ] = None,
    voice: Annotated[bool, typer.Option("--voice", help="Speak the turns, as 8 kHz audio.")] = False,
    entry: EntryOption = None,
) -> None:
    """Run YAML scenarios, and list the routes that none of them covers."""
    from hookflash.project.layout import find_project_layout
    from hookflash.project.loading import load_project
    from hookflash.providers.startup import uses_only_local_speech
    from hookflash.testing.clock import VirtualTimeLoop
    from hookflash.testing.scenario_file import read_scenarios

    scenario_path = scenarios or find_project_layout(path).root / "scenarios"
    files = [scenario_path] if scenario_path.is_file() else sorted(scenario_path.rglob("*.[yY]*[mM][lL]"))
    loaded_scenarios = [
        scenario for file in files if not file.name.startswith(".") for scenario in read_scenarios(file)
    ]
    if not loaded_scenarios:
        raise AuthorError(f"there are no .yaml scenarios in {scenario_path}")
    graph = load_project(path, entry)
    loop = VirtualTimeLoop(mind_sockets=voice)
    loop.skip_waits(voice and uses_only_local_speech(graph))  # hosted models may need real-time audio
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        failure_count = runner.run(_run_scenarios(graph, loaded_scenarios, voice))
    print(f"{len(loaded_scenarios) - failure_count} passed, {failure_count} failed")
    raise typer.Exit(1 if failure_count else 0)


async def _run_scenarios(graph: Graph, loaded_scenarios: "list[Scenario]", voice: bool) -> int:
    from hookflash.providers.clients import close_shared_clients
    from hookflash.session.warmup import warm_up
    from hookflash.testing.scenarios import list_routes, run_scenario, synthesize_utterances

    await warm_up(graph, audio=voice, probe_llm=False)
    utterances = await synthesize_utterances(graph, loaded_scenarios) if voice else None
    failure_count, uncovered_routes = 0, list_routes(graph)
    for scenario in loaded_scenarios:
        with tempfile.TemporaryDirectory() as data_directory:
            # Isolate the side effects of tools from real data.
            os.environ["HOOKFLASH_DATA_DIR"] = data_directory
            failure, covered_routes = await run_scenario(graph, scenario, utterances)
        uncovered_routes -= covered_routes
        failure_count += failure is not None
        print(f"FAIL {scenario.name}: {failure}" if failure else f"ok   {scenario.name}", flush=True)
    await close_shared_clients()
    for source, target in sorted(uncovered_routes):
        print(f"not covered: {source} -> {target}")
    return failure_count
