"""The audit log.

Entries reference calls by ID and contain no caller data, so they are kept when calls are deleted.
"""

import time
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, insert, select

from hookflash.store.database import Query, T
from hookflash.store.tables import audit_log


class AuditQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    call_id: str | None = Field(None, alias="callId")
    user: str | None = None
    limit: int = Field(50, ge=1, le=200)
    cursor: int | None = Field(None, ge=0, lt=2**31)


def add_audit_entry(
    connection: Connection, user: str, action: str, call_id: str | None = None, /, **detail: Any
) -> None:
    connection.execute(
        insert(audit_log).values(
            at=time.time(), user_name=user, action=action, call_id=call_id, detail=detail
        )
    )


def add_auditing(change: Query[T], user: str, action: str, /, **detail: Any) -> Query[T]:
    """Return a query that runs `change` and inserts its audit entry in the same transaction."""

    def run_audited_change(connection: Connection) -> T:
        add_audit_entry(connection, user, action, **detail)
        return change(connection)

    return run_audited_change


def list_audit_entries(connection: Connection, query: AuditQuery) -> dict[str, Any]:
    statement = select(audit_log).order_by(audit_log.c.id.desc()).limit(query.limit + 1)
    if query.call_id:
        statement = statement.where(audit_log.c.call_id == query.call_id)
    if query.user:
        statement = statement.where(audit_log.c.user_name == query.user)
    if query.cursor is not None:
        statement = statement.where(audit_log.c.id < query.cursor)
    rows = connection.execute(statement).all()
    entries = [
        {"id": entry_id, "at": at, "user": user, "action": action, "callId": call_id, "detail": detail}
        for entry_id, at, user, action, call_id, detail in rows[: query.limit]
    ]
    return {"entries": entries, "next": str(entries[-1]["id"]) if len(rows) > query.limit else None}
