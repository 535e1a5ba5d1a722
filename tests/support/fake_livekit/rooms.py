"""Rooms, and the signalling of each participant over one peer connection."""

import asyncio
import secrets
import time
from contextlib import suppress

from livekit.protocol import models, rtc

Info = models.ParticipantInfo


def generate_sid(prefix):
    return f"{prefix}_{secrets.token_hex(6)}"


class Room:
    def __init__(self, name, on_left):
        self.info = models.Room(sid=generate_sid("RM"), name=name)
        self.participants = {}
        self.dispatches = []
        self.on_left = on_left

    def get_other_participants(self, participant):
        return [other for other in self.participants.values() if other is not participant]

    async def broadcast_update(self, participant):
        participant.info.version += 1
        for listener in list(self.participants.values()):
            await listener.send(update=rtc.ParticipantUpdate(participants=[participant.info]))


class Participant:
    def __init__(self, room, socket, claims, peer):
        self.room = room
        self.info = Info(
            sid=generate_sid("PA"),
            identity=claims["sub"],
            name=claims.get("name", ""),
            kind=Info.Kind.Value(claims.get("kind", "standard").upper()),
            state=Info.ACTIVE,
            attributes=claims.get("attributes", {}),
            permission=models.ParticipantPermission(
                can_subscribe=True, can_publish=True, can_publish_data=True
            ),
        )
        self.peer = peer
        peer.on_rtp, peer.on_data = self._on_rtp, self._on_data
        self._socket = socket
        self._may_set_attributes = claims["video"].get("canUpdateOwnMetadata", False)
        self._requested_tracks = set()
        self._has_subscriber = False

    async def send(self, **message):
        with suppress(ConnectionError):
            await self._socket.send_bytes(rtc.SignalResponse(**message).SerializeToString())

    async def remove(self, reason):
        self.info.disconnect_reason = reason
        await self.send(leave=rtc.LeaveRequest(reason=reason))
        await self._leave_room()

    async def serve(self, join):
        others = [other.info for other in self.room.get_other_participants(self)]
        self.room.participants[self.info.identity] = self
        try:
            await self.send(
                join=rtc.JoinResponse(
                    room=self.room.info,
                    participant=self.info,
                    other_participants=others,
                    server_info=models.ServerInfo(version="1.9.11", protocol=16),
                    ping_interval=5,
                    ping_timeout=60,
                )
            )
            await self.room.broadcast_update(self)
            if join.HasField("publisher_offer"):
                await self._on_offer(join.publisher_offer)
            async for message in self._socket:
                request = rtc.SignalRequest.FromString(message.data)
                kind = request.WhichOneof("message")
                if handler := getattr(self, f"_on_{kind}", None):
                    await handler(getattr(request, kind))
        finally:
            await self._leave_room()
            await asyncio.shield(self.peer.connection.close())

    async def _leave_room(self):
        if self.room.participants.get(self.info.identity) is self:
            del self.room.participants[self.info.identity]
            self.info.state = Info.DISCONNECTED
            self.info.disconnect_reason = self.info.disconnect_reason or models.SIGNAL_CLOSE
            await self.room.on_left(self.room.info.name, self.info.identity)
            await self.room.broadcast_update(self)

    def _get_unsubscribed_tracks(self):
        return [
            (other.info.sid, track.sid)
            for other in self.room.get_other_participants(self)
            for track in other.info.tracks
            if track.sid not in self.peer.subscriptions
        ]

    async def _request_media_sections(self):
        """Request a media section for each unsubscribed track. Only the client can make an offer."""
        if new := set(self._get_unsubscribed_tracks()) - self._requested_tracks:
            self._requested_tracks |= new
            await self.send(media_sections_requirement=rtc.MediaSectionsRequirement(num_audios=len(new)))

    async def _on_offer(self, offer):
        sdp = await self.peer.answer(offer.sdp, self._get_unsubscribed_tracks())
        mids = {transceiver.mid: sid for sid, transceiver in self.peer.subscriptions.items()}
        await self.send(
            answer=rtc.SessionDescription(type="answer", sdp=sdp, id=offer.id, mid_to_track_id=mids)
        )
        await self._request_media_sections()

    async def _on_trickle(self, trickle):
        await self.peer.add_candidate(trickle.candidateInit)

    async def _on_add_track(self, request):
        track = self.info.tracks.add(
            sid=generate_sid("TR"),
            type=request.type,
            name=request.name,
            source=request.source,
            mime_type="audio/opus",
        )
        await self.send(track_published=rtc.TrackPublishedResponse(cid=request.cid, track=track))
        await self.room.broadcast_update(self)
        for other in self.room.get_other_participants(self):
            await other._request_media_sections()

    async def _on_update_metadata(self, request):
        response = rtc.RequestResponse(request_id=request.request_id)
        if self._may_set_attributes:
            self.info.attributes.update(request.attributes)
            await self.room.broadcast_update(self)
        else:
            response.reason = rtc.RequestResponse.NOT_ALLOWED
        await self.send(request_response=response)

    async def _on_ping_req(self, ping):
        await self.send(
            pong_resp=rtc.Pong(last_ping_timestamp=ping.timestamp, timestamp=int(time.time() * 1000))
        )

    async def _on_leave(self, _):
        self.info.disconnect_reason = self.info.disconnect_reason or models.CLIENT_INITIATED
        await self._leave_room()
        await self._socket.close()

    async def _on_rtp(self, packet):
        if not self.info.tracks:
            return
        sid = self.info.tracks[-1].sid
        for other in self.room.get_other_participants(self):
            await other.peer.forward(sid, packet)
            ready = sid in other.peer.subscriptions and other.peer.connection.connectionState == "connected"
            if ready and not self._has_subscriber:
                self._has_subscriber = True
                await self.send(track_subscribed=rtc.TrackSubscribed(track_sid=sid))

    def _on_data(self, data):
        packet = models.DataPacket.FromString(data)
        if not (
            self.info.kind == Info.AGENT and packet.participant_identity
        ):  # an agent may send on behalf of another participant
            packet.participant_identity = self.info.identity
        packet.participant_sid = self.info.sid
        for other in self.room.get_other_participants(self):
            if not packet.destination_identities or other.info.identity in packet.destination_identities:
                other.peer.send_data(packet.SerializeToString())
