"""Records a call as a stereo WAV file: inbound audio on the left channel, outbound audio on the right."""

import logging
import time
import wave
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from hookflash.audio.format import BYTES_PER_SECOND, SAMPLE_RATE
from hookflash.observability.write_backlog import WriteBacklog
from hookflash.store.files import create_private_file, make_private_directory

logger = logging.getLogger(__name__)

MAX_JITTER_BYTES = BYTES_PER_SECOND // 5
"""Inbound audio that is at most this late is appended without a gap."""
MIN_WRITE_BYTES = BYTES_PER_SECOND // 2
MAX_LEAD_BYTES = 30 * BYTES_PER_SECOND
"""Audio that is further ahead of real time than this is dropped."""
MAX_BACKLOG_BYTES = 64 * 2**20

_backlog = WriteBacklog(MAX_BACKLOG_BYTES)
"""Shared by all recordings, because those of ended calls also wait for a stalled disk."""


def _pad_with_silence(channel: bytearray, length: int) -> None:
    channel.extend(bytes(max(0, length - len(channel))))


class StereoWavWriter:
    """A blocking writer. It updates the header on every write, so the file survives a killed process."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._exit_stack = ExitStack()
        self._wav: wave.Wave_write | None = None
        self._has_failed = False

    def write(self, left: bytes, right: bytes) -> None:
        if self._has_failed:
            return
        try:
            wav = self._wav or self._open_file()
            wav.writeframes(np.column_stack([np.frombuffer(pcm, "<i2") for pcm in (left, right)]).tobytes())
        except OSError as error:
            self._has_failed = True
            logger.error("a write failed, so the recording %s stops here: %s", self._path, error)

    def close(self) -> None:
        with suppress(OSError):  # `write` has already logged the failure
            self._exit_stack.close()

    def _open_file(self) -> wave.Wave_write:
        make_private_directory(self._path.parent)
        file = self._exit_stack.enter_context(create_private_file(self._path))
        self._wav = self._exit_stack.enter_context(wave.Wave_write(file))
        self._wav.setparams((2, 2, SAMPLE_RATE, 0, "NONE", "not compressed"))
        return self._wav


class StereoRecording:
    """Aligns both channels to `clock`, because neither direction sends audio during silence."""

    def __init__(self, path: Path, executor: Executor, clock: Callable[[], float] = time.monotonic) -> None:
        """`executor` performs the file writes, and must run them in submission order."""
        self._path = path
        self._writer = StereoWavWriter(path)
        self._executor = executor
        self._clock = clock
        self._started_at = clock()
        self._flushed_bytes = 0
        self._inbound = bytearray()
        self._outbound = bytearray()
        self._is_closed = False

    def add_inbound_audio(self, pcm: bytes) -> None:
        if self._is_closed:
            return
        offset = self._get_current_offset()
        if len(self._inbound) + len(pcm) < offset - MAX_JITTER_BYTES:
            _pad_with_silence(self._inbound, offset - len(pcm))
        self._append_audio(self._inbound, pcm, offset)

    def add_outbound_audio(self, pcm: bytes) -> None:
        if self._is_closed:
            return
        offset = self._get_current_offset()
        _pad_with_silence(self._outbound, offset)
        self._append_audio(self._outbound, pcm, offset)

    def discard_queued_audio(self) -> None:
        """Remove the outbound audio that has not been played yet."""
        del self._outbound[self._get_current_offset() :]

    def close(self) -> None:
        if not self._is_closed:
            self.discard_queued_audio()
            self._flush_buffers(max(self._get_current_offset(), len(self._inbound)))
            self._close_file()

    def _close_file(self) -> None:
        if not self._is_closed:
            self._executor.submit(self._writer.close)
            self._is_closed = True

    def _get_current_offset(self) -> int:
        """Return the current time as a byte offset into the channel buffers."""
        return 2 * round((self._clock() - self._started_at) * SAMPLE_RATE) - self._flushed_bytes

    def _append_audio(self, channel: bytearray, pcm: bytes, current_offset: int) -> None:
        if len(channel) < current_offset + MAX_LEAD_BYTES:
            channel += pcm
        if (flushable_bytes := current_offset - MAX_JITTER_BYTES) >= MIN_WRITE_BYTES:
            self._flush_buffers(flushable_bytes)

    def _flush_buffers(self, byte_count: int) -> None:
        """Write the first `byte_count` bytes of each channel, padded with silence."""
        channels = (self._inbound, self._outbound)
        chunks = [bytes(channel[:byte_count]).ljust(byte_count, b"\0") for channel in channels]
        del self._inbound[:byte_count], self._outbound[:byte_count]
        self._flushed_bytes += byte_count
        if not _backlog.try_submit(self._executor, self._writer.write, *chunks):
            logger.error("the disk is not keeping up, so the recording %s stops here", self._path)
            self._close_file()
