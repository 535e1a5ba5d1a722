"""Moves an agent to another of its steps."""

from hookflash.graph.events import StepEvent
from hookflash.session.core.activation import Activation
from hookflash.session.core.event_bus import EventBus


def go_to_step(activation: Activation, name: str, events: EventBus) -> None:
    if activation.dialog_state.enter_step(name):
        events.emit_event(StepEvent(activation.agent.name, name))
