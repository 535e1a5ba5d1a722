"""Tables for call records, checkpoints and access control. A change here needs a new migration."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text

from hookflash.store.schema import Json, SafeText, Timestamp, metadata

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen_at", Timestamp, nullable=False),
)

rooms = Table(
    "rooms",
    metadata,
    Column("name", SafeText, primary_key=True),
    Column("worker", Text, nullable=False),
    Column("claimed_until", Timestamp, nullable=False),
)

calls = Table(
    "calls",
    metadata,
    Column("id", SafeText, primary_key=True),
    Column("worker", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("line", Text, nullable=False),
    Column("number", SafeText),
    Column("caller_key", SafeText),
    Column("name", SafeText),
    Column("dialled", SafeText),
    Column("started_at", Timestamp, nullable=False),
    Column("ended_at", Timestamp),
    Column("end_reason", SafeText),
    Column("agent", SafeText),
    Column("path", Json, nullable=False),
    Column("turns", Integer, nullable=False),
    Column("handoffs", Integer, nullable=False),
    Column("errors", Integer, nullable=False),
    Column("queue", SafeText),
    Column("recorded", Boolean, nullable=False),
    Column("words", SafeText, nullable=False),  # each distinct word once, case-folded, for search
    Index(None, "started_at", "id"),
    Index(None, "status", "started_at", "id"),
    Index(None, "caller_key", "started_at", "id"),
)

events = Table(
    "events",
    metadata,
    Column("call_id", SafeText, primary_key=True),
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("at", Timestamp, nullable=False),
    Column("data", Json, nullable=False),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("thread", Text, primary_key=True),
    Column("saved_at", Timestamp, nullable=False, index=True),
    Column("snapshot", Json, nullable=False),
    Column("epoch", BigInteger, nullable=False, server_default="0"),  # a write with a lower one is ignored
)

thread_calls = Table(
    "thread_calls",
    metadata,
    Column("call_id", SafeText, primary_key=True),
    Column("thread", Text, primary_key=True, index=True),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("call_id", SafeText, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Timestamp, nullable=False, index=True),
)

# Deleted calls whose recording file is still on some worker's disk.
pending_recording_deletions = Table(
    "doomed_recordings",
    metadata,
    Column("call_id", SafeText, primary_key=True),
    Column("deleted_at", Timestamp, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("name", SafeText, primary_key=True),
    Column("role", Text, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("last_login_at", Timestamp),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user_name", SafeText, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("expires_at", Timestamp),
)

audit_log = Table(
    "audit_log",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("at", Timestamp, nullable=False),
    Column("user_name", SafeText, nullable=False),
    Column("action", Text, nullable=False),
    Column("call_id", SafeText, index=True),
    Column("detail", Json, nullable=False),
)
