"""Wraps the caller's line, and routes audio between the caller, the session and human participants."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hookflash.audio.mixer import AudioMixer
from hookflash.desk.conference.recording_sink import RecordingSink
from hookflash.lines.callbacks import LineCallbacks
from hookflash.lines.line import Line, LineEventHandler, TransferOutcome
from hookflash.speech.echo import EchoCanceller

ParticipantMode = Literal["talk", "listen", "whisper", "barge"]

_CALLER = "caller"
_SYSTEM = "system"
"""The mixer source for the AI agent's speech, and for prompts and hold music while it is suspended."""

_RECEIVERS_BY_MODE: dict[ParticipantMode, frozenset[str]] = {
    "talk": frozenset({_CALLER, "talk", "listen", "whisper", "barge"}),
    "barge": frozenset({_CALLER, "talk", "listen", "whisper", "barge"}),
    "whisper": frozenset({"talk"}),
    "listen": frozenset(),
}
"""For each participant mode, the parties that receive the participant's audio."""


class _CallerOutput:
    """Sends outbound audio to the caller's line, the echo canceller and the recording."""

    def __init__(self, line: Line, echo_canceller: EchoCanceller) -> None:
        self._line = line
        self._echo_canceller = echo_canceller
        self._recording: RecordingSink | None = None

    def start_recording(self, recording: RecordingSink) -> None:
        self._recording = recording

    def play(self, pcm: bytes) -> None:
        self._line.play(pcm)
        self._echo_canceller.add_playout(pcm)
        if self._recording is not None:
            self._recording.add_outbound_audio(pcm)

    def clear(self) -> None:
        self._line.clear()
        if self._recording is not None:
            self._recording.discard_queued_audio()


@dataclass(eq=False)
class Participant:
    """A human agent or supervisor on a call. Only `ConferenceBridge.add_participant` changes `mode`."""

    name: str
    line: Line
    mode: ParticipantMode

    @property
    def is_audible_to_caller(self) -> bool:
        return _CALLER in _RECEIVERS_BY_MODE[self.mode]


class ConferenceBridge(Line):
    """The `Line` that the session uses. It owns the participants and the routing of the caller's input."""

    cancels_echo = True
    """Covers all outbound audio. Participants and the recording receive the caller's audio unprocessed."""

    def __init__(self, line: Line) -> None:
        super().__init__(line.caller)
        self.kind = line.kind
        self.has_audio = line.has_audio
        self.lead = line.lead
        self._line = line
        self._participants: dict[str, Participant] = {}
        self._participant_mixers: dict[str, AudioMixer] = {}
        self._input_override: LineEventHandler | None = None
        self._recording: RecordingSink | None = None
        self._echo_canceller = EchoCanceller(self._deliver_audio)
        self._caller_output = _CallerOutput(line, self._echo_canceller)
        self._caller_mixer = AudioMixer(self._caller_output)
        self._update_mixer_sources()

    @property
    def prompts_silence(self) -> bool:  # type: ignore[override]
        """Read from the wrapped line on each access, because it changes when a phone puts us on hold."""
        return self._line.prompts_silence

    @property
    def participants(self) -> Mapping[str, Participant]:
        return self._participants

    def start_recording(self, recording: RecordingSink) -> None:
        """Record the caller's inbound and outbound audio. Whispers are in neither."""
        self._recording = recording
        self._caller_output.start_recording(recording)

    def redirect_input(self, handler: LineEventHandler) -> None:
        """Send the caller's audio, text and DTMF to `handler`. The session still receives the hang-up."""
        self._input_override = handler

    def mute_input(self) -> None:
        """Discard the caller's audio, text and DTMF."""
        self.redirect_input(LineCallbacks())

    def restore_input(self) -> None:
        """Send the caller's input to the session again."""
        self._input_override = None

    def is_input_redirected_to(self, handler: LineEventHandler) -> bool:
        return self._input_override is handler

    def add_participant(self, participant: Participant, mode: ParticipantMode) -> None:
        """Add `participant` in `mode`, or change the mode of a participant who is already on the call."""
        participant.mode = mode
        if self._participants.get(participant.name) is not participant:
            self._participants[participant.name] = participant
            self._participant_mixers[participant.name] = AudioMixer(participant.line)
        self._update_mixer_sources()

    def remove_participant(self, participant: Participant) -> None:
        del self._participants[participant.name]
        self._participant_mixers.pop(participant.name).set_sources(())
        self._update_mixer_sources()

    def push_participant_audio(self, participant: Participant, pcm: bytes) -> None:
        self._push_to_mixers(participant, pcm)

    def attach(self, owner: LineEventHandler) -> None:
        super().attach(owner)
        # A line may buffer its input until it is attached, so it is attached only once the bridge is.
        self._line.attach(self)

    def on_audio(self, pcm: bytes) -> None:
        self._echo_canceller.push(pcm)
        if self._recording is not None:
            self._recording.add_inbound_audio(pcm)
        for mixer in self._participant_mixers.values():
            mixer.push(_CALLER, pcm)

    def on_text(self, text: str) -> None:
        if (handler := self._input_handler) is not None:
            handler.on_text(text)

    def on_key(self, key: str) -> None:
        if (handler := self._input_handler) is not None:
            handler.on_key(key)

    def on_hangup(self, reason: str) -> None:
        self.ended(reason)

    def play(self, pcm: bytes) -> None:
        self._push_to_mixers(_SYSTEM, pcm)

    def clear(self) -> None:
        self._caller_mixer.clear(_SYSTEM)
        for mixer in self._participant_mixers.values():
            mixer.clear(_SYSTEM)

    async def hang_up(self, reason: str) -> None:
        await self._line.hang_up(reason)

    def show(self, notice: Mapping[str, Any]) -> None:
        self._line.show(notice)

    def note_idle(self, is_idle: bool) -> None:
        self._line.note_idle(is_idle and not self._participants)

    async def send_keys(self, keys: str) -> None:
        await self._line.send_keys(keys)

    async def transfer(self, address: str) -> TransferOutcome:
        return await self._line.transfer(address)

    @property
    def _input_handler(self) -> LineEventHandler | None:
        return self._input_override or self.owner

    def _deliver_audio(self, pcm: bytes) -> None:
        if (handler := self._input_handler) is not None:
            handler.on_audio(pcm)

    def _push_to_mixers(self, source: object, pcm: bytes) -> None:
        """Push `pcm` to every mixer. A mixer ignores it unless `source` is one of its sources."""
        self._caller_mixer.push(source, pcm)
        for mixer in self._participant_mixers.values():
            mixer.push(source, pcm)

    def _update_mixer_sources(self) -> None:
        participants = self._participants.values()
        # The system source is dropped during a conversation with a human agent, which then needs no mixing.
        system = [] if any(participant.mode == "talk" for participant in participants) else [_SYSTEM]
        audible = [participant for participant in participants if participant.is_audible_to_caller]
        self._caller_mixer.set_sources([*system, *audible])
        for receiver in participants:
            senders = [
                sender
                for sender in participants
                if sender is not receiver and receiver.mode in _RECEIVERS_BY_MODE[sender.mode]
            ]
            self._participant_mixers[receiver.name].set_sources([_CALLER, *system, *senders])
