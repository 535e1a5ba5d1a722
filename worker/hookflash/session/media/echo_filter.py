"""Inserts an echo canceller between a session and a line that has none."""

from hookflash.lines.line import Line, LineEventHandler
from hookflash.speech.echo import EchoCanceller


class EchoFilter(Line):
    """A `Line` for the playout queue, and the `LineEventHandler` of the line that it wraps."""

    cancels_echo = True

    def __init__(self, line: Line) -> None:
        super().__init__(line.caller)
        self.kind = line.kind
        self._line = line
        self._canceller = EchoCanceller(self._deliver_audio)

    @property
    def lead(self) -> float:  # type: ignore[override]
        return self._line.lead

    def attach(self, owner: LineEventHandler) -> None:
        super().attach(owner)
        self._line.attach(self)

    def play(self, pcm: bytes) -> None:
        self._line.play(pcm)
        self._canceller.add_playout(pcm)

    def clear(self) -> None:
        self._line.clear()

    async def hang_up(self, reason: str) -> None:
        await self._line.hang_up(reason)

    def on_audio(self, pcm: bytes) -> None:
        self._canceller.push(pcm)

    def on_text(self, text: str) -> None:
        if self.owner is not None:
            self.owner.on_text(text)

    def on_key(self, key: str) -> None:
        if self.owner is not None:
            self.owner.on_key(key)

    def on_hangup(self, reason: str) -> None:
        self.ended(reason)

    def _deliver_audio(self, pcm: bytes) -> None:
        if self.owner is not None:
            self.owner.on_audio(pcm)
