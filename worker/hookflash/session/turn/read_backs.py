"""Tracks which read-back values have been played, because only those can be confirmed."""

from dataclasses import dataclass
from typing import Any

from hookflash.dialog.state import DialogState
from hookflash.dialog.values import verbalize_value
from hookflash.graph.fields import Gather
from hookflash.session.core.playout_snapshot import PlayoutSnapshot
from hookflash.speech.segment import SpeechSegment


@dataclass(frozen=True)
class _ReadBack:
    field: Gather
    value: Any
    segment: SpeechSegment

    def includes_value(self, played_text: str) -> bool:
        """A template that reformats the value must be played to its end."""
        spoken_value = verbalize_value(self.value, self.field)
        required_text = spoken_value if spoken_value in self.segment.text else self.segment.text.strip()
        return bool(played_text) and required_text in played_text


class ReadBackLog:
    def __init__(self) -> None:
        self._read_backs: list[_ReadBack] = []

    def add_read_back(self, field: Gather, value: Any, segment: SpeechSegment) -> None:
        same_value = [
            read_back
            for read_back in self._read_backs
            if (read_back.field, read_back.value) == (field, value)
        ]
        self._read_backs = [*same_value, _ReadBack(field, value, segment)]

    def was_played(self, dialog_state: DialogState, playout: PlayoutSnapshot) -> bool:
        """Whether the value that `dialog_state` awaits confirmation of had been played at `playout`."""
        return any(
            read_back.field is dialog_state.awaited_field
            and read_back.value == dialog_state.unconfirmed.get(read_back.field.name)
            and read_back.includes_value(playout.get_played_text(read_back.segment))
            for read_back in self._read_backs
        )
