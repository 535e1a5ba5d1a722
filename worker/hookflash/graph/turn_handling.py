"""Endpointing and interruption options."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from hookflash.graph.errors import AuthorError

_FIELD_BY_LIVEKIT_OPTION = {
    "endpointing.min_delay": "min_delay",
    "endpointing.max_delay": "max_delay",
    "interruption.enabled": "allow_interruptions",
    "interruption.min_duration": "min_interruption",
    "preemptive_generation.enabled": "speculate",
}


class TurnCompletion(Enum):
    """Whether the transcript before a pause is a complete turn."""

    COMPLETE = auto()
    UNCERTAIN = auto()
    FRAGMENT = auto()
    """One or two words that may be the misrecognized start of the awaited value."""
    INCOMPLETE = auto()


@dataclass(frozen=True, kw_only=True)
class TurnHandling:
    """Times are in seconds."""

    min_delay: float = 0.25
    """Endpointing delay for a turn with actionable content."""
    max_delay: float = 2.5
    """Maximum endpointing delay."""
    allow_interruptions: bool = True
    min_interruption: float = 0.12
    """Minimum speech duration that interrupts playout."""
    speculate: bool = True
    """Enables preemptive generation: provider requests start before their results are known to be needed."""
    key_timeout: float = 3.0
    silence_timeout: float | None = 10.0
    silence_prompts: int = 2

    @classmethod
    def of(cls, options: "TurnHandling | Mapping[str, Any]") -> "TurnHandling":
        """Convert `options`, which may also be the supported subset of livekit's `TurnHandlingOptions`."""
        if isinstance(options, TurnHandling):
            return options
        flattened: dict[str, Any] = {}
        for group, value in options.items():
            nested = value.items() if isinstance(value, Mapping) else ()
            flattened |= {f"{group}.{name}": item for name, item in nested} if nested else {group: value}
        if unknown := [name for name in flattened if name not in _FIELD_BY_LIVEKIT_OPTION]:
            supported = ", ".join(_FIELD_BY_LIVEKIT_OPTION)
            raise AuthorError(
                f"turn_handling cannot set {unknown[0]}; use TurnHandling(...), or: {supported}"
            )
        return cls(**{_FIELD_BY_LIVEKIT_OPTION[name]: value for name, value in flattened.items()})
