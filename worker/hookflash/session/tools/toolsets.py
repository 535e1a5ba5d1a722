"""Sets up toolsets, such as MCP servers. Each belongs to an `Agent`, so it is set up once for all calls."""

import asyncio
from typing import Any
from weakref import WeakKeyDictionary

from livekit.agents.llm import Toolset

from hookflash.graph.agent import Agent

_setup_tasks: WeakKeyDictionary[Toolset, asyncio.Task[Any]] = WeakKeyDictionary()


async def set_up_toolsets(agent: Agent) -> None:
    for tool in (*agent.tools, *(tool for step in agent.steps for tool in step.tools)):
        if not isinstance(tool, Toolset):
            continue
        if tool not in _setup_tasks or _has_failed(_setup_tasks[tool]):
            _setup_tasks[tool] = asyncio.create_task(tool.setup())
        await asyncio.shield(_setup_tasks[tool])


def _has_failed(task: asyncio.Task[Any]) -> bool:
    return task.done() and (task.cancelled() or task.exception() is not None)
