"""Queues the speech that user code asks for, and returns handles to it."""

from dataclasses import dataclass

from hookflash.session.core.activation import Activation
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.speech_handle import SpeechHandle
from hookflash.session.media.agent_output import AgentOutput
from hookflash.speech.playout import PlayoutQueue
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import StateCondition


@dataclass(frozen=True, kw_only=True)
class SpeechRequests:
    output: AgentOutput
    playout: PlayoutQueue
    models: ModelResolver
    changes: StateCondition

    def create_handle(self, segment: SpeechSegment | None) -> SpeechHandle:
        return SpeechHandle(self.playout, self.changes, segment)

    def queue_text(self, activation: Activation, text: str, *, interruptible: bool = True) -> SpeechHandle:
        return self.create_handle(self.output.say_text(activation, text, interruptible=interruptible))

    def queue_reply(self, activation: Activation, instructions: str) -> SpeechHandle:
        turn_loop = activation.turn_loop
        if not activation.can_speak or turn_loop is None or not self.models.has_llm(activation.agent):
            handle = self.create_handle(None)
            handle.drop()
            return handle
        handle = SpeechHandle(
            self.playout,
            self.changes,
            instructions=instructions,
            start_reply=turn_loop.start_requested_replies,
        )
        activation.request_reply(handle)
        self.changes.notify()
        return handle
