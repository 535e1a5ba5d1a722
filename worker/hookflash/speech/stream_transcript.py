"""Assembles a streaming STT's results into text in which each spoken word appears once.

A segment is the speech that one final result covers. Its interim results replace one another.
The final may be late, empty or missing, so a segment's words can be committed before it is closed,
and each result must be classified as a revision of the open segment or the start of a new one.
"""

from dataclasses import dataclass

from livekit.agents import stt
from livekit.agents.utils import is_given

from hookflash.speech.transcript_alignment import (
    get_similarity,
    get_spelling_similarity,
    remove_prefix,
    starts_with,
    tokenize,
)
from hookflash.tasks import now

_SEGMENT_TIMEOUT_SECONDS = 2.5
"""Seconds without a result after which new speech is not expected to extend a segment."""
_RESULT_TIMEOUT_SECONDS = 6.0
"""Seconds after which a result is no longer attributed to earlier speech, unless its text matches."""
_BACKLOG_GAP_SECONDS = 0.3
"""Maximum seconds between the results that a stalled stream sends as it processes its backlog."""
_MIN_SIMILARITY = 0.5


@dataclass(frozen=True)
class Result:
    text: str
    is_final: bool = False
    first_word_midpoint: float | None = None
    end_time: float | None = None
    """Both times are in seconds of the stream's audio, and None if the STT does not time its words."""

    @classmethod
    def from_event(cls, event: stt.SpeechEvent) -> "Result":
        is_final = event.type is stt.SpeechEventType.FINAL_TRANSCRIPT
        if not event.alternatives:
            return cls("", is_final)
        text, words = event.alternatives[0].text.strip(), event.alternatives[0].words
        if words:
            start, first_end, end = words[0].start_time, words[0].end_time, words[-1].end_time
            if is_given(start) and is_given(first_end) and is_given(end) and start < end:
                return cls(text, is_final, (start + first_end) / 2, end)
        return cls(text, is_final)


@dataclass(eq=False)
class _Segment:
    result: Result
    updated_at: float
    is_voiced: bool
    """The VAD detected speech for it. If not, only a final result makes it part of a turn."""
    committed_text: str = ""
    text: str = ""
    """The words of `result` that follow `committed_text`."""
    has_ended: bool = False
    next_speech_at: float | None = None
    """When speech first started after the latest result with uncommitted words."""
    is_from_previous_stream: bool = False

    def update_text(self) -> None:
        self.text = remove_prefix(self.result.text, self.committed_text)


def _join_text(segments: list[_Segment]) -> str:
    return " ".join(segment.text for segment in segments if segment.text)


class StreamTranscript:
    def __init__(self) -> None:
        self._closed: list[_Segment] = []
        self._open: _Segment | None = None
        self._snapshot: list[tuple[_Segment, str]] = []
        self._is_speaking = self._expects_results = False
        self._is_replaying = False
        self._paused_at = self._voiced_final_at = float("-inf")
        self._replayed_text = ""
        """Words from the previous stream that the open stream has started to transcribe again."""
        self._snapshot_has_replay_remainder = False

    @property
    def _segments(self) -> list[_Segment]:
        return [*self._closed, self._open] if self._open else self._closed

    @property
    def text(self) -> str:
        """All words that have not been committed."""
        return f"{_join_text(self._segments)} {self._replay_remainder}".strip()

    @property
    def _replay_remainder(self) -> str:
        """The end of `_replayed_text` that the open stream has not reached."""
        if not self._replayed_text:
            return ""
        segments = [segment for segment in self._segments if not segment.is_from_previous_stream]
        return remove_prefix(self._replayed_text, _join_text(segments))

    @property
    def has_final_words(self) -> bool:
        return any(segment.text for segment in self._closed)

    @property
    def has_interim_words(self) -> bool:
        return bool(self._open and self._open.text and self._open.is_voiced)

    @property
    def has_uncommitted_segment(self) -> bool:
        """There are final words, or interim words that do not merely extend a committed segment."""
        is_extension = self._open is not None and bool(self._open.committed_text)
        return self.has_final_words or (self.has_interim_words and not is_extension)

    @property
    def is_snapshot_from_previous_stream(self) -> bool:
        return self._snapshot_has_replay_remainder or any(
            segment.is_from_previous_stream for segment, _ in self._snapshot
        )

    @property
    def _has_pending_speech(self) -> bool:
        """A result that arrives now may belong to speech that the VAD detected."""
        return (
            self._is_speaking
            or (self._expects_results and now() - self._paused_at < _RESULT_TIMEOUT_SECONDS)
            or now() - self._voiced_final_at < _BACKLOG_GAP_SECONDS
        )

    def start_speech(self) -> None:
        self._is_speaking = self._expects_results = True
        if (segment := self._open) is None:
            return
        if not segment.is_voiced and now() - segment.updated_at > _SEGMENT_TIMEOUT_SECONDS:
            self._open = None
        segment.is_voiced = True
        if segment.next_speech_at is None:
            segment.next_speech_at = now()

    def pause_speech(self) -> None:
        self._is_speaking = False
        self._paused_at = now()

    def end_segment(self) -> None:
        """Handle END_OF_SPEECH. The segment stays open, because some STTs send its final afterwards."""
        if self._open is not None:
            self._open.has_ended = True

    def restart_stream(self) -> None:
        """Keep the uncommitted words only until a new stream transcribes their audio again."""
        self._close_segment()
        if remainder := self._replay_remainder:
            self._closed.append(_Segment(Result(remainder), now(), is_voiced=True, text=remainder))
        self._replayed_text = ""
        self._is_replaying = bool(self._closed)
        for segment in self._closed:
            segment.is_from_previous_stream = True

    def add_preflight(self, result: Result, *, is_cumulative: bool) -> None:
        """Add a preflight, which holds the whole segment (Deepgram Flux) or its last phrase (AssemblyAI)."""
        interim = self._open.result.text if self._open else ""
        tokens, interim_tokens = tokenize(result.text), tokenize(interim)
        is_same_start = get_similarity(interim, result.text) >= _MIN_SIMILARITY
        if is_same_start and len(tokens) >= len(interim_tokens):
            self.add_result(result, is_cumulative=is_cumulative)
        elif sum(token in interim_tokens for token in tokens) < _MIN_SIMILARITY * len(tokens):
            if self._open is not None and self._open.next_speech_at is None:
                result = Result(f"{interim} {result.text}")
            self.add_result(result, is_cumulative=is_cumulative)

    def add_result(self, result: Result, *, is_cumulative: bool) -> bool:
        """Add an interim or final result. Return False if it only repeats committed words.

        `is_cumulative` says that the STT extends one segment across pauses until END_OF_SPEECH.
        """
        if result.is_final and (self._open.is_voiced if self._open else self._has_pending_speech):
            self._voiced_final_at = now()
        if not result.text:
            if result.is_final:
                was_committed = self._open is not None and not self._open.text
                self._close_segment()
                return not was_committed
            return True
        self._drop_replayed_segments(result)
        if not self._is_speaking and now() - self._voiced_final_at < _BACKLOG_GAP_SECONDS:
            self._is_replaying |= not result.is_final  # a backlog lags the VAD as a replay does
        if self._open is not None and not self._is_revision(self._open, result, is_cumulative):
            self._close_segment()
        segment = self._open = self._open or _Segment(result, now(), self._has_pending_speech)
        previous_result, segment.result = segment.result, result
        segment.update_text()
        segment.updated_at = now()
        if segment.text:
            segment.next_speech_at = None
        if result.is_final:
            self._close_segment()
            self._carry_over_committed_words(segment, previous_result)
        return bool(segment.text)

    def _is_revision(self, segment: _Segment, result: Result, is_cumulative: bool) -> bool:
        previous = segment.result
        if previous.end_time is not None and result.first_word_midpoint is not None:
            return result.first_word_midpoint < previous.end_time
        is_similar = get_similarity(previous.text, result.text) >= _MIN_SIMILARITY
        is_longer = len(tokenize(result.text)) > len(tokenize(previous.text))
        if self._is_replaying and not segment.committed_text:
            return is_similar or is_longer  # the VAD's timing does not apply to replayed audio
        if segment.next_speech_at is None:
            if is_similar or not segment.committed_text:
                return is_similar or now() - segment.updated_at < _RESULT_TIMEOUT_SECONDS
            return get_spelling_similarity(result.text, previous.text) >= _MIN_SIMILARITY
        if is_cumulative and not segment.has_ended:
            # Further speech lengthens a cumulative result. If it did not, the STT has dropped the segment.
            return is_similar or (is_longer and not segment.committed_text)
        if result.is_final and self._is_speaking:
            return is_similar  # too early to be the final of the speech in progress
        if segment.has_ended or segment.next_speech_at - segment.updated_at > _SEGMENT_TIMEOUT_SECONDS:
            return False
        if not segment.committed_text:
            return is_similar
        # The caller may be repeating or correcting the committed words, so the match must be exact.
        # An interim that adds nothing to them is a repetition: a revision would have changed the text.
        return starts_with(result.text, previous.text) and (result.is_final or is_longer)

    def _close_segment(self) -> None:
        segment, self._open = self._open, None
        if segment is not None and segment.text and (segment.is_voiced or segment.result.is_final):
            self._closed.append(segment)

    def _carry_over_committed_words(self, segment: _Segment, interim: Result) -> None:
        """A final may cover only the start of its interim. The next segment then begins with the rest."""
        if interim.is_final or not starts_with(interim.text, segment.result.text):
            return
        if rest := remove_prefix(segment.committed_text, segment.result.text):
            self._open = _Segment(Result(rest, end_time=interim.end_time), now(), True, committed_text=rest)

    def _drop_replayed_segments(self, result: Result) -> None:
        """The replay may start at any segment, because the audio of earlier ones may have been released."""
        if self._replayed_text:
            return
        previous = [segment for segment in self._closed if segment.is_from_previous_stream]
        for index in range(len(previous)):
            replayed = previous[index:]
            if get_similarity(_join_text(replayed), result.text) >= _MIN_SIMILARITY:
                self._replayed_text = _join_text(replayed)
                self._closed = [segment for segment in self._closed if segment not in replayed]
                return

    def take_snapshot(self) -> str:
        """Return the uncommitted words, and record them as what `commit` removes."""
        self._snapshot = [(segment, segment.result.text) for segment in self._segments]
        self._snapshot_has_replay_remainder = bool(self._replay_remainder)
        return self.text

    def commit(self, *, is_final: bool) -> None:
        """Remove the snapshot's words. `is_final` says that the STT has finished with the latest speech."""
        self._expects_results, self._is_replaying = not is_final, False
        self._replayed_text, self._snapshot_has_replay_remainder = "", False
        for segment, text in self._snapshot:
            if len(tokenize(text)) >= len(tokenize(segment.committed_text)):
                segment.committed_text = text
            segment.update_text()
        self._snapshot = []
        self._closed = [segment for segment in self._closed if segment.text]

    def clear(self) -> None:
        self._closed, self._open, self._snapshot = [], None, []
        self._replayed_text, self._snapshot_has_replay_remainder = "", False
