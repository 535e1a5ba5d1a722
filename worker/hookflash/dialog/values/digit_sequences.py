"""Finds numbers that are dictated in digit groups, with pauses, false starts and repetitions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hookflash.dialog.values.vocabulary import FILLERS, make_word_set, split_words

_DIGIT_GROUPS = re.compile(
    r"(?<![\w$£€])(?P<plus>\+ ?|plus )?\(?[0-9]++(?:(?:[ ,.()\-]|dash)++[0-9]++)*+(?!\w)"
)
_CONTINUATION_WORDS = (FILLERS - {"sorry", "actually"}) | make_word_set(
    "and then yes yeah it's it is the my rest number phone card next followed by"
)
_MIN_REPEATED_DIGITS = 3


@dataclass(frozen=True)
class DigitSequence:
    start: int
    end: int
    digits: str
    """Starts with "+" if the caller said "plus"."""


def get_digits(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def find_digit_sequences(normalized: str, is_whole: Callable[[str], bool]) -> Iterator[DigitSequence]:
    """Yield each number. One that fails `is_whole` continues across words such as "and then"."""
    pending: DigitSequence | None = None
    for match in _DIGIT_GROUPS.finditer(normalized):
        start, digits = match.start(), ("+" if match["plus"] else "") + get_digits(match[0])
        if pending:
            gap_words = split_words(normalized[pending.end : start])
            if _CONTINUATION_WORDS.issuperset(gap_words) and not is_whole(digits):
                start, digits = pending.start, pending.digits + get_digits(digits)
            else:
                yield pending
        pending = DigitSequence(start, match.end(), remove_repetition(digits, is_whole))
        if is_whole(pending.digits):
            yield pending
            pending = None
    if pending:
        yield pending


def remove_repetition(characters: str, is_whole: Callable[[str], bool]) -> str:
    """Remove a repeated start or end from `characters` if that makes it whole: "415, 415 555 0132"."""
    candidates = [characters]
    for count in range(_MIN_REPEATED_DIGITS, len(characters) // 2 + 1):
        if characters[count:].startswith(characters[:count]):
            candidates.append(characters[count:])
        if characters[:-count].endswith(characters[-count:]):
            candidates.append(characters[:-count])
    return next(filter(is_whole, candidates), characters)
