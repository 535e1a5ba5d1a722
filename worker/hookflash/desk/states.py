"""The call control state machine: which party handles the caller, and the valid transitions. No I/O."""

from typing import Literal

from hookflash.desk.errors import ActionConflictError

CallControlState = Literal["agent", "waiting", "connecting", "human", "callback"]
CallControlEvent = Literal["escalate", "accept", "take_over", "connect", "requeue", "give_up", "hand_back"]
CallbackReason = Literal["closed", "nobody_on_duty", "wait_limit", "asked"]

TRANSITIONS: dict[tuple[CallControlState, CallControlEvent], CallControlState] = {
    ("agent", "escalate"): "waiting",
    ("agent", "take_over"): "human",
    ("waiting", "accept"): "connecting",
    ("waiting", "give_up"): "callback",
    ("waiting", "hand_back"): "agent",
    ("connecting", "connect"): "human",
    ("connecting", "requeue"): "waiting",
    ("connecting", "hand_back"): "agent",
    ("human", "take_over"): "human",
    ("human", "requeue"): "waiting",
    ("human", "hand_back"): "agent",
    ("callback", "take_over"): "human",
    ("callback", "hand_back"): "agent",
}

ON_HOLD_STATES: frozenset[CallControlState] = frozenset({"waiting", "connecting"})
"""The states in which the caller is on hold for a human agent."""

STATE_DESCRIPTIONS: dict[CallControlState, str] = {
    "agent": "the caller is with the AI",
    "waiting": "the caller is waiting in a queue",
    "connecting": "somebody has already accepted this call",
    "human": "a person already has this call",
    "callback": "the caller is being offered a callback",
}


def validate_transition(state: CallControlState, event: CallControlEvent) -> None:
    """Raise `ActionConflictError` if `event` is not valid in `state`."""
    if (state, event) not in TRANSITIONS:
        raise ActionConflictError(f"cannot {event.replace('_', ' ')}: {STATE_DESCRIPTIONS[state]}")


def get_next_state(state: CallControlState, event: CallControlEvent) -> CallControlState:
    validate_transition(state, event)
    return TRANSITIONS[state, event]
