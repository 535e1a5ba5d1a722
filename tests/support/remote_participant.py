"""A room participant on the real SDK: an app, or a phone if its token is of kind SIP."""

import asyncio
import json
import secrets
import time
from contextlib import suppress

import numpy as np
from livekit import api, rtc

from tests.support.tone_analysis import SAMPLE_RATE

DTMF_KEYS = "0123456789*#"
PHONE_ATTRIBUTES = {
    "sip.phoneNumber": "+14155550123",
    "sip.trunkPhoneNumber": "+14155550100",
    "sip.callStatus": "active",
}


def create_room_token(server, room, *, identity="caller", kind="standard", attributes=None):
    settings = server.settings
    return (
        api.AccessToken(settings.api_key, settings.api_secret.get_secret_value())
        .with_identity(identity)
        .with_kind(kind)
        .with_attributes(attributes or {})
        .with_grants(api.VideoGrants(room_join=True, room=room, can_update_own_metadata=True))
        .to_jwt()
    )


async def dispatch_agent(server, room=None, **metadata):
    room = room or f"test-{secrets.token_hex(6)}"
    request = api.CreateAgentDispatchRequest(
        room=room, agent_name=server.settings.agent_name, metadata=json.dumps(metadata) if metadata else ""
    )
    await server.api.agent_dispatch.create_dispatch(request)
    return room


class RemoteParticipant:
    def __init__(self, frame_ms=20):
        self.room = rtc.Room()
        self.received_audio = bytearray()
        self.loud_packet_times = []
        """The arrival time of each loud frame."""
        self.keys = ""
        self.streams = []
        """Text streams, as (topic, sender, attributes, text)."""
        self.attributes = []
        """Each change of another participant's attributes."""
        self.disconnected = False
        self._frame_ms = frame_ms
        self._source = rtc.AudioSource(SAMPLE_RATE, 1, queue_size_ms=30_000)
        self._tasks = []

    async def join(self, url, token):
        self.room.on("track_subscribed", lambda track, *_: self._start_task(self._receive_audio(track)))
        self.room.on("sip_dtmf_received", self._on_key)
        self.room.on("participant_attributes_changed", lambda changed, _: self.attributes.append(changed))
        self.room.on("disconnected", self._on_disconnected)
        for topic in ("lk.transcription", "hookflash.typed"):
            self.room.register_text_stream_handler(
                topic, lambda *stream: self._start_task(self._read_text_stream(*stream))
            )
        await self.room.connect(url, token)
        track = rtc.LocalAudioTrack.create_audio_track("microphone", self._source)
        options = rtc.TrackPublishOptions(source=rtc.TrackSource.SOURCE_MICROPHONE, dtx=False)
        with suppress(rtc.participant.PublishTrackError):  # the room was deleted while joining
            await self.room.local_participant.publish_track(track, options)
        return self

    async def send_audio(self, pcm):
        """Queue `pcm`, and return the time at which its last sample will be sent."""
        await self._source.capture_frame(rtc.AudioFrame(pcm, SAMPLE_RATE, 1, len(pcm) // 2))
        return time.monotonic() + len(pcm) / 2 / SAMPLE_RATE

    async def send_text(self, text):
        await self.room.local_participant.send_text(text, topic="lk.chat")

    async def send_dtmf(self, keys):
        for key in keys:
            await self.room.local_participant.publish_dtmf(code=DTMF_KEYS.index(key), digit=key)

    async def hang_up(self):
        await self.room.disconnect()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._source.aclose()

    def get_final_transcripts(self):
        """Return the final transcripts that were not sent for the caller."""
        return [
            text
            for _, sender, attributes, text in self.streams
            if sender != "caller" and attributes.get("lk.transcription_final") == "true"
        ]

    def _start_task(self, coroutine):
        self._tasks.append(asyncio.create_task(coroutine))

    def _on_key(self, dtmf):
        self.keys += dtmf.digit

    def _on_disconnected(self, _):
        self.disconnected = True

    async def _receive_audio(self, track):
        stream = rtc.AudioStream(track, sample_rate=SAMPLE_RATE, frame_size_ms=self._frame_ms)
        try:
            async for event in stream:
                self.received_audio += event.frame.data.cast("B")
                if np.frombuffer(event.frame.data, np.int16).max() > 1000:
                    self.loud_packet_times.append(time.monotonic())
        finally:
            await stream.aclose()

    async def _read_text_stream(self, reader, sender):
        text = await reader.read_all()
        self.streams.append((reader.info.topic, sender, reader.info.attributes, text))
