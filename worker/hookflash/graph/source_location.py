"""Records the source location of each declaration, for diagnostics."""

import sys
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SourceLocation:
    file: str
    line: int


def _get_declaration_location() -> SourceLocation:
    frame = sys._getframe(2)  # skip the dataclass's generated __init__
    return SourceLocation(frame.f_code.co_filename, frame.f_lineno)


@dataclass(frozen=True, eq=False)
class Declaration:
    """Base class of declarations. Immutable and compared by identity, so calls can share an instance."""

    source: SourceLocation = field(default_factory=_get_declaration_location, kw_only=True, repr=False)

    def _freeze_sequences(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
