"""A LiveKit room as a line to one remote participant: a browser, an app or a phone."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from livekit import api, rtc
from livekit.agents.types import TOPIC_CHAT

from hookflash.graph.errors import HookflashError
from hookflash.lines.line import DialOutcome, Line, LineEventHandler, TransferOutcome
from hookflash.lines.room import sip
from hookflash.lines.room.audio import AudioPublisher, read_track
from hookflash.lines.room.client_state import ClientStatePublisher, read_text_message
from hookflash.lines.room.server import SLOW_JOIN_SECONDS, LiveKitServer
from hookflash.lines.telephony import validate_dtmf_keys
from hookflash.lines.websocket import MESSAGE_BURST, MESSAGES_PER_SECOND
from hookflash.rate_limit import TokenBucket
from hookflash.tasks import StateCondition, TaskSet

logger = logging.getLogger(__name__)

DTMF_KEYS = "0123456789*#ABCD"
"""In the order of their RFC 4733 codes."""
KEY_INTERVAL_SECONDS = 0.3
PARTICIPANT_TIMEOUT_SECONDS = 30
SUBSCRIBE_TIMEOUT_SECONDS = 5
"""How long the greeting waits for the participant to subscribe to the agent's track."""
CONNECT_TIMEOUT_SECONDS = 15
"""The same for a participant with a published track, who subscribes once media is connected."""
DISCONNECT_TIMEOUT_SECONDS = 5

_ROOM_OPTIONS = rtc.RoomOptions(
    rtc_config=rtc.RtcConfiguration(continual_gathering_policy=rtc.ContinualGatheringPolicy.GATHER_ONCE)
)
"""A server's addresses do not change, and continual ICE gathering costs CPU for each room."""
_CALLER_KINDS = (
    rtc.ParticipantKind.PARTICIPANT_KIND_STANDARD,
    rtc.ParticipantKind.PARTICIPANT_KIND_SIP,
    rtc.ParticipantKind.PARTICIPANT_KIND_CONNECTOR,
)
_HANGUP_REASONS = (
    rtc.DisconnectReason.CLIENT_INITIATED,
    rtc.DisconnectReason.PARTICIPANT_REMOVED,
    rtc.DisconnectReason.ROOM_DELETED,
    rtc.DisconnectReason.ROOM_CLOSED,
)


class RoomError(HookflashError):
    """A room could not be joined, or no participant joined it."""


class RoomLine(Line):
    """Call `join`, then `wait_for_participant` or `dial_participant`.

    Hanging up deletes the room unless `keep_room` is set. The line disconnects first, because the SDK leaks a
    track whose room is deleted while it is connected.
    """

    kind = "room"
    lead = 0.2

    def __init__(
        self,
        server: LiveKitServer,
        name: str,
        *,
        keep_room: bool = False,
        before_disconnect: Callable[[str], Awaitable[None]] | None = None,
    ) -> None:
        super().__init__()
        self.name = name
        self._server = server
        self._deletes_room = not keep_room
        self._before_disconnect = before_disconnect
        self._room = rtc.Room()
        self._audio_publisher = AudioPublisher(server.source_pool)
        self._tasks = TaskSet(self._handle_crash)
        self._changed = StateCondition()
        self._message_bucket = TokenBucket(MESSAGES_PER_SECOND, MESSAGE_BURST)
        self._participant: rtc.RemoteParticipant | None = None
        self._state_publisher: ClientStatePublisher | None = None
        self._track_reader: asyncio.Task[None] | None = None
        self._connect_task: asyncio.Task[None] | None = None
        self._disconnect_task: asyncio.Task[None] | None = None
        self._has_subscriber = False
        self._is_transferring = False
        self._text_lock = asyncio.Lock()

    async def join(self, url: str, token: str) -> None:
        """Connect and publish the audio track, which also answers an inbound phone call."""
        if self._deletes_room and self.end_reason is None and self._server.room_registry is not None:
            self._server.room_registry.register_room(self.name)
        async with self._server.join_semaphore:
            if self.end_reason is not None:
                raise RoomError(f"the call in the room {self.name} ended before the room was joined")
            self._register_handlers()
            # The SDK aborts the process if a connection attempt is cancelled.
            self._connect_task = self._server.spawn_protected(self._connect(url, token))
            await asyncio.wait([self._connect_task], timeout=SLOW_JOIN_SECONDS)
        await asyncio.shield(self._connect_task)

    def _register_handlers(self) -> None:
        self._room.on("participant_connected", lambda _: self._changed.notify())
        self._room.on("participant_attributes_changed", lambda *_: self._changed.notify())
        self._room.on("participant_disconnected", self._on_participant_disconnected)
        self._room.on("disconnected", self._on_disconnected)
        self._room.on("track_subscribed", self._on_track_subscribed)
        self._room.on("local_track_subscribed", self._on_local_track_subscribed)
        self._room.on("sip_dtmf_received", self._on_dtmf)
        self._room.register_text_stream_handler(TOPIC_CHAT, self._on_text_stream)

    async def wait_for_participant(self) -> None:
        """Wait until a participant has joined and subscribed to the agent's track."""
        await self._changed.wait_until(
            lambda: self._find_caller() or self.end_reason, PARTICIPANT_TIMEOUT_SECONDS
        )
        participant = self._participant = self._find_caller()
        if participant is None or self.end_reason is not None:
            raise RoomError(f"nobody came to the room {self.name}")
        for publication in participant.track_publications.values():
            if publication.track is not None:
                self._on_track_subscribed(publication.track, publication, participant)
        if not sip.is_phone(participant):
            self._state_publisher = ClientStatePublisher(self._room, participant)
            self._tasks.spawn(self._state_publisher.run())
        await self._changed.wait_until(
            lambda: self.end_reason or (self._has_subscriber and not sip.is_ringing(participant)),
            CONNECT_TIMEOUT_SECONDS if participant.track_publications else SUBSCRIBE_TIMEOUT_SECONDS,
        )
        self.caller = sip.get_caller(participant)

    async def dial_participant(self, request: api.CreateSIPParticipantRequest) -> DialOutcome:
        """Dial a phone into the room. It rings until it is answered or the line is hung up."""
        request.room_name = self.name
        outcome = await sip.dial_participant(self._server, request)
        if outcome == "answered":
            await self.wait_for_participant()
        return outcome

    def attach(self, owner: LineEventHandler) -> None:
        super().attach(owner)
        self._changed.notify()

    def play(self, pcm: bytes) -> None:
        if self.end_reason is None:
            self._audio_publisher.play(pcm)

    def clear(self) -> None:
        if self.end_reason is None:
            self._audio_publisher.clear()

    def show(self, notice: Mapping[str, Any]) -> None:
        if self._state_publisher is not None and self.end_reason is None:
            self._state_publisher.publish(notice)

    async def send_keys(self, keys: str) -> None:
        validate_dtmf_keys(keys)
        for key in keys:
            if key != "," and self.end_reason is None:
                await self._room.local_participant.publish_dtmf(code=DTMF_KEYS.index(key), digit=key)
            await asyncio.sleep(KEY_INTERVAL_SECONDS)

    async def transfer(self, address: str) -> TransferOutcome:
        if self._participant is None or not sip.is_phone(self._participant):
            return "unsupported"
        self._is_transferring = True
        try:
            outcome = await sip.transfer_participant(
                self._server, self.name, self._participant.identity, address
            )
            if outcome == "transferred":
                self.ended("transferred")
            return outcome
        finally:
            self._is_transferring = False
            if self._participant.identity not in self._room.remote_participants:
                self.ended("hangup")

    def ended(self, reason: str) -> None:
        if self._disconnect_task is None:
            self._disconnect_task = self._server.spawn_protected(self._disconnect(reason))
        super().ended(reason)
        self._changed.notify()

    async def hang_up(self, reason: str) -> None:
        self.ended(reason)
        await self.wait_closed()

    async def wait_closed(self) -> None:
        await self._changed.wait_until(lambda: self._disconnect_task)
        assert self._disconnect_task is not None
        await asyncio.shield(self._disconnect_task)

    async def _connect(self, url: str, token: str) -> None:
        try:
            await self._room.connect(url, token, _ROOM_OPTIONS)
            await self._audio_publisher.publish(self._room)
        except (rtc.ConnectError, rtc.participant.PublishTrackError) as error:
            raise RoomError(f"could not join the room {self.name}: {error.message}") from None
        self._tasks.spawn(self._audio_publisher.run())

    async def _disconnect(self, reason: str) -> None:
        try:
            if self._before_disconnect is not None:
                await self._before_disconnect(reason)
            if self._connect_task is not None:
                with suppress(RoomError):
                    await self._connect_task
            if self._participant is not None and self._participant.identity in self._room.remote_participants:
                await self._audio_publisher.drain()
                if self._state_publisher is not None:
                    await self._state_publisher.publish_end(reason)
            await self._tasks.aclose()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._room.disconnect(), DISCONNECT_TIMEOUT_SECONDS)
            if not self._room.isconnected():
                self._audio_publisher.release_source()
            # Free the room's native memory and sockets now, not at the next garbage collection.
            self._room, self._state_publisher = rtc.Room(), None
        finally:
            if self._deletes_room:
                await self._server.delete_room(self.name)

    def _find_caller(self) -> rtc.RemoteParticipant | None:
        participants = self._room.remote_participants.values()
        return next((participant for participant in participants if participant.kind in _CALLER_KINDS), None)

    def _is_active_participant(self, identity: str) -> bool:
        return (
            self._participant is not None
            and identity == self._participant.identity
            and self.end_reason is None
        )

    def _on_participant_disconnected(self, participant: rtc.RemoteParticipant) -> None:
        has_left_early = self._participant is None and participant.kind in _CALLER_KINDS
        # A transferred phone disconnects before the API reports the result of the transfer.
        if has_left_early or (
            self._is_active_participant(participant.identity) and not self._is_transferring
        ):
            self._on_disconnected(participant.disconnect_reason)

    def _on_disconnected(self, reason: int | None) -> None:
        self.ended("hangup" if reason in _HANGUP_REASONS else "connection_lost")

    def _on_local_track_subscribed(self, _: rtc.LocalTrack) -> None:
        self._has_subscriber = True
        self._changed.notify()

    def _on_track_subscribed(
        self, track: rtc.Track, publication: rtc.RemoteTrackPublication, owner: rtc.RemoteParticipant
    ) -> None:
        if (
            self._is_active_participant(owner.identity)
            and publication.source == rtc.TrackSource.SOURCE_MICROPHONE
        ):
            if self._track_reader is not None:
                self._track_reader.cancel()
            self._track_reader = self._tasks.spawn(read_track(track, self._on_audio))

    def _on_audio(self, pcm: bytes) -> None:
        if self.owner is not None and self.end_reason is None:
            self.owner.on_audio(pcm)

    def _on_dtmf(self, tone: rtc.SipDTMF) -> None:
        if tone.participant is None or not self._accept_message(tone.participant.identity):
            return
        if self.owner is not None and tone.code in range(len(DTMF_KEYS)):
            self.owner.on_key(DTMF_KEYS[tone.code])

    def _on_text_stream(self, reader: rtc.TextStreamReader, identity: str) -> None:
        if self._accept_message(identity):
            self._tasks.spawn(self._deliver_text(reader))
        else:
            reader.close()

    def _accept_message(self, identity: str) -> bool:
        if self._is_active_participant(identity) and not self._message_bucket.try_consume():
            self.ended("too_many_messages")
        return self._is_active_participant(identity)

    async def _deliver_text(self, reader: rtc.TextStreamReader) -> None:
        async with self._text_lock:
            text = await read_text_message(reader)
        await self._changed.wait_until(lambda: self.owner)
        if self.owner is not None and text:
            if self._state_publisher is not None:
                self._state_publisher.add_typed_text(text)
            self.owner.on_text(text)

    def _handle_crash(self, error: BaseException) -> None:
        logger.error("the line in the room %s failed", self.name, exc_info=error)
        self.ended("error")
