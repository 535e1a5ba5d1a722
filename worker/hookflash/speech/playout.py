"""Plays speech segments on a line in order and without gaps, and tracks how much of each was played."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.audio.pacing import CLOCK_TOLERANCE_SECONDS, AudioSink, PlayoutPacer
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import now


@dataclass(eq=False)
class _PlayoutEntry:
    segment: SpeechSegment
    sent_byte_count: int = 0
    ends_at: float = 0.0
    """When the bytes sent so far finish playing."""
    caption: str = ""

    @property
    def is_fully_sent(self) -> bool:
        return self.segment.complete and self.sent_byte_count == len(self.segment.audio)

    def get_played_byte_count(self, current_time: float) -> int:
        unplayed_byte_count = 2 * int(max(0.0, self.ends_at - current_time) * BYTES_PER_SECOND / 2)
        return max(0, self.sent_byte_count - unplayed_byte_count)

    def get_played_text(self, byte_count: int) -> str:
        return self.segment.get_text_before(byte_count) if byte_count else ""


class PlayoutQueue:
    """Calls `on_caption` when the text being played advances, and `on_change` when segments are dequeued."""

    def __init__(
        self, line: AudioSink, on_caption: Callable[[SpeechSegment, str], None], on_change: Callable[[], None]
    ) -> None:
        self._pacer = PlayoutPacer(line)
        self._on_caption = on_caption
        self._on_change = on_change
        self._queue: deque[_PlayoutEntry] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._is_processing = False
        self._is_paused = False
        self._dequeued_byte_count = 0

    @property
    def segments(self) -> list[SpeechSegment]:
        return [entry.segment for entry in self._queue]

    @property
    def is_idle(self) -> bool:
        return not self._queue

    @property
    def playout_ends_at(self) -> float:
        """The event loop time at which the audio sent so far ends, or ended."""
        return self._pacer.ends_at

    @property
    def played_seconds(self) -> float:
        """The duration of all audio played so far."""
        current_time = now()
        byte_count = sum(entry.get_played_byte_count(current_time) for entry in self._queue)
        return (self._dequeued_byte_count + byte_count) / BYTES_PER_SECOND

    def get_played_texts(self) -> dict[SpeechSegment, str]:
        """Return the words played so far of each queued segment."""
        return {
            entry.segment: entry.get_played_text(entry.get_played_byte_count(now())) for entry in self._queue
        }

    def enqueue(self, segment: SpeechSegment, *, ahead: bool = False) -> None:
        """Append `segment`. `ahead` prepends it, which is valid only while no segment is playing."""
        self._queue.insert(0 if ahead else len(self._queue), _PlayoutEntry(segment))
        segment.mark_queued(self._process_queue)
        self._process_queue()

    def prepare_to_pause(self, within: float) -> None:
        """Reduce the lead for `within` seconds, because a client may play all the audio that it has."""
        self._pacer.reduce_lead(within)

    def pause(self) -> None:
        """Stop playout and keep its position. An uninterruptible segment continues to play."""
        self._is_paused = True
        if self._queue and self._queue[0].segment.interruptible:
            self._rewind_unplayed_audio()

    def resume(self) -> None:
        self._is_paused = False
        self._process_queue()

    def interrupt(self, predicate: Callable[[SpeechSegment], bool]) -> None:
        """Dequeue the segments that match `predicate`, and finish them as interrupted."""
        interrupted = [entry for entry in self._queue if predicate(entry.segment)]
        if any(entry.sent_byte_count for entry in interrupted):
            self._rewind_unplayed_audio()
        self._queue = deque(entry for entry in self._queue if entry not in interrupted)
        for entry in interrupted:
            self._dequeued_byte_count += entry.sent_byte_count
            entry.segment.finish(entry.get_played_text(entry.sent_byte_count), interrupted=True)
        self._process_queue()
        self._on_change()

    def _rewind_unplayed_audio(self) -> None:
        current_time = now()
        if self._pacer.ends_at > current_time:
            self._pacer.clear()
        for entry in self._queue:
            entry.sent_byte_count, entry.ends_at = entry.get_played_byte_count(current_time), current_time

    def _process_queue(self) -> None:
        if self._is_processing:  # a callback changed the queue, and the running loop handles the change
            return
        self._is_processing = True
        try:
            while self._send_next_chunk() | self._dequeue_finished_segment():
                pass
        finally:
            self._is_processing = False
        self._schedule_processing()

    def _send_next_chunk(self) -> bool:
        for entry in self._queue:
            segment, offset = entry.segment, entry.sent_byte_count
            if self._is_paused and segment.interruptible:
                break
            if pcm := bytes(segment.audio[offset : offset + self._pacer.get_writable_byte_count()]):
                self._pacer.send(pcm)
                entry.ends_at = self._pacer.ends_at
                self._update_caption(entry)
                entry.sent_byte_count += len(pcm)
                segment.mark_started()
                return True
            if not entry.is_fully_sent:
                break
        return False

    def _update_caption(self, entry: _PlayoutEntry) -> None:
        caption = entry.segment.get_caption(entry.sent_byte_count)
        if caption != entry.caption:
            entry.caption = caption
            self._on_caption(entry.segment, caption)

    def _dequeue_finished_segment(self) -> bool:
        if not self._queue:
            return False
        entry = self._queue[0]
        if not entry.is_fully_sent or entry.ends_at > now() + CLOCK_TOLERANCE_SECONDS:
            return False
        self._dequeued_byte_count += entry.sent_byte_count
        segment = self._queue.popleft().segment
        text = segment.get_text_before(entry.sent_byte_count) if segment.error else segment.text.strip()
        if text:
            segment.mark_started()
        segment.finish(text, interrupted=segment.error is not None)
        self._on_change()
        return True

    def _schedule_processing(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        if not self._queue:
            return
        earliest_time = now() + CLOCK_TOLERANCE_SECONDS
        if self._pacer.ends_at > earliest_time:
            deadline = self._pacer.get_refill_time(earliest_time)
            if (segment_end := self._queue[0].ends_at) > earliest_time:
                deadline = min(deadline, segment_end)
            self._timer = asyncio.get_running_loop().call_at(deadline, self._process_queue)
