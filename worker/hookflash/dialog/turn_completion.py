"""Classifies the transcript before a pause as a complete or incomplete turn."""

import re

from hookflash.dialog import values
from hookflash.dialog.context import DialogContext
from hookflash.dialog.intents import classify_intent
from hookflash.dialog.preamble import is_only_preamble
from hookflash.dialog.rules import get_intents
from hookflash.dialog.state import DialogState
from hookflash.dialog.values.vocabulary import split_words
from hookflash.graph.fields import FREE_TEXT_KINDS, Gather
from hookflash.graph.turn_handling import TurnCompletion

_MAX_FRAGMENT_WORDS = 2
_MIN_QUESTION_WORDS = 3
_COMPLETION_BY_RESULT = {
    True: TurnCompletion.COMPLETE,
    False: TurnCompletion.INCOMPLETE,
    None: TurnCompletion.UNCERTAIN,
}


def get_turn_completion(
    text: str, dialog_state: DialogState, context: DialogContext, *, agent_text: str, is_first_turn: bool
) -> TurnCompletion:
    """Classify `text` without running a model. `agent_text` is what the agent said last."""
    if dialog_state.awaited_field is not None:
        return _get_answer_completion(text, dialog_state.awaited_field, dialog_state, context)
    if values.is_utterance_complete(text, None, context.locale) is False:
        return TurnCompletion.INCOMPLETE
    if is_only_preamble(text, _get_last_sentence(agent_text), is_first_turn=is_first_turn):
        return TurnCompletion.INCOMPLETE
    is_question = text.endswith("?") and len(split_words(_get_last_sentence(text))) >= _MIN_QUESTION_WORDS
    return TurnCompletion.COMPLETE if is_question else TurnCompletion.UNCERTAIN


async def has_confident_intent(text: str, dialog_state: DialogState, context: DialogContext) -> bool:
    """Whether `text` matches an intent and cannot be the start of the awaited value."""
    if _is_unterminated(text):
        return False
    if (field := dialog_state.awaited_field) is not None:
        if field.kind in FREE_TEXT_KINDS or field.name in dialog_state.unconfirmed:
            return False
        if values.extract_values(text, [], field, context.locale).status == "value":
            return False
    return (await classify_intent(text, get_intents(dialog_state.agent, context.always))).name is not None


def _get_answer_completion(
    text: str, field: Gather, dialog_state: DialogState, context: DialogContext
) -> TurnCompletion:
    locale = context.locale
    is_affirmative = values.parse_confirmation(text, field, locale).answer == "yes"
    word_count = len(text.split())
    if field.name in dialog_state.unconfirmed:
        if is_affirmative:  # a lone "Yes" is often followed by "that's right"
            return TurnCompletion.COMPLETE if word_count > 1 else TurnCompletion.UNCERTAIN
        return _COMPLETION_BY_RESULT[values.is_utterance_complete(text, None, locale)]
    if dialog_state.partial:  # `text` continues the fragments of earlier turns
        is_complete = values.is_utterance_complete(f"{dialog_state.partial} {text}", field, locale)
        if is_complete is not None:
            return _COMPLETION_BY_RESULT[is_complete]
    completion = _COMPLETION_BY_RESULT[values.is_utterance_complete(text, field, locale)]
    if completion is TurnCompletion.UNCERTAIN and word_count <= _MAX_FRAGMENT_WORDS and not is_affirmative:
        # An STT often misrecognizes the first word of a value until the rest has been spoken.
        is_unparsable = values.extract_values(text, [], field, locale).status == "nothing"
        return TurnCompletion.FRAGMENT if is_unparsable else completion
    return completion


def _get_last_sentence(text: str) -> str:
    return re.split(r"(?<=[.?!])\s+", text.strip())[-1]


def _is_unterminated(text: str) -> bool:
    """Whether an STT that punctuates has left the last sentence open."""
    return re.search(r"[.,?!] ", text) is not None and not text.endswith((".", "?", "!"))
