"""Records each start of a tool that may have side effects, so that a resumed call does not repeat it."""

import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

_MAX_RECORD_COUNT = 64


@dataclass(eq=False, kw_only=True)
class ToolRecord:
    tool_name: str
    argument_digest: str
    idempotency_key: str
    agent_names: Sequence[str]
    """The delegates that enclose the tool, outermost first, and then the agent that called it."""
    has_succeeded: bool = False
    """False means that the outcome is unknown. A tool that is known to have failed has no record."""
    is_running: bool = False
    is_reported: bool = False
    """The agent has been told that the outcome is unknown."""
    pending_delegate: str | None = None
    """The outermost enclosing delegate, until its parent has its result."""
    is_restored: bool = False
    """The tool started before this session resumed the call."""
    started_at_turn: int | None = None
    """The session's turn count at its start, or 0 if it started in the last turn before the resume."""
    refused_at_turn: int | None = None

    def to_json(self, turn_count: int) -> dict[str, Any]:
        return {
            "tool": self.tool_name,
            "arguments": self.argument_digest,
            "key": self.idempotency_key,
            "agents": list(self.agent_names),
            "succeeded": self.has_succeeded and self.pending_delegate is None,
            "reported": self.is_reported,
            "last_turn": self.started_at_turn == turn_count,
        }


class ToolJournal:
    """One journal serves a call and all its delegates."""

    def __init__(self) -> None:
        self._records: list[ToolRecord] = []
        self._commit: Callable[[], Awaitable[None]] | None = None
        self._get_turn_count: Callable[[], int] = lambda: 0

    def attach_checkpoints(
        self, commit: Callable[[], Awaitable[None]], get_turn_count: Callable[[], int]
    ) -> None:
        """`commit` stores the call with this journal, and raises if it cannot."""
        self._commit, self._get_turn_count = commit, get_turn_count

    async def commit(self) -> None:
        if self._commit is not None:
            await self._commit()

    def to_json(self) -> list[dict[str, Any]]:
        return [record.to_json(self._get_turn_count()) for record in self._records]

    def restore_records(self, saved_records: Iterable[dict[str, Any]]) -> None:
        self._records = [
            ToolRecord(
                tool_name=saved["tool"],
                argument_digest=saved["arguments"],
                idempotency_key=saved["key"],
                agent_names=saved["agents"],
                has_succeeded=saved["succeeded"],
                is_reported=saved["reported"],
                is_restored=True,
                started_at_turn=0 if saved["last_turn"] else None,
            )
            for saved in saved_records
        ]

    def refuse_repeat(self, tool_name: str, argument_digest: str, *, is_by_llm: bool) -> ToolRecord | None:
        """Return the record from before the resume that forbids this start, or None if it may start.

        A tool that succeeded is not repeated before the caller's first turn. One with an unknown outcome is
        repeated only if it was refused after a turn, and the caller has taken another turn since. For an
        unknown outcome the LLM's arguments are not compared, because it may spell them differently.
        The LLM also needs that second turn to repeat a success that the caller may not have heard.
        """
        turn_count = self._get_turn_count()
        for record in self._records:
            if not record.is_restored or record.tool_name != tool_name:
                continue
            has_same_arguments = record.argument_digest == argument_digest
            if record.has_succeeded:
                if has_same_arguments and turn_count == 0:
                    return record
                needs_confirmation = has_same_arguments and is_by_llm and record.started_at_turn == 0
            else:
                needs_confirmation = has_same_arguments or is_by_llm
            if needs_confirmation:
                if record.refused_at_turn is None and turn_count > 0:
                    record.refused_at_turn = turn_count
                if record.refused_at_turn in (None, turn_count):
                    return record
        return None

    def add_record(self, tool_name: str, argument_digest: str, agent_names: Sequence[str]) -> ToolRecord:
        """A repeat of a start with an unknown outcome gets the same idempotency key."""
        earlier_keys = (
            record.idempotency_key
            for record in self._records
            if (record.tool_name, record.argument_digest) == (tool_name, argument_digest)
            and not (record.has_succeeded or record.is_running)
        )
        record = ToolRecord(
            tool_name=tool_name,
            argument_digest=argument_digest,
            idempotency_key=next(earlier_keys, None) or str(uuid.uuid4()),
            agent_names=agent_names,
            is_running=True,
            started_at_turn=self._get_turn_count(),
            pending_delegate=agent_names[0] if len(agent_names) > 1 else None,
        )
        self._records.append(record)
        if len(self._records) > _MAX_RECORD_COUNT:
            self._records.remove(min(self._records, key=lambda old: not old.has_succeeded))
        return record

    def record_success(self, record: ToolRecord) -> None:
        """Also remove the earlier starts with the same idempotency key, whose outcome is now known."""
        record.has_succeeded, record.is_running = True, False
        self._records = [
            other
            for other in self._records
            if other is record or other.idempotency_key != record.idempotency_key
        ]

    def record_unknown_outcome(self, record: ToolRecord, *, is_reported: bool) -> None:
        record.is_running, record.is_reported = False, is_reported

    def remove_record(self, record: ToolRecord) -> None:
        """For a tool that did not start, or reported that it had no effect."""
        self._records = [other for other in self._records if other is not record]

    def record_delegate_result(self, delegate_name: str) -> None:
        for record in self._records:
            if record.pending_delegate == delegate_name:
                record.pending_delegate = None

    def record_lost_agents(self, agent_names: Iterable[str]) -> None:
        """Make the outcomes of the tools of `agent_names` unknown, because those agents were not restored."""
        lost_names = set(agent_names)
        for record in self._records:
            if record.agent_names[0] in lost_names:
                record.has_succeeded = False

    def has_delegate_records(self, delegate_name: str) -> bool:
        return any(delegate_name in record.agent_names[:-1] for record in self._records)

    def get_unreported_records(self) -> list[ToolRecord]:
        """Return the restored records whose unknown outcome the agent has not been told."""
        return [
            record
            for record in self._records
            if record.is_restored and not (record.has_succeeded or record.is_reported)
        ]

    def mark_reported(self, records: Iterable[ToolRecord]) -> None:
        for record in records:
            record.is_reported = True
