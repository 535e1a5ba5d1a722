"""Normalizes a transcript to one form, independent of the STT's formatting."""

import functools
import re
from dataclasses import dataclass

from text_to_num import text2num

from hookflash.dialog.values.vocabulary import make_word_set

_TOKEN = re.compile(r"[^\W\d_]+(?:['\u2019][^\W\d_]+)*|[0-9]+|\s+|.", re.DOTALL)
_DIGITS = make_word_set("one two three four five six seven eight nine")
_SCALES = make_word_set("hundred thousand million billion")
_CARDINALS = (
    _DIGITS
    | _SCALES
    | make_word_set("""
    ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty
    fifty sixty seventy eighty ninety
""")
)
_ORDINALS = make_word_set("""
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth
""")
_ZEROS = make_word_set("zero nought")
_REPEATS = {"double": 2, "triple": 3, "treble": 3}
_BEFORE_PRONOUN_ONE = _ORDINALS | make_word_set("""
    the that this which no any new old last latest recent other another next right wrong same big small
    blue red earlier later
""")
_NATO_ALPHABET = make_word_set("""
    alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike november
    oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu
""")
_AMBIGUOUS_NATO_WORDS = make_word_set("golf hotel india kilo november uniform mike")
HESITATIONS = make_word_set("um umm uhm uh uhh er erm")
_CONTRACTIONS = make_word_set("""
    i'm i've that's what's don't doesn't didn't isn't wasn't haven't wouldn't couldn't can't won't
""")
_SHORTHAND_EXPANSIONS = {word.replace("'", ""): word for word in _CONTRACTIONS}
_SHORTHAND_EXPANSIONS |= {"pls": "please", "plz": "please", "thx": "thanks", "yh": "yeah"}
_SURNAME_HOMOGRAPHS = make_word_set("im ive cant wont")
_MAX_NUMBER_WORDS = 16
# A comma usually separates the digit groups of one number, except in "4071, 3 tickets" or "not 5120, 5210".
_NUMBER_SEPARATOR = re.compile(
    r"([0-9]{3}(?=, (?![0-9]{3} )[0-9.]+ (?!thanks|was|yes|is)[a-z]+s\b)|\bnot [0-9]{3,}+(?=, [0-9]{3})),"
)


@dataclass(frozen=True)
class NormalizedText:
    text: str
    normalized: str
    """`text` in lower case, with numbers as digits ("8 97"), ordinals as "1th", and "b as in boy" as "b"."""
    _source_ranges: tuple[tuple[int, int], ...]

    def get_source_range(self, start: int, end: int) -> tuple[int, int]:
        """Map the range `start:end` of `plain` to the corresponding range of `text`."""
        return self._source_ranges[start][0], self._source_ranges[end - 1][1]

    def get_original_text(self, start: int, end: int) -> str:
        return self.text[slice(*self.get_source_range(start, end))]

    def blank_span(self, start: int, end: int, filler: str = "|") -> "NormalizedText":
        """Return a copy in which the range `start:end` of `plain` is overwritten with `filler`."""
        normalized = self.normalized[:start] + filler * (end - start) + self.normalized[end:]
        return NormalizedText(self.text, normalized, self._source_ranges)


@functools.lru_cache(maxsize=32)
def normalize_text(text: str) -> NormalizedText:
    matches = list(_TOKEN.finditer(text))
    tokens = [" " if item[0].isspace() else item[0].lower().replace("\u2019", "'") for item in matches]
    parts: list[str] = []
    source_ranges: list[tuple[int, int]] = []
    index = 0
    while index < len(tokens):
        replacement, last_index = (
            _normalize_token(tokens, index) if tokens[index].isalpha() else (tokens[index], index)
        )
        parts.append(replacement)
        source_ranges += [(matches[index].start(), matches[last_index].end())] * len(replacement)
        index = last_index + 1
    return NormalizedText(text, _NUMBER_SEPARATOR.sub(r"\1;", "".join(parts)), tuple(source_ranges))


def _normalize_token(tokens: list[str], index: int) -> tuple[str, int]:
    """Return the normalized form of the word at `index`, and the index of the last token consumed."""
    word = tokens[index]
    before, after = _get_adjacent_word(tokens, index, -1), _get_adjacent_word(tokens, index, 1)
    if "@" in tokens[index + 1 : index + 2] or "@" in tokens[max(index - 1, 0) : index]:
        return word, index
    if word in _SHORTHAND_EXPANSIONS and _is_shorthand(tokens, index):
        return _SHORTHAND_EXPANSIONS[word], index
    if word in HESITATIONS and _is_numeral(_get_adjacent_word(tokens, index, -1, separators=" ,.")):
        return " ", index
    if word in _ZEROS or (word in {"oh", "o"} and _means_zero(tokens, index)):
        return "0", index
    if word == "for" and after in {"zero", "oh"}:
        return "4", index
    if word == "a" and after in {"dollar", "pound", "euro"}:
        return "1", index
    if word in _REPEATS and after:
        if after in {"oh", "zero"} or after in _DIGITS or after[0].isdigit():
            digits = after if after[0].isdigit() else str(_parse_cardinal([after]) or 0)
            return digits[0] * _REPEATS[word] + digits[1:], index + 2
        if len(after) == 1:
            letter = (
                "0"
                if after == "o" and _is_numeral(before + _get_adjacent_word(tokens, index + 2, 1))
                else after
            )
            return " ".join(letter * _REPEATS[word]), index + 2
    if word == "one" and not _is_numeral(after) and (before in _BEFORE_PRONOUN_ONE or after == "of"):
        return word, index
    if word in _SCALES and (before.isdigit() or before in _DIGITS or before == "half"):
        return word, index
    if word in _DIGITS and before == "point":
        return str(_parse_cardinal([word])), index
    if word in _CARDINALS or word in _ORDINALS or (word == "a" and after in _SCALES):
        return _parse_number(tokens, index)
    if len(word) == 1:
        return word, _find_spelling_aid_end(tokens, index)
    if word in _NATO_ALPHABET:
        adjacent_words = {_get_adjacent_word(tokens, index, step, separators=" ,-") for step in (-1, 1)}
        if adjacent_words & _NATO_ALPHABET or (word not in _AMBIGUOUS_NATO_WORDS and _is_numeral(after)):
            return word[0], index
    return word, index


def _get_adjacent_word(tokens: list[str], index: int, step: int, separators: str = " -") -> str:
    """Return the next word in direction `step`, or "" if a token outside `separators` comes first."""
    position = index + step
    while 0 <= position < len(tokens) and tokens[position] in separators:
        position += step
    if not 0 <= position < len(tokens) or not tokens[position][0].isalnum():
        return ""
    return tokens[position] if len(separators) > 2 or abs(position - index) == 2 else ""


def _is_shorthand(tokens: list[str], index: int) -> bool:
    """Whether the word is shorthand ("cant come", "im Jo"), not a surname or part of an ID or address."""
    word, after = tokens[index], _get_adjacent_word(tokens, index, 1)
    is_joined = (index > 0 and tokens[index - 1] not in " ,") or re.match(
        r"[.\-_]?\w", "".join(tokens[index + 1 : index + 3])
    )
    if is_joined or after in {"at", "dot"} or (len(word) <= 3 and _is_numeral(after)):
        return False
    return bool(after) or word not in _SURNAME_HOMOGRAPHS


def _is_numeral(word: str) -> bool:
    return word.isdigit() or word in _CARDINALS or word in _ZEROS or word in _REPEATS or word == "oh"


def _means_zero(tokens: list[str], index: int) -> bool:
    """Whether "oh" is a digit, as in "seven oh three" but not in "oh, three" or "5120, oh no"."""
    before, after = _get_adjacent_word(tokens, index, -1), _get_adjacent_word(tokens, index, 1)
    if tokens[index] == "o" and len(before) == 1 and before.isalpha():
        return False
    if _is_numeral(after):
        return True
    if after in {"clock", "no", "sorry", "wait", "and", "i", "hang", "hold"}:
        return False
    previous_word, next_word = (_get_adjacent_word(tokens, index, step, separators=" ,-") for step in (-1, 1))
    return _is_numeral(previous_word) and (_is_numeral(next_word) or not next_word or bool(before))


def _find_spelling_aid_end(tokens: list[str], index: int) -> int:
    following = tokens[index + 1 : index + 7]
    for aid in ([" ", "as", " ", "in", " "], [" ", "for", " "], [" ", "like", " "]):
        example = following[len(aid) : len(aid) + 1]
        if following[: len(aid)] == aid and example and example[0].startswith(tokens[index]):
            return index + len(aid) + 1
    return index


def _parse_cardinal(words: list[str]) -> int | None:
    try:
        return int(text2num(" ".join(words), "en"))
    except ValueError:
        return None


def _parse_number(tokens: list[str], index: int) -> tuple[str, int]:
    """Parse the longest single number at `index`: "ninety seven" is one number, and "eight ninety" is two."""
    words = ["one" if tokens[index] == "a" else tokens[index]]
    while len(words) < _MAX_NUMBER_WORDS and words[-1] not in _ORDINALS:
        next_word = _get_adjacent_word(tokens, index + 2 * (len(words) - 1), 1)
        if not (next_word in _CARDINALS or next_word in _ORDINALS or next_word == "and"):
            break
        if next_word == "and" and words[-1] not in _SCALES:
            break
        if words[-1] in _DIGITS and next_word not in _SCALES:
            # "eight hundred five five five" is 800 and then digits, not 805.
            if len(words) > 1 and words[-2] == "hundred" and next_word in _DIGITS:
                words.pop()
            break
        words.append(next_word)
    while words:
        last_index = index + 2 * (len(words) - 1)
        if words[-1] in _ORDINALS:
            if (day := _parse_ordinal(words)) is not None:
                return f"{day}th", last_index
        elif words[-1] != "and" and (value := _parse_cardinal(words)) is not None:
            return str(value), last_index
        words.pop()
    return tokens[index], index


def _parse_ordinal(words: list[str]) -> int | None:
    irregular = {"first": 1, "second": 2, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9, "twelfth": 12}
    last_value = irregular.get(words[-1]) or _parse_cardinal(
        [words[-1].replace("ieth", "y").removesuffix("th")]
    )
    if len(words) == 1:
        return last_value
    if last_value and last_value < 10 and len(words) == 2 and words[0].endswith("ty"):
        return (_parse_cardinal(words[:1]) or 0) + last_value
    return None
