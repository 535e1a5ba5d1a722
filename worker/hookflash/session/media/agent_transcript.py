"""Publishes what agents have said as captions and `say` events."""

from dataclasses import dataclass

from hookflash.graph.events import SayEvent
from hookflash.lines.line import Line
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.speech.segment import SpeechSegment


@dataclass(frozen=True, kw_only=True)
class AgentTranscript:
    line: Line
    masker: SensitiveValueMasker
    events: EventBus

    def show_caption(self, segment: SpeechSegment, text: str) -> None:
        caption = self._get_caption(segment, text)
        self.line.show({"event": "caption", "role": "agent", "text": caption, "agent": segment.agent})

    def get_played_text(self, segment: SpeechSegment) -> str:
        return self.masker.mask_played_text(segment.played_text, segment.text)

    def publish_played_text(self, segment: SpeechSegment, played_text: str) -> None:
        if played_text:
            event = SayEvent(played_text, segment.agent, segment.interrupted)
            self.events.emit_event(event)
            self.line.show(event.to_json() | {"text": self._get_caption(segment, segment.played_text)})

    def _get_caption(self, segment: SpeechSegment, text: str) -> str:
        """Mask nothing on a line without audio, where the caption is the only form of a read-back."""
        return self.masker.mask_played_text(text, segment.text) if self.line.has_audio else text
