"""`hookflash worker`."""

from typing import Annotated

import typer

from hookflash.cli.logging_setup import configure_logging
from hookflash.cli.options import EntryOption, PortOption, ProjectPathArgument


def start_worker(
    path: ProjectPathArgument = None,
    agent_name: Annotated[
        str | None,
        typer.Option(help="The agent name for dispatch. Default: LIVEKIT_AGENT_NAME, or hookflash."),
    ] = None,
    entry: EntryOption = None,
    host: Annotated[str, typer.Option(help="The address of /healthz, /readyz and /metrics.")] = "127.0.0.1",
    port: PortOption = 8081,
) -> None:
    """Take calls from LiveKit, as one worker of a fleet."""
    import uvloop

    from hookflash.cli.worker_process import run_worker
    from hookflash.lines.room.server import LiveKitSettings
    from hookflash.project.loading import load_project
    from hookflash.settings import read_settings

    configure_logging()
    graph = load_project(path, entry)
    livekit_settings = read_settings(
        LiveKitSettings, **{} if agent_name is None else {"LIVEKIT_AGENT_NAME": agent_name}
    )
    uvloop.run(run_worker(graph, livekit_settings, host, port, print_status=typer.echo))
