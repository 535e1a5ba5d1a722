"""The requests that the transition queue holds."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from hookflash.graph.agent import Agent
from hookflash.graph.events import Outcome
from hookflash.graph.history import History
from hookflash.graph.rules import Handoff
from hookflash.session.core.activation import Activation, TurnReading
from hookflash.session.core.escalation import EscalationOptions
from hookflash.session.core.user_turns import UserTurn


@dataclass(eq=False, kw_only=True)
class HandoffRequest:
    target: Agent
    origin: Activation | None
    """The requester, which must still be active when the request is executed. None for a hard swap."""
    payload: Any = None
    passed_fields: dict[str, Any] = field(default_factory=dict)
    history: History | None = None
    summary: str | None = None
    announce: str | None = None
    come_back: bool = False
    route: Handoff | None = None
    intent: str | None = None
    """The intent that `route` acted on."""
    turn: UserTurn | None = None
    """The turn that caused it, from which the target takes values that it has not asked for yet."""
    returns: str | None = None
    result: asyncio.Future[Any] | None = None
    is_by_llm: bool = False
    is_hand_back: bool = False

    # Only `TransitionQueue` writes these.
    requested_at: float = 0.0
    entered: Activation | None = None
    outcome: Outcome | None = None
    error: Exception | None = None

    @property
    def is_hard(self) -> bool:
        return self.origin is None

    @property
    def timeout(self) -> float | None:
        return self.route.timeout if self.route else None


@dataclass(frozen=True)
class ReturnRequest:
    """A child returns the caller to its parent, with its result or the reason why it has none."""

    origin: Activation
    failure: str | None = None


@dataclass(frozen=True)
class FallbackRequest:
    """An agent whose models failed before it was heard returns the caller to the previous agent."""

    origin: Activation
    error: Exception


@dataclass(frozen=True)
class RerouteRequest:
    """A false ending caused a handoff, and the turn's reader must read the whole turn again."""

    origin: Activation
    reading: TurnReading


@dataclass(frozen=True)
class EscalationRequest:
    origin: Activation
    options: EscalationOptions
    announce: str | None = None


@dataclass(frozen=True)
class TransferRequest:
    origin: Activation
    destination: str
    address: str
    announce: str | None = None


@dataclass(frozen=True)
class HangupRequest:
    origin: Activation
    reason: str
    goodbye: str | None = None


@dataclass(frozen=True)
class HoldRequest:
    origin: None = None


@dataclass(frozen=True)
class StartRequest:
    """Enters the first activations of a call: its entry agent, or a resumed stack."""

    activations: list[Activation]
    origin: None = None


CallControlRequest = EscalationRequest | TransferRequest | HangupRequest | HoldRequest
Transition = (
    StartRequest | HandoffRequest | ReturnRequest | FallbackRequest | RerouteRequest | CallControlRequest
)
