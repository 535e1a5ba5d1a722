"""`PlayoutPacer` keeps a sender within the sink's lead."""

import asyncio

import pytest

from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.audio.pacing import PlayoutPacer
from hookflash.tasks import now
from hookflash.testing import virtual_time

CHUNK = bytes(BYTES_PER_SECOND // 10)


class FakeSink:
    lead = 0.2

    def __init__(self):
        self.audio = bytearray()

    def play(self, pcm):
        self.audio += pcm

    def clear(self):
        self.audio.clear()


@virtual_time
async def test_play_returns_one_lead_before_the_end_and_drain_at_the_end():
    pacer, started_at = PlayoutPacer(FakeSink()), now()
    for _ in range(10):
        await pacer.play(CHUNK)
    assert now() - started_at == pytest.approx(0.8, abs=0.005)
    await pacer.drain()
    assert now() - started_at == pytest.approx(1.0, abs=0.005)


@virtual_time
async def test_clear_discards_the_audio_and_restores_the_whole_lead():
    sink = FakeSink()
    pacer = PlayoutPacer(sink)
    pacer.send(CHUNK)
    assert pacer.get_writable_byte_count() == len(CHUNK)
    pacer.clear()
    assert (sink.audio, pacer.get_writable_byte_count()) == (b"", 2 * len(CHUNK))


@virtual_time
async def test_a_reduced_lead_expires():
    pacer = PlayoutPacer(FakeSink())
    pacer.reduce_lead(0.5)
    assert pacer.get_writable_byte_count() == len(CHUNK)
    await asyncio.sleep(0.6)
    assert pacer.get_writable_byte_count() == 2 * len(CHUNK)
