"""The state of playout when the caller began to speak, which decides how their words are treated."""

from dataclasses import dataclass

from hookflash.dialog.backchannels import has_asked_question, is_backchannel
from hookflash.speech.playout import PlayoutQueue
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import now

_MAX_CONTINUATION_PLAYOUT_SECONDS = 1.0
"""A caller who speaks this soon after the agent began is not reacting to its words."""
_MAX_CONTINUATION_GAP_SECONDS = 2.0


@dataclass(frozen=True)
class PlayoutSnapshot:
    taken_at: float
    played_seconds: float
    """All agent audio that was played in this call."""
    played_texts: dict[SpeechSegment, str]
    """The played words of each queued segment, in queue order."""

    @classmethod
    def take(cls, playout: PlayoutQueue) -> "PlayoutSnapshot":
        return cls(now(), playout.played_seconds, playout.get_played_texts())

    def get_played_text(self, segment: SpeechSegment) -> str:
        if segment in self.played_texts:
            return self.played_texts[segment]
        return segment.played_text if segment.queued_at <= self.taken_at else ""

    def is_continuation_of(self, turn_end: "PlayoutSnapshot") -> bool:
        """Whether speech that begins now continues the turn that was committed at `turn_end`."""
        answer_seconds = self.played_seconds - turn_end.played_seconds
        is_answer_finished = answer_seconds > 0 and not self.played_texts
        return (
            self.taken_at - turn_end.taken_at <= _MAX_CONTINUATION_GAP_SECONDS
            and answer_seconds <= _MAX_CONTINUATION_PLAYOUT_SECONDS
            and not is_answer_finished
        )

    def is_backchannel(self, text: str, active_agent: str) -> bool:
        """Words over a handoff's announcement are always a turn, so that the new agent receives them."""
        segment = next(iter(self.played_texts), None)
        if segment is None or not segment.started or not is_backchannel(text):
            return False
        is_announcement = segment.is_announcement or not (
            segment.agent == active_agent or segment.must_be_heard
        )
        return not is_announcement and not has_asked_question(segment.text, self.played_texts[segment])
