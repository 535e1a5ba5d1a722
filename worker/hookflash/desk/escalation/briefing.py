"""The context of a call that a human agent receives before taking it."""

import asyncio
from typing import Any

from pydantic_core import to_jsonable_python

from hookflash.graph.errors import describe_exception
from hookflash.graph.events import ErrorEvent
from hookflash.session.agent_session import AgentSession

SUMMARY_TIMEOUT_SECONDS = 10.0


def serialize_fields(session: AgentSession) -> dict[str, Any]:
    """Return the collected fields of `session` as JSON values."""
    fields: dict[str, Any] = to_jsonable_python(dict(session.fields), fallback=str)
    return fields


class Briefing:
    """The escalation reason, the fields and agent path at that time, and a conversation summary."""

    def __init__(self, session: AgentSession, reason: str) -> None:
        self.reason = session.mask_output(reason)
        self._session = session
        self._fields = serialize_fields(session)
        self._agent_path = list(session.path)
        self._summary = ""
        self._summary_finished = asyncio.Event()

    @property
    def summary(self) -> str:
        """Empty until `generate_summary` succeeds."""
        return self._summary

    async def generate_summary(self) -> None:
        try:
            async with asyncio.timeout(SUMMARY_TIMEOUT_SECONDS):
                self._summary = await self._session.summarize()
        except Exception as error:
            message = f"the briefing has no summary: {describe_exception(error)}"
            self._session.emit(ErrorEvent("desk", message))
        finally:
            self._summary_finished.set()

    async def wait_for_summary(self) -> None:
        """Wait until `generate_summary` has succeeded or failed."""
        await self._summary_finished.wait()

    def to_json(self) -> dict[str, Any]:
        return {
            "reason": self.reason,
            "fields": self._fields,
            "path": self._agent_path,
            "summary": self._summary,
        }
