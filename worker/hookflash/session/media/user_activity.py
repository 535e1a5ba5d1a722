"""The turn that the caller has begun and that is not committed yet: an utterance, or DTMF keys."""

import asyncio
from collections.abc import Callable

from hookflash.speech.audio_recognition import AudioRecognition, RecognitionConfig
from hookflash.speech.recognition_hooks import RecognitionHooks
from hookflash.tasks import TaskSet


class UserActivity:
    def __init__(self, tasks: TaskSet) -> None:
        self._tasks = tasks
        self._recognition: AudioRecognition | None = None
        self._keys = ""
        self._key_timer: asyncio.TimerHandle | None = None

    @property
    def keys(self) -> str:
        return self._keys

    @property
    def has_pending_turn(self) -> bool:
        recognition = self._recognition
        return bool(self._keys) or (
            recognition is not None and recognition.has_utterance and not recognition.is_noise
        )

    @property
    def is_active(self) -> bool:
        """The caller is speaking or entering keys."""
        recognition = self._recognition
        return bool(self._keys) or (
            recognition is not None and recognition.is_speaking and not recognition.is_noise
        )

    @property
    def is_endpointing(self) -> bool:
        return self._recognition is not None and self._recognition.is_endpointing

    def start_recognition(self, config: RecognitionConfig, hooks: RecognitionHooks) -> None:
        if self._recognition is None:
            self._recognition = AudioRecognition(config, hooks, self._tasks)
        else:
            self._recognition.set_config(config)

    def stop_recognition(self) -> str:
        """Return the provisional transcript of the utterance in progress, which may be empty."""
        if self._recognition is None:
            return ""
        recognition, self._recognition = self._recognition, None
        transcript = recognition.provisional_transcript
        recognition.close()
        return transcript

    def push_audio(self, pcm: bytes, on_idle_change: Callable[[bool], None]) -> None:
        if (recognition := self._recognition) is not None:
            recognition.push(pcm)
            on_idle_change(recognition.is_idle)

    def append_key(self, key: str) -> None:
        self._keys = self.take_keys() + key

    def start_key_timer(self, timeout: float, on_timeout: Callable[[], None]) -> None:
        self._key_timer = asyncio.get_running_loop().call_later(timeout, on_timeout)

    def take_keys(self) -> str:
        if self._key_timer is not None:
            self._key_timer.cancel()
        keys, self._keys = self._keys, ""
        return keys
