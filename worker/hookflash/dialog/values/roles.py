"""Tells apart two fields of one type by their roles in "from checking to savings"."""

import re
from typing import Literal

from hookflash.dialog.values.field_keywords import split_field_name
from hookflash.dialog.values.types import EntitySpan
from hookflash.dialog.values.vocabulary import make_word_set
from hookflash.graph.fields import Gather

Role = Literal["source", "destination"]

_NAME_WORDS: dict[Role, frozenset[str]] = {
    "source": make_word_set("source src from origin departure pickup start sender old current"),
    "destination": make_word_set("destination dest to target arrival dropoff end recipient new"),
}
_PREPOSITIONS: dict[Role, str] = {
    "source": r"(?:from|out of)",
    "destination": r"(?:to|into|in to|until|through|(?:it|that|them) in)",
}
_DETERMINERS = r"(?:,? (?:my|the|our|an?|account|u+[hm]+))*,? $"
_REPLACEMENT = re.compile(rf"\b(?:change|switch|correct|set|update)(?: \w+){{0,3}} to{_DETERMINERS}")
"""The "to" of "change it to savings" gives no role."""


def get_field_role(field: Gather) -> Role | None:
    """Return the role that the name of `field` states, or else its prompt: "Which account is it from?"."""
    for role, words in _NAME_WORDS.items():
        if not words.isdisjoint(split_field_name(field.name)):
            return role
    for role, preposition in _PREPOSITIONS.items():
        pattern = rf"\b{preposition}\W*$|\b{preposition} (?:which|what|where)\b"
        if re.search(pattern, field.prompt.lower()) and not re.search("speak|talk", field.prompt):
            return role
    return None


def get_span_roles(normalized: str, spans: list[EntitySpan]) -> list[Role | None]:
    """Return the role of each item of `spans`, which are in text order."""
    roles = [_get_preposition_role(normalized[: span.start]) for span in spans]
    for index in range(len(spans) - 1):
        is_adjacent = len(normalized[spans[index].end : spans[index + 1].start].split()) <= 4
        if is_adjacent and roles[index] is None and roles[index + 1]:  # "checking to savings"
            roles[index] = "source" if roles[index + 1] == "destination" else "destination"
    return roles


def _get_preposition_role(before: str) -> Role | None:
    if _REPLACEMENT.search(before) and "from" not in before:
        return None
    roles = (role for role, word in _PREPOSITIONS.items() if re.search(rf"\b{word}{_DETERMINERS}", before))
    return next(roles, None)
