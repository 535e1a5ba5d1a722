"""Streaming sample rate conversion."""

import av


class Resampler:
    """Converts mono PCM16. It buffers only about 16 samples, so the end of a stream needs no flush."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._from_rate = from_rate
        # By default each converter starts a thread for every core.
        self._converter = av.AudioResampler(format="s16", layout="mono", rate=to_rate, threads=1)

    def convert(self, pcm: bytes) -> bytes:
        if not pcm:
            return b""
        frame = av.AudioFrame(format="s16", layout="mono", samples=len(pcm) // 2)
        frame.planes[0].update(pcm)
        frame.sample_rate = self._from_rate
        return b"".join(
            bytes(output.planes[0])[: output.samples * 2] for output in self._converter.resample(frame)
        )
