"""Reads a user turn into an activation's dialog state, together with any part that it continues."""

import re
from dataclasses import dataclass, replace

from livekit.agents.llm import StopResponse

from hookflash.dialog.nlu import fill_unprompted_fields, interpret_turn
from hookflash.dialog.repairs import is_parent_repair
from hookflash.dialog.reply_policy import TurnTrigger
from hookflash.dialog.rules import get_trigger_intents
from hookflash.graph.fields import FREE_TEXT_KINDS
from hookflash.session.agent_api.context import AgentContextFactory
from hookflash.session.core.activation import Activation, TurnReading
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.field_recorder import FieldRecorder
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import RerouteRequest, ReturnRequest
from hookflash.session.core.user_code import UserCodeRunner
from hookflash.session.core.user_turns import UserTurn, UserTurnQueue
from hookflash.session.generation.auxiliary import AuxiliaryLLM
from hookflash.session.turn.false_endings import RerouteChecker
from hookflash.session.turn.prompter import Prompter

_REFUSAL = re.compile(r"\W*(?:no|nope)\b", re.IGNORECASE)
_KINDS_MATCHING_ANY_TEXT = (*FREE_TEXT_KINDS, "yes_no")


@dataclass(frozen=True, kw_only=True)
class TurnReader:
    turns: UserTurnQueue
    transitions: TransitionQueue
    contexts: DialogContextFactory
    field_recorder: FieldRecorder
    reroute_checker: RerouteChecker
    auxiliary_llm: AuxiliaryLLM
    user_code: UserCodeRunner
    agent_contexts: AgentContextFactory

    async def read_turn(self, activation: Activation, prompter: Prompter, turn: UserTurn) -> bool | None:
        """Return whether `turn` answered the question or set a field, or None if it was not read."""
        is_refusal = activation.dialog_state.is_reading_back and _REFUSAL.match(turn.text)
        reading = activation.reading if turn.is_continuation and not is_refusal else None
        is_reverted = False
        if reading is not None and reading.is_owned_by(activation):
            if is_reverted := not reading.has_side_effects:
                activation.dialog_state.revert_to(reading.state_before)
                prompter.forget_new_question()
        elif reading is not None and await self.reroute_checker.needs_rerouting(reading, turn):
            self.transitions.submit_transition(RerouteRequest(activation, reading))
            return None
        if self._corrects_parent(activation, turn):
            self.transitions.submit_transition(ReturnRequest(activation))  # the parent reads the turn
            return None
        activation.set_has_spoken(False)
        if not await self._run_turn_hook(activation, turn):
            self.turns.discard_turn(turn)
            activation.set_reading(None)
            return None
        if reading is None or is_reverted or reading.is_rerouted:
            if reading is not None:
                turn.prepend_earlier_parts(reading)
                first_message_id = reading.first_message_id
                self.turns.discard_requests(lambda request: request.turn.message.id == first_message_id)
            was_answer = await self._read_whole_turn(activation, prompter, turn)
        else:
            await self._read_remainder(activation, prompter, turn, reading)
            was_answer = True
        turn.mark_read(activation)
        if activation.trigger is not TurnTrigger.TOOL_RESULTS:
            activation.schedule_turn(TurnTrigger.USER_TURN)
        return was_answer

    def _corrects_parent(self, activation: Activation, turn: UserTurn) -> bool:
        """True only if a condition entered the child, so that the parent enters it again afterwards."""
        link, dialog_state = activation.link, activation.dialog_state
        if link is None or link.route is None or link.route.when is None or get_trigger_intents(link.route):
            return False
        locale = self.contexts.create_context(dialog_state).locale
        return not turn.is_dtmf and is_parent_repair(
            turn.text, dialog_state, link.parent.dialog_state, locale
        )

    async def _run_turn_hook(self, activation: Activation, turn: UserTurn) -> bool:
        """Return False if `on_user_turn_completed` raised `StopResponse`."""
        hook = activation.agent.on_user_turn_completed
        if hook is None:
            return True
        original_text = turn.message.text_content
        context = self.agent_contexts.create_context(activation)
        task = self.user_code.start("on_user_turn_completed", lambda: hook(context, turn.message))
        await task.wait()
        if isinstance(task.error, StopResponse):
            return False
        self.user_code.report_hook_failure(task, activation.agent.name)
        if turn.message.text_content != original_text and original_text == turn.text:
            turn.replace_text(turn.message.text_content or "")
        return True

    async def _read_whole_turn(self, activation: Activation, prompter: Prompter, turn: UserTurn) -> bool:
        dialog_state = activation.dialog_state
        if turn.audio and prompter.was_yes_no_question_interrupted:
            dialog_state.await_field(None)
        reading = TurnReading(
            activation,
            dialog_state.copy(),
            len(activation.view.items),
            turn.message.id,
            turn.text,
            turn.masked_text,
        )
        activation.set_reading(reading)
        was_answer = await self._interpret_turn(activation, prompter, turn)
        reading.record_intent(dialog_state.intent)
        return was_answer

    async def _read_remainder(
        self, activation: Activation, prompter: Prompter, turn: UserTurn, reading: TurnReading
    ) -> None:
        """Read the rest of a turn whose first part has been acted on. It is never a failed answer."""
        dialog_state = activation.dialog_state
        reading.add_continuation(turn.text, turn.masked_text, turn.message)
        if (
            dialog_state.awaited_field is not None
            and dialog_state.awaited_field.kind in _KINDS_MATCHING_ANY_TEXT
        ):
            dialog_state.await_field(None)
        retries = dict(dialog_state.retries)
        await self._interpret_turn(activation, prompter, turn)
        dialog_state.restore_retries(retries)
        dialog_state.clear_no_match()
        prompter.repeat_interrupted_greeting()
        if activation.view.has_item(reading.first_message_id):
            fields_before = dict(dialog_state.fields)
            fill_unprompted_fields(reading.text, dialog_state, self.contexts.create_context(dialog_state))
            self.field_recorder.record_changes(dialog_state, fields_before)

    async def _interpret_turn(self, activation: Activation, prompter: Prompter, turn: UserTurn) -> bool:
        dialog_state = activation.dialog_state
        prompter.forget_new_question()
        fields_before, was_asked = dict(dialog_state.fields), dialog_state.awaited_field is not None
        verdicts = await self.auxiliary_llm.check_llm_intents(activation, turn)
        requests = await interpret_turn(
            turn.text,
            dialog_state,
            replace(self.contexts.create_context(dialog_state), intent_verdicts=verdicts),
            is_dtmf=turn.is_dtmf,
            can_confirm=prompter.was_read_back_played(turn.playout),
            results=prompter.result_texts,
        )
        self.turns.discard_requests(lambda request: request.intent == dialog_state.intent)
        for request in requests[1:]:
            self.turns.defer_request(turn, request.text, request.match.name, activation)
        if requests:
            turn.narrow_text(requests[0].text)
        if not turn.is_dtmf and turn.masked_text != turn.text:
            dialog_state.set_input_text(turn.masked_text)  # templates and tools read it as `input`
        was_answer = (was_asked and dialog_state.no_match is None) or fields_before != dialog_state.fields
        self.field_recorder.record_changes(dialog_state, fields_before)
        return was_answer
