"""The diagnostic type, and helpers that build its message."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from hookflash.graph.errors import AuthorError
from hookflash.graph.source_location import SourceLocation

Severity = Literal["error", "warning"]
_MAX_LISTED_NAMES = 12


@dataclass(frozen=True)
class Diagnostic:
    code: str
    severity: Severity
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.severity} {self.code}: {self.message}"


class ProjectError(AuthorError):
    """A project cannot be loaded, or has diagnostics of severity `error`."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n".join(map(str, diagnostics)))
        self.diagnostics = diagnostics


def create_error(code: str, source: SourceLocation, message: str) -> Diagnostic:
    return Diagnostic(code, "error", source.file, source.line, message)


def create_warning(code: str, source: SourceLocation, message: str) -> Diagnostic:
    return Diagnostic(code, "warning", source.file, source.line, message)


def find_closest_name(name: str, known_names: Iterable[str]) -> str | None:
    by_lowercase = {candidate.lower(): candidate for candidate in known_names}
    matches = get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.8)
    return by_lowercase[matches[0]] if matches else None


def format_suggestion(name: str, known_names: Iterable[str]) -> str:
    """Return a message suffix with the closest match for `name`, or else a short list of `known_names`."""
    names = sorted(known_names)
    if match := find_closest_name(name, names):
        return f" (did you mean {match}?)"
    return f" (known: {', '.join(names)})" if 0 < len(names) <= _MAX_LISTED_NAMES else ""
