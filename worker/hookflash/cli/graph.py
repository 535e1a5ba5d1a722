"""`hookflash graph`."""

import typer

from hookflash.cli.options import EntryOption, ProjectPathArgument


def print_graph(path: ProjectPathArgument = None, entry: EntryOption = None) -> None:
    """Print the routes between the agents as a Mermaid flowchart."""
    from hookflash.graph.mermaid import render_mermaid
    from hookflash.project.loading import read_project

    graph = read_project(path, entry)
    if entry is not None:
        graph.resolve(entry)
    typer.echo(render_mermaid(graph))
