"""Matches the intents of `always` rules, each by itself, on a whole turn and on each of its clauses."""

from collections.abc import Iterable

from hookflash.dialog.clauses import split_clauses
from hookflash.dialog.commands import Route
from hookflash.dialog.context import DialogContext
from hookflash.dialog.intents import (
    IntentMatch,
    classify_intent,
    compute_intent_similarity,
    prepare_intent_indexes,
)
from hookflash.dialog.plain_answers import (
    is_closer_to_question,
    is_noun_phrase,
    is_open_ended,
    remove_values,
)
from hookflash.dialog.rules import get_intents, get_trigger_intents, is_rule_satisfied
from hookflash.dialog.state import DialogState
from hookflash.graph.fields import Gather
from hookflash.graph.intents import Intent
from hookflash.graph.rules import Escalate, Handoff, Rule, get_target_name

# A score is the distance above an intent's threshold, as in `IntentMatch.score`.
_MIN_CLAUSE_SCORE = 0.08
"""Each clause is another chance of a false match, so it needs a higher score than a whole turn."""
_MIN_ANSWER_SCORE = 0.24
"""The score at which words that have the form of an answer are a request instead."""
_MIN_PARAPHRASE_SIMILARITY = 0.75
"""Similarity to an example or description at which nothing else can claim the words."""
_MIN_STRONG_SCORE = 0.25
_MIN_STRONG_SIMILARITY = 0.6
"""With `_MIN_STRONG_SCORE`, the similarity at which an intent beats another that ranks higher."""


async def find_always_route(text: str, dialog_state: DialogState, context: DialogContext) -> Route | None:
    """Return the `always` intent in `text` that has the highest priority."""
    for intent in _rank_trigger_intents(context.always, dialog_state, context):
        verdict = context.intent_verdicts.get(intent.name)
        if verdict:
            return Route(intent.name, 1.0)
        if verdict is None and (
            route := await _match_turn(text, intent, dialog_state.awaited_field, dialog_state, context)
        ):
            return route
    return None


def get_urgent_intents(
    dialog_state: DialogState, context: DialogContext, *, can_repeat_rule: bool = True
) -> list[Intent]:
    """Return the urgent intents of the `always` rules and of the agent's own routes, by priority."""
    routes = [
        rule
        for rule in (*context.always, *dialog_state.agent.escalations, *dialog_state.handoffs)
        if can_repeat_rule or rule not in dialog_state.suppressed_rules
    ]
    return [intent for intent in _rank_trigger_intents(routes, dialog_state, context) if intent.urgent]


async def find_urgent_route(
    text: str, dialog_state: DialogState, context: DialogContext, *, can_repeat_rule: bool
) -> Route | None:
    """Return the urgent intent in `text`, which the caller said while the agent was suspended.

    Unless `can_repeat_rule` is set, a rule that fired on the caller's last turn is ignored.
    """
    for intent in get_urgent_intents(dialog_state, context, can_repeat_rule=can_repeat_rule):
        if route := await _match_turn(text, intent, None, dialog_state, context):
            return route
    return None


async def is_plain_answer(
    text: str, intents: Iterable[Intent], dialog_state: DialogState, context: DialogContext
) -> bool:
    """Whether `text` only acknowledges or answers the question, so no LLM needs to check it for `intents`."""
    field = dialog_state.awaited_field
    for intent in intents:
        if await _match_turn(text, intent, field, dialog_state, context):
            return False
        for clause in split_clauses(remove_values(text, field, context.locale)):
            if remove_values(clause, field, context.locale) and not (
                field is not None
                and is_noun_phrase(clause, field)
                and await is_closer_to_question(clause, intent, field)
            ):
                return False
    return True


def _rank_trigger_intents(
    rules: Iterable[Rule], dialog_state: DialogState, context: DialogContext
) -> list[Intent]:
    """Order the intents of `rules`: those whose rule would fire first, then urgent ones, then by priority."""
    intents = {intent.name: intent for intent in get_intents(dialog_state.agent, context.always)}
    candidates = [
        (rule, intents[name])
        for rule in rules
        if isinstance(rule, Handoff | Escalate)
        and not (isinstance(rule, Handoff) and get_target_name(rule.to) == dialog_state.agent.name)
        for name in sorted(get_trigger_intents(rule) & intents.keys())
    ]

    def get_rank(candidate: tuple[Handoff | Escalate, Intent]) -> tuple[bool, bool, int]:
        rule, intent = candidate
        is_blocked = False
        if isinstance(rule.when, str):
            matched_state = dialog_state.copy()
            matched_state.set_intent(intent.name, 1.0)
            is_blocked = not is_rule_satisfied(rule, matched_state, context.build_scope(matched_state))
        return is_blocked, not intent.urgent, rule.priority

    return list(dict.fromkeys(intent for _, intent in sorted(candidates, key=get_rank)))


async def _match_turn(
    text: str, intent: Intent, field: Gather | None, dialog_state: DialogState, context: DialogContext
) -> Route | None:
    clauses = split_clauses(text)
    for segment in [text, *clauses] if len(clauses) > 1 else [text]:
        min_score = 0 if segment is text else _MIN_CLAUSE_SCORE
        if match := await _match_segment(segment, intent, min_score, field, dialog_state, context):
            return Route(intent.name, match.confidence)
    return None


async def _match_segment(
    segment: str,
    intent: Intent,
    min_score: float,
    field: Gather | None,
    dialog_state: DialogState,
    context: DialogContext,
) -> IntentMatch | None:
    remainder = remove_values(segment, field, context.locale)
    is_phrase, has_value = is_noun_phrase(segment, field), remainder != segment
    words = remainder if is_phrase or not remainder else segment
    match = await classify_intent(words, (intent,))
    if match.name is None:
        return None
    similarity = await compute_intent_similarity(words, intent)
    if similarity >= _MIN_PARAPHRASE_SIMILARITY:
        return match
    is_strong = match.score >= _MIN_STRONG_SCORE and similarity >= _MIN_STRONG_SIMILARITY
    is_free_text = field is not None and is_open_ended(field)
    if has_value and field is not None and not is_free_text and is_phrase:
        return match if is_strong else None
    may_be_answer = (has_value and field is not None) or (is_phrase and (has_value or is_free_text))
    if match.score < (_MIN_ANSWER_SCORE if may_be_answer else min_score):
        return None
    may_be_unlisted_option = field is not None and field.kind == "choice" and not is_strong
    if (
        field is not None
        and is_phrase
        and (is_free_text or may_be_unlisted_option)
        and await is_closer_to_question(words, intent, field)
    ):
        return None
    if is_strong or not await _is_claimed_by_other_intent(words, intent, match, dialog_state, context):
        return match
    return None


async def _is_claimed_by_other_intent(
    text: str, intent: Intent, match: IntentMatch, dialog_state: DialogState, context: DialogContext
) -> bool:
    """Whether `text` is only near `intent`, and another intent describes the same words better."""
    joint_match = await classify_intent(text, get_intents(dialog_state.agent, context.always))
    names = [joint_match.name] if joint_match.name else joint_match.ambiguous_intents
    if not names:
        return match.score < _MIN_CLAUSE_SCORE
    return intent.name not in names


async def prepare_always_intents(intents: Iterable[Intent], always: Iterable[Rule]) -> None:
    """Build the index of each of `intents` that is matched by itself, before the first call needs it."""
    always_names = _get_trigger_names(always)
    for intent in intents:
        if intent.urgent or intent.decide == "llm" or intent.name in always_names:
            await prepare_intent_indexes((intent,))


def apply_intent_verdicts(dialog_state: DialogState, context: DialogContext) -> None:
    """Apply the LLM's verdicts to the intent of an interpreted turn. An `always` intent is never replaced."""
    if context.intent_verdicts.get(dialog_state.intent or "") is False:
        dialog_state.set_intent(None, 0.0)
    if dialog_state.intent not in _get_trigger_names(context.always):
        for name, verdict in context.intent_verdicts.items():
            if verdict:
                dialog_state.set_intent(name, 1.0)


def _get_trigger_names(rules: Iterable[Rule]) -> set[str]:
    return {name for rule in rules for name in get_trigger_intents(rule)}
