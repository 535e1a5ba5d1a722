"""Classifies the words before a pause, in the context of the active agent."""

from dataclasses import dataclass

from hookflash.dialog.state import DialogState
from hookflash.dialog.turn_completion import get_turn_completion, has_confident_intent
from hookflash.graph.turn_handling import TurnCompletion
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.media.turn_onset import TurnOnset


@dataclass(frozen=True, kw_only=True)
class TurnClassifier:
    stack: ActivationStack
    turns: UserTurnQueue
    contexts: DialogContextFactory
    onset: TurnOnset

    def is_backchannel(self, text: str) -> bool:
        return self.onset.utterance_start.is_backchannel(text, self.stack.active.agent.name)

    def get_completion(self, text: str) -> TurnCompletion:
        if self.is_backchannel(text):
            return TurnCompletion.COMPLETE
        text, dialog_state = self._get_whole_turn(text)
        return get_turn_completion(
            text,
            dialog_state,
            self.contexts.create_context(dialog_state),
            agent_text=self.stack.active.view.get_last_agent_text(),
            is_first_turn=self.turns.turn_count <= (1 if self.onset.is_continuation else 0),
        )

    async def has_confident_intent(self, text: str) -> bool:
        text, dialog_state = self._get_whole_turn(text)
        return await has_confident_intent(text, dialog_state, self.contexts.create_context(dialog_state))

    def _get_whole_turn(self, text: str) -> tuple[str, DialogState]:
        """Return `text` after the words that it continues, and the state that it will be read into."""
        active, reading = self.stack.active, self.stack.active.reading
        if (
            self.onset.is_continuation
            and reading
            and reading.reader is active
            and not reading.has_side_effects
        ):
            return f"{reading.text} {text}", reading.state_before
        return text, active.dialog_state
