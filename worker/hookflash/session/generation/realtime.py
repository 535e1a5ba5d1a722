"""Replies from speech-to-speech models. hookflash still does endpointing, so rules and masking apply."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from livekit.agents import llm

from hookflash.audio.frames import convert_frames_to_pcm, create_audio_frame
from hookflash.providers.retry import call_with_retries
from hookflash.session.core.activation import Activation
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.generation.llm import Generation
from hookflash.session.generation.request import LLMRequest
from hookflash.tasks import TaskSet, now


@dataclass(eq=False, kw_only=True)
class RealtimeConnection:
    """One activation's connection, so that no other agent's history is ever sent on it."""

    activation: Activation
    models: ModelResolver
    tasks: TaskSet
    _session: llm.RealtimeSession[Any] | None = field(init=False, default=None)
    _close_session: Callable[[], object] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        self.activation.add_exit_callback(self.close)

    def get_session(self) -> llm.RealtimeSession[Any]:
        if self._session is None:
            model = self.models.get_llm(self.activation.agent)
            assert isinstance(model, llm.RealtimeModel)
            self._session = model.session(turn_detection_disabled=True)
            self.models.cache.watch_usage(self._session, model.model)
            self._close_session = self.tasks.on_close(self._session.aclose)
        return self._session

    def close(self) -> None:
        """The next `get_session` opens a new session."""
        if self._close_session is not None:
            self._close_session()
        self._session = self._close_session = None


class RealtimeGeneration(Generation):
    def __init__(
        self,
        request: LLMRequest,
        timeout: float,
        *,
        has_audio: bool,
        connection: RealtimeConnection,
        models: ModelResolver,
        turns: UserTurnQueue,
        tasks: TaskSet,
    ) -> None:
        self._timeout = timeout
        self._has_audio = has_audio
        self._connection = connection
        self._models = models
        self._turns = turns
        super().__init__(request, tasks)
        if not models.get_turn_handling(request.agent).allow_interruptions:
            self.segment.disallow_interruptions()

    async def _generate(self) -> list[llm.FunctionToolCall]:
        tool_calls = await call_with_retries(
            self._send_request,
            f"the realtime model of {self.request.agent.name}",
            can_retry=lambda: not (self.segment.text or self.segment.audio),
        )
        self.segment.close()
        return tool_calls

    async def _send_request(self, _attempt_index: int) -> list[llm.FunctionToolCall]:
        try:
            return await self._request_reply(self._connection.get_session())
        except Exception:
            self._connection.close()
            raise

    async def _request_reply(self, session: llm.RealtimeSession[Any]) -> list[llm.FunctionToolCall]:
        try:
            async with asyncio.timeout(self._timeout) as deadline:
                await self._update_session(session)
                reply = await session.generate_reply()
                async for message in reply.message_stream:
                    await self._receive_message(message, deadline)
                return [
                    llm.FunctionToolCall(name=call.name, arguments=call.arguments, call_id=call.call_id)
                    async for call in reply.function_stream
                ]
        except asyncio.CancelledError:
            session.interrupt()
            raise

    async def _update_session(self, session: llm.RealtimeSession[Any]) -> None:
        """Send the history as text, and the turn to answer as audio unless it has a masked value."""
        request, turn = self.request, self._turns.last_turn
        items = list(request.items)
        is_unmasked = turn is not None and turn.message.text_content == turn.text
        audio = turn.audio if turn and is_unmasked and items and items[-1].id == turn.message.id else b""
        await session.update_instructions(f"{request.system_prompt}\n\n{request.reply_instructions}".strip())
        await session.update_tools(request.tools.flatten())
        await session.update_chat_ctx(llm.ChatContext(items[:-1] if audio else items))
        if audio:
            session.push_audio(create_audio_frame(audio))
            session.commit_audio()

    async def _receive_message(self, message: llm.MessageGeneration, deadline: asyncio.Timeout) -> None:
        segment = self.segment
        has_own_audio = "audio" in await message.modalities

        async def receive_text() -> None:
            async for text in message.text_stream:
                segment.append_text(text)

        async with asyncio.TaskGroup() as group:
            group.create_task(receive_text())
            async for pcm in convert_frames_to_pcm(message.audio_stream):
                deadline.reschedule(now() + self._timeout)
                if self._has_audio:
                    segment.append_audio(pcm)
        if self._has_audio and not has_own_audio:
            deadline.reschedule(None)
            tts_client = self._models.get_tts_client(self.request.agent)
            await tts_client.synthesize(segment.text, segment.append_audio, cached=False)
