"""Tables of escalation state that all workers share. Only `callbacks` rows are kept after a call ends."""

from sqlalchemy import Column, Table, Text

from hookflash.store.schema import Json, SafeText, Timestamp, metadata

desk_calls = Table(
    "desk_calls",
    metadata,
    Column("id", SafeText, primary_key=True),
    Column("worker_id", Text, nullable=False),
    Column("node_url", Text),
    Column("state", Text, nullable=False, index=True),
    Column("started_at", Timestamp, nullable=False),
    Column("card", Json, nullable=False),
)

desk_claims = Table(
    "desk_claims",
    metadata,
    # Each queue wait has one ticket, so the primary key allows exactly one claimant.
    Column("ticket", Text, primary_key=True),
    Column("claimant", SafeText, nullable=False),
    Column("claimed_at", Timestamp, nullable=False),
)

desk_duty = Table(
    "desk_duty",
    metadata,
    Column("name", SafeText, primary_key=True),
    Column("duty", Json, nullable=False),
    Column("seen_at", Timestamp, nullable=False),
)

desk_messages = Table(
    "desk_messages",
    metadata,
    Column("id", Text, primary_key=True),
    Column("worker_id", Text, nullable=False, index=True),
    Column("sent_at", Timestamp, nullable=False),
    Column("body", Json, nullable=False),
)

callbacks = Table(
    "callbacks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("call_id", SafeText, nullable=False, index=True),
    Column("queue", SafeText, nullable=False),
    Column("number", SafeText, nullable=False, index=True),
    Column("name", SafeText),
    Column("reason", SafeText, nullable=False),
    Column("summary", SafeText, nullable=False),
    Column("why", Text, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("closed_at", Timestamp, index=True),
    Column("closed_by", SafeText),
    Column("note", SafeText),
)
