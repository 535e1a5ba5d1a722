"""Places outbound calls through LiveKit, each in a separate room."""

import logging
import secrets

from hookflash.lines.line import DialResult
from hookflash.lines.room.line import RoomError, RoomLine
from hookflash.lines.room.server import LiveKitServer
from hookflash.lines.room.sip import build_dial_request

logger = logging.getLogger(__name__)


class RoomDialer:
    """A dialed human agent is never in the caller's room, so the caller cannot hear the briefing."""

    def __init__(self, server: LiveKitServer) -> None:
        self._server = server

    async def dial(self, address: str, *, timeout: float) -> DialResult:
        request = build_dial_request(self._server, address, timeout)
        line = RoomLine(self._server, f"dial-{secrets.token_hex(12)}")
        result = DialResult("failed")
        try:
            await line.join(self._server.settings.url, self._server.create_token(line.name))
            outcome = await line.dial_participant(request)
            result = DialResult(outcome, line if outcome == "answered" else None)
        except RoomError as error:
            logger.warning("%s", error)
        finally:
            if result.line is None:
                line.ended("not_answered")  # deleting the room stops the ringing
        return result
