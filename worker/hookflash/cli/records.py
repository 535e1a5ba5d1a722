"""Store access and table output for `hookflash calls` and `hookflash users`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from hookflash.graph.errors import AuthorError

if TYPE_CHECKING:
    from hookflash.store.store import Store

T = TypeVar("T")

CLI_USER_NAME = "(command line)"
"""The user name in the audit entries of CLI actions. It is not a valid name for a real user."""


def run_with_store(operation: Callable[[Store], Awaitable[T]], *, create: bool = False) -> T:
    """Run `operation` on the store that `hookflash serve` would open in the working directory."""
    from hookflash.project.environment import load_env
    from hookflash.store.store import Store

    async def run_operation() -> T:
        store = Store()
        if not create and (file := store.database.file) and not file.exists():
            raise AuthorError(
                f"there are no records here: {file} does not exist. "
                "Run this in the directory where `hookflash serve` runs, or set HOOKFLASH_DATA_DIR"
            )
        async with store:
            return await operation(store)

    load_env(Path.cwd())
    return asyncio.run(run_operation())


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print `rows` in aligned columns. Control characters are escaped, and markup is not interpreted."""
    from hookflash.store.export import escape_control_characters

    texts = [["-" if cell is None else escape_control_characters(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        typer.echo("  ".join(map(str.ljust, row[:-1], widths)) + f"  {row[-1]}".rstrip())
