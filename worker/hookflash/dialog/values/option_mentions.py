"""Finds the words that refer to options, by whole name or by a part. Span values are option indexes."""

import contextlib
import datetime
import difflib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.times import find_clock_times
from hookflash.dialog.values.types import EntitySpan
from hookflash.dialog.values.vocabulary import MONTHS, STOP_WORDS, WEEKDAYS, get_content_words

_WORD = re.compile(r"[^\W_]+(?:'\w+)?")
_CALENDAR_NAMES = (frozenset(WEEKDAYS), frozenset(MONTHS) - {"may"})
_ABBREVIATIONS = {name[:length]: name for name in (*WEEKDAYS, *MONTHS) for length in (3, 4)}
_HOURS_BY_PERIOD = {"morning": range(12), "afternoon": range(12, 18), "evening": range(17, 24)}
_VERB_OBJECT = re.compile(r" (?:my|the|an?|on|if|whether|to see)\b")
_MIN_FUZZY_SIMILARITY = 0.8


@dataclass(frozen=True)
class ParsedOption:
    name_stems: tuple[str, ...]
    part_stems: frozenset[str]
    """The words outside clock times, each of which may identify the option."""
    times: frozenset[datetime.time]


@functools.lru_cache(maxsize=1024)
def parse_option(option: str) -> ParsedOption:
    normalized = name = normalize_text(option).normalized
    if re.match(r"[0-9]{4}-[0-9]{2}-", option):
        with contextlib.suppress(ValueError):
            moment = datetime.datetime.fromisoformat(option)
            normalized = f"{WEEKDAYS[moment.weekday()]} {MONTHS[moment.month - 1]} {moment.day}"
            normalized += f" at {moment:%H:%M}" if ":" in option else ""
    time_spans = [span for span in find_clock_times(normalized) if span.is_distinctive]
    stems = {
        _stem_word(word[0])
        for word in _WORD.finditer(normalized)
        if not any(span.start <= word.start() < span.end for span in time_spans)
    }
    if any(character.isdigit() for character in normalized):
        stems |= {_ABBREVIATIONS[stem] for stem in stems if stem in _ABBREVIATIONS}
    return ParsedOption(
        tuple(map(_stem_word, _WORD.findall(name))),
        frozenset(stems),
        frozenset(time for span in time_spans for time in span.values),
    )


def _stem_word(word: str) -> str:
    """Strip an ordinal or plural suffix: "4th" becomes "4", and "refunds" becomes "refund"."""
    word = "dr" if word == "doctor" else word
    return re.sub(r"(?<=[0-9])(?:st|nd|rd|th)$|(?<=\w{3})'?s$", "", word)


def _find_words(normalized: str) -> list[re.Match[str]]:
    """Return the words of `normalized`, except verbs such as the "checking" of "checking my balance"."""
    return [
        word
        for word in _WORD.finditer(normalized)
        if not (
            word[0].endswith("ing")
            and re.search(r"\b(?:i'm|am|was|just|been) $", normalized[: word.start()])
            and _VERB_OBJECT.match(normalized, word.end())
        )
    ]


def find_whole_names(normalized: str, options: list[ParsedOption]) -> list[EntitySpan]:
    """Return the spans that hold an option's whole name and are not inside a longer name."""
    words = _find_words(normalized)
    stems = tuple(_stem_word(word[0]) for word in words)
    spans = [
        EntitySpan(words[start].start(), words[start + len(name) - 1].end(), (index,), is_distinctive=True)
        for index, name in enumerate(option.name_stems for option in options)
        for start in range(len(stems))
        if name and stems[start : start + len(name)] == name
    ]
    longest_spans = [
        span
        for span in spans
        if not any(
            span.overlaps(other) and other.end - other.start > span.end - span.start for other in spans
        )
    ]
    return sorted(longest_spans, key=lambda span: span.start)


def find_parts(normalized: str, options: list[ParsedOption]) -> list[EntitySpan]:
    """Return the spans that hold a part of some options. A day or time that no option has gets no values."""
    time_spans = list(_iter_time_parts(normalized, options))
    word_spans = [
        span for span in _iter_word_parts(normalized, options) if not any(map(span.overlaps, time_spans))
    ]
    return sorted([*time_spans, *word_spans], key=lambda span: span.start)


def _iter_time_parts(normalized: str, options: list[ParsedOption]) -> Iterator[EntitySpan]:
    if not any(option.times for option in options):
        return
    for span in find_clock_times(normalized):
        indexes = [
            index
            for index, option in enumerate(options)
            if option.times.intersection(span.values)
            or normalized[span.start : span.end] in option.part_stems
        ]
        yield EntitySpan(span.start, span.end, tuple(indexes), is_distinctive=True)
    for match in re.finditer(rf"(?<!good )\b(?:{'|'.join(_HOURS_BY_PERIOD)})\b", normalized):
        hours = _HOURS_BY_PERIOD[match[0]]
        indexes = [
            index for index, option in enumerate(options) if any(time.hour in hours for time in option.times)
        ]
        yield EntitySpan(*match.span(), tuple(indexes), is_distinctive=True)


def _iter_word_parts(normalized: str, options: list[ParsedOption]) -> Iterator[EntitySpan]:
    all_stems = {stem for option in options for stem in option.part_stems}
    is_only_word = len(get_content_words(normalized)) == 1
    for word in _find_words(normalized):
        if word[0] in STOP_WORDS:
            continue
        stem = _stem_word(word[0])
        calendar_names = next((names for names in _CALENDAR_NAMES if stem in names), None)
        stems = {stem}
        if stem not in all_stems and calendar_names is None and stem.isalpha():
            if len(stem) > 4:
                stems.update(difflib.get_close_matches(stem, all_stems, 3, _MIN_FUZZY_SIMILARITY))
            if is_only_word and not _VERB_OBJECT.match(normalized, word.end()):
                stems.add(f"{stem}ing")  # "my bill" selects "billing"
        indexes = tuple(index for index, option in enumerate(options) if stems & option.part_stems)
        is_other_day = bool(all_stems & (calendar_names or set())) or (
            stem.isdigit() and not all_stems.isdisjoint(MONTHS)
        )
        if indexes or is_other_day or _follows_shared_title(normalized[: word.start()], options):
            yield EntitySpan(*word.span(), indexes, is_distinctive=True)


def _follows_shared_title(before: str, options: list[ParsedOption]) -> bool:
    """Whether `before` ends with a word that precedes a name in every option, such as "Dr" or "room"."""
    title = re.search(r"([a-z]+)\.? $", before)
    if title is None or title[1] in STOP_WORDS or any(title[1] in names for names in _CALENDAR_NAMES):
        return False
    stem = _stem_word(title[1])
    return len(options) > 1 and all(
        stem in option.part_stems and stem in option.name_stems[:-1] for option in options
    )
