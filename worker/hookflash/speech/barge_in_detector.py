"""Decides whether the utterance in progress is a barge-in or sustained noise."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hookflash.graph.errors import ProviderError
from hookflash.speech.recognition_hooks import RecognitionHooks
from hookflash.tasks import TaskSet

_NOISE_CHECK_INTERVAL_SECONDS = 8.0
"""Voiced audio with no known words after which it is transcribed, to distinguish noise from speech."""


class BargeInDetector:
    """Calls `on_barge_in` once for each utterance, and again if words follow `on_noise`."""

    def __init__(
        self,
        hooks: RecognitionHooks,
        tasks: TaskSet,
        *,
        has_min_duration: Callable[[], bool],
        get_transcript: Callable[[], Awaitable[str]],
    ) -> None:
        self._hooks = hooks
        self._tasks = tasks
        self._has_min_duration = has_min_duration
        self._get_transcript = get_transcript
        self._is_reported = False
        self._has_words = False
        self._next_noise_check_seconds = _NOISE_CHECK_INTERVAL_SECONDS
        self._noise_check: asyncio.Task[None] | None = None
        self.is_noise = False

    def handle_speech(self, voiced_seconds: float) -> None:
        """Handle a window of speech, after which the utterance has `voiced_seconds` of it."""
        self._report_barge_in()
        if not self._has_words and voiced_seconds >= self._next_noise_check_seconds:
            self._next_noise_check_seconds += _NOISE_CHECK_INTERVAL_SECONDS
            self.cancel_noise_check()
            self._noise_check = self._tasks.spawn(self._check_for_noise())

    def handle_words(self) -> None:
        """Handle a non-empty transcript of the utterance."""
        self._has_words = True
        if self.is_noise:
            self.is_noise = False
            self._hooks.on_utterance_start()
            self._report_barge_in()

    def end_utterance(self, *, is_sound_continuing: bool) -> None:
        self.cancel_noise_check()
        self._is_reported = self._has_words = False
        self._next_noise_check_seconds = _NOISE_CHECK_INTERVAL_SECONDS
        self.is_noise = self.is_noise and is_sound_continuing

    def cancel_noise_check(self) -> None:
        if self._noise_check is not None:
            self._noise_check.cancel()
            self._noise_check = None

    def _report_barge_in(self) -> None:
        if not self._is_reported and not self.is_noise and self._has_min_duration():
            self._is_reported = True
            self._hooks.on_barge_in()

    async def _check_for_noise(self) -> None:
        with suppress(ProviderError):  # the transcription at the next pause reports it
            if not await self._get_transcript() and not self._has_words:
                self.is_noise, self._is_reported = True, False
                self._hooks.on_noise()
