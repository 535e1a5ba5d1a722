"""`hookflash chat`: a text call on the same `AgentSession` as a voice call."""

import asyncio
import json
import sys
import threading
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any

import typer

from hookflash.cli.options import EntryOption, ProjectPathArgument
from hookflash.graph.calls import Caller
from hookflash.graph.errors import AuthorError
from hookflash.graph.events import ErrorEvent, Event, HandoffEvent, SayEvent, ToolEvent
from hookflash.graph.graph import Graph

_KEYS_PREFIX = "/keys "


def run_chat(
    path: ProjectPathArgument = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one event per line.")] = False,
    entry: EntryOption = None,
    thread: Annotated[str | None, typer.Option(help="Save under this id, and resume it.")] = None,
    caller: Annotated[str | None, typer.Option(help="The caller's number.")] = None,
    dialled: Annotated[str | None, typer.Option(help="The number that was dialled.")] = None,
    now: Annotated[str | None, typer.Option(help="The clock, such as 2027-03-01T09:30.")] = None,
    state: Annotated[str, typer.Option(help="The call's state, as a JSON object.")] = "{}",
) -> None:
    """Talk to the agents by text. Each line is a turn; `/keys 4071#` presses keys."""
    from hookflash.project.loading import load_project
    from hookflash.testing.clock import create_fixed_clock

    try:
        initial_state = dict(json.loads(state))
        fixed_time = datetime.fromisoformat(now) if now else None
    except (ValueError, TypeError) as error:
        raise AuthorError(f"--state must be a JSON object and --now an ISO date and time: {error}") from None
    graph = load_project(path, entry)
    options = {
        "state": initial_state,
        "thread_id": thread,
        "now": create_fixed_clock(fixed_time, graph.app.timezone),
    }
    asyncio.run(_run_text_call(graph, Caller(caller, dialled), options, as_json))


async def _run_text_call(graph: Graph, caller: Caller, options: dict[str, Any], as_json: bool) -> None:
    from contextlib import AsyncExitStack

    from hookflash.lines.text import TextLine
    from hookflash.providers.clients import close_shared_clients
    from hookflash.session.agent_session import AgentSession
    from hookflash.session.warmup import warm_up

    async with AsyncExitStack() as stack:
        stack.push_async_callback(close_shared_clients)
        await warm_up(graph, audio=False)
        if options["thread_id"]:
            from hookflash.store.store import Store

            store = await stack.enter_async_context(Store(redact=graph.app.redact))
            options["checkpoints"] = store.checkpoints
        line = TextLine(caller)
        session = AgentSession(graph, line, **options)
        session.subscribe(_print_json if as_json else _print_readable)
        stack.push_async_callback(session.aclose, "caller_hung_up")
        await session.start()
        await session.wait_idle()
        turns = _read_input_lines(prompt="" if as_json or not sys.stdin.isatty() else "you: ")
        while not session.closed and (turn := await anext(turns, None)) is not None:
            if turn.startswith(_KEYS_PREFIX):
                line.press(turn.removeprefix(_KEYS_PREFIX).strip())
            else:
                line.type(turn)
            await session.wait_idle()


async def _read_input_lines(prompt: str) -> AsyncIterator[str]:
    """Yield lines from stdin. They are read on a daemon thread, so that Ctrl-C does not wait for input."""
    loop = asyncio.get_running_loop()
    stream = open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115, ASYNC230
    while True:
        print(prompt, end="", flush=True)
        next_line = loop.create_future()
        threading.Thread(
            target=lambda set_result: loop.call_soon_threadsafe(set_result, stream.readline()),
            args=[next_line.set_result],
            daemon=True,
        ).start()
        if not (text := await next_line):
            return
        yield text


def _print_json(event: Event) -> None:
    print(json.dumps(event.to_json()), flush=True)


def _print_readable(event: Event) -> None:
    match event:
        case SayEvent():
            text = f"{event.agent}: {event.text}"
        case HandoffEvent():
            text = f"  [{event.from_} -> {event.to}]"
        case ToolEvent():
            text = f"  [{event.name}: {event.output[:200]}]"
        case ErrorEvent():
            text = f"  [error: {event.message}]"
        case _:
            return
    print("".join(character if character.isprintable() else " " for character in text), flush=True)
