"""`hookflash check`."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from hookflash.cli.options import EntryOption, ProjectPathArgument


def run_check(
    path: ProjectPathArgument = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the diagnostics as a JSON list.")] = False,
    entry: EntryOption = None,
) -> None:
    """Check a project for errors without starting a call. Exits with status 1 if it has any."""
    from hookflash.project.loading import check_project

    with redirect_stdout(sys.stderr):  # keeps import-time prints out of the JSON output
        diagnostics = [
            replace(diagnostic, file=_make_path_relative(diagnostic.file))
            for diagnostic in check_project(path, entry)
        ]
    error_count = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    warning_count = len(diagnostics) - error_count
    if as_json:
        typer.echo(json.dumps([asdict(diagnostic) for diagnostic in diagnostics], indent=2))
    else:
        for diagnostic in diagnostics:
            typer.secho(diagnostic, fg="red" if diagnostic.severity == "error" else None)
        typer.echo(f"{_format_count(error_count, 'error')}, {_format_count(warning_count, 'warning')}")
    raise typer.Exit(1 if error_count else 0)


def _make_path_relative(file: str) -> str:
    return str(Path(file).relative_to(Path.cwd())) if Path(file).is_relative_to(Path.cwd()) else file


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
