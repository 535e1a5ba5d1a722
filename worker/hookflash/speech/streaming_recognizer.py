"""Transcribes utterances with a streaming STT."""

import asyncio
from collections.abc import Callable
from typing import Any

from livekit.agents import stt

from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.graph.errors import ProviderError
from hookflash.speech.stream_transcript import Result, StreamTranscript
from hookflash.speech.stt_connection import STTConnection
from hookflash.speech.stt_turn_detection import detects_end_of_turn
from hookflash.speech.transcript_alignment import tokenize
from hookflash.tasks import StateCondition, TaskSet, now, sleep_until

_IDLE_CHUNK_BYTES = BYTES_PER_SECOND // 2
_SPEECH_CHUNK_BYTES = BYTES_PER_SECOND // 10
"""Larger frames use less CPU, and add no latency before the pause."""
_FINAL_TIMEOUT_SECONDS = 1.2
_INTERIM_LAG_SECONDS = 0.2
"""Seconds after a pause until the interim of an STT that holds the turn open has the last word."""
_VAD_LAG_SECONDS = 0.15
"""Seconds by which the STT may finish with some speech before the VAD reports the pause."""
_OUTAGE_TIMEOUT_SECONDS = 3.0
"""Seconds that `get_transcript` waits for a failed stream to be replaced."""
_STALL_TIMEOUT_SECONDS = 5.0
"""Seconds for which speech with no result is kept for replay, in case a stalled stream then fails."""


class StreamingRecognizer:
    """Implements `Recognizer`."""

    def __init__(
        self,
        model: stt.STT[Any],
        tasks: TaskSet,
        on_interim: Callable[[str], None],
        on_late_words: Callable[[], None],
        on_failure: Callable[[ProviderError], None],
    ) -> None:
        self._model = model
        self._on_interim = on_interim
        self._on_late_words = on_late_words
        self._on_failure = on_failure
        self._changed = StateCondition()
        self._transcript = StreamTranscript()
        self._is_speaking = False
        self._is_in_utterance = False
        self._awaits_final = False
        self._predicted_text = ""
        self._was_prediction_complete = True
        self._untranscribed_offset: int | None = None
        """The audio offset after which the VAD has detected speech and the STT has added no word."""
        self._max_token_count = 0
        self._replay_offset: int | None = None
        """The offset from which `commit` keeps audio for replay, if the snapshot may be missing words."""
        self._paused_at = float("-inf")
        self._final_at: float | None = None
        self._turn_ended_at: float | None = None
        self._replayed_at = float("-inf")
        self._paused_offset = self._snapshot_offset = 0
        self._late_words_timer: asyncio.Handle | None = None
        self._connection = STTConnection(
            model,
            tasks,
            on_event=self._handle_event,
            on_open=self._handle_open,
            on_failure=self._handle_failure,
        )

    @property
    def detects_end_of_turn(self) -> bool:
        return detects_end_of_turn(self._model)

    def start_utterance(self, pre_roll: bytes) -> None:
        """The stream has `pre_roll` already."""
        self.resume()

    def append_window(self, window: bytes) -> None:
        """The stream has `window` already."""

    def push_audio(self, pcm: bytes, in_utterance: bool) -> None:
        self._connection.append_audio(pcm)
        chunk_size = _SPEECH_CHUNK_BYTES if in_utterance else _IDLE_CHUNK_BYTES
        if self._awaits_final or self._connection.unsent_byte_count >= chunk_size:
            self._connection.send_audio()

    def expect_pause(self, unprocessed_audio: bytes) -> None:
        self._awaits_final = True
        self._connection.send_audio()

    def resume(self) -> None:
        self._awaits_final = False
        self._final_at = self._turn_ended_at = None
        self._is_in_utterance = True
        self._connection.retain_audio()
        if not self._is_speaking:
            self._is_speaking = True
            self._transcript.start_speech()
            if self._untranscribed_offset is None:
                self._untranscribed_offset = self._paused_offset

    def pause(self) -> None:
        self._is_in_utterance = self._awaits_final = True
        if self._is_speaking:
            self._is_speaking = False
            self._paused_at, self._paused_offset = now(), self._connection.end_offset
            self._transcript.pause_speech()
        self._connection.send_audio()
        self._connection.flush()
        self._changed.notify()

    def _handle_open(self) -> None:
        self._transcript.restart_stream()
        if self._is_in_utterance:
            self._replayed_at = now()
            self._final_at = self._turn_ended_at = None
            if not self._is_speaking:
                self._connection.flush()
        self._changed.notify()

    def _handle_failure(self, failure: ProviderError) -> None:
        self._transcript.restart_stream()
        self._on_failure(failure)

    def _handle_event(self, event: stt.SpeechEvent) -> None:
        result, is_cumulative = Result.from_event(event), self.detects_end_of_turn
        match event.type:
            case stt.SpeechEventType.START_OF_SPEECH:
                self._turn_ended_at = None
            case stt.SpeechEventType.END_OF_SPEECH:
                self._transcript.end_segment()
                self._turn_ended_at = now()
            case stt.SpeechEventType.INTERIM_TRANSCRIPT:
                self._transcript.add_result(result, is_cumulative=is_cumulative)
                self._report_interim()
            case stt.SpeechEventType.PREFLIGHT_TRANSCRIPT:
                self._transcript.add_preflight(result, is_cumulative=is_cumulative)
                self._report_interim()
            case stt.SpeechEventType.FINAL_TRANSCRIPT:
                if self._transcript.add_result(result, is_cumulative=is_cumulative):
                    self._final_at = now()
                    self._report_late_words()
        self._track_new_words()
        self._changed.notify()

    def _track_new_words(self) -> None:
        """Only new words are evidence for the latest speech: a late final or a replay repeats old ones."""
        token_count = len(tokenize(self._transcript.text))
        if token_count > self._max_token_count:
            self._max_token_count, self._untranscribed_offset = token_count, None

    def _report_interim(self) -> None:
        if self._transcript.has_interim_words:
            self._turn_ended_at = None
            self._schedule_late_words()  # in case no final follows
        self._on_interim(self._transcript.text)

    def _schedule_late_words(self) -> None:
        delay = 0.0 if self._transcript.has_uncommitted_segment else _FINAL_TIMEOUT_SECONDS
        if self._late_words_timer is not None:
            self._late_words_timer.cancel()
        if not self._is_in_utterance:
            self._late_words_timer = asyncio.get_running_loop().call_later(delay, self._report_late_words)

    def _report_late_words(self) -> None:
        if self._transcript.has_final_words or self._transcript.has_interim_words:
            self._on_late_words()

    def _is_after_speech(self, event_time: float | None) -> bool:
        return event_time is not None and event_time >= self._paused_at - _VAD_LAG_SECONDS

    @property
    def _is_final(self) -> bool:
        return self._is_after_speech(self._final_at) and not self._transcript.has_interim_words

    async def wait_for_end_of_turn(self) -> None:
        await self._changed.wait_until(
            lambda: (
                self.detects_end_of_turn
                and not self._is_speaking
                and self._is_after_speech(self._turn_ended_at)
            )
        )

    def predict_transcript(self) -> str:
        """Return nothing if the previous prediction missed words: a wrong one costs an LLM request."""
        self._predicted_text = self._transcript.text
        return self._predicted_text if self._was_prediction_complete else ""

    async def get_transcript(self) -> str:
        is_final = await self._wait_for_words()
        # An STT that detects the end of the turn is still measuring the silence, so it needs each frame.
        self._awaits_final = self.detects_end_of_turn
        self._snapshot_offset = self._connection.end_offset
        text = self._transcript.take_snapshot()
        self._was_prediction_complete = len(self._predicted_text.split()) == len(text.split())
        failure = None if is_final else self._connection.failure
        self._replay_offset = self._untranscribed_offset if failure is None else None
        if failure is not None:
            # Words from before the failure are not returned: the missing ones may reverse their meaning.
            raise failure
        return text

    async def _wait_for_words(self) -> bool:
        """Wait for the latest speech's words, across a reconnection. Return False if they were not final."""
        deadline = now() + _OUTAGE_TIMEOUT_SECONDS
        while True:
            started_at = now()
            # A replay's first final may not be its last, so its results get the whole timeout.
            await sleep_until(self._replayed_at + _FINAL_TIMEOUT_SECONDS)
            await self._wait_for_final(_FINAL_TIMEOUT_SECONDS - (now() - started_at))
            is_uninterrupted = self._replayed_at <= started_at
            if is_uninterrupted and (self._is_final or self._connection.is_open):
                return self._is_final
            is_open = await self._changed.wait_until(lambda: self._connection.is_open, deadline - now())
            if not is_open or now() >= deadline:
                return self._is_final

    async def _wait_for_final(self, timeout: float) -> None:
        if self.detects_end_of_turn:
            await self._changed.wait_until(
                lambda: self._is_final, self._paused_at + _INTERIM_LAG_SECONDS - now()
            )
            await self._changed.wait_until(
                lambda: self._is_final or self._transcript.has_interim_words, timeout
            )
        else:
            await self._changed.wait_until(lambda: self._is_final, timeout)

    def commit(self) -> None:
        has_later_speech = self._is_speaking or self._paused_offset > self._snapshot_offset
        self._is_in_utterance = self._is_speaking
        self._awaits_final = False
        self._connection.send_audio()
        is_complete = self._replay_offset is None
        self._connection.release_audio(
            self._snapshot_offset if self._replay_offset is None else self._replay_offset
        )
        if not has_later_speech:
            self._connection.stop_retaining(0.0 if is_complete else _STALL_TIMEOUT_SECONDS)
        if self._transcript.is_snapshot_from_previous_stream:
            # The open stream was sent the committed audio again, and would repeat its words.
            self._transcript.clear()
            self._connection.restart()
        self._transcript.commit(is_final=self._is_final and is_complete)
        self._max_token_count = len(tokenize(self._transcript.text))
        self._schedule_late_words()

    def close(self) -> None:
        if self._late_words_timer is not None:
            self._late_words_timer.cancel()
        self._connection.close()
