"""Application-level configuration that all agents share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hookflash.graph.agent import Agent, Hook, ModelSpec
from hookflash.graph.history import History, HistoryMode
from hookflash.graph.opening_hours import Holiday, OpeningHours
from hookflash.graph.phrases import Phrases
from hookflash.graph.queues import Queue
from hookflash.graph.rules import Escalate, Handoff, OnFailure, Target
from hookflash.graph.source_location import Declaration
from hookflash.graph.turn_handling import TurnHandling

if TYPE_CHECKING:
    from pydantic import BaseModel


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on one call. Times are in seconds."""

    hook_timeout: float = 10.0
    tool_timeout: float = 30.0
    close_timeout: float = 5.0
    """Maximum time that closing a call waits for running tools."""
    model_timeout: float = 6.0
    """Maximum time without LLM output before the request is retried."""
    filler_after: float = 2.5
    max_depth: int = 10
    max_tool_rounds: int = 8
    context_items: int = 80
    """Maximum number of recent history items in an LLM request."""
    failures_to_escalate: int = 3


@dataclass(frozen=True, eq=False)
class App(Declaration):
    entry: Target | None = None
    _: KW_ONLY
    agents: Sequence[Agent] = ()
    """Agents that routes reference by name, or that outbound calls start with."""
    state: type[BaseModel] | Mapping[str, Any] | None = None
    userdata: Callable[[], Any] | None = None
    """Called once per call. It may be async, or return an async context manager."""
    on_call_start: Hook | None = None
    always: Sequence[Escalate | Handoff] = ()
    history: History | HistoryMode = "full"

    stt: ModelSpec | None = None
    llm: ModelSpec | None = None
    tts: ModelSpec | None = None
    vad: ModelSpec | None = None
    turn_handling: TurnHandling = field(default_factory=TurnHandling)
    limits: Limits = field(default_factory=Limits)
    phrases: Phrases = field(default_factory=Phrases)

    numbers: Mapping[str, Target] = field(default_factory=dict)
    """Maps a dialed number to its entry agent."""
    destinations: Mapping[str, str] = field(default_factory=dict)
    """Maps a destination name to its phone number or SIP URI."""
    allowed_prefixes: Sequence[str] = ()
    queues: Sequence[Queue] = ()
    hours: Mapping[str, str] | None = None
    holidays: Sequence[Holiday] = ()
    """Days on which `is_open` is false and the queues are closed."""
    timezone: str = "UTC"
    region: str = "US"
    """The region for parsing phone numbers that have no country code."""
    redact: Callable[[str], str] | None = None
    """Applied to all text before it is stored."""

    def __post_init__(self) -> None:
        self._freeze_sequences("agents", "always", "allowed_prefixes", "queues", "holidays")
        object.__setattr__(self, "turn_handling", TurnHandling.of(self.turn_handling))
        self.get_opening_hours()  # raises for invalid `hours` or `holidays`

    def get_opening_hours(self, queue_name: str | None = None) -> OpeningHours:
        """Return the hours of the queue `queue_name`, or the app's if no such queue is declared."""
        return self._opening_hours.get(queue_name) or self._opening_hours[None]

    def get_failure_queue(self, plan: OnFailure) -> str | None:
        """Return the name of the queue that `plan` escalates to, or None if it does not escalate."""
        if plan.escalate is True:
            return self.queues[0].name if self.queues else Escalate.queue
        return plan.escalate or None

    @cached_property
    def _opening_hours(self) -> dict[str | None, OpeningHours]:
        hours_by_queue: dict[str | None, OpeningHours] = {None: OpeningHours(self.hours, self.holidays)}
        for queue in self.queues:
            hours_by_queue[queue.name] = OpeningHours(
                self.hours if queue.hours is None else queue.hours,
                self.holidays if queue.holidays is None else queue.holidays,
            )
        return hours_by_queue
