"""Collects a callback number by speech, DTMF or text, with the dialog engine and no LLM or tool."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from hookflash.desk.conference.prompt_player import PromptPlayer
from hookflash.desk.conference.transcript import publish_utterance
from hookflash.desk.escalation.callback_input import CallbackInput, CallerTurn
from hookflash.desk.states import CallbackReason
from hookflash.dialog.context import DialogContext
from hookflash.dialog.dtmf_entry import get_inter_digit_timeout
from hookflash.dialog.field_prompts import build_field_prompt
from hookflash.dialog.nlu import interpret_turn
from hookflash.dialog.state import DialogState
from hookflash.dialog.values import extract_values
from hookflash.graph.agent import Agent
from hookflash.graph.events import UserEvent
from hookflash.graph.fields import Gather
from hookflash.session.agent_session import AgentSession

MAX_OFFER_ATTEMPTS = 2
MAX_NUMBER_ATTEMPTS = 3
MAX_TIMEOUTS = 2
MAX_TURNS = 16
"""Bounds the turns that use no attempt, such as fragments of a number and requests to wait."""
SPEECH_ANSWER_TIMEOUT_SECONDS = 8.0
TEXT_ANSWER_TIMEOUT_SECONDS = 120.0


class CallbackDialog:
    """`before_turn` is awaited before each turn is interpreted.

    `on_progress` gets the answers so far, from which `collect_number` can continue after a reconnect.
    """

    def __init__(
        self,
        session: AgentSession,
        prompts: PromptPlayer,
        before_turn: Callable[[], Awaitable[None]],
        on_progress: Callable[[dict[str, Any]], None],
    ) -> None:
        app, phrases, has_audio = session.graph.app, prompts.phrases, session.line.has_audio
        self._session = session
        self._prompts = prompts
        self._before_turn = before_turn
        self._on_progress = on_progress
        self._has_audio = has_audio
        self._context = DialogContext(
            {}, session.caller, datetime.now(ZoneInfo(app.timezone)), app.region, has_llm=False, always=()
        )
        offer = phrases.offer_callback if has_audio else phrases.offer_callback_typed
        question = phrases.ask_number if has_audio else phrases.ask_number_typed
        self._offer_field = Gather("answer", offer, type="yes_no")
        self._number_field = Gather("number", question, type="phone", confirm=phrases.confirm_number)
        self._state = _begin_form(self._offer_field)
        self._input = CallbackInput(
            lambda keys: get_inter_digit_timeout(
                keys, self._state, self._context, app.turn_handling.key_timeout
            )
        )

    def handle_text(self, text: str) -> None:
        if text.strip():
            publish_utterance(self._session, UserEvent(text, via="speech" if self._has_audio else "text"))
            self._input.add_text(text)

    def handle_key(self, key: str) -> None:
        self._input.add_key(key)

    async def collect_number(self, reason: CallbackReason, progress: Mapping[str, Any]) -> str | None:
        """Return the number to call back, or None if the caller declines or gives no valid answer."""
        number_state: DialogState | None = _begin_form(self._number_field, progress.get("number"))
        try:
            if reason != "asked" and not progress.get("accepted"):
                await self._prompts.play_prompt(getattr(self._prompts.phrases, reason))
                number_state = await self._offer_callback()
            return await self._ask_for_number(number_state) if number_state else None
        finally:
            self._input.cancel_key_timer()

    async def _offer_callback(self) -> DialogState | None:
        """Return the state of the number's form if the caller accepts. Giving a number also accepts."""
        async with aclosing(self._iter_turns(self._offer_field, MAX_OFFER_ATTEMPTS)) as turns:
            async for turn in turns:
                number_state = _begin_form(self._number_field)
                if not turn.is_dtmf:
                    await interpret_turn(turn.text, number_state, self._context)
                if number_state.unconfirmed or number_state.partial:
                    return number_state
        return _begin_form(self._number_field) if self._state.fields.get(self._offer_field.name) else None

    async def _ask_for_number(self, state: DialogState) -> str | None:
        """A number is read back unless it was keyed or typed in answer to the question."""
        field, self._state = self._number_field, state
        self._report_progress()
        caller_id = extract_values(self._session.caller.number or "", [], field, self._context.locale)
        if caller_id.values and not (state.unconfirmed or state.partial):
            return str(caller_id.values[field.name])
        async with aclosing(self._iter_turns(field, MAX_NUMBER_ATTEMPTS)) as turns:
            async for turn in turns:
                self._report_progress()
                is_exact = turn.is_dtmf or not self._has_audio
                if is_exact and field.name in state.unconfirmed and state.no_match is None:
                    return str(state.unconfirmed[field.name])
        return state.fields.get(field.name)

    def _report_progress(self) -> None:
        self._on_progress({"accepted": True, "number": self._state.unconfirmed.get(self._number_field.name)})

    async def _iter_turns(self, field: Gather, max_attempts: int) -> AsyncGenerator[CallerTurn]:
        """Prompt for `field`, and yield each turn after it is interpreted, until the form ends."""
        state, timeout_count = self._state, 0
        for _ in range(MAX_TURNS):
            attempt_count = state.retries[field.name] + timeout_count
            is_finished = field.name in state.fields or state.exit_requests
            if is_finished or attempt_count >= max_attempts or timeout_count >= MAX_TIMEOUTS:
                return
            state.await_field(field)
            is_early = self._input.has_input
            if not await self._prompt_until_input(field):
                timeout_count += 1
                state.clear_no_match()
                continue
            turn = await self._input.take_turn()
            if turn.is_dtmf:
                publish_utterance(self._session, UserEvent(turn.text, via="keys"))
            await self._before_turn()
            await interpret_turn(
                turn.text, state, self._context, is_dtmf=turn.is_dtmf, can_confirm=not is_early
            )
            yield turn

    async def _prompt_until_input(self, field: Gather) -> bool:
        """Play the prompt for `field`, and return whether a turn began before the no-input timeout."""
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._play_prompt(field)),
                group.create_task(self._input.wait_for_input()),
            ]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
        self._prompts.stop_playout()
        return self._input.has_input

    async def _play_prompt(self, field: Gather) -> None:
        """Return at the no-input timeout, or immediately if synthesis failed."""
        template, variables = build_field_prompt(
            field, self._state, self._session.graph.app.phrases, self._context.locale
        )
        if await self._prompts.play_prompt(template, **variables):
            await asyncio.sleep(
                SPEECH_ANSWER_TIMEOUT_SECONDS if self._has_audio else TEXT_ANSWER_TIMEOUT_SECONDS
            )


def _begin_form(field: Gather, unconfirmed_value: Any = None) -> DialogState:
    unconfirmed = {} if unconfirmed_value is None else {field.name: unconfirmed_value}
    state = DialogState(Agent("callback", gather=[field]), unconfirmed=unconfirmed)
    state.await_field(field)
    return state
