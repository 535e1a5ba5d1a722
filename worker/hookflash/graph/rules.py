"""Declarations of the four rule types: `Escalate`, `Handoff`, `Delegate` and `Complete`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from hookflash.graph.history import History, HistoryMode
from hookflash.graph.intents import Intent
from hookflash.graph.source_location import Declaration

if TYPE_CHECKING:
    from pydantic import BaseModel

    from hookflash.graph.agent import Agent

Target: TypeAlias = "Agent | str"
When: TypeAlias = str | Callable[[Any], bool]
"""An ABL condition, or a function of the variables in scope."""


def get_target_name(target: Target) -> str:
    return target if isinstance(target, str) else target.name


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule(Declaration):
    """Fires when `when` and `intent` are both satisfied. An omitted one is ignored."""

    when: When | None = None
    intent: Intent | str | None = None

    @property
    def intent_name(self) -> str | None:
        return self.intent.name if isinstance(self.intent, Intent) else self.intent


@dataclass(frozen=True, eq=False, kw_only=True)
class OnFailure(Declaration):
    """The parent's action when a child or delegate fails: `respond`, then at most one other option."""

    respond: str | None = None
    then: Target | None = None
    escalate: str | bool | None = None
    """The name of a queue, or True for the app's first queue."""
    end: bool = False


@dataclass(frozen=True, eq=False)
class Handoff(Rule):
    """A route to another agent. With neither `when` nor `intent`, only an LLM can take it."""

    to: Target
    _: KW_ONLY
    announce: str | None = None
    priority: int = 0
    """The lowest is tried first."""
    pass_fields: Sequence[str] = ()
    summary: str | None = None
    history: History | HistoryMode | None = None
    come_back: bool = False
    on_return: Literal["continue", "resume_intent"] = "continue"
    map: Mapping[str, str] = field(default_factory=dict)
    """Maps a field of the child to a variable of the parent."""
    on_failure: OnFailure | str | None = None
    schema: type[BaseModel] | None = None
    tool_name: str | None = None
    tool_description: str | None = None
    on_handoff: Callable[..., Any] | None = None
    """`(ctx, payload)`, sync or async. Runs after validation and before the active agent changes."""
    input_filter: Callable[[list[Any]], list[Any]] | None = None
    """Takes and returns the chat items that the history policy selected."""
    timeout: float | None = None

    def __post_init__(self) -> None:
        self._freeze_sequences("pass_fields")


@dataclass(frozen=True, eq=False)
class Delegate(Rule):
    """A background subtask. All matching delegates run concurrently, once per distinct input."""

    to: Target
    _: KW_ONLY
    input: Mapping[str, str] = field(default_factory=dict)
    """Maps a field of the delegate to a variable path of the parent."""
    returns: Mapping[str, str] = field(default_factory=dict)
    """Maps a field of the delegate to a variable of the parent."""
    timeout: float = 10.0
    on_failure: OnFailure | str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Escalate(Rule):
    """A route to a human agent. With neither `when` nor `intent`, only an LLM can take it."""

    queue: str = "default"
    reason: str = ""
    priority: int = 0
    """The lowest is answered first."""
    skills: Sequence[str] = ()
    announce: str | None = None
    then: Target | None = None
    """The agent that becomes active when the human agent leaves. If None, the call ends."""

    def __post_init__(self) -> None:
        self._freeze_sequences("skills")


@dataclass(frozen=True, eq=False, kw_only=True)
class Complete(Rule):
    """Ends an agent's work. With neither `when` nor `intent`, once every required field is set."""

    call: Any = None
    """A function tool. Its arguments are the variables of the same names."""
    respond: str | None = None
    """A template; `result` is what the tool returned, and a mapping's keys become fields."""
    on_error: str | None = None
    """A template; `error` is the message of the tool's `ToolError`."""
    retry: Sequence[str] = ()
    """Fields to prompt for again when the tool fails, up to their `max_retries`."""
    then: Target | None = None
    step: str | None = None
    """The name of the step of the same agent to continue with."""

    def __post_init__(self) -> None:
        self._freeze_sequences("retry")
