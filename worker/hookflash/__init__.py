"""Real-time voice agents whose handoffs never lose a word."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from hookflash.graph.agent import Agent, Step
from hookflash.graph.app import App, Limits
from hookflash.graph.calls import Caller
from hookflash.graph.desk_phrases import DeskPhrases
from hookflash.graph.errors import (
    AuthorError,
    HandoffCycleError,
    HandoffError,
    HandoffValidationError,
    HookError,
    HookflashError,
    ProviderError,
    SubtaskError,
)
from hookflash.graph.fields import Gather, Memory
from hookflash.graph.history import History
from hookflash.graph.intents import Intent
from hookflash.graph.phrases import Phrases
from hookflash.graph.queues import Queue
from hookflash.graph.rules import Complete, Delegate, Escalate, Handoff, OnFailure
from hookflash.graph.turn_handling import TurnHandling

# onnxruntime reads this when it is first imported, and would otherwise call home.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from livekit.agents import RunContext, ToolError

    from hookflash.session.agent_api.context import AgentContext
    from hookflash.session.agent_session import AgentSession
    from hookflash.session.headless import HandoffResult, run_agent, run_agent_sync
    from hookflash.session.livekit_adapters.wrapping import from_livekit
    from hookflash.session.tools.api import (
        context,
        end_call,
        function_tool,
        request_escalation,
        request_handoff,
        request_transfer,
    )

# Importing livekit takes seconds, which `--help` and checks of ABL projects need not wait for.
_LAZY = {
    "RunContext": "livekit.agents",
    "ToolError": "livekit.agents",
    "AgentContext": "hookflash.session.agent_api.context",
    "AgentSession": "hookflash.session.agent_session",
    "HandoffResult": "hookflash.session.headless",
    "run_agent": "hookflash.session.headless",
    "run_agent_sync": "hookflash.session.headless",
    "from_livekit": "hookflash.session.livekit_adapters.wrapping",
    "context": "hookflash.session.tools.api",
    "end_call": "hookflash.session.tools.api",
    "function_tool": "hookflash.session.tools.api",
    "request_escalation": "hookflash.session.tools.api",
    "request_handoff": "hookflash.session.tools.api",
    "request_transfer": "hookflash.session.tools.api",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'hookflash' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


__all__ = [
    "Agent", "AgentContext", "AgentSession", "App", "AuthorError", "Caller", "Complete", "Delegate",
    "DeskPhrases", "Escalate", "Gather", "Handoff", "HandoffCycleError", "HandoffError", "HandoffResult",
    "HandoffValidationError", "History", "HookError", "HookflashError", "Intent", "Limits", "Memory",
    "OnFailure", "Phrases", "ProviderError", "Queue", "RunContext", "Step", "SubtaskError", "ToolError",
    "TurnHandling", "context", "end_call", "from_livekit", "function_tool", "request_escalation",
    "request_handoff", "request_transfer", "run_agent", "run_agent_sync",
]  # fmt: skip
