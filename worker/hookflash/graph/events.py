"""Call events. The JSON form has an `event` key and camelCase field names."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal

from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

Outcome = Literal["success", "rejected", "superseded", "error", "timeout"]

# JSON keys whose values are project identifiers or measurements. Other keys may contain conversation text.
EVENT_METADATA_KEYS = frozenset(
    {
        *("event", "agent", "from", "to", "name", "step", "queue", "model", "when", "mappedFields"),
        *("kind", "outcome", "status", "via", "source", "human", "user", "why", "destination"),
        *("interrupted", "returnExpected", "matched", "success", "isError"),
        *("durationMs", "totalMs", "listenMs", "thinkMs", "voiceMs", "waitMs"),
        *("inputTokens", "outputTokens", "characters", "audioSeconds"),
    }
)


def get_json_key(attribute_name: str) -> str:
    return to_camel(attribute_name.rstrip("_"))


@dataclass(frozen=True)
class Event:
    event: ClassVar[str]

    def to_json(self) -> dict[str, Any]:
        values = {get_json_key(f.name): getattr(self, f.name) for f in fields(self)}
        return {"event": self.event, **to_jsonable_python(values, fallback=str)}


@dataclass(frozen=True)
class UserEvent(Event):
    event = "user"
    text: str
    via: Literal["speech", "text", "keys"] = "speech"


@dataclass(frozen=True)
class SayEvent(Event):
    """Emitted when playout of an agent message ends. `text` is the part that was played."""

    event = "say"
    text: str
    agent: str
    interrupted: bool = False


@dataclass(frozen=True)
class HandoffEvent(Event):
    event = "handoff"
    from_: str
    to: str
    kind: Literal["graceful", "hard"]
    return_expected: bool = False


@dataclass(frozen=True)
class HandoffCompletedEvent(Event):
    event = "handoff_completed"
    to: str
    outcome: Outcome
    duration_ms: int


@dataclass(frozen=True)
class ConditionCheckEvent(Event):
    event = "handoff_condition_check"
    to: str
    when: str
    matched: bool


@dataclass(frozen=True)
class ReturnEvent(Event):
    """A child agent returned control to its parent."""

    event = "handoff_return_handler"
    from_: str
    to: str
    mapped_fields: list[str]
    success: bool = True


@dataclass(frozen=True)
class AgentEvent(Event):
    """The active agent changed, for any reason."""

    event = "agent"
    agent: str


@dataclass(frozen=True)
class DelegateStartEvent(Event):
    event = "delegate_start"
    from_: str
    to: str


@dataclass(frozen=True)
class DelegateCompleteEvent(Event):
    event = "delegate_complete"
    to: str
    outcome: Outcome
    duration_ms: int


@dataclass(frozen=True)
class StepEvent(Event):
    event = "step"
    agent: str
    step: str


@dataclass(frozen=True)
class ToolEvent(Event):
    event = "tool"
    agent: str
    name: str
    arguments: Any
    output: str
    is_error: bool
    duration_ms: int


@dataclass(frozen=True)
class FieldEvent(Event):
    event = "field"
    agent: str
    name: str
    value: Any


@dataclass(frozen=True)
class EscalationEvent(Event):
    """The session emits `requested` and `failed`; the desk emits the other statuses."""

    event = "escalation"
    status: str
    queue: str
    reason: str = ""
    detail: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class TransferEvent(Event):
    """A cold transfer ended."""

    event = "transfer"
    to: str
    outcome: str


@dataclass(frozen=True)
class TimingEvent(Event):
    """Breakdown of the latency from the end of a user turn to the first audio of the reply."""

    event = "timing"
    agent: str
    total_ms: int
    listen_ms: int
    """End of speech to the committed transcript."""
    think_ms: int
    """Committed transcript to the first reply text: rules, tools and the LLM."""
    voice_ms: int
    """First reply text to the first audio."""


@dataclass(frozen=True)
class UsageEvent(Event):
    """One provider request, whether or not its result was used."""

    event = "usage"
    agent: str
    kind: Literal["stt", "llm", "tts"]
    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    characters: int = 0
    audio_seconds: float = 0.0


@dataclass(frozen=True)
class ErrorEvent(Event):
    event = "error"
    source: Literal["hook", "tool", "llm", "stt", "tts", "handoff", "rule", "desk", "store", "session"]
    message: str
    agent: str = ""


@dataclass(frozen=True)
class CloseEvent(Event):
    event = "close"
    reason: str
