"""Decides when a sequence of DTMF keys without a terminating # is a complete turn."""

import re

from hookflash.dialog import values
from hookflash.dialog.context import DialogContext
from hookflash.dialog.state import DialogState
from hookflash.dialog.values.field_keywords import get_entity_type
from hookflash.graph.conditions import parse_condition
from hookflash.graph.fields import Gather
from hookflash.graph.rules import Rule

_MAX_KEY_COUNT = 64
_MENU_TIMEOUT_SECONDS = 1.0
"""Inter-digit timeout after keys that may be either a menu choice or the start of a number for the LLM."""
_KEY_LITERAL = re.compile(r"[0-9*#]+")


def get_inter_digit_timeout(
    keys: str, dialog_state: DialogState, context: DialogContext, key_timeout: float
) -> float:
    """Return the seconds to wait for a key after `keys`, which is 0 if `keys` is a complete turn."""
    field = dialog_state.awaited_field
    if len(keys) >= _MAX_KEY_COUNT:
        return 0
    if field is not None:
        # At a read-back, 1 or 2 can be the first digit of a correction, so it also waits.
        is_yes_or_no = dialog_state.is_reading_back and not accepts_dtmf(field)
        return 0 if is_yes_or_no or values.is_dtmf_complete(keys, field) else key_timeout
    if dialog_state.ambiguous_intents and not context.has_llm:
        return 0
    menu_timeout = min(key_timeout, _MENU_TIMEOUT_SECONDS)
    if is_menu_choice(keys, dialog_state, context):
        return menu_timeout if context.has_llm else 0
    has_opaque_menu = any(callable(rule.when) for rule in _get_rules(dialog_state, context))
    return menu_timeout if has_opaque_menu and not context.has_llm else key_timeout


def accepts_dtmf(field: Gather) -> bool:
    return get_entity_type(field) not in {"name", "email", "address"}


def is_menu_choice(keys: str, dialog_state: DialogState, context: DialogContext) -> bool:
    """Whether `keys` satisfies a condition on `key`, and starts no longer sequence that one names."""
    sources = [
        rule.when
        for rule in _get_rules(dialog_state, context)
        if isinstance(rule.when, str) and "key" in parse_condition(rule.when).paths
    ]
    literals = {literal for source in sources for literal in _KEY_LITERAL.findall(source)} - {keys}
    if any(literal.startswith(keys) for literal in literals):
        return False
    scope = context.build_scope(dialog_state, key=keys)
    return any(parse_condition(source).is_satisfied(scope) for source in sources)


def _get_rules(dialog_state: DialogState, context: DialogContext) -> tuple[Rule, ...]:
    agent = dialog_state.agent
    return (
        *context.always,
        *agent.escalations,
        *dialog_state.handoffs,
        *agent.delegates,
        *dialog_state.complete,
    )
