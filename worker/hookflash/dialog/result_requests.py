"""Recognizes a request to hear an earlier result again: "what was the ticket number?"."""

import re
from collections.abc import Sequence

from hookflash.dialog.values.vocabulary import get_content_words, make_word_set

_RECALL = re.compile(
    r"(?i)\b(?:again|repeat|remind me|(?:what|which|when|how much)(?: \w+){0,2} (?:was|were|did)"
    r"|what(?:'s| is)|didn't (?:catch|hear|get)|missed|read (?:me|back))\b"
)
_RECALL_WORDS = make_word_set("repeat remind tell give read back much catch hear get missed quite more time")
_VALUE_NOUNS = make_word_set("number reference code amount confirmation id")
_STEM_LENGTH = 5


def find_requested_result(text: str, results: Sequence[str]) -> str | None:
    """Return the latest of `results` that contains everything that `text` asks about."""
    if not results or not _RECALL.search(text):
        return None
    topic_stems = _get_stems(set(get_content_words(text)) - _RECALL_WORDS - _VALUE_NOUNS)
    asks_for_value = re.search(rf"(?i)\b(?:{'|'.join(_VALUE_NOUNS)}|how much)\b", text) is not None
    for result in reversed(results):
        if topic_stems and topic_stems <= _get_stems(set(get_content_words(result))):
            return result
        if not topic_stems and asks_for_value and re.search("[0-9]", result):
            return result
    return None


def _get_stems(words: set[str]) -> set[str]:
    return {re.sub(r"(?:ed|ing|s)$", "", word)[:_STEM_LENGTH] for word in words}
