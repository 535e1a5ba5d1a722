"""The parameters of a request for a human agent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hookflash.graph.rules import Target


@dataclass(frozen=True)
class EscalationOptions:
    queue: str = "default"
    reason: str = ""
    priority: int = 0
    skills: Sequence[str] = ()
    then: Target | None = None
    saved: SavedEscalation | None = None
    """Set if the caller has reconnected, and this continues their earlier escalation."""


@dataclass(frozen=True)
class SavedEscalation:
    """An escalation as JSON data in a checkpoint."""

    metadata: dict[str, Any]
    fields: dict[str, Any]
    """Conversation data, which the store may redact or remove."""

    def to_options(self) -> EscalationOptions:
        metadata, reason = self.metadata, self.fields.get("reason", "")
        return EscalationOptions(
            metadata["queue"], reason, metadata["priority"], metadata["skills"], metadata["then"], saved=self
        )
