"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ProjectPathArgument = Annotated[
    Path | None,
    typer.Argument(help="A project directory or file. Default: the working directory, or the demo."),
]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="0 selects any free port.")]
EntryOption = Annotated[str | None, typer.Option(help="The agent that answers the call.")]
