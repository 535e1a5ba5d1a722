"""`hookflash init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from hookflash.project.scaffold import create_project

_NEXT_STEPS = """\
  hookflash chat     talk to it by text
  hookflash serve    talk to it in a browser
  hookflash test     run its scenarios (pytest runs its tests)"""


def init_project(
    directory: Annotated[Path, typer.Argument(help="The directory to create the project in.")] = Path(),
) -> None:
    """Create a project from the reference call centre, with its scenarios and tests."""
    create_project(directory)
    typer.echo(f"Created a project in {directory.resolve()}. Next:")
    if directory.resolve() != Path.cwd():
        typer.echo(f"  cd {shlex.quote(str(directory))}")
    typer.echo(_NEXT_STEPS)
