"""One reply from an LLM, synthesized as it streams. Nothing is played or run until the reply is used."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from livekit.agents import APIConnectOptions, llm

from hookflash.graph.errors import ProviderError
from hookflash.providers.retry import call_with_retries
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.generation.request import LLMRequest
from hookflash.session.media.agent_output import SpeechSynthesizer
from hookflash.speech.segment import SpeechSegment
from hookflash.tasks import TaskSet, now

_CONTINUE_INSTRUCTIONS = "Your reply was cut off there. Go on from that point, and repeat nothing."


class Generation(ABC):
    def __init__(self, request: LLMRequest, tasks: TaskSet) -> None:
        self.request = request
        self.segment = SpeechSegment(request.agent.name)
        self.tool_calls: list[llm.FunctionToolCall] = []
        self.error: ProviderError | None = None
        self.first_output = asyncio.Event()
        """Set at the first text, or at the end of a reply that has none."""
        self._task = tasks.spawn(self._run())
        self._task.add_done_callback(lambda _: self.first_output.set())
        self.segment.add_finish_callback(self._cancel_if_interrupted)

    def discard(self) -> None:
        self.segment.finish("", interrupted=True)

    async def wait(self) -> None:
        await asyncio.wait([self._task])

    @abstractmethod
    async def _generate(self) -> list[llm.FunctionToolCall]:
        """Write the reply to `segment`, and return its tool calls."""

    async def _run(self) -> None:
        try:
            self.tool_calls = await self._generate()
        except ProviderError as error:
            self.error = error
            self.segment.close()

    def _cancel_if_interrupted(self) -> None:
        if self.segment.interrupted:
            self._task.cancel()


class LLMGeneration(Generation):
    def __init__(
        self,
        request: LLMRequest,
        timeout: float,
        models: ModelResolver,
        synthesizer: SpeechSynthesizer,
        tasks: TaskSet,
    ) -> None:
        self._timeout = timeout
        self._models = models
        self._synthesizer = synthesizer
        super().__init__(request, tasks)

    async def _generate(self) -> list[llm.FunctionToolCall]:
        model = self._models.get_llm(self.request.agent)
        assert isinstance(model, llm.LLM)
        synthesis = self._synthesizer.start_synthesis(self.request.agent, self.segment, is_fixed=False)

        def write_text(text: str) -> None:
            synthesis.write(text)
            self.first_output.set()

        try:
            return await stream_completion(model, self.request, write_text, self._timeout)
        except ProviderError as error:
            self.error = error  # the text so far is still spoken
            return []
        finally:
            synthesis.end()


async def stream_completion(
    model: llm.LLM[Any], request: LLMRequest, write_text: Callable[[str], None], timeout: float
) -> list[llm.FunctionToolCall]:
    """Stream a reply to `write_text`. A retry continues the text, where livekit's own would repeat it."""
    options = APIConnectOptions(max_retry=0, timeout=timeout)
    streamed_text = ""

    def append_text(text: str) -> None:
        nonlocal streamed_text
        streamed_text += text
        write_text(text)

    async def send_request(_attempt_index: int) -> list[llm.FunctionToolCall]:
        chat_context = request.build_chat_context(*_build_continuation_items(streamed_text))
        tool_calls: list[llm.FunctionToolCall] = []
        try:
            stream = model.chat(chat_ctx=chat_context, tools=request.tools.flatten(), conn_options=options)
            async with stream, asyncio.timeout(timeout) as deadline:
                async for chunk in stream:
                    deadline.reschedule(now() + timeout)
                    if chunk.delta is None:
                        continue
                    tool_calls += chunk.delta.tool_calls
                    if chunk.delta.content:
                        append_text(chunk.delta.content)
        except Exception:
            if streamed_text and not streamed_text.endswith(" "):
                append_text(" ")
            raise
        return tool_calls

    return await call_with_retries(send_request, f"the LLM of {request.agent.name}")


def _build_continuation_items(streamed_text: str) -> list[llm.ChatItem]:
    if not streamed_text:
        return []
    return [
        llm.ChatMessage(role="assistant", content=[streamed_text]),
        llm.ChatMessage(role="system", content=[_CONTINUE_INSTRUCTIONS]),
    ]
