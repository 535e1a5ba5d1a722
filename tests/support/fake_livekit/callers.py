"""Callers simulated inside the server process, so that twenty of them use little CPU.

The worker's side is real WebRTC. A caller sends pre-encoded Opus and decodes what it receives.
"""

import asyncio
import itertools
import time
from collections import deque
from functools import cache
from types import SimpleNamespace

import av
import numpy as np
from aiortc.rtp import RtpPacket
from livekit.protocol import models

from tests.support.fake_livekit.rooms import Participant, generate_sid

SAMPLE_RATE = 16_000
PACKET_SECONDS = 0.02
RTP_TICKS_PER_PACKET = 960
LOUD_AMPLITUDE = 1000
PAUSE_SECONDS = 0.5
"""Minimum silence between two audio segments."""
ROOM_NOISE = np.random.default_rng(0).normal(0, 20, SAMPLE_RATE).astype("<i2").tobytes()


@cache
def encode_opus(pcm):
    encoder = av.CodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.layout, encoder.format, encoder.bit_rate = SAMPLE_RATE, "mono", "s16", 32_000
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], format="s16", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    return [bytes(packet) for packet in encoder.encode(frame) + encoder.encode(None)]


class RtpSink:
    """Replaces a participant's WebRTC peer, and records when it receives loud audio."""

    connection = SimpleNamespace(connectionState="connected")

    def __init__(self):
        self.subscriptions = {}
        self.sounds = []
        """The [start, end] times of each audio segment."""
        self._decoder = av.CodecContext.create("libopus", "r")
        self._decoder.layout = "mono"

    async def forward(self, track_sid, packet):
        self.subscriptions[track_sid] = self
        frames = self._decoder.decode(av.Packet(packet.payload)) if packet.payload else []
        if any(frame.to_ndarray().max() > LOUD_AMPLITUDE for frame in frames):
            now = time.monotonic()
            if not self.sounds or now - self.sounds[-1][1] > PAUSE_SECONDS:
                self.sounds.append([now, now])
            self.sounds[-1][1] = now

    def send_data(self, data):
        """Discards data packets."""


class SimulatedCaller(Participant):
    def __init__(self, room):
        super().__init__(room, None, {"sub": "caller", "video": {}}, RtpSink())
        self.info.tracks.add(sid=generate_sid("TR"), source=models.MICROPHONE, mime_type="audio/opus")
        self.turn_ends = []
        self._pending_packets = deque()
        room.participants[self.info.identity] = self
        self._stream_task = asyncio.create_task(self._stream_packets())

    def send_audio(self, pcm):
        self._pending_packets += encode_opus(pcm)

    async def send(self, **_):
        """Discards signaling messages."""

    async def _stream_packets(self):
        start = time.monotonic()
        for count, noise in enumerate(itertools.cycle(encode_opus(ROOM_NOISE))):
            await asyncio.sleep(start + count * PACKET_SECONDS - time.monotonic())
            if self.info.identity not in self.room.participants:
                return
            if len(self._pending_packets) == 1:
                self.turn_ends.append(time.monotonic())
            payload = self._pending_packets.popleft() if self._pending_packets else noise
            await self._on_rtp(
                RtpPacket(
                    sequence_number=count % 2**16, timestamp=count * RTP_TICKS_PER_PACKET, payload=payload
                )
            )
