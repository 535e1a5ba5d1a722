"""The interface through which `AudioRecognition` gets transcripts from a batch or streaming STT."""

from collections.abc import Callable
from typing import Any, Protocol

from livekit.agents import stt

from hookflash.graph.errors import ProviderError
from hookflash.speech.batch_recognizer import BatchRecognizer
from hookflash.speech.streaming_recognizer import StreamingRecognizer
from hookflash.tasks import TaskSet


class Recognizer(Protocol):
    @property
    def detects_end_of_turn(self) -> bool:
        """Whether the STT's END_OF_SPEECH is a semantic end-of-turn decision, not a silence timeout."""

    async def wait_for_end_of_turn(self) -> None:
        """Return once the STT has ended the turn after the latest speech; never, if it detects none."""

    def push_audio(self, pcm: bytes, in_utterance: bool) -> None:
        """Receive all inbound audio, before the VAD processes it."""

    def append_window(self, window: bytes) -> None:
        """Receive the utterance's next window, after the VAD has processed it."""

    def start_utterance(self, pre_roll: bytes) -> None:
        """Start an utterance. `pre_roll` is the audio that precedes its first window."""

    def expect_pause(self, unprocessed_audio: bytes) -> None:
        """Prepare for a pause after `unprocessed_audio`, which the VAD has not confirmed yet."""

    def resume(self) -> None:
        """Handle speech that starts or resumes."""

    def pause(self) -> None:
        """Handle a pause, which may not be the end of the turn."""

    def predict_transcript(self) -> str:
        """Return the likely transcript without waiting, or an empty string if there is none."""

    async def get_transcript(self) -> str:
        """Return the transcript of the utterance so far. Raise `ProviderError` if the STT fails."""

    def commit(self) -> None:
        """Discard the audio and words that the latest transcript covered."""

    def close(self) -> None: ...


def open_recognizer(
    model: stt.STT[Any],
    tasks: TaskSet,
    *,
    on_interim: Callable[[str], None],
    on_late_words: Callable[[], None],
    on_failure: Callable[[ProviderError], None],
) -> Recognizer:
    """Return the recognizer for `model`. Only a streaming STT uses the callbacks."""
    if model.capabilities.streaming:
        return StreamingRecognizer(model, tasks, on_interim, on_late_words, on_failure)
    return BatchRecognizer(model, tasks)
