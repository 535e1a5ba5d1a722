"""`hookflash calls`: list, show, export and delete call records."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hookflash.cli.records import CLI_USER_NAME, print_table, run_with_store

if TYPE_CHECKING:
    from hookflash.store.history import CallQuery
    from hookflash.store.store import Store

app = typer.Typer(help="List, show, export and delete call records.")


class CallStatus(StrEnum):
    live = "live"
    ended = "ended"
    cut = "cut"


class ExportFormat(StrEnum):
    csv = "csv"
    jsonl = "jsonl"


SearchOption = Annotated[
    str, typer.Option("--search", "-s", help="Transcript words, part of a number, or a call ID.")
]
NumberOption = Annotated[str | None, typer.Option(help="The caller's full number.")]
RegionOption = Annotated[str, typer.Option(help="The region of a number without a country code.")]
AgentOption = Annotated[str | None, typer.Option(help="An agent that took part.")]
SinceOption = Annotated[datetime | None, typer.Option(help="Started at or after this time (UTC).")]
UntilOption = Annotated[datetime | None, typer.Option(help="Started before this time (UTC).")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
HIDDEN_EVENT_TYPES = ("usage", "handoff_condition_check")


@app.callback(invoke_without_command=True)
def list_calls_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_calls()


@app.command("list")
def list_calls(
    search: SearchOption = "",
    status: CallStatus | None = None,
    number: NumberOption = None,
    agent: AgentOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    region: RegionOption = "US",
    limit: Annotated[int, typer.Option(min=1, max=200)] = 20,
    as_json: JsonOption = False,
) -> None:
    """List the most recent calls."""
    from hookflash.store import history

    query = _build_call_query(since, until, q=search, status=status, number=number, agent=agent, limit=limit)
    page = run_with_store(lambda store: store.read(partial(history.list_calls, query=query, region=region)))
    if as_json:
        typer.echo(json.dumps(page["calls"]))
    elif page["calls"]:
        _print_calls(page["calls"])
    else:
        typer.echo("No calls found.", err=True)


@app.command("show")
def show_call(call_id: str, as_json: JsonOption = False) -> None:
    """Show one call's timeline. --json also includes its usage and condition checks."""
    from hookflash.store.history import get_call_record

    record = run_with_store(lambda store: store.read(partial(get_call_record, call_id=call_id)))
    if as_json:
        typer.echo(json.dumps(record))
        return
    _print_calls([record["call"]])
    typer.echo()
    started_at = record["call"]["startedAt"]
    visible_events = [event for event in record["events"] if event["event"] not in HIDDEN_EVENT_TYPES]
    print_table(
        [
            (f"{event['at'] - started_at:7.2f}", event["event"], _describe_event(event))
            for event in visible_events
        ]
    )


@app.command("export")
def export_records(
    call_id: Annotated[str | None, typer.Argument(help="Only this call.")] = None,
    export_format: Annotated[ExportFormat, typer.Option("--format")] = ExportFormat.jsonl,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new file to write.")] = None,
    search: SearchOption = "",
    status: CallStatus | None = None,
    number: NumberOption = None,
    agent: AgentOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    region: RegionOption = "US",
) -> None:
    """Export all matching calls with their transcripts."""
    from hookflash.store.audit import add_audit_entry
    from hookflash.store.export import export_calls
    from hookflash.store.files import create_private_file
    from hookflash.store.history import get_call

    query = _build_call_query(
        since, until, id=call_id, q=search, status=status, number=number, agent=agent, limit=200
    )

    async def write_export(store: Store) -> None:
        if call_id is not None:
            await store.read(partial(get_call, call_id=call_id))
        try:
            destination = create_private_file(output) if output else nullcontext(sys.stdout.buffer)
        except OSError as error:
            raise typer.BadParameter(f"{error.strerror}: {output}", param_hint="--output") from error
        with destination as file:
            await store.write(
                lambda connection: add_audit_entry(connection, CLI_USER_NAME, "export", call_id)
            )
            async for chunk in export_calls(store, query, export_format.value, region):
                file.write(chunk)

    run_with_store(write_export)


@app.command("delete")
def delete_records(
    call_id: Annotated[str | None, typer.Argument(help="The call to delete.")] = None,
    number: Annotated[str | None, typer.Option(help="Delete all stored data of this caller.")] = None,
    region: RegionOption = "US",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
) -> None:
    """Delete one call or one caller's calls, with their checkpoints, callbacks and recordings."""
    from hookflash.store.deletion import delete_call, erase_caller

    if (call_id is None) == (number is None):
        raise typer.BadParameter("pass exactly one of CALL_ID and --number")
    if not yes:
        typer.confirm(f"Permanently delete all stored data of {call_id or number}?", abort=True)

    def delete_matching(store: Store) -> dict[str, int]:
        if number is not None:
            return erase_caller(store, number, region, CLI_USER_NAME)
        return delete_call(store, str(call_id), CLI_USER_NAME)

    counts = run_with_store(lambda store: store.run_blocking(partial(delete_matching, store)))
    typer.echo(f"Calls deleted: {counts['calls']}. Callbacks deleted: {counts['callbacks']}.")
    if counts.get("live"):
        sys.exit(f"Live calls left: {counts['live']}. Run this again when they have ended.")


def _build_call_query(since: datetime | None, until: datetime | None, **filters: Any) -> CallQuery:
    from pydantic import ValidationError

    from hookflash.store.history import CallQuery

    since_timestamp, until_timestamp = (
        moment.replace(tzinfo=UTC).timestamp() if moment else None for moment in (since, until)
    )
    try:
        return CallQuery(since=since_timestamp, until=until_timestamp, **filters)
    except ValidationError as error:
        raise typer.BadParameter(error.errors()[0]["msg"]) from None


def _print_calls(calls: list[dict[str, Any]]) -> None:
    from hookflash.store.export import format_iso_time

    rows: list[tuple[object, ...]] = [("ID", "STARTED", "LENGTH", "STATUS", "LINE", "CALLER", "AGENTS")]
    for call in calls:
        duration = call["durationMs"] and "{}:{:02}".format(*divmod(round(call["durationMs"] / 1000), 60))
        caller, path = call["number"] or call["name"], " > ".join(call["path"])
        rows.append(
            (
                call["id"],
                format_iso_time(call["startedAt"]),
                duration,
                call["status"],
                call["line"],
                caller,
                path,
            )
        )
    print_table(rows)


def _describe_event(event: Mapping[str, Any]) -> str:
    if "text" in event:
        return f"{event.get('agent', 'caller')}: {event['text']}"
    details = {name: value for name, value in event.items() if name not in ("seq", "at", "event")}
    return " ".join(f"{name}={value}" for name, value in details.items() if value not in ("", {}, []))
