"""The instructions that a prompt adds for a caller who answered with DTMF."""

from hookflash.dialog.dtmf_entry import accepts_dtmf
from hookflash.dialog.state import DialogState
from hookflash.dialog.values import Locale
from hookflash.dialog.values.field_keywords import get_entity_type
from hookflash.graph.fields import Gather
from hookflash.graph.phrases import Phrases


def get_dtmf_instructions(field: Gather, dialog_state: DialogState, phrases: Phrases, locale: Locale) -> str:
    """Return the template that names the keys for a read-back or a retry of `field`. It may be empty."""
    no_match = dialog_state.no_match
    if dialog_state.input_text:  # empty after DTMF
        return ""
    if field.name in dialog_state.unconfirmed:
        return phrases.keys_confirm
    if no_match is None or dialog_state.awaited_field != field:
        return ""
    if no_match.options or not accepts_dtmf(field):
        return ""
    match get_entity_type(field):
        case "date" | "time_words":
            return phrases.keys_month_first if locale.is_month_first else phrases.keys_day_first
        case "yes_no":
            return phrases.keys_confirm
        case "choice":
            return phrases.keys_choice
    return ""
