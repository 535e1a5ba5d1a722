"""Audio legs through a second LiveKit room, which the call's worker and the user's console node join."""

import asyncio
import hashlib
import secrets

from hookflash.desk.conference.legs import Invitation
from hookflash.desk.host import CallHost
from hookflash.lines.line import Line
from hookflash.lines.room.dialer import RoomDialer
from hookflash.lines.room.line import RoomLine
from hookflash.lines.room.server import LiveKitServer

LEG_PATH = "/api/live/rooms/{ticket}"


def get_leg_room_name(ticket: str, user: str) -> str:
    """The name depends on `user`, so a ticket gives any other user a different, empty room."""
    return "leg-" + hashlib.sha256(f"{ticket}:{user}".encode()).hexdigest()[:32]


def configure_room_legs(host: CallHost, server: LiveKitServer) -> None:
    """Make `host` connect console users through `server`, and dial through it unless it has a dialer."""
    host.leg_provider = RoomLegProvider(server)
    host.dialer = host.dialer or RoomDialer(server)


class RoomLegProvider:
    def __init__(self, server: LiveKitServer) -> None:
        self._server = server

    async def create_invitation(self, call_id: str, user: str) -> Invitation:
        ticket = secrets.token_hex(16)
        pending_line = asyncio.create_task(self._wait_for_leg(get_leg_room_name(ticket, user)))
        return Invitation({"type": "websocket", "path": LEG_PATH.format(ticket=ticket)}, pending_line)

    async def _wait_for_leg(self, room_name: str) -> Line:
        line = RoomLine(self._server, room_name, keep_room=True)
        try:
            await line.join(self._server.settings.url, self._server.create_token(room_name))
            await line.wait_for_participant()
        except BaseException:
            line.ended("not_answered")
            raise
        return line
