"""Extracts typed or dictated email addresses."""

import re
from collections.abc import Iterator

from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.dialog.values.vocabulary import STOP_WORDS, make_word_set
from hookflash.graph.fields import Gather

_ADDRESS = re.compile(r"(?<![\w.+\-'])[\w.+\-']{1,64}@[\w\-]+(?:\.[\w\-]+)+")
SYMBOLS = {"dot": ".", "underscore": "_", "dash": "-", "plus": "+", "period": ".", "hyphen": "-"}

_DOT = r"(?:\.|,? (?:dot|period) )"
_DOMAIN = re.compile(
    rf"(?:,? at,? | ?@ ?)(?P<host>[\w\-]+(?: (?!dot\b|at\b)[\w\-]+){{0,11}}?)"
    rf"(?P<rest>(?:{_DOT}(?:[a-z](?: [a-z]\b)+|[\w\-]+))+|(?: dot)?(?=\W*$))"
)
_CARRIER_WORDS = (STOP_WORDS | make_word_set("email e-mail mail address send it lowercase")) - {"a", "i"}
_DESCRIPTION_SUFFIX = re.compile(r"(?:\b(?:with (?:an?|[0-9]) \w(?:'?s)?|i work|1th name.*name|last name))$")
"""Matches a description of an address that is not part of it: "sam with two m's"."""
_WEBSITE_PREFIX = re.compile(
    r"(?:^|(?<!dot)(?<!dash)(?<!underscore) )"
    r"(?:look(?:s|ed|ing)?|shop(?:ped|ping)|ordered|bought|registered|signed up|an account)$"
)
"""Precedes an "at" that introduces a website: "look at example.com"."""
_CORRECTION = re.compile(r"\W+(?:(?:no|sorry|i mean)\W+at\b|that's (?:with )?\w\W+\w\b)")


def find_emails(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    normalized = utterance.normalized
    for match in _DOMAIN.finditer(normalized):
        start = _find_local_part_start(normalized, match.start())
        local_part = _join_dictated_words(normalized[start : match.start()])
        if not local_part or (match["host"].split()[0] in STOP_WORDS and not match["rest"]):
            continue
        if _DESCRIPTION_SUFFIX.search(normalized[: match.start()]) or _CORRECTION.match(
            normalized, match.end()
        ):
            continue
        if "@" not in match[0] and _WEBSITE_PREFIX.search(normalized[: match.start()]):
            continue
        address = f"{local_part}@{_join_dictated_words(match['host'] + match['rest'])}"
        original_text = utterance.get_original_text(start, match.end()).lower()
        if _ADDRESS.fullmatch(original_text):
            address = original_text
        values = (address,) if _ADDRESS.fullmatch(address) and not address[-1].isdigit() else ()
        yield EntitySpan(start, match.end(), values, is_distinctive="@" in match[0])


def _find_local_part_start(normalized: str, end: int) -> int:
    """Return the start offset of the local part, scanning backward from the "at" at offset `end`."""
    start, has_at_sign = end, normalized[end] == "@"
    next_word = ""
    for word in reversed(list(re.finditer(r"[^\s:;|<(]+", normalized[:end]))):
        stripped_word = word[0].rstrip(",.")
        is_dictated = len(stripped_word) == 1 or stripped_word in SYMBOLS or next_word in SYMBOLS
        ends_clause = stripped_word != word[0] and bool(next_word)
        if (
            ends_clause
            and word.start() == 0
            and word[0].endswith(".")
            and not (is_dictated or stripped_word in _CARRIER_WORDS)
        ):
            return end  # "John. Smith at" may be john.smith or smith
        if not is_dictated and (
            (has_at_sign and next_word)
            or ends_clause
            or (stripped_word in _CARRIER_WORDS and not has_at_sign)
        ):
            break
        start, next_word = word.start(), stripped_word
    return start


def _join_dictated_words(dictated: str) -> str:
    words = [word.rstrip(",.") for word in dictated.split()]
    spelled = [word.replace("-", "") if re.fullmatch(r"\w(?:-\w)+", word) else word for word in words]
    return "".join(SYMBOLS.get(word, word) for word in spelled)
