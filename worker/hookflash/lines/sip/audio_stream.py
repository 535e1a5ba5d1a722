"""Moves one call's audio to and from baresip's polled buffers. No method blocks."""

from baresip import AudioNotActive, AudioRestarted, CallAudio

from hookflash.audio.format import BYTES_PER_SECOND, SAMPLE_RATE
from hookflash.audio.resampler import Resampler

FRAME_SECONDS = 0.02
_SILENT_FRAME = bytes(int(BYTES_PER_SECOND * FRAME_SECONDS))
_READ_BYTES = 19_200  # 200 ms at the highest rate
_MIN_GAP_SECONDS = 0.12
"""A longer gap is silence suppression by the sender, not a late or lost packet."""
_MAX_UNSENT_BYTES = 2 * BYTES_PER_SECOND
_STREAM_ERRORS = (AudioNotActive, AudioRestarted)


class SipAudioStream:
    def __init__(self, audio: CallAudio) -> None:
        self._audio = audio
        self._resampler: Resampler | None = None
        self._unsent = bytearray()
        self._is_flushing = False
        self._received_until = 0.0
        self._is_in_gap = False

    def start(self, now: float) -> None:
        self._received_until = now

    def reset_resampler(self) -> None:
        """Call this after an SDP renegotiation, which may change the codec and the sample rate."""
        self._resampler = None

    def receive(self, now: float) -> bytes:
        """Return the audio received since the last call. Gaps are filled with silence for endpointing."""
        if pcm := self._read():
            self._received_until, self._is_in_gap = now, False
            return pcm
        self._is_in_gap = self._is_in_gap or now - self._received_until > _MIN_GAP_SECONDS
        if not self._is_in_gap:
            return b""
        frame_count = int((now - self._received_until) / FRAME_SECONDS)
        self._received_until += frame_count * FRAME_SECONDS
        return _SILENT_FRAME * frame_count

    def send(self, pcm: bytes = b"") -> None:
        """Write `pcm`, after any audio that baresip could not accept before its stream started."""
        self._unsent += pcm
        self._is_flushing = self._is_flushing and self.queued_seconds > 0
        if not self._unsent or self._is_flushing:
            return
        try:
            written_byte_count = self._audio.write(bytes(self._unsent))
        except _STREAM_ERRORS:
            written_byte_count, self._resampler = 0, None
        del self._unsent[: max(written_byte_count, len(self._unsent) - _MAX_UNSENT_BYTES)]

    def clear(self) -> None:
        """baresip flushes at its next tick and would discard new audio too, so `send` waits until then."""
        self._unsent.clear()
        if self.queued_seconds <= FRAME_SECONDS:
            return
        try:
            self._audio.flush_tx()
            self._is_flushing = True
        except _STREAM_ERRORS:
            self._resampler = None

    @property
    def queued_seconds(self) -> float:
        try:
            return int(self._audio.stats().tx_buffered) / BYTES_PER_SECOND
        except AudioNotActive:
            return 0.0

    def _read(self) -> bytes:
        try:
            pcm = self._audio.read(_READ_BYTES)
            if not pcm:
                return b""
            if self._resampler is None:
                self._resampler = Resampler(self._audio.info().rx_sample_rate or SAMPLE_RATE, SAMPLE_RATE)
        except _STREAM_ERRORS:
            self._resampler = None
            return b""
        return self._resampler.convert(pcm)
