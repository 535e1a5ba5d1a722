"""A scripted LLM that reports unexpected requests and unused steps."""

from __future__ import annotations

import asyncio
import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, APIConnectionError, APIConnectOptions, llm, utils


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    delay: float | None = None
    """Seconds before the first token. Overrides the model's `delay`."""
    fail: bool = False
    """Raise a connection error after the text."""

    def __add__(self, other: Reply) -> Reply:
        """Return a reply with the text and the tool calls of both operands."""
        return Reply(f"{self.text} {other.text}".strip(), self.calls + other.calls, self.delay, other.fail)


def tool_call(name: str, /, **arguments: Any) -> Reply:
    return Reply(calls=[(name, arguments)])


@dataclass(frozen=True)
class Prompt:
    """The chat items and tool names of one LLM request."""

    items: list[llm.ChatItem]
    tools: list[str]

    @property
    def instructions(self) -> str:
        return "\n".join(self.said_by("system"))

    def said_by(self, role: str) -> list[str]:
        return [
            item.text_content or "" for item in self.items if item.type == "message" and item.role == role
        ]

    @property
    def outputs(self) -> list[str]:
        return [item.output for item in self.items if item.type == "function_call_output"]

    @property
    def everything(self) -> str:
        return "\n".join(
            item.model_dump_json(include={"content", "output", "arguments"}) for item in self.items
        )


Step = str | Reply | Callable[[Prompt], str | Reply]


class ScriptedLLM(llm.LLM[Any]):
    """Each request consumes the next of `steps`. `otherwise` answers requests after the last step."""

    def __init__(
        self, *steps: Step, otherwise: Step | None = None, delay: float = 0.3, word_delay: float = 0.02
    ) -> None:
        super().__init__()
        self.steps = deque(steps)
        self.otherwise = otherwise
        self.delay = delay
        self.word_delay = word_delay
        self.prompts: list[Prompt] = []
        self._unexpected_prompts: list[Prompt] = []

    def chat(
        self,
        *,
        chat_ctx: llm.ChatContext,
        tools: list[llm.Tool] | None = None,
        conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS,
        **_: Any,
    ) -> llm.LLMStream:
        prompt = Prompt(list(chat_ctx.items), [tool.id for tool in tools or ()])
        self.prompts.append(prompt)
        step = self.steps.popleft() if self.steps else self.otherwise
        if step is None:
            self._unexpected_prompts.append(prompt)
            step = "Unexpected."
        reply = step(prompt) if callable(step) else step
        stream = _ScriptedLLMStream(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)
        stream.script, stream.reply = self, Reply(reply) if isinstance(reply, str) else reply
        return stream

    def faults(self) -> list[str]:
        unexpected = [
            f"unexpected LLM request after {prompt.said_by('user')[-1:]}"
            for prompt in self._unexpected_prompts
        ]
        return unexpected + [f"unused LLM step: {step!r}" for step in self.steps]


class _ScriptedLLMStream(llm.LLMStream):
    script: ScriptedLLM
    reply: Reply

    async def _run(self) -> None:
        reply, request_id = self.reply, utils.shortuuid()

        def send_delta(**delta: Any) -> None:
            self._event_ch.send_nowait(
                llm.ChatChunk(id=request_id, delta=llm.ChoiceDelta(role="assistant", **delta))
            )

        await asyncio.sleep(self.script.delay if reply.delay is None else reply.delay)
        words = reply.text.split()
        for word in words:
            send_delta(content=f"{word} ")
            await asyncio.sleep(self.script.word_delay)
        if reply.fail:
            raise APIConnectionError("scripted failure")
        for name, arguments in reply.calls:
            call_id = utils.shortuuid("call_")
            send_delta(
                tool_calls=[llm.FunctionToolCall(name=name, arguments=json.dumps(arguments), call_id=call_id)]
            )
        item_count = len(self.chat_ctx.items)
        usage = llm.CompletionUsage(
            prompt_tokens=item_count, completion_tokens=len(words), total_tokens=item_count + len(words)
        )
        self._event_ch.send_nowait(llm.ChatChunk(id=request_id, usage=usage))
