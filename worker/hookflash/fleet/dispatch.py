"""Parses the metadata of a LiveKit dispatch, and runs the call that it requests."""

import asyncio
import logging
from typing import Any, Self

from livekit.agents.job import RunningJobInfo
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from hookflash.desk.host import CallHost
from hookflash.graph.destinations import resolve_destination
from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph
from hookflash.lines.room.line import RoomLine
from hookflash.lines.room.server import LiveKitServer
from hookflash.lines.room.sip import build_dial_request

logger = logging.getLogger(__name__)


class DispatchMetadata(BaseModel):
    """Has no `state` field, because only the project's code may set the values that `requires=` checks."""

    model_config = ConfigDict(extra="forbid")

    agent: str | None = None
    payload: dict[str, Any] | None = None
    thread: str | None = Field(None, min_length=1, max_length=64)
    max_seconds: PositiveFloat | None = None
    to: str | None = None
    """The destination to dial. If it is None, the worker waits for a caller to join the room."""
    timeout: float = Field(30, gt=0, le=120)
    """The ring timeout in seconds."""

    @classmethod
    def parse_json(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text or "{}")
        except ValidationError as error:
            first_error = error.errors()[0]
            location = ".".join(map(str, first_error["loc"])) or "its text"
            raise AuthorError(f"the dispatch metadata is wrong in {location}: {first_error['msg']}") from None


async def connect_caller(
    line: RoomLine, job: RunningJobInfo, metadata: DispatchMetadata, graph: Graph, server: LiveKitServer
) -> bool:
    """Join the room, and wait for the caller or dial `metadata.to`. Return False if it is not answered."""
    if metadata.agent is not None:
        graph.resolve(metadata.agent)  # raises for an unknown agent before the call is answered or dialed
    if metadata.to is None:
        await line.join(job.url, job.token)
        await line.wait_for_participant()
        return True
    request = build_dial_request(server, resolve_destination(graph.app, metadata.to), metadata.timeout)
    await line.join(job.url, job.token)
    outcome = await line.dial_participant(request)
    if outcome != "answered":
        logger.warning("the call dispatched to the room %s was not connected: %s", line.name, outcome)
    return outcome == "answered"


async def run_call(line: RoomLine, job: RunningJobInfo, metadata: DispatchMetadata, host: CallHost) -> None:
    """Run the call on the connected `line`, for at most `metadata.max_seconds`."""
    limit_timer = None
    if metadata.max_seconds is not None:
        limit_timer = asyncio.get_running_loop().call_later(metadata.max_seconds, line.ended, "time_limit")
    try:
        await host.answer(
            line,
            entry=metadata.agent,
            payload=metadata.payload,
            # The default lets a second dispatch to the room resume from a failed worker's checkpoint.
            thread_id=metadata.thread or f"room-{job.job.room.sid}",
            admitted=True,
        )
    finally:
        if limit_timer is not None:
            limit_timer.cancel()
