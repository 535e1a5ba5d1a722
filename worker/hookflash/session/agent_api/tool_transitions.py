"""Builds and validates the transitions that tools request."""

from dataclasses import dataclass, replace
from typing import Any

from hookflash.graph.destinations import resolve_destination
from hookflash.graph.graph import Graph
from hookflash.graph.rules import Target
from hookflash.session.core.activation import Activation
from hookflash.session.core.escalation import EscalationOptions
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import (
    EscalationRequest,
    HandoffRequest,
    HangupRequest,
    TransferRequest,
)
from hookflash.session.core.user_turns import UserTurnQueue


@dataclass(frozen=True, kw_only=True)
class ToolTransitionFactory:
    graph: Graph
    transitions: TransitionQueue
    turns: UserTurnQueue
    masker: SensitiveValueMasker
    renderer: TemplateRenderer

    def create_handoff(self, origin: Activation, target: Target, **options: Any) -> HandoffRequest:
        """`options` are fields of `HandoffRequest`."""
        request = HandoffRequest(
            target=self.graph.resolve(target),
            origin=origin,
            turn=self.turns.last_turn,
            is_by_llm=True,
            **options,
        )
        self.transitions.validate_handoff(request)
        return request

    def create_escalation(
        self, origin: Activation, options: EscalationOptions, announce: str | None
    ) -> EscalationRequest:
        return EscalationRequest(
            origin, replace(options, reason=self.masker.mask_text(options.reason)), announce
        )

    def create_transfer(self, origin: Activation, destination: str, announce: str | None) -> TransferRequest:
        return TransferRequest(
            origin, destination, resolve_destination(self.graph.app, destination), announce
        )

    def create_hangup(self, origin: Activation) -> HangupRequest:
        goodbye = None if origin.has_spoken else self.renderer.render(self.renderer.phrases.goodbye, origin)
        return HangupRequest(origin, "agent_ended", goodbye)
