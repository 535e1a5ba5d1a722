"""Agent declarations: the immutable configuration that all calls share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from hookflash.graph.fields import Gather, Memory
from hookflash.graph.intents import Intent
from hookflash.graph.rules import Complete, Delegate, Escalate, Handoff, Target
from hookflash.graph.source_location import Declaration
from hookflash.graph.turn_handling import TurnHandling

if TYPE_CHECKING:
    from pydantic import BaseModel

ModelSpec: TypeAlias = "str | Callable[[], Any] | Sequence[str | Callable[[], Any]]"
"""`provider/model[:voice]`, a factory of a livekit model, or a list of those as fallbacks."""

Hook: TypeAlias = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Step(Declaration):
    """One stage of an agent. While it is active, its tools, fields and rules are added to the agent's."""

    name: str
    instructions: str = ""
    _: KW_ONLY
    tools: Sequence[Any] = ()
    gather: Sequence[Gather] = ()
    handoffs: Sequence[Handoff] = ()
    complete: Sequence[Complete] = ()

    def __post_init__(self) -> None:
        self._freeze_sequences("tools", "gather", "handoffs", "complete")


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Declaration):
    name: str
    instructions: str = ""
    _: KW_ONLY
    description: str = ""
    role: Literal["router", "orchestrator", "specialist"] | None = None

    greeting: str | None = None
    """Template of the first message."""
    opening: str | None = None
    """LLM instructions for generating the first message."""
    fallback: str | None = None
    """Message spoken when no rule matches and there is no LLM."""

    tools: Sequence[Any] = ()
    transfers: Sequence[Target] = ()
    """The agents that this agent's tools and hooks may hand off to."""
    steps: Sequence[Step] = ()
    intents: Sequence[Intent] = ()
    gather: Sequence[Gather] = ()
    memory: Sequence[Memory] = ()

    escalations: Sequence[Escalate] = ()
    handoffs: Sequence[Handoff] = ()
    delegates: Sequence[Delegate] = ()
    complete: Sequence[Complete] = ()

    accepts: type[BaseModel] | None = None
    returns: type[BaseModel] | None = None
    """The type of the result when this agent is awaited as a child or a delegate."""
    requires: str | None = None
    """A key of the call's state that must be true before this agent is entered."""

    stt: ModelSpec | None = None
    llm: ModelSpec | None = None
    tts: ModelSpec | None = None
    vad: ModelSpec | None = None
    turn_handling: TurnHandling | None = None
    tts_text_transforms: Sequence[Callable[..., Any]] = ()
    """Each maps an async iterable of text to another. The output goes only to the TTS."""

    on_enter: Hook | None = None
    on_exit: Hook | None = None
    on_user_turn_completed: Hook | None = None
    wraps: Callable[[], Any] | None = None
    """Set by `from_livekit`."""

    def __post_init__(self) -> None:
        self._freeze_sequences("tools", "transfers", "steps", "intents", "gather", "memory")
        self._freeze_sequences("escalations", "handoffs", "delegates", "complete", "tts_text_transforms")
        if self.turn_handling is not None:
            object.__setattr__(self, "turn_handling", TurnHandling.of(self.turn_handling))

    def __repr__(self) -> str:
        return f"Agent({self.name!r})"
