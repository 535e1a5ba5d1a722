"""Makes a user turn of finished input, and interrupts or resumes the agent's speech."""

from dataclasses import dataclass

from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.playout_snapshot import PlayoutSnapshot
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.user_turns import UserTurn, UserTurnQueue
from hookflash.session.media.response_timer import ResponseTimer
from hookflash.session.media.turn_onset import TurnOnset
from hookflash.session.media.user_activity import UserActivity
from hookflash.session.media.user_transcript import InputKind, UserTranscript
from hookflash.speech.playout import PlayoutQueue
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import StateCondition

_MAX_TURN_LENGTH = 4000


@dataclass(frozen=True, kw_only=True)
class TurnCommitter:
    turns: UserTurnQueue
    transcript: UserTranscript
    onset: TurnOnset
    activity: UserActivity
    response_timer: ResponseTimer
    playout: PlayoutQueue
    phases: PhaseMachine
    transitions: TransitionQueue
    changes: StateCondition

    def commit_turn(self, text: str, kind: InputKind, ended_at: float, audio: bytes = b"") -> None:
        text = text[:_MAX_TURN_LENGTH]
        start = self._get_start(kind)
        if self.phases.is_conversing:
            self.playout.interrupt(_is_dropped_by_barge_in)
        message = self.transcript.record_turn(text, kind)
        turn = UserTurn(
            text,
            message,
            message.text_content or "",
            start,
            is_dtmf=kind == "keys",
            audio=audio,
            is_continuation=self.onset.record_commit(is_speech=kind == "speech"),
        )
        self.turns.append_turn(turn)
        self.transitions.reset_cycle_detection()
        self.response_timer.record_turn_end(ended_at)
        self.resume_playout()

    def resume_playout(self) -> None:
        if not self.activity.is_active:
            self.playout.resume()
        self.changes.notify()

    def _get_start(self, kind: InputKind) -> PlayoutSnapshot:
        if kind == "text":
            return PlayoutSnapshot.take(self.playout)
        return self.onset.keys_start if kind == "keys" else self.onset.utterance_start


def _is_dropped_by_barge_in(segment: SpeechSegment) -> bool:
    return segment.interruptible and (segment.started or not segment.must_be_heard)
