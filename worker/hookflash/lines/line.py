"""The interface of one call leg, independent of its transport."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from hookflash.graph.calls import Caller

TransferOutcome = Literal["transferred", "refused", "unknown", "unsupported"]
DialOutcome = Literal["answered", "busy", "no_answer", "refused", "failed", "unknown"]


class LineEventHandler(Protocol):
    """Receives the remote party's input. The methods run on the event loop and must not block."""

    def on_audio(self, pcm: bytes) -> None: ...

    def on_text(self, text: str) -> None: ...

    def on_key(self, key: str) -> None: ...

    def on_hangup(self, reason: str) -> None: ...


class Line(ABC):
    """Inbound and outbound audio is PCM at `SAMPLE_RATE`, in chunks of any whole number of samples."""

    kind: str
    has_audio = True
    lead = 0.1
    """Seconds of audio sent ahead of real time. It can be larger if the client implements `clear`."""
    prompts_silence = True
    cancels_echo = False
    """The line's owner gets inbound audio from which the echo of `play` has already been removed."""

    def __init__(self, caller: Caller | None = None) -> None:
        self.caller = caller or Caller()
        self.owner: LineEventHandler | None = None
        self.end_reason: str | None = None

    def attach(self, owner: LineEventHandler) -> None:
        """Deliver all further input to `owner`, which replaces the previous handler."""
        self.owner = owner
        if self.end_reason is not None:
            owner.on_hangup(self.end_reason)

    def ended(self, reason: str) -> None:
        """Mark the line as disconnected, and notify the handler once."""
        if self.end_reason is None:
            self.end_reason = reason
            if self.owner is not None:
                self.owner.on_hangup(reason)

    @abstractmethod
    def play(self, pcm: bytes) -> None:
        """Append `pcm` to the outbound buffer. The sender is responsible for pacing."""

    @abstractmethod
    def clear(self) -> None:
        """Discard the buffered audio that has not been played."""

    @abstractmethod
    async def hang_up(self, reason: str) -> None:
        """Disconnect. Idempotent, and valid after the remote party has disconnected."""

    def show(self, notice: Mapping[str, Any]) -> None:  # noqa: B027 - optional override
        """Send a `user`, `say`, `caption`, `agent` or `status` notice to a client that can display it."""

    def note_idle(self, is_idle: bool) -> None:  # noqa: B027 - optional override
        """Report whether the latest audio was idle. While it is, the line may read its input in batches."""

    async def send_keys(self, keys: str) -> None:
        raise NotImplementedError(f"a {self.kind} line cannot send keys")

    async def transfer(self, address: str) -> TransferOutcome:
        """Ask the remote party to call `address`, which must already be validated."""
        return "unsupported"


@dataclass(frozen=True)
class DialResult:
    outcome: DialOutcome
    line: Line | None = None


class Dialer(Protocol):
    async def dial(self, address: str, *, timeout: float) -> DialResult:
        """Call `address`, which must already be validated. Cancellation stops the ringing."""
