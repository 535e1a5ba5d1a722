"""LLM requests whose replies the caller never hears: intent checks, routing checks and the call summary."""

from collections.abc import Sequence
from dataclasses import dataclass

from livekit.agents import llm

from hookflash.dialog.always_rules import is_plain_answer
from hookflash.dialog.rules import get_intents
from hookflash.graph.agent import Agent
from hookflash.graph.app import Limits
from hookflash.graph.errors import ProviderError
from hookflash.graph.fields import MASK
from hookflash.session.core.activation import Activation
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.history import ChatHistory, is_dialogue
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.user_turns import UserTurn
from hookflash.session.generation.llm import stream_completion
from hookflash.session.generation.request import LLMRequest

_INTENT_INSTRUCTIONS = "Which of these fits the caller's last message? Answer with its name alone, or none."
_INTENT_HISTORY_ITEMS = 6
_SUMMARY_INSTRUCTIONS = (
    "Summarise this call for the person who is about to take it over, in two or three plain sentences: "
    "what the caller wants, what has been done and what is left."
)
_MAX_QUOTED_TURNS = 3
_MIN_REQUEST_WORDS = 4
_MAX_QUOTE_LENGTH = 200


@dataclass(frozen=True)
class Completion:
    text: str
    tool_calls: list[llm.FunctionToolCall]


@dataclass(frozen=True, kw_only=True)
class AuxiliaryLLM:
    limits: Limits
    models: ModelResolver
    history: ChatHistory
    contexts: DialogContextFactory
    masker: SensitiveValueMasker
    events: EventBus

    async def get_completion(self, request: LLMRequest) -> Completion | None:
        """Return None if the agent has no text LLM, or if it fails."""
        chunks: list[str] = []
        try:
            if (model := self.models.get_text_llm(request.agent)) is None:
                return None
            tool_calls = await stream_completion(model, request, chunks.append, self.limits.model_timeout)
        except ProviderError as error:
            self.events.report_error("llm", error)
            return None
        return Completion("".join(chunks).strip(), tool_calls)

    async def check_llm_intents(self, activation: Activation, turn: UserTurn) -> dict[str, bool]:
        """Return the LLM's verdict on the intents that have `decide="llm"`, by name.

        An intent without a verdict is matched locally. The LLM can reject an intent only if it was sent the
        whole turn and answered "none".
        """
        dialog_state = activation.dialog_state
        context = self.contexts.create_context(dialog_state)
        intents = [
            intent for intent in get_intents(activation.agent, context.always) if intent.decide == "llm"
        ]
        if not intents or turn.is_dtmf or not context.has_llm or turn.masked_text == MASK:
            return {}
        if await is_plain_answer(turn.text, intents, dialog_state, context):
            return {}
        instructions = "\n".join(
            [_INTENT_INSTRUCTIONS, *(f"{intent.name}: {intent.description}" for intent in intents)]
        )
        messages = list(
            filter(is_dialogue, self.history.get_llm_items(activation.view, _INTENT_HISTORY_ITEMS))
        )
        completion = await self.get_completion(_build_plain_request(activation.agent, instructions, messages))
        answer = completion.text.strip(" .\"'`").lower() if completion else ""
        last_text = (
            messages[-1].text_content if messages and isinstance(messages[-1], llm.ChatMessage) else None
        )
        if answer == "none" and last_text == turn.text:
            return {intent.name: False for intent in intents}
        return {intent.name: True for intent in intents if intent.name.lower() == answer}

    async def summarize_call(self, active: Activation) -> str:
        """Use the view of `active`, so that its LLM is sent nothing that a history policy excluded."""
        items = self.history.get_llm_items(active.view, self.limits.context_items)
        completion = await self.get_completion(
            _build_plain_request(active.agent, _SUMMARY_INSTRUCTIONS, items)
        )
        if completion is not None and completion.text:
            return self.masker.mask_text(completion.text)
        return _summarize_without_llm(self.history.items)


def _build_plain_request(agent: Agent, instructions: str, items: Sequence[llm.ChatItem]) -> LLMRequest:
    return LLMRequest(agent, instructions, items, "", llm.ToolContext([]))


def _summarize_without_llm(items: Sequence[llm.ChatItem]) -> str:
    texts = [
        item.text_content or "" for item in items if isinstance(item, llm.ChatMessage) and item.role == "user"
    ]
    requests = [
        text for text in texts if MASK not in text and len(text.split()) >= _MIN_REQUEST_WORDS
    ] or texts
    if len(requests) > _MAX_QUOTED_TURNS:
        requests = [requests[0], *requests[1 - _MAX_QUOTED_TURNS :]]
    quotes = " ".join(f'"{text[:_MAX_QUOTE_LENGTH]}"' for text in requests)
    summary = f"The caller said: {quotes}" if quotes else "The caller has not said anything yet."
    tool_names = [
        item.name for item in items if isinstance(item, llm.FunctionCallOutput) and not item.is_error
    ]
    if not tool_names:
        return summary
    return f"{summary} Done so far: {', '.join(dict.fromkeys(tool_names)).replace('_', ' ')}."
