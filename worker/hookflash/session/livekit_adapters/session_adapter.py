"""The livekit `AgentSession` that tools see as `run.session`, and wrapped agents as `self.session`."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import Any

from livekit.agents import llm

from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph
from hookflash.livekit_compat.detached_session import DetachedAgentSession
from hookflash.session.agent_api.speech_requests import SpeechRequests
from hookflash.session.core.activation import Activation
from hookflash.session.core.history import create_chat_context
from hookflash.session.core.protocols import RequestClose
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import HangupRequest
from hookflash.session.core.user_state import UserState
from hookflash.session.livekit_adapters.wrapping import wrap_if_livekit_agent
from hookflash.speech.playout import PlayoutQueue


@dataclass(frozen=True, kw_only=True)
class SessionAdapterFactory:
    """Holds the parts that a `LiveKitSessionAdapter` forwards to."""

    graph: Graph
    user_state: UserState
    speech: SpeechRequests
    playout: PlayoutQueue
    transitions: TransitionQueue
    request_close: RequestClose

    def get_adapter(self, activation: Activation) -> LiveKitSessionAdapter:
        return activation.get_or_create_resource(
            LiveKitSessionAdapter, lambda: LiveKitSessionAdapter(self, activation)
        )


class LiveKitSessionAdapter(DetachedAgentSession):
    def __init__(self, parts: SessionAdapterFactory, activation: Activation) -> None:
        super().__init__()
        self._parts = parts
        self._activation = activation

    @property
    def userdata(self) -> Any:
        return self._parts.user_state.userdata

    @userdata.setter
    def userdata(self, value: Any) -> None:
        self._parts.user_state.set_userdata(value)

    @property
    def history(self) -> llm.ChatContext:
        return create_chat_context(self._activation.view.items)

    @property
    def current_agent(self) -> Any:
        adapter = self._activation.agent_adapter
        return adapter.instance if adapter else self._activation.agent

    def say(self, text: Any, *, allow_interruptions: Any = True, **unsupported: Any) -> Any:
        unsupported.pop("add_to_chat_ctx", None)  # the history holds everything that was played
        if unsupported or not isinstance(text, str):
            raise AuthorError("session.say takes a string here; use `await ctx.say(text)`")
        return self._parts.speech.queue_text(
            self._activation, text, interruptible=allow_interruptions is not False
        )

    def generate_reply(self, *, instructions: Any = "", user_input: Any = "", **_: Any) -> Any:
        prompt = f"Reply as if the caller had said: {user_input}" if user_input else ""
        return self._parts.speech.queue_reply(self._activation, f"{instructions or ''} {prompt}".strip())

    def update_agent(self, agent: Any) -> None:
        self._parts.transitions.submit_hard_swap(self._parts.graph.resolve(wrap_if_livekit_agent(agent)))

    def interrupt(self, *, force: bool = False) -> asyncio.Future[None]:
        self._parts.playout.interrupt(lambda segment: force or segment.interruptible)
        done = asyncio.get_running_loop().create_future()
        done.set_result(None)
        return done

    def shutdown(self, *, drain: bool = True) -> None:
        if drain:
            self._parts.transitions.submit_transition(HangupRequest(self._activation, "agent_ended"))
        else:
            self._parts.request_close("agent_ended")

    async def aclose(self) -> None:
        self.shutdown(drain=False)
