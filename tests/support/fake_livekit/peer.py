"""The WebRTC peer of one participant. Like an SFU, it forwards RTP without decoding it."""

import asyncio
import json
from dataclasses import replace
from ipaddress import ip_address

from aiortc import (
    MediaStreamTrack,
    RTCBundlePolicy,
    RTCConfiguration,
    RTCPeerConnection,
    RTCSessionDescription,
)
from aiortc.rtp import RtpPacket
from aiortc.sdp import SessionDescription, candidate_from_sdp


class DummyTrack(MediaStreamTrack):
    """aiortc negotiates a sender only if it has a track. Packets bypass it, through `Peer.forward`."""

    kind = "audio"

    async def recv(self):
        await asyncio.Future()


class Peer:
    def __init__(self, network):
        # An empty list, because None would mean a public STUN server.
        self.connection = RTCPeerConnection(
            RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE)
        )
        self.connection.on("datachannel", self._on_channel)
        self.subscriptions = {}
        """Track SID -> the transceiver that sends the track to this peer."""
        self.publishing = False
        self._network = network
        self.on_rtp = self.on_data = None
        self._reliable_channel = None
        self._pending_data = []
        self._opus_payload_type = None

    async def answer(self, offer, requested_tracks):
        """Answer `offer`, assigning each requested (participant SID, track SID) to a free media section."""
        offered = SessionDescription.parse(offer)
        for media in offered.media:
            media.ice_candidates = [
                candidate for candidate in media.ice_candidates if self._is_reachable(candidate)
            ]
            media.ice_candidates_complete = False
            for codec in media.rtp.codecs:
                if codec.mimeType.lower() == "audio/opus":
                    self._opus_payload_type = codec.payloadType
        await self.connection.setRemoteDescription(RTCSessionDescription(str(offered), "offer"))

        directions = {media.rtp.muxId: media.direction for media in offered.media}
        audio = [
            transceiver for transceiver in self.connection.getTransceivers() if transceiver.kind == "audio"
        ]
        free_transceivers = [
            transceiver
            for transceiver in audio
            if directions[transceiver.mid] == "recvonly" and transceiver.sender.track is None
        ]
        for (participant_sid, track_sid), transceiver in zip(
            requested_tracks, free_transceivers, strict=False
        ):
            transceiver.sender.replaceTrack(DummyTrack())
            transceiver.sender._stream_id = f"{participant_sid}|{track_sid}"
            transceiver.direction = "sendonly"
            self.subscriptions[track_sid] = transceiver
        for transceiver in audio:
            if directions[transceiver.mid] in ("sendonly", "sendrecv"):
                transceiver.receiver._handle_rtp_packet = self._receive
                self.publishing = True
        await self.connection.setLocalDescription(await self.connection.createAnswer())
        return self.connection.localDescription.sdp

    async def add_candidate(self, text):
        init = json.loads(text)
        if not init["candidate"]:
            return
        candidate = candidate_from_sdp(init["candidate"].removeprefix("candidate:"))
        if self._is_reachable(candidate):
            await self.connection.addIceCandidate(
                replace(candidate, sdpMid=init["sdpMid"], sdpMLineIndex=init["sdpMLineIndex"])
            )

    async def forward(self, track_sid, packet):
        transceiver = self.subscriptions.get(track_sid)
        if transceiver is not None and transceiver.sender.transport.state == "connected":
            copy = RtpPacket(
                payload_type=self._opus_payload_type,
                marker=packet.marker,
                sequence_number=packet.sequence_number,
                timestamp=packet.timestamp,
                ssrc=transceiver.sender._ssrc,
                payload=packet.payload,
            )
            await transceiver.sender.transport._send_rtp(copy.serialize())

    def send_data(self, data):
        if self._reliable_channel is None:
            self._pending_data.append(data)
        elif self._reliable_channel.readyState == "open":
            self._reliable_channel.send(data)

    async def _receive(self, packet, arrival_time_ms):
        await self.on_rtp(packet)

    def _on_channel(self, channel):
        if channel.label == "_reliable":
            self._reliable_channel = channel
            channel.on("message", self.on_data)
            for data in self._pending_data:
                channel.send(data)

    def _is_reachable(self, candidate):
        return (
            candidate.protocol == "udp"
            and candidate.ip[0].isdigit()
            and (not candidate.ip.endswith(".local") and ip_address(candidate.ip) in self._network)
        )
