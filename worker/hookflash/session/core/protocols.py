"""The interfaces through which lower layers of `session` call higher ones."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from livekit import agents
from livekit.agents import llm

from hookflash.graph.agent import Agent
from hookflash.graph.calls import Caller
from hookflash.graph.events import Event, Outcome
from hookflash.graph.history import History, HistoryMode
from hookflash.graph.rules import Target
from hookflash.session.core.speech_handle import SpeechHandle

TranscriptKind = Literal["interim", "provisional"]
RequestClose = Callable[[str], None]
"""Starts closing the session, with the reason."""


class SessionHandle(Protocol):
    """An `AgentSession`, as hooks and tools use it."""

    id: str

    @property
    def agent(self) -> Agent: ...

    @property
    def caller(self) -> Caller: ...

    @property
    def state(self) -> Any: ...

    @property
    def userdata(self) -> Any: ...

    @property
    def history(self) -> llm.ChatContext: ...

    @property
    def path(self) -> list[str]: ...

    @property
    def fields(self) -> dict[str, Any]: ...

    @property
    def closed(self) -> bool: ...

    def subscribe(self, callback: Callable[[Event], None]) -> Callable[[], None]: ...

    def say(self, text: str) -> SpeechHandle: ...

    async def update_agent(
        self, agent: Target, *, payload: Any = None, history: History | HistoryMode | None = None
    ) -> Outcome | None: ...

    async def run(self) -> None: ...

    def close_soon(self, reason: str) -> None: ...

    async def aclose(self, reason: str = "closed") -> None: ...


class TurnLoopHandle(Protocol):
    @property
    def is_busy(self) -> bool: ...

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def start_requested_replies(self) -> None: ...


class AgentAdapter(Protocol):
    """The instance of a wrapped livekit agent, and the `Agent` that forwards to it."""

    instance: agents.Agent
    agent: Agent


class TranscriptSpeculator(Protocol):
    def speculate(self, text: str, kind: TranscriptKind) -> None: ...

    async def has_early_tool_call(self) -> bool: ...

    def discard_generations(self) -> None: ...
