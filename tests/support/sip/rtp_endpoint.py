"""The RTP side of a sipp call. sipp does the signaling, and its SDP points at this endpoint."""

import asyncio
import random
import struct
import time
from collections import deque

import numpy as np

from tests.support.polling import wait_until
from tests.support.tone_analysis import generate_tone, measure_tone_seconds

_SAMPLES_PER_PACKET = 160
_LOUD_AMPLITUDE = 500
_DTMF_KEYS = "0123456789*#ABCD"
_PCMU, _TELEPHONE_EVENT = 0, 101


def _build_mu_law_table():
    code = ~np.arange(256) & 0xFF
    size = ((((code & 0x0F) << 3) + 0x84) << ((code >> 4) & 7)) - 0x84
    return np.where(code & 0x80, -size, size).astype("<i2")


_DECODED = _build_mu_law_table()
_BY_VALUE = np.argsort(_DECODED).astype(np.uint8)
_BOUNDS = (_DECODED[_BY_VALUE][:-1].astype(int) + _DECODED[_BY_VALUE][1:]) / 2
_SILENCE = b"\xff" * _SAMPLES_PER_PACKET


def encode_mu_law(pcm):
    return _BY_VALUE[np.searchsorted(_BOUNDS, np.frombuffer(pcm, "<i2"))].tobytes()


def _decode_mu_law(payload):
    return _DECODED[np.frombuffer(payload, np.uint8)]


class RtpEndpoint(asyncio.DatagramProtocol):
    """Sends and receives 8 kHz G.711 and RFC 4733 DTMF. It sends to the source of the received audio."""

    def __init__(self, loss=0.0, seed=5):
        self.received_audio = bytearray()
        self.keys = ""
        self.loud_packet_times = []
        """The arrival time of each loud packet."""
        self.last_loud_send_time = None
        """The send time of the last loud packet."""
        self.remote_address = None
        self.sending = True
        self.lost = 0
        self._loss = loss
        self._rng = random.Random(seed)
        self._queue = deque()
        self._last_dtmf_timestamp = None

    async def __aenter__(self):
        loop = asyncio.get_running_loop()
        self._socket, _ = await loop.create_datagram_endpoint(lambda: self, local_addr=("127.0.0.1", 0))
        self.port = self._socket.get_extra_info("sockname")[1]
        self._sender = asyncio.create_task(self._send_packets())
        return self

    async def __aexit__(self, *exception):
        self._sender.cancel()
        self._socket.close()

    async def send_audio(self, pcm):
        encoded = encode_mu_law(pcm)
        frames = [
            encoded[offset : offset + _SAMPLES_PER_PACKET].ljust(_SAMPLES_PER_PACKET, b"\xff")
            for offset in range(0, len(encoded), _SAMPLES_PER_PACKET)
        ]
        await self._enqueue_and_wait([(_PCMU, frame, 0) for frame in frames])

    async def send_dtmf(self, keys):
        packets = []
        for key in keys:
            for packet_index in range(6):
                flags = 0x8A if packet_index >= 3 else 0x0A  # the end packet is sent three times
                event = struct.pack(
                    "!BBH", _DTMF_KEYS.index(key), flags, _SAMPLES_PER_PACKET * min(packet_index + 1, 4)
                )
                packets.append((_TELEPHONE_EVENT, event, packet_index))
            packets.append((_PCMU, _SILENCE, 0))
        await self._enqueue_and_wait(packets)

    def datagram_received(self, packet, address):
        kind, payload = packet[1] & 0x7F, packet[12:]
        if kind == _PCMU:
            self.remote_address = address
            samples = _decode_mu_law(payload)
            self.received_audio += samples.tobytes()
            if samples.max() > _LOUD_AMPLITUDE:
                self.loud_packet_times.append(time.monotonic())
        elif kind == _TELEPHONE_EVENT and packet[4:8] != self._last_dtmf_timestamp:
            self._last_dtmf_timestamp = packet[4:8]
            self.keys += _DTMF_KEYS[payload[0]]

    async def _enqueue_and_wait(self, packets):
        sent = asyncio.get_running_loop().create_future()
        self._queue.extend((*packet, None) for packet in packets[:-1])
        self._queue.append((*packets[-1], sent))
        await asyncio.wait_for(sent, 60)

    async def _send_packets(self):
        start, tick, sequence = time.monotonic(), 0, 0
        while True:
            tick += 1
            await asyncio.sleep(start + tick * 0.02 - time.monotonic())
            if self.remote_address is None or not self.sending:
                continue
            kind, payload, packet_index, sent = (
                self._queue.popleft() if self._queue else (_PCMU, _SILENCE, 0, None)
            )
            marker = 0x80 if kind == _TELEPHONE_EVENT and packet_index == 0 else 0
            sequence += 1
            header = struct.pack(
                "!BBHII",
                0x80,
                marker | kind,
                sequence % 65536,
                (tick - packet_index) * _SAMPLES_PER_PACKET,
                1,
            )
            if self._rng.random() < self._loss:
                self.lost += 1
            else:
                self._socket.sendto(header + payload, self.remote_address)
            if kind == _PCMU and _decode_mu_law(payload).max() > _LOUD_AMPLITUDE:
                self.last_loud_send_time = time.monotonic()
            if sent is not None and not sent.done():
                sent.set_result(None)


async def assert_two_way_audio(handler, rtp, frequency_hz=400):
    async def send_tones():
        while True:
            handler.line.play(generate_tone(frequency_hz * 2, 0.2))
            await rtp.send_audio(generate_tone(frequency_hz, 0.2, 8000))

    send_task = asyncio.create_task(send_tones())
    try:
        await wait_until(lambda: measure_tone_seconds(frequency_hz, handler.received_audio) >= 0.1)
        await wait_until(lambda: measure_tone_seconds(frequency_hz * 2, rtp.received_audio, 8000) >= 0.1)
    finally:
        send_task.cancel()
