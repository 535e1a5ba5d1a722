"""Finds known strings in text, ignoring case, spacing and punctuation, in time linear in the text."""

import re
from dataclasses import dataclass, field

from hookflash.graph.fields import MASK

_TOKEN = re.compile(rf"{re.escape(MASK)}|\d|[^\W\d_]+")
_MIN_SPELLING_LENGTH = 3
"""Matching a shorter value would also match every unrelated "no" and "12"."""
_MAX_DEPTH = 24
"""A spelling with more tokens is stored in parts, which bounds the work for each token of a text."""
_MIN_EMBEDDED_TOKEN_COUNT = 8
"""A shorter spelling does not match inside a longer number."""


@dataclass(slots=True)
class _TrieNode:
    children: dict[str, "_TrieNode"] = field(default_factory=dict)
    suffix: str | None = None
    """The punctuation after the last token of the spelling that ends here, or None if none ends here."""


class SpellingIndex:
    """A trie of tokens. A token is a word or one digit, so "4071" matches "4 0 7 1" and "40-71"."""

    def __init__(self) -> None:
        self._root = _TrieNode()

    def __bool__(self) -> bool:
        return bool(self._root.children)

    def add_spelling(self, spelling: str) -> None:
        matches = list(_TOKEN.finditer(spelling))
        tokens = [match[0].casefold() for match in matches]
        if sum(len(token) for token in tokens if token != MASK) < _MIN_SPELLING_LENGTH:
            return
        for start in range(0, len(tokens) - _MAX_DEPTH, _MAX_DEPTH):
            self._insert_tokens(tokens[start : start + _MAX_DEPTH], "")
        self._insert_tokens(tokens[-_MAX_DEPTH:], spelling[matches[-1].end() :].rstrip())

    def find_ranges(self, text: str) -> list[tuple[int, int]]:
        """Return the range of the longest match at each token of `text`. The ranges may overlap."""
        if not self:
            return []
        matches = list(_TOKEN.finditer(text))
        tokens = [match[0].casefold() for match in matches]
        ranges = []
        for index, token in enumerate(tokens):
            if token in self._root.children:
                window = slice(index, index + _MAX_DEPTH)
                if end := self._find_match_end(text, tokens[window], matches[window]):
                    ranges.append((matches[index].start(), end))
        return ranges

    def _insert_tokens(self, tokens: list[str], suffix: str) -> None:
        node = self._root
        for token in tokens:
            node = node.children.setdefault(token, _TrieNode())
        node.suffix = node.suffix or suffix

    def _find_match_end(self, text: str, tokens: list[str], matches: list[re.Match[str]]) -> int | None:
        node, match_end = self._root, None
        for index, token in enumerate(tokens):
            if token not in node.children:
                break
            node = node.children[token]
            if node.suffix is None:
                continue
            start, end = matches[0].start(), matches[index].end()
            is_embedded = _is_inside_number(text, start) or _is_inside_number(text, end)
            if not is_embedded or index + 1 >= _MIN_EMBEDDED_TOKEN_COUNT:
                match_end = end + len(node.suffix) if text.startswith(node.suffix, end) else end
        return match_end


def _is_inside_number(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and text[offset - 1 : offset + 1].isdigit()
