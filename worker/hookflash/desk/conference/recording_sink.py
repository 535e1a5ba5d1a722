"""The bridge's interface to a recording, and a wrapper that silences parts of one."""

from collections.abc import Callable
from typing import Protocol

from hookflash.tasks import now

ECHO_TAIL_SECONDS = 0.5
"""How long inbound audio stays silenced afterwards, because it may carry the echo of a read-back."""


class RecordingSink(Protocol):
    def add_inbound_audio(self, pcm: bytes) -> None: ...

    def add_outbound_audio(self, pcm: bytes) -> None: ...

    def discard_queued_audio(self) -> None: ...


class MaskedRecording:
    """Records silence of the same duration on both channels while `is_audio_sensitive()` is true."""

    def __init__(self, recording: RecordingSink, is_audio_sensitive: Callable[[], bool]) -> None:
        self._recording = recording
        self._is_audio_sensitive = is_audio_sensitive
        self._inbound_silenced_until = float("-inf")

    def add_inbound_audio(self, pcm: bytes) -> None:
        if self._is_audio_sensitive():
            self._inbound_silenced_until = now() + ECHO_TAIL_SECONDS
        self._recording.add_inbound_audio(bytes(len(pcm)) if now() < self._inbound_silenced_until else pcm)

    def add_outbound_audio(self, pcm: bytes) -> None:
        self._recording.add_outbound_audio(bytes(len(pcm)) if self._is_audio_sensitive() else pcm)

    def discard_queued_audio(self) -> None:
        self._recording.discard_queued_audio()
