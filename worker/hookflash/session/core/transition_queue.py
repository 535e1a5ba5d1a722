"""Validates and queues transitions, and gives every handoff exactly one outcome."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from hookflash.graph.agent import Agent
from hookflash.graph.errors import HandoffCycleError, HandoffError
from hookflash.graph.events import HandoffCompletedEvent, HandoffEvent, Outcome
from hookflash.graph.history import History
from hookflash.graph.payloads import validate_payload
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.phases import Phase, PhaseMachine
from hookflash.session.core.transitions import HandoffRequest, StartRequest, Transition
from hookflash.session.core.user_code import get_current_user_code
from hookflash.session.core.user_state import UserState
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import StateCondition, now

_MAX_HOPS_PER_TURN = 32


@dataclass(eq=False, kw_only=True)
class TransitionQueue:
    max_depth: int
    phases: PhaseMachine
    stack: ActivationStack
    user_state: UserState
    playout: PlayoutQueue
    events: EventBus
    changes: StateCondition
    _queue: deque[Transition] = field(init=False, default_factory=deque)
    _unresolved: list[HandoffRequest] = field(init=False, default_factory=list)
    _hops: list[tuple[str, str]] = field(init=False, default_factory=list)
    """The source and target of each handoff since the caller's last turn."""

    @property
    def has_pending(self) -> bool:
        return bool(self._queue)

    @property
    def has_unresolved_handoff(self) -> bool:
        return bool(self._unresolved)

    @property
    def has_waiting_hard_swap(self) -> bool:
        return any(request.is_hard and request.entered is None for request in self._unresolved)

    @property
    def is_agent_working(self) -> bool:
        """A transition is queued or running, or the active agent's turn loop is busy."""
        turn_loop = self.stack.active.turn_loop
        is_turn_running = turn_loop is not None and turn_loop.is_busy
        return self.phases.phase is Phase.SWAPPING or self.has_pending or is_turn_running

    def can_take_turn(self, activation: Activation) -> bool:
        return self.phases.phase is Phase.ACTIVE and self.stack.active is activation and not self._queue

    def validate_handoff(self, request: HandoffRequest) -> None:
        """Report and raise `HandoffError` if `request` cannot be executed."""
        target, schema = request.target, request.route.schema if request.route else None
        try:
            request.payload = validate_payload(request.payload, target.name, schema, target.accepts)
            self.user_state.check_entry(target)
            if request.come_back:
                self.check_depth(target)
            self._check_cycle(request)
        except HandoffError as error:
            self.refuse_handoff(request, "rejected", error)
            raise

    def check_depth(self, child: Agent) -> None:
        if self.stack.depth >= self.max_depth:
            raise HandoffError(f"{child.name} would be nested more than {self.max_depth} deep")

    def refuse_handoff(
        self, request: HandoffRequest, outcome: Outcome, error: Exception | None = None
    ) -> None:
        self._open_handoff(request)
        if error is not None:
            self.events.report_error("handoff", error)
        self.resolve_handoff(request, outcome, error)

    def submit_start(self, request: StartRequest) -> None:
        """Queue `request` ahead of any handoff that was requested while the call was opening."""
        self._queue.appendleft(request)

    def submit_hard_swap(
        self, target: Agent, payload: Any = None, history: History | None = None
    ) -> HandoffRequest:
        request = HandoffRequest(target=target, origin=None, payload=payload, history=history)
        self.validate_handoff(request)
        self.submit_transition(request)
        return request

    def submit_transition(self, transition: Transition) -> None:
        if isinstance(transition, HandoffRequest):
            if self.phases.is_closing or (transition.is_hard and not self.phases.accepts_transitions):
                error = HandoffError(f"the call is {self.phases.phase.name.lower()}")
                self.refuse_handoff(transition, "rejected", error)
                return
            if transition.is_hard:
                self._supersede_pending_work()
            self._open_handoff(transition)
        self._queue.append(transition)
        self.changes.notify()

    def requeue_transition(self, transition: Transition) -> None:
        """Queue a transition that was already submitted, and that a hold deferred."""
        self._queue.append(transition)
        self.changes.notify()

    def peek_transition(self) -> Transition:
        """The transition stays queued while it is executed, so that no agent takes a turn meanwhile."""
        return self._queue[0]

    def pop_transition(self) -> None:
        self._queue.popleft()

    def record_hop(self, source_name: str, target_name: str) -> None:
        self._hops.append((source_name, target_name))

    def reset_cycle_detection(self) -> None:
        self._hops.clear()

    def record_entry(self, request: HandoffRequest, activation: Activation) -> None:
        request.entered = activation

    def resolve_handoff(
        self, request: HandoffRequest, outcome: Outcome, error: Exception | None = None
    ) -> None:
        if request.outcome is not None:
            return
        request.outcome, request.error = outcome, error
        self._unresolved.remove(request)
        duration_ms = round(1000 * (now() - request.requested_at))
        self.events.emit_event(HandoffCompletedEvent(request.target.name, outcome, duration_ms))
        self.changes.notify()

    def resolve_entry(self, activation: Activation, outcome: Outcome, error: Exception | None = None) -> None:
        """Resolve the handoff that entered `activation`, if it is still unresolved."""
        for request in list(self._unresolved):
            if request.entered is activation:
                self.resolve_handoff(request, outcome, error)

    def abandon_transitions(self) -> None:
        self._queue.clear()
        self._supersede_handoffs()

    def _check_cycle(self, request: HandoffRequest) -> None:
        hop = self.stack.active.agent.name, request.target.name
        is_repeated = hop in self._hops and request.result is None
        is_external = request.is_hard and get_current_user_code() is None
        if (is_repeated or len(self._hops) >= _MAX_HOPS_PER_TURN) and not is_external:
            raise HandoffCycleError([*(source for source, _ in self._hops), *hop])

    def _supersede_pending_work(self) -> None:
        self._supersede_handoffs()
        self.playout.interrupt(lambda _: True)
        self.stack.active.cancel_entry_task()
        if get_current_user_code() is None:
            self.reset_cycle_detection()

    def _supersede_handoffs(self) -> None:
        for request in list(self._unresolved):
            self.resolve_handoff(request, "superseded")

    def _open_handoff(self, request: HandoffRequest) -> None:
        request.requested_at = now()
        self._unresolved.append(request)
        source_name = (request.origin or self.stack.active).agent.name
        self.events.emit_event(
            HandoffEvent(
                source_name, request.target.name, "hard" if request.is_hard else "graceful", request.come_back
            )
        )
