"""Synthesizes and queues all agent speech, and records what was played."""

from dataclasses import dataclass, field

from hookflash.graph.agent import Agent
from hookflash.session.core.activation import Activation
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.history import ChatHistory
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.protocols import RequestClose
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.core.result_log import ResultLog
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import FallbackRequest
from hookflash.session.media.agent_transcript import AgentTranscript
from hookflash.session.media.response_timer import ResponseTimer
from hookflash.speech.playout import PlayoutQueue
from hookflash.speech.segment import SpeechSegment
from hookflash.speech.synthesis import SynthesisTask
from hookflash.tasks import StateCondition, TaskSet

_MAX_TTS_FAILURES = 3
"""Consecutive TTS failures after which the call is ended."""


@dataclass(frozen=True, kw_only=True)
class SpeechSynthesizer:
    has_audio: bool
    models: ModelResolver
    masker: SensitiveValueMasker
    tasks: TaskSet

    def start_synthesis(self, agent: Agent, segment: SpeechSegment, *, is_fixed: bool) -> SynthesisTask:
        if not self.models.get_turn_handling(agent).allow_interruptions:
            segment.disallow_interruptions()
        client = self.models.get_tts_client(agent) if self.has_audio else None
        return SynthesisTask(
            segment,
            client,
            self.tasks,
            fixed=is_fixed,
            transforms=agent.tts_text_transforms,
            is_sensitive=self.masker.has_sensitive_text,
        )


@dataclass(eq=False, kw_only=True)
class AgentOutput:
    playout: PlayoutQueue
    synthesizer: SpeechSynthesizer
    transcript: AgentTranscript
    response_timer: ResponseTimer
    renderer: TemplateRenderer
    history: ChatHistory
    phases: PhaseMachine
    transitions: TransitionQueue
    events: EventBus
    changes: StateCondition
    request_close: RequestClose
    results: ResultLog = field(init=False, default_factory=ResultLog)
    _tts_failure_count: int = field(init=False, default=0)

    def say_text(
        self,
        activation: Activation,
        text: str,
        *,
        interruptible: bool = True,
        must_be_heard: bool = False,
        is_announcement: bool = False,
        is_filler: bool = False,
    ) -> SpeechSegment:
        """Queue fixed text in the agent's voice. A filler is played first and omitted from the history."""
        segment = SpeechSegment(
            activation.agent.name,
            interruptible=interruptible,
            must_be_heard=must_be_heard,
            is_announcement=is_announcement,
        )
        if not text.strip() or not self._can_speak(activation):
            segment.finish("", interrupted=True)
            return segment
        synthesis = self.synthesizer.start_synthesis(activation.agent, segment, is_fixed=True)
        synthesis.write(text)
        synthesis.end()
        if not is_filler:
            activation.set_has_spoken(True)
        self.play_segment(activation, segment, is_filler=is_filler)
        return segment

    def say_result(self, activation: Activation, text: str) -> None:
        """Say the outcome of a tool, and keep it so that it can be said again."""
        self.results.add_result(text, self.say_text(activation, text, must_be_heard=True))

    def say_template(self, activation: Activation, template: str, **options: bool) -> SpeechSegment:
        return self.say_text(activation, self.renderer.render(template, activation), **options)

    def apologize_for_error(self, activation: Activation) -> None:
        self.say_template(activation, self.renderer.phrases.trouble)

    def play_segment(
        self, activation: Activation, segment: SpeechSegment, *, is_filler: bool = False
    ) -> None:
        if not self._can_speak(activation):
            segment.finish("", interrupted=True)
            return
        message = None if is_filler else self.history.add_queued_speech(activation.view, segment)

        def handle_start() -> None:
            if not is_filler:
                activation.disable_fallback()
                self.response_timer.record_playout_start(segment)
            self.changes.notify()

        def handle_finish() -> None:
            played_text = self.transcript.get_played_text(segment)
            if message is not None:
                self.history.set_played_text(message, played_text, segment.interrupted)
            self.transcript.publish_played_text(segment, played_text)
            self._handle_tts_result(activation, segment)

        segment.add_start_callback(handle_start)
        segment.add_finish_callback(handle_finish)
        self.playout.enqueue(segment, ahead=is_filler)
        self.changes.notify()

    def _can_speak(self, activation: Activation) -> bool:
        return activation.can_speak and not self.phases.is_audio_suspended

    def _handle_tts_result(self, activation: Activation, segment: SpeechSegment) -> None:
        if segment.error is None:
            if segment.played_text:
                self._tts_failure_count = 0
            return
        self.events.report_error("tts", segment.error, segment.agent)
        self._tts_failure_count += 1
        if activation.fallback is not None:
            self.transitions.submit_transition(FallbackRequest(activation, segment.error))
        elif self._tts_failure_count >= _MAX_TTS_FAILURES:
            self.request_close("voice_failed")
        elif self._tts_failure_count == 1:
            self.apologize_for_error(activation)
