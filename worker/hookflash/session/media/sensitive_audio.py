"""Decides when a call's audio may contain a sensitive value."""

from dataclasses import dataclass

from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.phases import PhaseMachine
from hookflash.speech.playout import PlayoutQueue


@dataclass(frozen=True, kw_only=True)
class SensitiveAudioDetector:
    stack: ActivationStack
    playout: PlayoutQueue
    phases: PhaseMachine
    masker: SensitiveValueMasker

    def is_audio_sensitive(self) -> bool:
        """Whether a sensitive field is awaited, or speech with a sensitive value is queued or playing."""
        if any(self.masker.has_sensitive_text(segment.text) for segment in self.playout.segments):
            return True
        if self.phases.is_audio_suspended:
            return False
        awaited_field = self.stack.active.dialog_state.awaited_field
        return awaited_field is not None and (
            awaited_field.sensitive or self.masker.is_sensitive(awaited_field.name)
        )
