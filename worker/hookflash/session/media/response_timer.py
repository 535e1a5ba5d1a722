"""Measures the silence between a user turn and the first sound of its answer."""

from hookflash.graph.events import TimingEvent
from hookflash.session.core.event_bus import EventBus
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import now


class ResponseTimer:
    def __init__(self, events: EventBus) -> None:
        self._events = events
        self._committed_at: float | None = None
        self.last_turn_ended_at = now()

    def record_turn_end(self, ended_at: float) -> None:
        self.last_turn_ended_at, self._committed_at = ended_at, now()

    def record_playout_start(self, segment: SpeechSegment) -> None:
        if self._committed_at is None:
            return
        committed_at, self._committed_at = self._committed_at, None
        text_ready_at = max(committed_at, segment.written_at)
        stages = committed_at - self.last_turn_ended_at, text_ready_at - committed_at, now() - text_ready_at
        stages_ms = [round(1000 * seconds) for seconds in stages]
        self._events.emit_event(TimingEvent(segment.agent, sum(stages_ms), *stages_ms))
