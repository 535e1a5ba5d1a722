"""Decides whether a handoff that a false ending caused must be undone."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from livekit.agents import llm

from hookflash.dialog.backchannels import is_interjection
from hookflash.dialog.decisions import decide
from hookflash.dialog.intents import classify_intent
from hookflash.dialog.nlu import interpret_turn
from hookflash.dialog.rules import get_intents
from hookflash.graph.rules import Escalate, Handoff, get_target_name
from hookflash.session.core.activation import TurnReading
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.history import HistoryView
from hookflash.session.core.user_turns import UserTurn
from hookflash.session.generation.auxiliary import AuxiliaryLLM
from hookflash.session.generation.request import RequestBuilder


@dataclass(frozen=True, kw_only=True)
class RerouteChecker:
    stack: ActivationStack
    contexts: DialogContextFactory
    requests: RequestBuilder
    auxiliary_llm: AuxiliaryLLM

    async def needs_rerouting(self, reading: TurnReading, continuation: UserTurn) -> bool:
        """Whether the agent that read the first part would route the whole turn elsewhere."""
        router, activations = reading.reader, self.stack.activations
        has_awaited_child = any(activation.link and activation.link.result for activation in activations)
        can_return = (router in activations or router.link is None) and not has_awaited_child
        if reading.target_name is None or not can_return or is_interjection(continuation.text):
            return False
        dialog_state = reading.state_before.copy()
        context = self.contexts.create_context(dialog_state)
        await interpret_turn(f"{reading.text} {continuation.text}", dialog_state, context)
        match decide(dialog_state, context):
            case Handoff(to=target):
                return get_target_name(target) != reading.target_name
            case Escalate():
                return True
        if reading.tool_calls:
            return await self._llm_chooses_other_tool(reading, continuation)
        if dialog_state.ambiguous_intents:
            last_part = await classify_intent(
                continuation.text, get_intents(dialog_state.agent, context.always)
            )
            return last_part.name not in (None, reading.intent)
        return False

    async def _llm_chooses_other_tool(self, reading: TurnReading, continuation: UserTurn) -> bool:
        router = reading.reader
        view = HistoryView(
            [*router.view.items[: reading.history_length], *reading.later_messages, continuation.message]
        )
        request = self.requests.build_request(
            replace(router, dialog_state=reading.state_before.copy(), view=view)
        )
        first_choices = _get_choices(reading.tool_calls)
        if len(request.tools.function_tools) <= 1 and all(len(choice) == 1 for choice in first_choices):
            return False
        completion = await self.auxiliary_llm.get_completion(request)
        choices = _get_choices(completion.tool_calls) if completion else set()
        return bool(choices) and not choices & first_choices


def _get_choices(tool_calls: Sequence[llm.FunctionToolCall]) -> set[tuple[str, ...]]:
    """Return each tool's name with its one-word arguments, which may name a target. Free text varies."""
    choices = set()
    for tool_call in tool_calls:
        keywords: list[str] = []
        with suppress(ValueError, AttributeError):
            arguments = json.loads(tool_call.arguments).values()
            keywords = sorted(value for value in arguments if isinstance(value, str) and " " not in value)
        choices.add((tool_call.name, *keywords))
    return choices
