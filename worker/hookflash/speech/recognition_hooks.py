"""The callbacks through which `AudioRecognition` reports speech and has a transcript classified."""

from dataclasses import dataclass

from hookflash.graph.errors import ProviderError
from hookflash.graph.turn_handling import TurnCompletion


@dataclass(frozen=True)
class Utterance:
    text: str
    """Empty after a cough or other noise."""
    ended_at: float
    audio: bytes = b""
    failure: ProviderError | None = None


class RecognitionHooks:
    """The default methods do nothing. A subclass overrides those that it needs."""

    def on_possible_speech(self) -> None:
        """The VAD detected speech, too briefly so far to start an utterance."""

    def on_utterance_start(self) -> None:
        """An utterance has started. This is not called when speech resumes after a pause."""

    def on_noise(self) -> None:
        """The utterance in progress has lasted for several seconds and has no words."""

    def on_stream_failure(self, error: ProviderError) -> None:
        """The STT's stream has failed and is being reopened."""

    def on_barge_in(self) -> None:
        """The utterance has lasted for `min_interruption` seconds."""

    def on_interim(self, text: str) -> None:
        """A streaming STT sent an interim transcript."""

    def on_interim_in_pause(self, text: str) -> None:
        """During a pause, `text` is the interim transcript, which a streaming STT may still revise."""

    def on_provisional_transcript(self, text: str) -> None:
        """During a pause, `text` is the transcript that is delivered unless speech resumes."""

    def on_utterance(self, utterance: Utterance) -> None: ...

    def is_backchannel(self, text: str) -> bool:
        return False

    def get_turn_completion(self, text: str) -> TurnCompletion:
        return TurnCompletion.COMPLETE

    async def is_actionable(self, text: str) -> bool:
        """Return whether a model finds an intent in `text`, whose turn completion is uncertain."""
        return False
