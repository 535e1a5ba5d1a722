"""Runs a livekit `Agent` instance that no livekit session has started."""

from collections.abc import Callable
from typing import Any

from livekit import agents
from livekit.agents import llm

from hookflash.graph.errors import AuthorError

AGENT_TASK_REPLACEMENT = "write `await context(run).ask(child_agent)`"
_AGENT_TASK_ERROR_TEXT = "should only be awaited inside tool_functions"


def bind_agent(
    instance: agents.Agent,
    agent_class: type[agents.Agent],
    session: agents.AgentSession[Any],
    get_history: Callable[[], llm.ChatContext],
) -> None:
    """Make `instance.session` and `instance.chat_ctx` refer to a hookflash call.

    Both are read-only properties, so the instance's class is replaced with a subclass of `agent_class`.
    Its `on_enter` and `on_exit` do nothing, because hookflash runs those of `agent_class` itself.
    """

    async def skip_hook(_: agents.Agent) -> None: ...

    members = {
        "session": property(lambda _: session),
        "chat_ctx": property(lambda _: get_history()),
        "on_enter": skip_hook,
        "on_exit": skip_hook,
    }
    instance.__class__ = type(agent_class.__name__, (agent_class,), members)


def translate_agent_task_error(error: BaseException) -> BaseException:
    """Replace livekit's error for an awaited `AgentTask`, whose advice does not apply in hookflash."""
    if isinstance(error, RuntimeError) and _AGENT_TASK_ERROR_TEXT in str(error):
        return AuthorError(f"an AgentTask cannot be awaited; {AGENT_TASK_REPLACEMENT}")
    return error
