"""A test line that sends caller audio in real time and records the agent audio that is played."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.graph.calls import Caller
from hookflash.lines.line import TransferOutcome
from hookflash.lines.text import TextLine
from hookflash.tasks import StateCondition, now, sleep_until
from hookflash.testing import sound

_FRAME_SECONDS = 0.032
_FRAME_BYTES = int(_FRAME_SECONDS * BYTES_PER_SECOND)


@dataclass
class AudioSegment:
    """A continuous segment of one voice. `start` and `end` are in event loop time."""

    voice: str
    start: float
    end: float


class ScriptedLine(TextLine):
    kind = "scripted"
    prompts_silence = True

    def __init__(self, caller: Caller | None = None, *, has_audio: bool = True) -> None:
        super().__init__(caller)
        self.has_audio = has_audio
        self.sounds: list[AudioSegment] = []
        self.notices: list[Mapping[str, Any]] = []
        self.keys_sent = ""
        self.transfers: list[str] = []
        self.transfer_outcome: TransferOutcome = "transferred"
        self.signal = StateCondition()
        self._send_buffer = bytearray()

    async def stream(self) -> None:
        """Send the queued audio, or silence, one frame at a time until the line ends."""
        next_frame_at = now()
        while self.end_reason is None:
            next_frame_at += _FRAME_SECONDS
            await sleep_until(next_frame_at)
            frame = bytes(self._send_buffer[:_FRAME_BYTES])
            del self._send_buffer[:_FRAME_BYTES]
            if self.owner is not None:
                self.owner.on_audio(frame.ljust(_FRAME_BYTES, b"\0"))
            if frame:
                self.signal.notify()
            await asyncio.sleep(0)
        self.signal.notify()

    async def send(self, pcm: bytes) -> None:
        self._send_buffer += pcm
        await self.signal.wait_until(lambda: not self._send_buffer or self.end_reason)

    @property
    def sounding(self) -> bool:
        return bool(self.sounds) and self.sounds[-1].end > now()

    def play(self, pcm: bytes) -> None:
        last_segment, voice = self.sounds[-1] if self.sounds else None, sound.voice_in(pcm)
        voice = last_segment.voice if last_segment and not any(pcm[:2]) else voice  # a TTS may append silence
        start = max(now(), last_segment.end) if last_segment else now()
        end = start + len(pcm) / BYTES_PER_SECOND
        if last_segment and last_segment.voice == voice and start - last_segment.end < 1e-6:
            last_segment.end = end
        else:
            self.sounds.append(AudioSegment(voice, start, end))
        self.signal.notify()

    def clear(self) -> None:
        self.sounds = [
            AudioSegment(segment.voice, segment.start, min(segment.end, now()))
            for segment in self.sounds
            if segment.start < now()
        ]

    def show(self, notice: Mapping[str, Any]) -> None:
        self.notices.append(notice)

    async def send_keys(self, keys: str) -> None:
        self.keys_sent += keys

    async def transfer(self, address: str) -> TransferOutcome:
        self.transfers.append(address)
        return self.transfer_outcome
