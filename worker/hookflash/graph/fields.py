"""Declarations of an agent's fields and memory variables."""

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from typing import Any, Literal, cast, get_args

from hookflash.graph.errors import AuthorError
from hookflash.graph.source_location import Declaration

FieldKind = Literal[
    "string",
    "id",
    "number",
    "money",
    "date",
    "time",
    "phone",
    "email",
    "address",
    "card",
    "card_expiry",
    "yes_no",
    "choice",
    "name",
]

_KIND_BY_TYPE: dict[object, FieldKind] = {
    str: "string",
    int: "number",
    float: "number",
    Decimal: "money",
    datetime.date: "date",
    datetime.time: "time",
    bool: "yes_no",
}

FREE_TEXT_KINDS: tuple[FieldKind, ...] = ("string", "name")
"""Field kinds for which almost any text is a valid value."""

_ALWAYS_SENSITIVE_KINDS: tuple[FieldKind, ...] = ("card", "card_expiry")

MASK = "[hidden]"

_PATH = re.compile(r"[A-Za-z_]\w*(\.\w+|\[\d+\])*")


@dataclass(frozen=True, eq=False)
class Gather(Declaration):
    """A field to ask the caller for."""

    name: str
    prompt: str = ""
    _: KW_ONLY
    type: FieldKind | type = "string"
    required: bool = True
    ask: bool = False
    """Ask for the field although it is not `required`. The caller can skip it."""
    default: Any = None
    options: Sequence[str] | Any = ()
    """A list, a function that returns one, or the name of a variable that holds one."""
    length: int | None = None
    """Number of characters in an ID. Endpointing uses it to wait through pauses between digit groups."""
    validate: str | Callable[[Any], bool] | None = None
    """A condition over the field's name, or a function of the value."""
    confirm: bool | str = False
    """Read the value back. A string is the template of the question."""
    retry_prompt: str | None = None
    max_retries: int = 2
    sensitive: bool = False
    """Mask the value. Always true for the types `card` and `card_expiry`."""
    hints: Sequence[str] = ()
    """Words that the STT should expect in the answer, in addition to the options."""
    option_source: str | Callable[..., Any] | None = None
    """The function or variable path that was passed as `options`, which is empty until it is resolved."""

    def __post_init__(self) -> None:
        if callable(self.options) or (isinstance(self.options, str) and _PATH.fullmatch(self.options)):
            object.__setattr__(self, "option_source", self.options)
            object.__setattr__(self, "options", ())
        self._freeze_sequences("options", "hints")
        if self.type not in _KIND_BY_TYPE and self.type not in get_args(FieldKind):
            kinds = ", ".join(get_args(FieldKind))
            raise AuthorError(f"field {self.name!r} has unknown type {self.type!r}; use one of: {kinds}")
        if self.type in _ALWAYS_SENSITIVE_KINDS:
            object.__setattr__(self, "sensitive", True)

    @property
    def kind(self) -> FieldKind:
        if self.options or self.option_source is not None:
            return "choice"
        return _KIND_BY_TYPE.get(self.type) or cast(FieldKind, self.type)

    @property
    def needs_options(self) -> bool:
        """Whether the options come at run time and are not known yet."""
        return self.option_source is not None and not self.options

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")


@dataclass(frozen=True, eq=False)
class Memory(Declaration):
    """A variable that is set by a route, a child, a delegate or a tool, and is never prompted for."""

    name: str
    _: KW_ONLY
    description: str = ""
    default: Any = None
    sensitive: bool = False
