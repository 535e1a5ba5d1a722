"""A line that collects its outbound audio, for tests of mixing."""

import numpy as np

from hookflash.audio.mixer import FRAME_BYTES
from hookflash.lines.line import Line


class SinkLine(Line):
    kind = "sink"

    def __init__(self):
        super().__init__()
        self.chunks = []

    def play(self, pcm):
        self.chunks.append(pcm)

    def clear(self):
        self.chunks.clear()

    async def hang_up(self, reason):
        self.ended(reason)

    @property
    def samples(self):
        return np.frombuffer(b"".join(self.chunks), "<i2")


def create_constant_pcm(value, frames=1):
    return np.full(frames * FRAME_BYTES // 2, value, "<i2").tobytes()
