"""Messages that workers and consoles exchange. The field names, in camelCase, are the JSON keys."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from hookflash.desk.states import CallControlState

NameString = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
TextString = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]
ActionType = Literal[
    "describe", "accept", "listen", "whisper", "note", "barge", "take_over",
    "leave", "say", "swap", "hand_back", "end",
]  # fmt: skip


class ApiModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


class CallSummary(ApiModel):
    """A live call as the dashboard lists it. The live API and the database call this a card."""

    id: str
    worker: str
    line: str
    audio: bool
    number: str | None
    name: str | None
    dialled: str | None
    started_at: float
    agent: str
    state: CallControlState = "agent"
    queue: str | None = None
    reason: str = ""
    priority: int = 0
    skills: list[str] = Field(default_factory=list)
    queued_at: float | None = None
    ringing: str | None = None
    human: str | None = None
    supervisors: list[dict[str, str]] = Field(default_factory=list)


class Availability(ApiModel):
    """The skills of an on-duty human agent and the queues that they serve. Empty `queues` means all."""

    skills: list[NameString] = Field(default_factory=list, max_length=50)
    queues: list[NameString] = Field(default_factory=list, max_length=50)

    def can_accept(self, queue_name: str | None, required_skills: list[str]) -> bool:
        return (not self.queues or queue_name in self.queues) and set(required_skills) <= set(self.skills)


class ActionArguments(ApiModel):
    """The request body of an action."""

    model_config = ConfigDict(extra="forbid")

    text: TextString = ""
    note: TextString | None = None
    agent: NameString | None = None
    after: int = Field(default=0, ge=0)


class Action(ApiModel):
    """A request to act on one call. The sending node has already authenticated `user`."""

    verb: ActionType
    user: str
    supervisor: bool = False
    duty: Availability = Availability()
    arguments: ActionArguments = ActionArguments()
