"""Declarations of human agent queues."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from hookflash.graph.errors import AuthorError
from hookflash.graph.opening_hours import Holiday, OpeningHours
from hookflash.graph.source_location import Declaration


@dataclass(frozen=True, eq=False)
class Queue(Declaration):
    """A queue of callers waiting for a human agent. Times are in seconds."""

    name: str
    _: KW_ONLY
    priority: int = 0
    """Added to the escalation's priority. The lowest sum is answered first."""
    skills: Sequence[str] = ()
    """Skills that a human agent in the console needs to accept a call, in addition to the escalation's."""
    hours: Mapping[str, str] | None = None
    """Such as `{"mon-fri": "09:00-17:00"}`, in the app's time zone. Defaults to the app's."""
    holidays: Sequence[Holiday] | None = None
    """Days on which the queue is closed. Defaults to the app's."""
    max_wait: float = 300.0
    """Wait time after which the caller is offered a callback."""
    phones: Sequence[str] = ()
    """Destinations to ring, in order."""
    ring_timeout: float = 20.0
    accept_timeout: float = 8.0
    """Time that a human agent on the phone has to press 1 after the briefing ends."""

    def __post_init__(self) -> None:
        self._freeze_sequences("skills", "phones")
        if self.holidays is not None:
            self._freeze_sequences("holidays")
        OpeningHours(self.hours, self.holidays or ())
        if min(self.max_wait, self.ring_timeout, self.accept_timeout) <= 0:
            raise AuthorError(
                f"queue {self.name!r} needs max_wait, ring_timeout and accept_timeout to be above 0, "
                f"got {self.max_wait}, {self.ring_timeout} and {self.accept_timeout}"
            )
