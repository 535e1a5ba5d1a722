"""Declares a livekit `Agent` subclass as a hookflash `Agent`."""

from collections.abc import Callable
from typing import Any

from livekit import agents
from livekit.agents.utils.misc import camel_to_snake_case

from hookflash.graph.agent import Agent
from hookflash.graph.errors import AuthorError
from hookflash.livekit_compat.agent_binding import AGENT_TASK_REPLACEMENT

_UNSUPPORTED_NODE_REPLACEMENTS = {
    "stt_node": "give the agent its own `stt`",
    "llm_node": "give the agent its own `llm`, or add context in `on_user_turn_completed`",
    "transcription_node": "subscribe to `say` events",
    "realtime_audio_output_node": "wrap the line",
}


def from_livekit(factory: Callable[[], agents.Agent], name: str | None = None, **declared: Any) -> Agent:
    """`factory` is the subclass, or a function that returns an instance. `declared` is fields of `Agent`."""
    if isinstance(factory, type):
        check_supported(factory)
    name = name or camel_to_snake_case(getattr(factory, "__name__", "agent"))
    return Agent(name, wraps=factory, **declared)


def wrap_if_livekit_agent(target: Any) -> Any:
    return from_livekit(lambda: target, target.id) if isinstance(target, agents.Agent) else target


def check_supported(agent_class: type) -> None:
    if issubclass(agent_class, agents.AgentTask):
        raise AuthorError(f"{agent_class.__name__} is an AgentTask; {AGENT_TASK_REPLACEMENT}")
    for node, replacement in _UNSUPPORTED_NODE_REPLACEMENTS.items():
        if getattr(agent_class, node) is not getattr(agents.Agent, node):
            raise AuthorError(f"{agent_class.__name__}.{node} would never be called; {replacement}")
