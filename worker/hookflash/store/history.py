"""Queries that list, search and read call records."""

import json
import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from sqlalchemy import ColumnElement, Connection, Row, Text, and_, false, literal, select, tuple_, type_coerce

from hookflash.store.caller_key import normalize_caller_number
from hookflash.store.errors import NotFoundError
from hookflash.store.tables import calls, events

EVENTS_PER_PAGE = 5_000
MIN_ID_PREFIX_LENGTH = 8
"""A shorter search string, such as an invoice number, would match call IDs by chance."""
SUMMARY_COLUMNS = [column for column in calls.c if column.name not in ("words", "caller_key")]
WORD_PATTERN = re.compile(r"[^\s!-/:-@\[-`{-~\u2018-\u201f]+")
"""A run of characters other than whitespace and punctuation. Unlike \\w, it includes Indic vowel signs."""


class CallQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str | None = None
    q: str = Field(default="", max_length=200)
    status: Literal["live", "ended", "cut"] | None = None
    agent: str | None = None
    number: str | None = Field(default=None, max_length=200)
    escalated: bool | None = None
    since: FiniteFloat | None = None
    until: FiniteFloat | None = None
    limit: int = Field(default=50, ge=1, le=200)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,12}\.[0-9]+_.+$")


def split_words(text: str) -> list[str]:
    return WORD_PATTERN.findall(text.casefold())


def list_calls(connection: Connection, query: CallQuery, region: str = "US") -> dict[str, Any]:
    """Return one page of calls, newest first. Keyset pagination keeps pages stable when calls are added."""
    newest_first = select(*SUMMARY_COLUMNS).order_by(calls.c.started_at.desc(), calls.c.id.desc())
    rows = connection.execute(
        newest_first.where(*_build_conditions(query, region)).limit(query.limit + 1)
    ).all()
    page = rows[: query.limit]
    cursor = f"{page[-1].started_at!r}_{page[-1].id}" if len(rows) > len(page) else None
    return {"calls": [_serialize_call(row) for row in page], "next": cursor}


def get_call(connection: Connection, call_id: str) -> dict[str, Any]:
    row = connection.execute(select(*SUMMARY_COLUMNS).where(calls.c.id == call_id)).first()
    if row is None:
        raise NotFoundError(f"no call has the ID {call_id!r}")
    return _serialize_call(row)


def read_events(
    connection: Connection, call_id: str, after: int = 0, limit: int | None = None
) -> list[dict[str, Any]]:
    query = select(events.c.seq, events.c.at, events.c.data).order_by(events.c.seq).limit(limit)
    rows = connection.execute(query.where(events.c.call_id == call_id, events.c.seq > after))
    return [{"seq": seq, "at": at, **data} for seq, at, data in rows]


def get_call_record(connection: Connection, call_id: str) -> dict[str, Any]:
    return {"call": get_call(connection, call_id), "events": read_events(connection, call_id)}


def get_timeline(connection: Connection, call_id: str, after: int = 0) -> dict[str, Any]:
    call = get_call(connection, call_id)
    fetched = read_events(connection, call_id, after, EVENTS_PER_PAGE + 1)
    page = fetched[:EVENTS_PER_PAGE]
    return {"call": call, "events": page, "seq": page[-1]["seq"] if page else after, "more": fetched != page}


def _build_search_condition(search: str) -> ColumnElement[bool]:
    # Words contain no punctuation, so no LIKE wildcards. A search with no words matches nothing.
    word_conditions = [calls.c.words.like(f"%{word}%") for word in split_words(search)]
    matches_words = and_(*word_conditions) if word_conditions else false()
    return (
        matches_words | calls.c.id.startswith(search, autoescape=True)
        if len(search) >= MIN_ID_PREFIX_LENGTH
        else matches_words
    )


def _build_conditions(query: CallQuery, region: str) -> list[ColumnElement[bool]]:
    conditions = [_build_search_condition(search)] if (search := query.q.strip()) else []
    if query.id:
        conditions.append(calls.c.id == query.id)
    if query.status:
        conditions.append(calls.c.status == query.status)
    if query.agent:
        conditions.append(type_coerce(calls.c.path, Text).contains(json.dumps(query.agent), autoescape=True))
    if query.number:
        conditions.append(calls.c.caller_key == normalize_caller_number(query.number, region))
    if query.escalated is not None:
        conditions.append(calls.c.queue.is_not(None) if query.escalated else calls.c.queue.is_(None))
    if query.since is not None:
        conditions.append(calls.c.started_at >= query.since)
    if query.until is not None:
        conditions.append(calls.c.started_at < query.until)
    if query.cursor:
        started_at, _, call_id = query.cursor.partition("_")
        cursor_key = tuple_(literal(float(started_at)), literal(call_id, calls.c.id.type))
        conditions.append(tuple_(calls.c.started_at, calls.c.id) < cursor_key)
    return conditions


def _serialize_call(row: Row[Any]) -> dict[str, Any]:
    return {
        "id": row.id,
        "worker": row.worker,
        "status": row.status,
        "line": row.line,
        "number": row.number,
        "name": row.name,
        "dialled": row.dialled,
        "startedAt": row.started_at,
        "endedAt": row.ended_at,
        "durationMs": None if row.ended_at is None else round(1000 * (row.ended_at - row.started_at)),
        "endReason": row.end_reason,
        "agent": row.agent,
        "path": row.path,
        "turns": row.turns,
        "handoffs": row.handoffs,
        "errors": row.errors,
        "queue": row.queue,
        "recorded": row.recorded,
    }
