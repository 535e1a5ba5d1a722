"""The CLI entry point. Commands defer slow imports to their function body, so that `--help` is fast."""

import atexit
import gc
import io
import sys

import typer

from hookflash.cli import calls, chat, check, graph, init, serve, test, users, worker
from hookflash.graph.errors import HookflashError

app = typer.Typer(
    help="Real-time voice agents whose handoffs never lose a word.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("serve")(serve.start_server)
app.command("worker")(worker.start_worker)
app.command("chat")(chat.run_chat)
app.command("check")(check.run_check)
app.command("graph")(graph.print_graph)
app.command("test")(test.run_tests)
app.command("init")(init.init_project)
app.add_typer(calls.app, name="calls")
app.add_typer(users.app, name="users")


def main() -> None:
    # skips a garbage collection of livekit's classes that takes over 0.5 s at exit
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal's encoding may lack some characters
    try:
        app()
    except HookflashError as error:
        sys.exit(f"hookflash: {error}")
