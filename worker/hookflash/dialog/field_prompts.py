"""Builds the prompt that asks for a field, retries it or reads its value back."""

from typing import Any

from hookflash.dialog.dtmf_prompts import get_dtmf_instructions
from hookflash.dialog.state import DialogState, NoMatch
from hookflash.dialog.values import Locale, verbalize_value
from hookflash.graph.fields import Gather
from hookflash.graph.phrases import Phrases

_STATUSES_WITHOUT_APOLOGY = ("repeat", "corrected", "denied", "digression", "required")


def build_field_prompt(
    field: Gather, dialog_state: DialogState, phrases: Phrases, locale: Locale
) -> tuple[str, dict[str, Any]]:
    """Return the prompt template for `field`, and the variables to add to the agent's scope."""
    template, variables = _build_question(field, dialog_state, phrases)
    instructions = get_dtmf_instructions(field, dialog_state, phrases, locale)
    if instructions and "press " not in template.lower():  # the author's prompt may name the keys
        template = f"{template} {instructions}"
    return template, variables


def _build_question(field: Gather, dialog_state: DialogState, phrases: Phrases) -> tuple[str, dict[str, Any]]:
    no_match = dialog_state.no_match if dialog_state.awaited_field is field else None
    if no_match and no_match.status == "wait":
        return phrases.take_your_time, {}
    if no_match and no_match.status == "fragment":
        return phrases.go_on, {}
    if no_match and no_match.options:
        return phrases.which_one, {"options": no_match.options}

    is_retry = no_match is not None and no_match.status not in _STATUSES_WITHOUT_APOLOGY
    if field.name in dialog_state.unconfirmed:
        spoken_value = verbalize_value(dialog_state.unconfirmed[field.name], field)
        template = phrases.confirm_unasked if field.name in dialog_state.unverified else phrases.confirm
        template = field.confirm if isinstance(field.confirm, str) else template
        variables = {"label": field.label, field.name: spoken_value, "value": spoken_value}
    else:
        template, variables = field.prompt or phrases.ask, {"label": field.label}
        if is_retry and field.retry_prompt:
            return field.retry_prompt, variables
    if is_retry:
        return f"{phrases.ask_again} {template}", variables
    preface, preface_variables = _build_preface(no_match, dialog_state, phrases)
    return f"{preface} {template}".lstrip(), variables | preface_variables


def _build_preface(
    no_match: NoMatch | None, dialog_state: DialogState, phrases: Phrases
) -> tuple[str, dict[str, Any]]:
    """Return the template that responds to the last turn before the question is asked, and its variables."""
    if no_match and no_match.status == "required":
        return phrases.cannot_skip, {}
    if no_match and no_match.status == "digression":
        return phrases.cannot_answer, {}
    field = dialog_state.corrected_field
    if field is None or field.name not in dialog_state.fields:
        return "", {}
    spoken_value = None if field.sensitive else verbalize_value(dialog_state.fields[field.name], field)
    return phrases.corrected, {"corrected_value": spoken_value}
