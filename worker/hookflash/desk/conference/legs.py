"""Audio legs that connect console users to calls."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import quote

from hookflash.lines.line import Line


@dataclass(frozen=True)
class Invitation:
    connection_info: Mapping[str, Any]
    """JSON that tells the user's browser where to connect."""
    line: asyncio.Future[Line]
    """Resolved when the user connects. Cancelled on a timeout or when the call ends."""


class LegProvider(Protocol):
    async def create_invitation(self, call_id: str, user: str) -> Invitation:
        """Prepare an audio leg for `user`. Runs on the worker that hosts the call."""


class WebSocketLegProvider:
    """Provides legs that connect through the console's audio WebSocket."""

    def __init__(self) -> None:
        self._pending_legs: dict[tuple[str, str], asyncio.Future[Line]] = {}

    async def create_invitation(self, call_id: str, user: str) -> Invitation:
        key = (call_id, user)
        pending_leg = self._pending_legs[key] = asyncio.get_running_loop().create_future()

        def remove_pending_leg(_: object) -> None:
            if self._pending_legs.get(key) is pending_leg:
                del self._pending_legs[key]

        pending_leg.add_done_callback(remove_pending_leg)
        path = f"/api/live/calls/{quote(call_id, safe='')}/audio"
        return Invitation({"type": "websocket", "path": path}, pending_leg)

    def is_leg_expected(self, call_id: str, user: str) -> bool:
        pending_leg = self._pending_legs.get((call_id, user))
        return pending_leg is not None and not pending_leg.done()

    def deliver_leg(self, call_id: str, user: str, line: Line) -> bool:
        """Resolve the invitation of `user` with `line`. Return False if no invitation is pending."""
        if not self.is_leg_expected(call_id, user):
            return False
        self._pending_legs[call_id, user].set_result(line)
        return True
