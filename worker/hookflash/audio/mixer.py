"""What one leg hears."""

import asyncio
from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol

import numpy as np

from hookflash.audio.format import BYTES_PER_SECOND

FRAME_SECONDS = 0.02
FRAME_BYTES = int(FRAME_SECONDS * BYTES_PER_SECOND)
CUSHION = bytes(2 * FRAME_BYTES)
"""Put before a voice that starts, so that its late packets leave no holes in it."""
MAX_BACKLOG_BYTES = 20 * FRAME_BYTES


class AudioSink(Protocol):
    def play(self, pcm: bytes) -> None: ...

    def clear(self) -> None: ...


def mix_frames(chunks: Sequence[bytes]) -> bytes:
    """One frame: the sum of chunks that are at most a frame long."""
    total = np.zeros(FRAME_BYTES // 2, np.int32)
    for chunk in chunks:
        total[: len(chunk) // 2] += np.frombuffer(chunk, "<i2")
    return total.clip(-32768, 32767).astype("<i2").tobytes()


class AudioMixer:
    """Plays its sources to a line, and nothing else. A lone source passes straight through."""

    def __init__(self, line: AudioSink) -> None:
        self._line = line
        self._backlogs: dict[Hashable, bytearray] = {}
        self._timer: asyncio.TimerHandle | None = None

    def set_sources(self, sources: Iterable[Hashable]) -> None:
        self._backlogs = {source: self._backlogs.get(source, bytearray()) for source in sources}
        if len(self._backlogs) < 2:
            self._stop()
            for backlog in self._backlogs.values():
                if backlog:
                    self._line.play(bytes(backlog))
                    backlog.clear()

    def push(self, source: Hashable, pcm: bytes) -> None:
        backlog = self._backlogs.get(source)
        if backlog is None:
            return
        if len(self._backlogs) == 1:
            self._line.play(pcm)
            return
        backlog += pcm if backlog else CUSHION + pcm
        del backlog[:-MAX_BACKLOG_BYTES]
        if self._timer is None:
            self._tick(asyncio.get_running_loop().time())

    def clear(self, source: Hashable) -> None:
        if source in self._backlogs:
            self._backlogs[source].clear()
            if len(self._backlogs) == 1:
                self._line.clear()

    def _tick(self, due: float) -> None:
        sounding = [backlog for backlog in self._backlogs.values() if backlog]
        if not sounding:
            self._timer = None
            return
        self._line.play(mix_frames([bytes(backlog[:FRAME_BYTES]) for backlog in sounding]))
        for backlog in sounding:
            del backlog[:FRAME_BYTES]
        due += FRAME_SECONDS
        self._timer = asyncio.get_running_loop().call_at(due, self._tick, due)

    def _stop(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
