"""One agent message: its text, the audio synthesized so far, and its playout state."""

import asyncio
import logging
import traceback
from collections.abc import Callable

from hookflash.tasks import now

logger = logging.getLogger(__name__)


def _run_callbacks(callbacks: list[Callable[[], object]]) -> None:
    """Run every callback, even if one raises: an exception would stop the playout queue."""
    for callback in callbacks:
        try:
            callback()
        except Exception as error:
            frames = "".join(traceback.format_tb(error.__traceback__))  # the message may quote the speech
            logger.error("a playout callback raised %s\n%s", type(error).__name__, frames)


class SpeechSegment:
    """Its attributes are read-only for other classes, which change them through the methods."""

    def __init__(
        self,
        agent: str,
        *,
        interruptible: bool = True,
        must_be_heard: bool = False,
        is_announcement: bool = False,
    ) -> None:
        self.agent = agent
        self.interruptible = interruptible
        self.must_be_heard = must_be_heard
        """A barge-in does not discard the segment if its playout has not started."""
        self.is_announcement = is_announcement
        self.text = ""
        self.queued_at = float("inf")
        self.written_at = 0.0
        """When the first text was appended."""
        self.audio = bytearray()
        self.complete = False
        """No more text or audio will be appended."""
        self.error: Exception | None = None
        self.started = False
        self.interrupted = False
        self.played_text = ""
        self.queued = asyncio.Event()
        self.finished = asyncio.Event()
        self._on_progress: Callable[[], None] = lambda: None
        self._start_callbacks: list[Callable[[], object]] = []
        self._finish_callbacks: list[Callable[[], object]] = []
        self._chunks: list[tuple[int, int]] = []
        """For each TTS request, the offset in `audio` at which it starts and its end index in `text`."""

    def disallow_interruptions(self) -> None:
        self.interruptible = False

    def add_start_callback(self, callback: Callable[[], object]) -> None:
        self._start_callbacks.append(callback)

    def add_finish_callback(self, callback: Callable[[], object]) -> None:
        self._finish_callbacks.append(callback)

    def append_text(self, text: str) -> None:
        self.written_at = self.written_at or now()
        self.text += text

    def start_chunk(self, text_end: int) -> None:
        """Align the audio that is appended next with the text before index `text_end`."""
        self._chunks.append((len(self.audio), text_end))

    def append_audio(self, pcm: bytes) -> None:
        self.audio += pcm
        self._on_progress()

    def set_error(self, error: Exception) -> None:
        self.error = error

    def close(self, error: Exception | None = None) -> None:
        """Mark the text and audio as complete. An earlier error takes precedence over `error`."""
        self.complete = True
        self.error = self.error or error
        self._on_progress()

    def get_caption(self, offset: int) -> str:
        """Return the text up to the end of the chunk that contains byte `offset` of the audio."""
        text_ends = [text_end for start, text_end in self._chunks if start <= offset]
        return self.text[: text_ends[-1]].strip() if text_ends else self.text.strip()

    def get_text_before(self, offset: int) -> str:
        """Return the whole words before byte `offset` of the audio, interpolating linearly in a chunk."""
        chunks = self._chunks or [(0, len(self.text))]
        audio_ends = [start for start, _ in chunks[1:]] + [len(self.audio)]
        text_index = 0
        for (start, text_end), end in zip(chunks, audio_ends, strict=True):
            if offset < end or (offset == start == len(self.audio)):
                text_index += (text_end - text_index) * (offset - start) // max(1, end - start)
                return self.text[: self.text.rfind(" ", 0, text_index + 1) + 1].strip()
            text_index = text_end
        return self.text[:text_index].strip()

    def mark_queued(self, on_progress: Callable[[], None]) -> None:
        """From now on, call `on_progress` when audio is appended and when the segment is closed."""
        self._on_progress = on_progress
        self.queued_at = now()
        self.queued.set()

    def mark_started(self) -> None:
        if not self.started:
            self.started = True
            _run_callbacks(self._start_callbacks)

    def finish(self, played_text: str, *, interrupted: bool) -> None:
        """Record the result of playout, run the finish callbacks and free the audio. Idempotent."""
        if self.finished.is_set():
            return
        self.played_text, self.interrupted = played_text, interrupted
        self.finished.set()
        _run_callbacks(self._finish_callbacks)
        self.audio = bytearray()
        self._start_callbacks, self._finish_callbacks = [], []
