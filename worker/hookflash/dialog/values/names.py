"""Extracts personal names that are spoken, spelled or both."""

import difflib
import re
from collections.abc import Iterator

from hookflash.dialog.values.field_keywords import get_field_keywords
from hookflash.dialog.values.normalization import HESITATIONS, NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.dialog.values.vocabulary import STOP_WORDS, make_word_set, split_words
from hookflash.graph.fields import Gather

_INTRODUCTION = re.compile(
    r"\b(?:(?P<explicit>my (?:\w+ )?(?:sur)?name(?: is|'?s))|name(?: is|'s)|(?:1th|last) name(?! is|'s)"
    r"|this is|(?:i'm|i am)(?: called)?)\b"
)
_THIRD_PARTY_INTRODUCTION = re.compile(r"(?:\bis|'s|\b(?:its|hes|shes)|\ban? \w+) (?:called|named)\b")
_ASKS_OWN_NAME = re.compile(r"(?i)\byour (?:\w+ )?(?:sur)?name\b|\bwho(?:'s| is| am)\b")
_LAST_NAME_CONNECTOR = re.compile(
    r"1th name(?: is|'s)? \w+(,? (?:and )?(?:my )?(?:last |sur)name(?: is|'s)?) "
)
_DISQUALIFYING_SUFFIX = re.compile(r"\W+(?:with(?:out)? (?:an?|no|[0-9])\b)| (?:morning|afternoon|evening)\b")
"""Follows a name that may be misspelled ("John without an H") or is not a name ("good morning")."""
_WORD = re.compile(r"[^\W\d_]+(?:['\-][^\W\d_]+)*|[0-9|]+")
_SPELLING_WORDS = make_word_set("spelled spelt spell that's it's is capital space last first name surname")
_NON_NAME_WORDS = (STOP_WORDS - make_word_set("will do he an so")) | make_word_set("""
    name speaking calling help need want agent operator nope bye goodbye nothing none having trying
    looking going still very really called under refund with without morning afternoon evening speak up
    billing support account
""")
_TITLES = make_word_set("mr mrs ms miss dr doctor mister")
_SENTENCE_OPENERS = make_word_set("i can could what why how where when who my the a")
_MAX_WORDS = 5
_MIN_WORD_SIMILARITY = 0.5


def find_names(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    if get_field_keywords(field).isdisjoint({"1th", "last", "surname"}) and (
        connector := _LAST_NAME_CONNECTOR.search(utterance.normalized)
    ):
        utterance = utterance.blank_span(*connector.span(1), filler=" ")
    starts: list[tuple[int, re.Match[str] | None]]
    starts = [(match.end(), match) for match in _INTRODUCTION.finditer(utterance.normalized)]
    if not starts:
        third_party = (
            None
            if _ASKS_OWN_NAME.search(field.prompt)
            else _THIRD_PARTY_INTRODUCTION.search(utterance.normalized)
        )
        starts = [(third_party.end() if third_party else 0, None)]
    corrections = re.finditer(r"[,.] (?:no|sorry|i mean|actually)\b", utterance.normalized)
    previous_parts: list[str] = []
    for start, introduction in sorted(
        [*starts, *((item.end(), None) for item in corrections)], key=lambda entry: entry[0]
    ):
        words = [
            word
            for word in _WORD.finditer(utterance.normalized, start)
            if word[0] not in _TITLES | HESITATIONS
        ]
        while words and introduction is None and _starts_with_carrier_word(words):
            words.pop(0)
        if parsed := _parse_name(utterance, words):
            name, word_count = parsed
            if _DISQUALIFYING_SUFFIX.match(utterance.normalized, words[word_count - 1].end()):
                continue
            if introduction is None and len(previous_parts) > 1 and " " not in name:
                name = _replace_similar_part(previous_parts, name)
            previous_parts = name.split()
            has_continuation = len(words) > word_count and not re.match(
                r"[,.;]| and\b", utterance.normalized[words[word_count - 1].end() :]
            )
            is_explicit = introduction is not None and introduction["explicit"] is not None
            if (
                is_explicit
                or not has_continuation
                or words[word_count][0] in {"speaking", "here", "please", "calling", "thanks"}
            ):
                yield EntitySpan(
                    words[0].start(), words[word_count - 1].end(), (name,), is_distinctive=is_explicit
                )


def _replace_similar_part(parts: list[str], word: str) -> str:
    """Join `parts`, with `word` replacing the most similar one: "John Smith, no, Smyth"."""
    similar_parts = difflib.get_close_matches(word, parts, 1, _MIN_WORD_SIMILARITY)
    return " ".join(word if part in similar_parts else part for part in parts) if similar_parts else word


def _is_spelled(words: list[re.Match[str]]) -> bool:
    """Whether the first word is spelled out, or is one letter of several."""
    if re.fullmatch(r"\w(?:-\w)+", words[0][0]):
        return True
    are_initials = (
        len(words) > 2 and len(words[2][0]) > 1 and words[2][0] not in _NON_NAME_WORDS | _SPELLING_WORDS
    )
    return len(words) > 1 and not are_initials and all(re.fullmatch("[a-z]", word[0]) for word in words[:2])


def _starts_with_carrier_word(words: list[re.Match[str]]) -> bool:
    """Whether the first word can be skipped, as in "yes, it's". The start of "I need a" cannot."""
    word = words[0][0]
    starts_sentence = word in _SENTENCE_OPENERS
    return (
        (word in _NON_NAME_WORDS or word in _SPELLING_WORDS)
        and not starts_sentence
        and not _is_spelled(words)
    )


def _parse_name(utterance: NormalizedText, words: list[re.Match[str]]) -> tuple[str, int] | None:
    """Return the name at the start of `words` and the number of words consumed, or None."""
    parts: list[str] = []
    word_count = 0
    while word_count < len(words) and not _is_spelled(words[word_count:]):
        word = words[word_count]
        follows_pause = word_count > 0 and re.search(
            r"\w\w[,.;]", utterance.normalized[word.start() - 4 : word.start()]
        )
        original_text = utterance.get_original_text(*word.span())
        is_initial = word_count > 0 and original_text == "A"
        is_other_word = word[0] in _NON_NAME_WORDS or word[0] in _SPELLING_WORDS or not word[0][0].isalpha()
        if (follows_pause and not (word_count == 1 and original_text.istitle())) or (
            is_other_word and not is_initial
        ):
            break
        if follows_pause and _capitalize_word(utterance.get_original_text(*words[-1].span())) == parts[0]:
            parts.clear()  # "Smith, John Smith"
        parts.append(_capitalize_word(original_text))
        word_count += 1
    index = word_count
    while index < len(words):
        if _is_spelled(words[index:]):
            letters, consumed = _parse_spelled_letters(utterance.normalized, words[index:])
            _apply_spelling(parts, letters)
            word_count = index = index + consumed
        elif words[index][0] in _SPELLING_WORDS:
            index += 1
        else:
            break
    return (" ".join(parts), word_count) if 0 < len(parts) <= _MAX_WORDS else None


def _parse_spelled_letters(normalized: str, words: list[re.Match[str]]) -> tuple[str, int]:
    if len(words[0][0]) > 1:
        return words[0][0].replace("-", ""), 1
    consumed = 1
    while consumed < len(words) and len(words[consumed][0]) == 1 and words[consumed][0].isalpha():
        gap = normalized[words[consumed - 1].end() : words[consumed].start()]
        if consumed > 1 and gap.strip() and not normalized[words[0].end() : words[1].start()].strip():
            break  # in "j o, l e e", the only punctuation between letters is a word boundary
        consumed += 1
    return "".join(word[0] for word in words[:consumed]), consumed


def _apply_spelling(parts: list[str], letters: str) -> None:
    """Replace the item of `parts` most similar to `letters`, or append `letters` if none is similar."""
    similarities = [
        difflib.SequenceMatcher(None, "".join(split_words(part)), letters).ratio() for part in parts
    ]
    if not parts or max(similarities) < _MIN_WORD_SIMILARITY:
        parts.append(letters.capitalize())
        return
    closest_index = similarities.index(max(similarities))
    if re.sub(r"\W", "", parts[closest_index].lower()) != letters:
        parts[closest_index] = letters.capitalize()


def _capitalize_word(word: str) -> str:
    return word.title() if word.islower() or word.isupper() else word
