"""Selects among options by name, by part ("the 3:30 one"), by position or by exclusion ("not the first")."""

import datetime
import re
from collections.abc import Iterator, Sequence

from hookflash.dialog.values.corrections import apply_corrections, find_negation
from hookflash.dialog.values.non_answers import find_non_answer
from hookflash.dialog.values.normalization import NormalizedText, normalize_text
from hookflash.dialog.values.option_mentions import ParsedOption, find_parts, find_whole_names, parse_option
from hookflash.dialog.values.types import MAX_TEXT_CHARS, EntitySpan, Locale
from hookflash.dialog.values.vocabulary import MONTHS, STOP_WORDS, WEEKDAYS, get_content_words, make_word_set
from hookflash.graph.fields import Gather

_POSITION = re.compile(
    r"\b(?:(?P<nth>[1-9])(?:st|nd|rd|th)(?P<from_end> (?:to |from )?last)?"
    r"|(?:number|option) (?P<number>[1-9])"
    r"|(?P<word>former|latter|last|middle|earlier|earliest|soonest|later|latest))\b"
    r"(?P<noun> (?:one|option|choice|slot)\b)?"
)
_SELECTION_WORDS = make_word_set("option take want prefer pick choose works good fine great then anything")
_NUMERAL_ONE = re.compile(
    r"\b(?:the|that) (?!number|option)(?:[\w:.']+ ){1,5}?(?P<tens>[2-5])?1(?= ?[a-z,.?!]|$)"
)
_OPTION_QUESTION_PREFIX = re.compile(
    r"(?:^\W*|[,.?] |\b(?:and|so) )(?:what(?:'s| is| does)|how much(?: is| does| for|'s)) [^,.?]*$"
)
"""Precedes an option that the caller asks about without selecting it: "how much is premium?"."""
_RANGE_PREFIX = re.compile(r"\b(?:before|after|than) $")
_MAX_REMAINING_OPTIONS = 2
"""An exclusion that leaves more options than this selects nothing."""


def find_choices(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    for selection in _find_selections(utterance, field.options, locale.today):
        if _OPTION_QUESTION_PREFIX.search(utterance.normalized, 0, selection.start):
            continue
        words = utterance.normalized[selection.start : selection.end]
        is_distinctive = (
            selection.is_distinctive and len(words) > 2 and not words.isdigit() and words not in STOP_WORDS
        )
        options = tuple(field.options[index] for index in selection.values)
        yield EntitySpan(selection.start, selection.end, options, is_distinctive)


def parse_choice(text: str, options: Sequence[str]) -> int | None:
    """Return the index of the option that `text` selects, or None unless it selects exactly one."""
    utterance = normalize_text(find_non_answer(text[:MAX_TEXT_CHARS])[1])
    digit_strings = [re.sub("[^0-9]", "", item) for item in (utterance.normalized, *options)]
    if len(digit_strings[0]) > 2 and digit_strings[1:].count(digit_strings[0]) == 1:
        return digit_strings.index(digit_strings[0], 1) - 1
    selections = apply_corrections(utterance.normalized, _find_selections(utterance, options, None))
    selected_indexes = {index for selection in selections for index in selection.values}
    return int(selected_indexes.pop()) if len(selected_indexes) == 1 else None


def _find_selections(
    utterance: NormalizedText, option_names: Sequence[str], today: datetime.date | None
) -> list[EntitySpan]:
    """Return spans whose values are option indexes. Only whole names are distinctive."""
    options = [parse_option(name) for name in option_names]
    normalized = _remove_pronoun_one(utterance, options)
    positions = [match for match in _POSITION.finditer(normalized) if _is_position(match, options)]
    for match in positions:
        normalized = normalized[: match.start()] + " " * len(match[0]) + normalized[match.end() :]
    names = find_whole_names(normalized, options)
    if not positions and apply_corrections(normalized, names):
        return names
    parts = names or [*find_parts(normalized, options), *_iter_relative_days(normalized, options, today)]
    if not any(part.values for part in parts) and (number := re.fullmatch(r"\W*([1-9])\W*", normalized)):
        index = int(number[1]) - 1
        return [EntitySpan(*number.span(1), (index,))] if index < len(options) else []
    # A position counts among the options that the parts leave: "the later one on Tuesday".
    candidates = _combine_mentions(normalized, parts, len(options)) if parts else list(range(len(options)))
    is_narrowed = len(candidates) > 1 and not any(find_negation(normalized, part) for part in parts)
    ordered = candidates if is_narrowed else list(range(len(options)))
    mentions = [*parts, *(_resolve_position(match, ordered, options) for match in positions)]
    indexes = _combine_mentions(utterance.normalized, mentions, len(options))
    if not indexes or any(_RANGE_PREFIX.search(normalized, 0, item.start) for item in mentions):
        return []
    negations = filter(None, (find_negation(utterance.normalized, item) for item in mentions))
    start = min([*(item.start for item in mentions), *(negation.start() for negation in negations)])
    return [EntitySpan(start, max(item.end for item in mentions), tuple(indexes))]


def _combine_mentions(normalized: str, mentions: list[EntitySpan], option_count: int) -> list[int]:
    """Return the indexes that fit every positive mention, or one side of an "or", and no negated mention."""
    mentions = sorted(mentions, key=lambda span: span.start)
    negated = [mention for mention in mentions if find_negation(normalized, mention)]
    excluded = {index for mention in negated for index in mention.values}
    alternatives: list[set[int]] = []
    previous_end = 0
    for mention in apply_corrections(normalized, mentions):
        if not alternatives or re.search(r"\bor\b", normalized[previous_end : mention.start]):
            alternatives.append(set(mention.values))
        alternatives[-1].intersection_update(mention.values)
        previous_end = mention.end
    if alternatives:
        selected = set().union(*alternatives)
        return sorted(selected - excluded or (selected if len(selected) == 1 else ()))
    remaining = sorted(set(range(option_count)) - excluded)
    return remaining if excluded and len(remaining) <= _MAX_REMAINING_OPTIONS else []


def _remove_pronoun_one(utterance: NormalizedText, options: list[ParsedOption]) -> str:
    """Return the normalized text without the pronoun of "the three thirty one", which was read as 31."""
    normalized = utterance.normalized
    for match in _NUMERAL_ONE.finditer(normalized):
        is_spelled = utterance.get_original_text(*match.span()).lower().endswith("one")
        is_in_option = any(f"{match['tens'] or ''}1" in option.part_stems for option in options)
        if is_spelled and not (is_in_option and match["tens"]) and not match[0].endswith(" at 1"):
            normalized = (
                normalized[: match.end() - 1] + ("0" if match["tens"] else " ") + normalized[match.end() :]
            )
    return normalized


def _is_position(match: re.Match[str], options: list[ParsedOption]) -> bool:
    """Whether `match` is a position in the list, unlike in "March 2nd", "first class" or "last week"."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    if match["noun"]:
        return True
    key = match["nth"] or match["number"] or match["word"]
    if any(key in option.part_stems for option in options) or any(
        month in match.string for month in MONTHS if month != "may"
    ):
        return False
    has_article = bool(match["number"]) or before.endswith("the ")
    next_words = get_content_words(re.split(r"[,.;?!]|\b(?:on|or|nor|but|i)\b", after)[0])
    if has_article and _SELECTION_WORDS.union(WEEKDAYS).issuperset(next_words):
        return True
    return match["word"] != "later" and _SELECTION_WORDS.issuperset(get_content_words(before + after))


def _resolve_position(match: re.Match[str], indexes: list[int], options: list[ParsedOption]) -> EntitySpan:
    if word := match["word"]:
        is_same_day = len({options[index].part_stems & {*WEEKDAYS, *MONTHS} for index in indexes}) == 1
        is_temporal = word.startswith(("earl", "soon", "late"))
        if is_temporal and is_same_day and all(len(options[index].times) == 1 for index in indexes):
            indexes = sorted(indexes, key=lambda index: min(options[index].times))
        if word == "middle":
            selected = indexes[1:2] if len(indexes) == 3 else []
        else:
            selected = indexes[-1:] if word.startswith("la") else indexes[:1]
    else:
        number = int(match["nth"] or match["number"])
        selected = (indexes[::-1] if match["from_end"] else indexes)[number - 1 : number]
    return EntitySpan(*match.span(), tuple(selected), is_distinctive=True)


def _iter_relative_days(
    normalized: str, options: list[ParsedOption], today: datetime.date | None
) -> Iterator[EntitySpan]:
    """Yield "today" and "tomorrow" as mentions of the options that name that weekday."""
    if today is None or all(option.part_stems.isdisjoint(WEEKDAYS) for option in options):
        return
    for match in re.finditer(r"(?<!after )\btomorrow\b|^\W*today\b", normalized):
        day = today + datetime.timedelta(match[0] == "tomorrow")
        indexes = [
            index
            for index, option in enumerate(options)
            if WEEKDAYS[day.weekday()] in option.part_stems
            and (option.part_stems.isdisjoint(MONTHS) or str(day.day) in option.part_stems)
        ]
        if all(match[0].strip() not in option.part_stems for option in options):
            yield EntitySpan(*match.span(), tuple(indexes))
