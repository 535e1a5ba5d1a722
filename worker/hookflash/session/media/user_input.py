"""Receives the caller's audio, text and keys. It belongs to the call, so a handoff loses no input."""

from dataclasses import dataclass, field

from hookflash.dialog.dtmf_entry import get_inter_digit_timeout, is_menu_choice
from hookflash.lines.line import Line
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.protocols import RequestClose
from hookflash.session.media.turn_committer import TurnCommitter
from hookflash.session.media.turn_onset import TurnOnset
from hookflash.session.media.user_activity import UserActivity
from hookflash.session.media.user_transcript import UserTranscript
from hookflash.speech.playout import PlayoutQueue
from hookflash.speech.recognition_hooks import RecognitionHooks
from hookflash.tasks import now


@dataclass(eq=False, kw_only=True)
class UserInput:
    """The line's `LineEventHandler`."""

    line: Line
    activity: UserActivity
    speech_input: RecognitionHooks
    committer: TurnCommitter
    transcript: UserTranscript
    onset: TurnOnset
    playout: PlayoutQueue
    stack: ActivationStack
    models: ModelResolver
    phases: PhaseMachine
    contexts: DialogContextFactory
    request_close: RequestClose
    _is_terminator_due: bool = field(init=False, default=False)
    """The last keys were committed without a #, so a # that follows belongs to them."""

    def start_recognition(self) -> None:
        """Recognize speech with the active agent's STT and VAD."""
        if self.line.has_audio and not self.phases.is_audio_suspended:
            config = self.models.get_recognition_config(self.stack.active.agent)
            self.activity.start_recognition(config, self.speech_input)

    def stop_recognition(self) -> None:
        """Discard pending input, but record the words that were already transcribed."""
        transcript = self.activity.stop_recognition()
        self.activity.take_keys()
        if transcript:
            self.transcript.record_turn(transcript, "speech")

    def on_audio(self, pcm: bytes) -> None:
        self.activity.push_audio(pcm, self.line.note_idle)

    def on_text(self, text: str) -> None:
        if text.strip() and not self.phases.is_audio_suspended:
            self.committer.commit_turn(text.strip(), "text", now())

    def on_key(self, key: str) -> None:
        if self.phases.is_audio_suspended:
            return
        dialog_state = self.stack.active.dialog_state
        context = self.contexts.create_context(dialog_state)
        is_terminator_due, self._is_terminator_due = self._is_terminator_due, False
        if key == "#" and self.activity.keys:
            self._commit_keys()
            return
        if key == "#" and is_terminator_due and not is_menu_choice(key, dialog_state, context):
            return
        if not self.activity.keys:
            self.onset.record_first_key()
        self.activity.append_key(key)
        key_timeout = self.models.get_turn_handling(dialog_state.agent).key_timeout
        if key == "#":
            self._commit_keys()
        elif timeout := get_inter_digit_timeout(self.activity.keys, dialog_state, context, key_timeout):
            self.playout.pause()
            self.activity.start_key_timer(timeout, self._commit_unterminated_keys)
        else:
            self._commit_unterminated_keys()

    def on_hangup(self, reason: str) -> None:
        self.request_close(reason)

    def _commit_unterminated_keys(self) -> None:
        self._is_terminator_due = True
        self._commit_keys()

    def _commit_keys(self) -> None:
        self.committer.commit_turn(self.activity.take_keys(), "keys", now())
