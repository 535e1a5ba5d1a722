"""Exports calls as CSV or JSON Lines, one page at a time."""

import csv
import io
import json
import re
from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from sqlalchemy import Connection

from hookflash.store.history import CallQuery, list_calls, read_events
from hookflash.store.store import Store

ExportFormat = Literal["csv", "jsonl"]

CSV_COLUMNS = (
    *("id", "status", "line", "number", "name", "dialled", "startedAt", "endedAt", "durationMs", "endReason"),
    *("path", "turns", "handoffs", "errors", "queue"),
)
CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters, bidirectional overrides, and surrogates, which cannot be encoded."""
FORMULA_START_PATTERN = re.compile(r"(^|[;\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
"""The start of a spreadsheet formula. In European locales a semicolon or line feed also starts a cell."""


def escape_control_characters(text: str) -> str:
    """Escape control characters, so that caller input cannot inject terminal commands or extra lines."""
    return CONTROL_CHARACTER_PATTERN.sub(lambda control: ascii(control[0])[1:-1], text)


def format_iso_time(timestamp: float | None) -> str:
    return "" if timestamp is None else datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")


async def export_calls(
    store: Store, query: CallQuery, export_format: ExportFormat, region: str
) -> AsyncIterator[bytes]:
    """Yield all calls that match `query`, in pages of `query.limit`, with one transaction per page."""
    # Excel needs the byte order mark to read the file as UTF-8.
    header = (
        _format_csv([(*CSV_COLUMNS, "transcript")]).encode("utf-8-sig") if export_format == "csv" else b""
    )
    while True:
        page, cursor = await store.read(
            partial(_export_page, query=query, export_format=export_format, region=region)
        )
        yield header + page
        if cursor is None:
            return
        header, query = b"", query.model_copy(update={"cursor": cursor})


def _export_page(
    connection: Connection, query: CallQuery, export_format: ExportFormat, region: str
) -> tuple[bytes, str | None]:
    page = list_calls(connection, query, region)
    records = [{"call": call, "events": read_events(connection, call["id"])} for call in page["calls"]]
    if export_format == "csv":
        text = _format_csv(_build_csv_row(**record) for record in records)
    else:
        text = "".join(json.dumps(record) + "\n" for record in records)
    return text.encode(), page["next"]


def _build_csv_row(call: Mapping[str, Any], events: Iterable[Mapping[str, Any]]) -> list[str]:
    utterances = [
        f"{event.get('agent', 'caller')}: {escape_control_characters(event['text'])}"
        for event in events
        if event["event"] in ("user", "say") and "text" in event
    ]
    cells = {
        **call,
        "startedAt": format_iso_time(call["startedAt"]),
        "endedAt": format_iso_time(call["endedAt"]),
        "path": " > ".join(call["path"]),
    }
    texts = (
        "" if cells[column] is None else escape_control_characters(str(cells[column]))
        for column in CSV_COLUMNS
    )
    return [FORMULA_START_PATTERN.sub(r"\1'", text) for text in (*texts, "\n".join(utterances))]


def _format_csv(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
