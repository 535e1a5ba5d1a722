"""Input and result types of value extraction."""

import datetime
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal[
    "value", "nothing", "partial", "invalid", "unknown", "wait", "repeat", "other_subject", "ambiguous"
]

MAX_TEXT_CHARS = 1000
"""Maximum length of a turn that is searched for entities. A longer turn can only be free text."""


@dataclass(frozen=True)
class Locale:
    today: datetime.date
    region: str
    own_number: str | None = None
    """The caller ID, as the transport reported it."""

    @property
    def is_month_first(self) -> bool:
        return self.region.upper() in {"US", "CA", "PH", "PR"}


@dataclass(frozen=True)
class ExtractionResult:
    values: dict[str, Any] = field(default_factory=dict)
    status: Status = "nothing"
    """The outcome for the awaited field."""
    options: list[str] = field(default_factory=list)
    """The verbalized `candidates`, if `status` is "ambiguous"."""
    candidates: list[Any] = field(default_factory=list)
    partial_value: Any = None
    """If `status` is "partial", a value that is usable if the caller has no more to add."""


@dataclass(frozen=True)
class Confirmation:
    answer: Literal["yes", "no", "unclear"]
    corrected: Any = None


@dataclass(frozen=True)
class EntitySpan:
    """A range of `NormalizedText.normalized` that matches an entity type."""

    start: int
    end: int
    values: tuple[Any, ...]
    """The candidate values: several if the span is ambiguous, none if it is incomplete."""
    is_distinctive: bool = False
    """Whether the format alone identifies the entity type, as for "$20" but not "20"."""
    is_invalid: bool = False
    """Whether a span without values cannot be completed, such as a card number with a wrong checksum."""
    partial_value: Any = None
    """What an incomplete span holds, if that is usable: an address without its postal code."""

    def overlaps(self, other: "EntitySpan") -> bool:
        return self.start < other.end and other.start < self.end


def get_distinct_values(spans: list[EntitySpan]) -> list[Any]:
    return list(dict.fromkeys(value for span in spans for value in span.values))
