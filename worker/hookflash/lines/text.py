"""A line without audio. Input is text, and replies are read from the call's events."""

from hookflash.lines.line import Line


class TextLine(Line):
    kind = "text"
    has_audio = False
    prompts_silence = False

    def type(self, text: str) -> None:
        if self.owner is not None:
            self.owner.on_text(text)

    def press(self, keys: str) -> None:
        if self.owner is not None:
            for key in keys:
                self.owner.on_key(key)

    def play(self, pcm: bytes) -> None:
        """Discard `pcm`."""

    def clear(self) -> None:
        """Do nothing, because no audio is buffered."""

    async def hang_up(self, reason: str) -> None:
        self.ended(reason)
