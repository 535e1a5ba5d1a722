"""Plays prompts and hold music on a line at real-time rate."""

import asyncio
from collections.abc import Callable

from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.audio.hold_music import get_hold_music
from hookflash.audio.pacing import PlayoutPacer
from hookflash.lines.line import Line

CHUNK_BYTES = BYTES_PER_SECOND // 25
TEXT_LINE_POLL_INTERVAL_SECONDS = 0.25


class PacedPlayer:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._pacer = PlayoutPacer(line)
        self._music_offset = 0

    async def play(self, pcm: bytes) -> None:
        """Send `pcm` in paced chunks. Returns up to `Line.lead` seconds before its playout ends."""
        for offset in range(0, len(pcm), CHUNK_BYTES):
            await self._pacer.play(pcm[offset : offset + CHUNK_BYTES])

    async def wait_for_playout(self) -> None:
        await self._pacer.drain()

    def stop_playout(self) -> None:
        """Discard the audio that has been sent and not played."""
        self._pacer.clear()

    async def play_hold_music(self, until: Callable[[], bool] = lambda: False) -> None:
        """Continue the music from its last offset until `until()` is true. On a text line, only wait."""
        while not until():
            if self._line.has_audio:
                music, offset = get_hold_music(), self._music_offset
                self._music_offset = (offset + CHUNK_BYTES) % len(music)
                await self.play(music[offset : offset + CHUNK_BYTES])
            else:
                await asyncio.sleep(TEXT_LINE_POLL_INTERVAL_SECONDS)
