"""The state of a session that runs as a delegate: nobody hears it, and it sees only its input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class DelegateRun:
    expected_fields: Sequence[str] = ()
    """The fields that the parent will read from the result."""
    depth: int = 0
    """The number of children and delegates that it is nested in."""
    result: dict[str, Any] | None = None
    failure: str | None = None

    def set_result(self, fields: Mapping[str, Any]) -> None:
        self.result, self.failure = dict(fields), None

    def set_failure(self, reason: str) -> None:
        self.failure = reason
