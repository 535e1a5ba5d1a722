"""Reacts to speech recognition: barge-in, captions, preemptive generation and finished utterances."""

from dataclasses import dataclass

from hookflash.graph.errors import ProviderError
from hookflash.graph.turn_handling import TurnCompletion
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.protocols import TranscriptSpeculator
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.media.turn_committer import TurnCommitter
from hookflash.session.media.turn_completion import TurnClassifier
from hookflash.session.media.turn_onset import TurnOnset
from hookflash.session.media.user_transcript import UserTranscript
from hookflash.speech.playout import PlayoutQueue
from hookflash.speech.recognition_hooks import RecognitionHooks, Utterance


@dataclass(frozen=True, kw_only=True)
class SpeechInput(RecognitionHooks):
    not_heard_template: str
    committer: TurnCommitter
    classifier: TurnClassifier
    transcript: UserTranscript
    onset: TurnOnset
    speculator: TranscriptSpeculator
    playout: PlayoutQueue
    output: AgentOutput
    stack: ActivationStack
    models: ModelResolver
    events: EventBus

    def on_possible_speech(self) -> None:
        self.playout.prepare_to_pause(self.models.get_turn_handling(self.stack.active.agent).min_interruption)

    def on_utterance_start(self) -> None:
        self.onset.record_utterance_start()

    def on_barge_in(self) -> None:
        self.playout.pause()

    def on_noise(self) -> None:
        self.committer.resume_playout()

    def on_stream_failure(self, error: ProviderError) -> None:
        self.events.report_error("stt", error)

    def on_interim(self, text: str) -> None:
        self.transcript.show_caption(text)

    def on_interim_in_pause(self, text: str) -> None:
        if self.classifier.get_completion(text) is not TurnCompletion.INCOMPLETE:
            self.speculator.speculate(text, "interim")

    def on_provisional_transcript(self, text: str) -> None:
        self.transcript.show_caption(text)
        self.speculator.speculate(text, "provisional")

    def is_backchannel(self, text: str) -> bool:
        return self.classifier.is_backchannel(text)

    def get_turn_completion(self, text: str) -> TurnCompletion:
        return self.classifier.get_completion(text)

    async def is_actionable(self, text: str) -> bool:
        return await self.classifier.has_confident_intent(text) or await self.speculator.has_early_tool_call()

    def on_utterance(self, utterance: Utterance) -> None:
        if utterance.text and not self.classifier.is_backchannel(utterance.text):
            self.committer.commit_turn(utterance.text, "speech", utterance.ended_at, utterance.audio)
            return
        if utterance.text:
            self.transcript.show_caption("")
        self.speculator.discard_generations()
        if utterance.failure is not None:
            self.events.report_error("stt", utterance.failure)
            self.output.say_template(self.stack.active, self.not_heard_template)
        self.committer.resume_playout()
