"""Transcribes audio that no agent hears, such as a caller's conversation with a human agent."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass, field

from hookflash.graph.errors import ProviderError
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.phases import PhaseMachine
from hookflash.speech.audio_recognition import AudioRecognition, RecognitionConfig
from hookflash.speech.recognition_hooks import RecognitionHooks, Utterance
from hookflash.tasks import StateCondition, TaskSet

_FINAL_UTTERANCE_TIMEOUT_SECONDS = 2.0


@dataclass(eq=False, kw_only=True)
class Transcriber(RecognitionHooks):
    config: InitVar[RecognitionConfig]
    tasks: InitVar[TaskSet]
    on_text: Callable[[str], None]
    """Receives unmasked text."""
    phases: PhaseMachine
    events: EventBus
    changes: StateCondition
    _is_closed: bool = field(init=False, default=False)

    def __post_init__(self, config: RecognitionConfig, tasks: TaskSet) -> None:
        self._recognition = AudioRecognition(config, self, tasks)

    def push(self, pcm: bytes) -> None:
        if not self._is_closed and not self.phases.is_closing:
            self._recognition.push(pcm)

    def on_stream_failure(self, error: ProviderError) -> None:
        self.events.report_error("stt", error)

    def on_utterance(self, utterance: Utterance) -> None:
        if utterance.failure is not None:
            self.events.report_error("stt", utterance.failure)
        elif utterance.text:
            self.on_text(utterance.text)
        self.changes.notify()

    async def aclose(self) -> None:
        """Wait briefly for the transcript of an utterance in progress."""
        self._is_closed = True
        try:
            await self.changes.wait_until(
                lambda: not self._recognition.has_utterance or self.phases.is_closing,
                _FINAL_UTTERANCE_TIMEOUT_SECONDS,
            )
        finally:
            self._recognition.close()
