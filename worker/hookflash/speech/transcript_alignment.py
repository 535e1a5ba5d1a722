"""Compares two transcripts of the same speech that may differ in case, punctuation and number format."""

import re
from difflib import SequenceMatcher

from text_to_num import alpha2digit

_TOKEN = re.compile(r"\d|[^\W\d_]+")
_SPOKEN_FORMS = (
    (re.compile(r"['\u2019]"), ""),
    (re.compile(r"\$([\d,.]*\d)"), r"\1 dollars"),
    (re.compile(r"%"), " percent"),
    (re.compile(r"(?<=\d)(?:st|nd|rd|th)\b"), ""),
    (re.compile(r"\boh?\b"), "0"),
    (re.compile(r"\bok\b"), "okay"),
)


def tokenize(text: str) -> list[str]:
    """Return lower-case words and single digits, so that "four zero seven one" equals "4071"."""
    text = alpha2digit(text.lower(), "en", threshold=0)
    for pattern, replacement in _SPOKEN_FORMS:
        text = pattern.sub(replacement, text)
    return _TOKEN.findall(text)


def starts_with(text: str, prefix: str) -> bool:
    """Return whether the tokens of `text` begin with exactly those of `prefix`."""
    prefix_tokens = tokenize(prefix)
    return tokenize(text)[: len(prefix_tokens)] == prefix_tokens


def get_similarity(first: str, second: str) -> float:
    """Return the share of the shorter text's tokens that match the start of the longer one, from 0 to 1."""
    shorter, longer = sorted((tokenize(first), tokenize(second)), key=len)
    return SequenceMatcher(None, shorter, longer[: len(shorter)], autojunk=False).ratio() if shorter else 0.0


def get_spelling_similarity(text: str, prefix: str) -> float:
    """Return how alike `prefix` and the start of `text` are spelled ("no" and "Now"), from 0 to 1."""
    return SequenceMatcher(None, prefix.lower(), text[: len(prefix) + 1].lower(), autojunk=False).ratio()


def remove_prefix(text: str, prefix: str) -> str:
    """Return `text` without the leading part that transcribes the same speech as `prefix`."""
    words, prefix_words = text.split(), prefix.split()
    if words[: len(prefix_words)] == prefix_words:
        return " ".join(words[len(prefix_words) :])
    prefix_tokens = tokenize(prefix)
    word_count = _count_aligned_words(words, prefix_tokens)
    covered_tokens = tokenize(" ".join(words[:word_count]))
    remaining_words = words[word_count:]
    # One written number may span the boundary: "4071" after "four zero" leaves "71".
    if covered_tokens[: len(prefix_tokens)] == prefix_tokens:
        digits = "".join(covered_tokens[len(prefix_tokens) :])
        if digits.isdigit():
            remaining_words.insert(0, digits)
    return " ".join(remaining_words)


def _count_aligned_words(words: list[str], prefix_tokens: list[str]) -> int:
    """Return how many leading `words` match `prefix_tokens` best."""
    tokens = tokenize(" ".join(words))
    token_count = _count_aligned_tokens(tokens, prefix_tokens)
    if token_count >= len(tokens):
        return len(words)
    for word_count in range(len(words)):
        # A number that is cut short has other digits ("twenty" of "twenty one"), so compare the tokens.
        if tokenize(" ".join(words[:word_count]))[:token_count] == tokens[:token_count]:
            return word_count
    return len(words)


def _count_aligned_tokens(tokens: list[str], prefix_tokens: list[str]) -> int:
    if tokens[: len(prefix_tokens)] == prefix_tokens:
        return len(prefix_tokens)

    *blocks, _ = SequenceMatcher(None, prefix_tokens, tokens, autojunk=False).get_matching_blocks()
    prefix_end, end = (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) if blocks else (0, 0)
    # The rest of the prefix was revised. Words may have been joined or split ("check book", "checkbook"),
    # so it is aligned with the tokens that are nearest to it in character count.
    revised_length = len("".join(prefix_tokens[prefix_end:]))
    return min(
        range(len(tokens), end - 1, -1),
        key=lambda token_count: abs(len("".join(tokens[end:token_count])) - revised_length),
    )
