"""Derives an entity type and keywords from a field's name, and finds those keywords in a transcript."""

import functools
import re
from typing import Literal

from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.types import EntitySpan
from hookflash.dialog.values.vocabulary import FUNCTION_WORDS, make_word_set, split_words
from hookflash.graph.fields import FieldKind, Gather

EntityType = FieldKind | Literal["time_words"]

_ID_WORDS = make_word_set("id number no num code ref reference pin zip zipcode postcode ssn cvv otp phone")
_BIRTH_WORDS = make_word_set("birth birthday birthdate dob born")
_PERSON_WORDS = make_word_set(
    "name first last full family given customer caller patient contact your surname"
)
_NON_POSTAL_WORDS = make_word_set("e ip ipv4 ipv6 mac web website site url server host network wallet sip")
_LOCALITY_WORDS = make_word_set("city town zip zipcode postcode postal")
_GENERIC_WORDS = FUNCTION_WORDS | make_word_set("id number no num date name address type new count size")
_KEYWORDS_BY_ENTITY_TYPE: dict[EntityType, frozenset[str]] = {
    "phone": make_word_set("phone telephone cell mobile area call reach text"),
    "email": make_word_set("email mail"),
    "card_expiry": make_word_set("expiry expire expiration expiring exp"),
}
_CONNECTORS = r"""(?:[\s,:\#]|\b(?:is|was|it|it's|that's|its|would|should|will|be|the|my|number|no\b\.?
    |id|code|date|name|address|reference|um|uh|i\ think|please|again|reads|says|{})\b\.?)*"""


@functools.lru_cache(maxsize=1024)
def split_field_name(name: str) -> tuple[str, ...]:
    return tuple(split_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def is_birth_date(field: Gather) -> bool:
    words = split_field_name(field.name)
    return not _BIRTH_WORDS.isdisjoint(words) and _BIRTH_WORDS.union({"date", "day"}) >= {words[-1]}


def _is_postal_address(words: tuple[str, ...]) -> bool:
    return words[-1] == "address" and _NON_POSTAL_WORDS.isdisjoint(words)


def is_locality_field(field: Gather) -> bool:
    return not _LOCALITY_WORDS.isdisjoint(split_field_name(field.name))


def is_street_only(field: Gather) -> bool:
    """Whether an address field asks for the first line only, so that it needs no postal code."""
    words = {*split_field_name(field.name), *split_words(field.prompt)}
    return not words.isdisjoint({"street", "line"}) and words.isdisjoint(_LOCALITY_WORDS)


def get_entity_type(field: Gather) -> EntityType:
    """Return the entity type to extract for `field`. For a string field, it is inferred from the name."""
    words = split_field_name(field.name)
    if field.kind != "string" or not words:
        return field.kind
    if is_birth_date(field) or "date" in (words[0], words[-1]):
        return "time_words"
    if words[-1] in _ID_WORDS:
        return "id"
    if words[-1] == "email" or words[-2:] == ("email", "address"):
        return "email"
    if _is_postal_address(words):
        return "address"
    if _PERSON_WORDS.issuperset(words) and words[-1].endswith("name"):
        return "name"
    return "string"


@functools.lru_cache(maxsize=1024)
def get_field_keywords(field: Gather) -> frozenset[str]:
    words = frozenset(normalize_text(word).normalized for word in split_field_name(field.name))
    keywords = (words - _GENERIC_WORDS) or (words - FUNCTION_WORDS)
    if field.kind == "card_expiry":
        keywords -= {"card"}
    if is_birth_date(field):
        keywords |= _BIRTH_WORDS
    return frozenset(
        keyword.removesuffix("s")
        for keyword in keywords | _KEYWORDS_BY_ENTITY_TYPE.get(get_entity_type(field), frozenset())
    )


@functools.lru_cache(maxsize=1024)
def get_keyword_pattern(field: Gather) -> str:
    return rf"\b(?:{'|'.join(map(re.escape, sorted(get_field_keywords(field)))) or '(?!)'})(?:s|'s|ing)?\b"


def has_adjacent_keyword(normalized: str, span: EntitySpan, field: Gather) -> bool:
    """Whether a keyword of `field` adjoins `span`: "invoice 4071", "4071 is the invoice", "3 tickets"."""
    keyword, entity_type = get_keyword_pattern(field), get_entity_type(field)
    connector = _CONNECTORS.format(
        "hash" if entity_type == "id" else "on|at|of|me|back|to|for|about|in|happened"
    )
    before, after = normalized[max(span.start - 80, 0) : span.start], normalized[span.end :]
    if re.search(rf"(?x){keyword}{connector}$", before):
        return True
    return bool(
        re.match(
            rf"{'(?: is (?:my|the))?' if entity_type == 'number' else ',? is (?:my|the)'} {keyword}", after
        )
    )
