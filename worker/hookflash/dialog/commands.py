"""The commands that a user turn resolves to. The local reader and the LLM's tools both produce them."""

from dataclasses import dataclass
from typing import Any

from hookflash.graph.fields import Gather


@dataclass(frozen=True)
class SetField:
    """A value for any field. One that was not asked for is read back before a tool receives it."""

    field: Gather
    value: Any
    needs_read_back: bool = False
    """The reader is not sure that `value` is an answer."""


@dataclass(frozen=True)
class CorrectField:
    """An explicit replacement of an earlier value, or of the value that is being read back."""

    field: Gather
    value: Any


@dataclass(frozen=True)
class AppendFragment:
    text: str
    """All parts of the awaited value so far."""


@dataclass(frozen=True)
class Confirm:
    """Accepts the value that was read back."""


@dataclass(frozen=True)
class Deny:
    """Rejects the value that was read back, or the fragments so far."""


@dataclass(frozen=True)
class Skip:
    """Declines to give the awaited field."""


@dataclass(frozen=True)
class GoBack:
    field: Gather | None = None
    """The field to ask for again. None means the latest answer."""
    is_restart: bool = False
    """Discard every answer, unless a value is in progress."""


@dataclass(frozen=True)
class Cancel:
    """Abandons the form."""

    ends_call: bool = False


@dataclass(frozen=True)
class Repeat:
    result_text: str | None = None
    """An earlier result to say again. None means the question."""


@dataclass(frozen=True)
class Wait:
    """The caller needs time."""


@dataclass(frozen=True)
class Digress:
    """A side question or request. The form resumes after it."""


@dataclass(frozen=True)
class Route:
    intent: str
    confidence: float


@dataclass(frozen=True)
class Clarify:
    """The reader cannot account for the turn. The arguments are those of `NoMatch`."""

    status: str
    options: tuple[str, ...] = ()
    candidates: tuple[Any, ...] = ()


Command = (
    SetField
    | CorrectField
    | AppendFragment
    | Confirm
    | Deny
    | Skip
    | GoBack
    | Cancel
    | Repeat
    | Wait
    | Digress
    | Route
    | Clarify
)
