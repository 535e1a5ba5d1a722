"""Connects human participants' lines to the bridge and the transcript, and disconnects them."""

from collections.abc import Callable
from functools import partial

from hookflash.desk.conference.bridge import ConferenceBridge, Participant, ParticipantMode
from hookflash.desk.conference.transcript import CALLER_SPEAKER, ConferenceTranscript
from hookflash.lines.callbacks import LineCallbacks
from hookflash.lines.line import Line
from hookflash.tasks import TaskSet


class ParticipantManager:
    def __init__(
        self,
        bridge: ConferenceBridge,
        transcript: ConferenceTranscript,
        *,
        tasks: TaskSet,
        hangup_tasks: TaskSet,
        on_change: Callable[[], None],
        on_hangup: Callable[[str], None],
    ) -> None:
        """`on_hangup` receives the name of a participant whose line has ended."""
        self._bridge = bridge
        self._transcript = transcript
        self._tasks = tasks
        self._hangup_tasks = hangup_tasks
        self._on_change = on_change
        self._on_hangup = on_hangup

    def add_participant(self, name: str, line: Line, mode: ParticipantMode) -> None:
        """Add `name` to the call on `line`, or change their mode if they are already on it."""
        existing = self._bridge.participants.get(name)
        participant = existing or Participant(name, line, mode)
        if mode == "talk":
            self._bridge.clear()
            self._bridge.redirect_input(
                LineCallbacks(
                    on_audio=partial(self._transcript.push_audio, CALLER_SPEAKER),
                    on_text=partial(self._transcript.add_utterance, CALLER_SPEAKER),
                )
            )
        self._bridge.add_participant(participant, mode)
        self._on_change()
        if existing is None:
            line.attach(
                LineCallbacks(
                    on_audio=partial(self._handle_audio, participant),
                    on_hangup=lambda _: self._handle_hangup(participant),
                )
            )

    def remove_participant(self, name: str | None, reason: str = "finished") -> None:
        """Remove `name` and hang up their line with `reason`. Does nothing if they are not on the call."""
        participant = self._bridge.participants.get(name or "")
        if participant is None:
            return
        self._bridge.remove_participant(participant)
        if participant.mode == "talk":
            self._bridge.mute_input()
        else:
            self._tasks.spawn(self._transcript.close_transcribers(participant.name))
        self._hangup_tasks.spawn(participant.line.hang_up(reason))
        self._on_change()

    def _is_connected(self, participant: Participant) -> bool:
        return self._bridge.participants.get(participant.name) is participant

    def _handle_audio(self, participant: Participant, pcm: bytes) -> None:
        if self._is_connected(participant):
            self._bridge.push_participant_audio(participant, pcm)
            if participant.is_audible_to_caller:
                self._transcript.push_audio(participant.name, pcm)

    def _handle_hangup(self, participant: Participant) -> None:
        if self._is_connected(participant):
            self._on_hangup(participant.name)
