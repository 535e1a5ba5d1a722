"""Parses the response to a read-back such as "I have 5120. Is that right?"."""

import re

from hookflash.dialog.values.extraction import extract_values
from hookflash.dialog.values.field_keywords import get_entity_type
from hookflash.dialog.values.non_answers import find_non_answer
from hookflash.dialog.values.types import MAX_TEXT_CHARS, Confirmation, Locale
from hookflash.dialog.values.yes_no import parse_yes_no
from hookflash.graph.fields import Gather

_REFUSAL = re.compile(
    r"(?i)^(?:\W*\b(?:no|nope|nah|sorry|actually|(?:that's|it's) (?:wrong|incorrect|not (?:right|it"
    r"|correct))|wrong|not quite|it isn't|it's not(?=\W*$)|thanks|thank you)\b)+\W*"
)
_ONLY_LETTERS = re.compile(r"(?i)(?:it's )?(?:\w\b\W*)+")
_RESTATEMENT = re.compile(r"(?i)^(?:i said|i meant?|it should be|make (?:it|that))\b\W*")


def parse_confirmation(
    text: str, field: Gather, locale: Locale, current_value: object = None
) -> Confirmation:
    """Classify `text` as yes, no or unclear, with any corrected value.

    `current_value` is the value that was read back. Repeating it means yes; another value is a correction,
    even after "yes".
    """
    if len(text) > MAX_TEXT_CHARS:
        return Confirmation("unclear")
    non_answer, rest = find_non_answer(text)
    is_affirmative = parse_yes_no(rest)
    entity_type = get_entity_type(field)
    stated_value = None
    if entity_type != "yes_no":
        remainder = _REFUSAL.sub("", text)
        restated = _RESTATEMENT.sub("", remainder)
        if entity_type == "name" and current_value is not None and _ONLY_LETTERS.fullmatch(restated):
            restated = f"{current_value}, {restated}"  # the spelling corrects one word of the name
        # Any text parses as a name or a string, so a correction must follow a refusal or a restatement.
        if entity_type not in {"string", "name"} or is_affirmative is False or restated != remainder:
            stated_value = extract_values(restated, [], field, locale).values.get(field.name)
    if stated_value is not None and stated_value == current_value:
        return Confirmation("no" if is_affirmative is False else "yes")
    if stated_value is not None and (is_affirmative is not True or current_value is not None):
        return Confirmation("no", stated_value)
    if is_affirmative is None or (non_answer and is_affirmative):
        return Confirmation("unclear")
    return Confirmation("yes" if is_affirmative else "no")
