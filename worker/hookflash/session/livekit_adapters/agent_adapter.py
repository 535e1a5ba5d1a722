"""Runs an instance of a livekit `Agent` subclass as one activation."""

import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import dataclass, replace
from typing import Any

from livekit import agents, rtc
from livekit.agents import llm
from livekit.agents.utils import is_given

from hookflash.graph.agent import Agent
from hookflash.livekit_compat.agent_binding import bind_agent
from hookflash.session.agent_api.context import AgentContext
from hookflash.session.core.activation import Activation
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.livekit_adapters.session_adapter import SessionAdapterFactory
from hookflash.session.livekit_adapters.wrapping import check_supported
from hookflash.speech.tts_client import TTSClient
from hookflash.tasks import TaskSet, maybe_await


class LiveKitAgentAdapter:
    def __init__(self, declared: Agent) -> None:
        assert declared.wraps is not None
        self.instance: agents.Agent = declared.wraps()
        self.agent_class = type(self.instance)
        check_supported(self.agent_class)
        self._declared = declared
        models = {kind: getattr(self.instance, kind) for kind in ("stt", "llm", "tts", "vad")}
        has_turn_hook = self.agent_class.on_user_turn_completed is not agents.Agent.on_user_turn_completed
        self.agent = replace(
            declared,
            on_enter=self._run_on_enter,
            on_exit=self._run_on_exit,
            on_user_turn_completed=self._run_turn_hook if has_turn_hook else declared.on_user_turn_completed,
            **{kind: model for kind, model in models.items() if is_given(model) and model is not None},
        )

    @property
    def has_tts_node(self) -> bool:
        return self.agent_class.tts_node is not agents.Agent.tts_node

    async def stream_tts_node(self, text: str, _timeout: float) -> AsyncGenerator[rtc.AudioFrame, None]:
        async def stream_text() -> AsyncIterator[str]:
            yield text

        frames = await maybe_await(self.instance.tts_node(stream_text(), agents.ModelSettings()))
        if frames is not None:
            async for frame in frames:
                yield frame

    async def _run_on_enter(self, context: AgentContext) -> None:
        await self.agent_class.on_enter(self.instance)
        await _run_declared_hook(self._declared.on_enter, context)

    async def _run_on_exit(self, context: AgentContext) -> None:
        await self.agent_class.on_exit(self.instance)
        await _run_declared_hook(self._declared.on_exit, context)

    async def _run_turn_hook(self, context: AgentContext, message: llm.ChatMessage) -> None:
        turn_context = context.history
        turn_context.items[:] = [item for item in turn_context.items if item.id != message.id]
        known_ids = {item.id for item in turn_context.items}
        await self.instance.on_user_turn_completed(turn_context, message)
        for item in turn_context.items:
            if item.id not in known_ids and isinstance(item, llm.ChatMessage):
                context.add_context(item.text_content or "")
        await _run_declared_hook(self._declared.on_user_turn_completed, context, message)


def instantiate_livekit_agent(activation: Activation) -> None:
    """Create the instance, if the agent of `activation` wraps a livekit agent."""
    if activation.agent.wraps is not None:
        activation.attach_agent_adapter(LiveKitAgentAdapter(activation.agent))


@dataclass(frozen=True, kw_only=True)
class LiveKitAgentBinder:
    has_audio: bool
    session_adapters: SessionAdapterFactory
    models: ModelResolver
    tasks: TaskSet

    async def bind_instance(self, activation: Activation) -> None:
        """Connect the livekit agent of `activation`, if it has one, to this call."""
        adapter = activation.agent_adapter
        if not isinstance(adapter, LiveKitAgentAdapter):
            return
        session = self.session_adapters.get_adapter(activation)
        bind_agent(adapter.instance, adapter.agent_class, session, lambda: session.history)
        if adapter.has_tts_node and self.has_audio and not self.models.has_custom_tts_client(adapter.agent):
            adapter.instance.update_options(
                stt=None, llm=None, vad=None, tts=self.models.get_tts(adapter.agent)
            )
            self.tasks.on_close(session.stop_agent)
            await session.start_agent(adapter.instance)
            self.models.set_custom_tts_client(adapter.agent, TTSClient(adapter.stream_tts_node, uuid.uuid4()))


async def _run_declared_hook(hook: Callable[..., Any] | None, *arguments: Any) -> None:
    if hook is not None:
        await maybe_await(hook(*arguments))
