"""Maps each entity type to its extractor."""

from collections.abc import Callable, Iterator

from hookflash.dialog.values.addresses import find_addresses
from hookflash.dialog.values.amounts import find_money, find_numbers
from hookflash.dialog.values.cards import find_card_expiries, find_cards
from hookflash.dialog.values.choices import find_choices
from hookflash.dialog.values.dates import find_dates
from hookflash.dialog.values.emails import find_emails
from hookflash.dialog.values.field_keywords import EntityType, get_entity_type
from hookflash.dialog.values.free_text import find_time_expressions
from hookflash.dialog.values.identifiers import find_ids
from hookflash.dialog.values.names import find_names
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.phones import find_phones
from hookflash.dialog.values.times import find_times
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.graph.fields import Gather

EXTRACTORS: dict[EntityType, Callable[[NormalizedText, Gather, Locale], Iterator[EntitySpan]]] = {
    "email": find_emails,
    "card": find_cards,
    "address": find_addresses,
    "card_expiry": find_card_expiries,
    "date": find_dates,
    "time_words": find_time_expressions,
    "time": find_times,
    "money": find_money,
    "phone": find_phones,
    "id": find_ids,
    "number": find_numbers,
    "choice": find_choices,
    "name": find_names,
}
"""Ordered from the most distinctive type to the least, which is the order of assigning spans to fields."""


def find_entities(utterance: NormalizedText, field: Gather, locale: Locale) -> list[EntitySpan]:
    extractor = EXTRACTORS.get(get_entity_type(field))
    return sorted(extractor(utterance, field, locale), key=lambda span: span.start) if extractor else []
