"""Extracts calendar dates. An ambiguous date yields every candidate."""

import contextlib
import dataclasses
import datetime
import re
from collections.abc import Iterator

from hookflash.dialog.values.field_keywords import is_birth_date
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.dialog.values.vocabulary import CURRENCY, MONTHS, WEEKDAYS
from hookflash.graph.fields import Gather

Dates = list[datetime.date]

MONTH = rf"\b(?P<month>{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b"
_NOT_A_TIME = rf"(?!\w|:[0-9]| ?[ap]\.?m\b| o'clock| in the (?:morning|afternoon|evening)| {CURRENCY})"
_DAY = rf"(?P<day>0 [1-9]|[0-3]?[0-9])(?:st|nd|rd|th)?{_NOT_A_TIME}"
_YEAR_DIGITS = r"2000,? and [0-9]{1,2}|(?:1 ?9|2 ?0),? ?[0-9] ?[0-9]|[0-9] ?[0-9]"
_YEAR = rf"(?:[ ,.\-/]+(?:of |in )?'?(?P<year>{_YEAR_DIGITS}){_NOT_A_TIME})?"
_WEEKDAY_PREFIX = rf"(?:\b(?:{'|'.join(WEEKDAYS)}),? (?:the )?)?"
_NAMED_MONTH_PATTERNS = (
    re.compile(rf"{_WEEKDAY_PREFIX}\b{_DAY}(?: day)?(?: of |[ \-]){MONTH}{_YEAR}"),
    re.compile(rf"{_WEEKDAY_PREFIX}{MONTH}[ ,.\-]+(?:the )?{_DAY}{_YEAR}"),
    re.compile(rf"\b{_DAY} of (?:the )?(?P<month>0 ?[1-9]|1[0-2]|[1-9])(?:st|nd|rd|th)?(?: month)?\b{_YEAR}"),
)
_DAY_OF_MONTH = re.compile(
    rf"{_WEEKDAY_PREFIX}\bthe (?P<day>[0-3]?[0-9])(?:st|nd|rd|th)(?= *(?:[,.!?]|$|at |please))"
)
_NUMERIC_DATE = re.compile(r"(?<![\w$£€:])[0-9]++(?:(?:[ ,./\-]|slash|dash)++[0-9]++)*+" + _NOT_A_TIME)
_RELATIVE_DAY_OFFSETS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
}
_RELATIVE_DAY = re.compile(rf"\b(?:{'|'.join(_RELATIVE_DAY_OFFSETS)})\b")
_DAY_OFFSET = re.compile(
    r"\b(?P<ahead>in )?(?P<count>[0-9]{1,3}|a) (?P<unit>day|week)s?"
    rf"(?: (?P<way>ago|back|(?:from|on) (?P<base>now|today|tomorrow|{'|'.join(WEEKDAYS)}))|(?(ahead)|(?!)))\b"
)
_DAY_ABBREVIATION = re.compile(
    r"(?i)(?<![\w@.'\-])(?:tmrw?|mon|tues?|weds?|thu(?:rs?)?|fri|(?:sat|sun)(?=\W*$| [0-9]))(?![\w@\-])"
)
_WEEKDAY = re.compile(
    rf"\b(?:(?P<which>last|past|next|this coming|coming|this)(?P<whole> week,?(?: on)?)? )?"
    rf"(?P<weekday>{'|'.join(WEEKDAYS)})(?: (?:of )?(?P<week>last|next|this) week)?\b(?! (?:after|before)\b)"
)
_ORDINAL = r"(?:the )?[0-9]+(?:st|nd|rd|th)\b"
_QUALIFIER_BEFORE = re.compile(
    rf"(?:\b(?:after|before|(?:year|month|fortnight)s? (?:ago|from))|{_ORDINAL}(?: or| to| and| through|))"
    r" (?:the )?$"
)
_QUALIFIER_AFTER = re.compile(
    rf",? (?:of )?(?:next|last) (?:year|month)| week\b| (?:of|in) (?:(?:the|this) month|{MONTH})"
    rf"|,? (?:or|to|through|until|no|sorry|i mean),? {_ORDINAL}(?! of| (?:{'|'.join(MONTHS)}))"
)
_PAST = re.compile(r"\b(?:did|was|were|happened|occurred|bought|last)\b")
_FUTURE = re.compile(r"\b(?:will|would|shall|should|want|like|need|suits?|works|next|book)\b")
_MAX_NEAR_DISTANCE = datetime.timedelta(days=92)
_MAX_FUTURE_YEARS = 20
_BIRTH_DATE_MIN_AGE_YEARS = 12


@dataclasses.dataclass(frozen=True)
class _DateResolver:
    locale: Locale
    is_birth_date: bool
    direction: int
    """-1 for a past date, 1 for a future date, 0 if unknown."""

    def resolve_dates(self, month: int, day: int, year: str | None) -> Dates:
        today = self.locale.today
        if year is None:
            occurrences = [
                item for offset in (-1, 0, 1) for item in _build_date(today.year + offset, month, day)
            ]
            return [] if self.is_birth_date else self.select_nearest(occurrences)
        dates = _build_date(int(year) + (2000 if len(year) == 2 else 0), month, day)
        latest = (
            today
            if self.is_birth_date or self.direction < 0
            else datetime.date(today.year + _MAX_FUTURE_YEARS, 1, 1)
        )
        if len(year) == 2 and dates and dates[0] > latest:
            dates = _build_date(1900 + int(year), month, day)
        return [
            item for item in dates if 1900 <= item.year < 2100 and not (self.is_birth_date and item > today)
        ]

    def is_plausible(self, dates: Dates) -> bool:
        """Whether unprompted `dates` fit the field: only birth dates are in the distant past."""
        cutoff_year = self.locale.today.year - _BIRTH_DATE_MIN_AGE_YEARS
        return bool(dates) and self.is_birth_date == (dates[0].year < cutoff_year)

    def select_nearest(self, occurrences: Dates) -> Dates:
        """Return the nearest of `occurrences` in `direction`, or one on each side if that is ambiguous."""
        today = self.locale.today
        past = [item for item in occurrences if item <= today][-1:]
        upcoming = [item for item in occurrences if item >= today][:1]
        if self.direction:
            return past if self.direction < 0 else upcoming
        candidates = sorted({*past, *upcoming})
        return [item for item in candidates if abs(item - today) <= _MAX_NEAR_DISTANCE] or candidates


def _build_date(year: int, month: int, day: int) -> Dates:
    """Return a list of the one date, or an empty list if the date does not exist."""
    with contextlib.suppress(ValueError):
        return [datetime.date(year, month, day)]
    return []


def _parse_year(text: str) -> str:
    """Return the digits of a year such as "19 85" or "2000 and 3"."""
    return str(sum(int(re.sub("[ ,]", "", part)) for part in text.split("and"))).zfill(2)


def get_month_number(name: str) -> int:
    """Return the number of a month that is given by name, by abbreviation or in digits."""
    if name[0].isdigit():
        return int(name.replace(" ", ""))
    return [month[:3] for month in MONTHS].index(name[:3]) + 1


def infer_direction(*texts: str) -> int:
    """Return -1 if the first conclusive text refers to the past, 1 if to the future, and 0 if none is."""
    for text in texts:
        past, future = _PAST.search(text), _FUTURE.search(text)
        if bool(past) != bool(future):
            return -1 if past else 1
    return 0


def find_dates(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    resolver = _DateResolver(
        locale, is_birth_date(field), infer_direction(field.prompt.lower(), utterance.normalized)
    )
    spans: list[EntitySpan] = []
    for span in _iter_date_spans(utterance.normalized, resolver):
        if not any(span.overlaps(earlier) for earlier in spans):
            spans.append(_filter_by_weekday(utterance.normalized, span))
    for span in sorted(spans, key=lambda span: span.start):
        if not _is_qualified(utterance.normalized, span):
            yield span
        elif resolver.is_birth_date:
            yield dataclasses.replace(span, values=())  # no value, but the span must be masked


def _is_qualified(normalized: str, span: EntitySpan) -> bool:
    """Whether a modifier changes the date in `span`: "the day after Friday", "the first Friday in May"."""
    before = normalized[max(span.start - 30, 0) : span.start]
    return bool(_QUALIFIER_BEFORE.search(before) or _QUALIFIER_AFTER.match(normalized, span.end))


def _filter_by_weekday(normalized: str, span: EntitySpan) -> EntitySpan:
    """Remove the dates that contradict a weekday named in `span`, as in "Monday the 20th"."""
    named_weekdays = [day for day, name in enumerate(WEEKDAYS) if name in normalized[span.start : span.end]]
    dates = tuple(date for date in span.values if not named_weekdays or date.weekday() in named_weekdays)
    return dataclasses.replace(span, values=dates)


def _iter_date_spans(normalized: str, resolver: _DateResolver) -> Iterator[EntitySpan]:
    """Yield all date spans, the most specific formats first."""
    for pattern in _NAMED_MONTH_PATTERNS:
        for match in pattern.finditer(normalized):
            month = get_month_number(match["month"])
            year = match["year"] and _parse_year(match["year"])
            if (
                year
                and len(year) == 2
                and resolver.direction > 0
                and int(year) < resolver.locale.today.year % 100
            ):
                year = None  # "March 20, 10 30" ends in a time
            dates = resolver.resolve_dates(month, int(match["day"].replace(" ", "")), year)
            if dates or (year is None and resolver.is_birth_date):
                yield EntitySpan(*match.span(), tuple(dates), is_distinctive=resolver.is_plausible(dates))
            else:
                # The date does not exist. Blank it, so that later patterns do not match part of it.
                normalized = normalized[: match.start()] + "|" * len(match[0]) + normalized[match.end() :]
    if not resolver.is_birth_date:
        yield from _iter_relative_dates(normalized, resolver)
    for match in re.finditer(rf"{MONTH}(?! (?:i|be|have)\b){_YEAR}", normalized):
        yield EntitySpan(*match.span(), ())
    for match in _NUMERIC_DATE.finditer(normalized):
        if re.search(rf"{MONTH}\W*$", normalized[max(match.start() - 12, 0) : match.start()]):
            continue
        groups = re.findall("[0-9]+", match[0])
        dates = _parse_numeric_date(groups, resolver)
        if dates or (len(groups) < 3 and len("".join(groups)) < 5):
            has_date_separators = re.fullmatch(r"[0-9]+([/\-])[0-9]+\1[0-9]+", match[0]) is not None
            yield EntitySpan(
                *match.span(),
                tuple(dates),
                is_distinctive=has_date_separators and resolver.is_plausible(dates),
            )


def _iter_relative_dates(normalized: str, resolver: _DateResolver) -> Iterator[EntitySpan]:
    today = resolver.locale.today
    for match in _DAY_OF_MONTH.finditer(normalized):
        months = [divmod(today.year * 12 + today.month - 1 + offset, 12) for offset in range(-2, 3)]
        dates = [item for year, month in months for item in _build_date(year, month + 1, int(match["day"]))]
        yield EntitySpan(*match.span(), tuple(resolver.select_nearest(dates)))
    for match in _DAY_OFFSET.finditer(normalized):
        days = (1 if match["count"] == "a" else int(match["count"])) * (7 if match["unit"] == "week" else 1)
        if match["base"] in WEEKDAYS:
            days += (WEEKDAYS.index(match["base"]) - today.weekday()) % 7
        days += _RELATIVE_DAY_OFFSETS.get(match["base"], 0)
        offset = datetime.timedelta(-days if match["way"] in {"ago", "back"} else days)
        yield EntitySpan(*match.span(), (today + offset,), is_distinctive=True)
    for match in _RELATIVE_DAY.finditer(normalized):
        date = today + datetime.timedelta(_RELATIVE_DAY_OFFSETS[match[0]])
        yield EntitySpan(*match.span(), (date,), is_distinctive=match[0] != "today")
    for match in _WEEKDAY.finditer(normalized):
        dates = [today + datetime.timedelta(days) for days in _get_weekday_offsets(match, resolver)]
        yield EntitySpan(*match.span(), tuple(dates), is_distinctive=True)


def _get_weekday_offsets(match: re.Match[str], resolver: _DateResolver) -> list[int]:
    current_week_offset = WEEKDAYS.index(match["weekday"]) - resolver.locale.today.weekday()
    next_offset, previous_offset = current_week_offset % 7 or 7, -(-current_week_offset % 7 or 7)
    if week := match["week"] or (match["whole"] and match["which"]):
        return [current_week_offset + {"last": -7, "past": -7, "next": 7}.get(week, 0)]
    modifier = match["which"] or ""
    if modifier == "next":
        # On a Monday, "next Friday" can mean the Friday of this week or of next week.
        return [next_offset, next_offset + 7] if current_week_offset > 0 else [next_offset]
    if modifier in {"last", "past"} or resolver.direction < 0:
        return [previous_offset]
    return [next_offset] if modifier or resolver.direction > 0 else [previous_offset, next_offset]


def _parse_numeric_date(groups: list[str], resolver: _DateResolver) -> Dates:
    if len(groups) == 3 and len(groups[0]) == 4:
        return resolver.resolve_dates(int(groups[1][:3]), int(groups[2][:3]), groups[0])
    digits = "".join(groups)
    if len(groups) == 2 and max(map(len, groups)) <= 2:
        splits: list[tuple[str, str, str | None]] = [(groups[0], groups[1], None)]
    elif len(groups) == 1 and len(digits) <= 4:
        return []
    else:
        group_boundaries = {len("".join(groups[:count])) for count in range(1, len(groups))}
        splits = [
            (digits[:first], digits[first:second], digits[second:])
            for first in (1, 2)
            for second in (first + 1, first + 2)
            if len(digits) - second in (2, 4) and (len(groups) < 3 or {first, second} <= group_boundaries)
        ]
    orders = (1, -1) if resolver.locale.is_month_first else (-1, 1)
    dates: Dates = []
    for order in orders:
        if dates:  # the other order applies only if the region's order gives no date
            break
        for first_part, second_part, year in splits:
            month, day = (int(first_part), int(second_part))[::order]
            dates += resolver.resolve_dates(month, day, year)
    return list(dict.fromkeys(dates))


def expand_day_abbreviations(text: str) -> str:
    """Expand the day abbreviations of typed input: "next tues", "tmrw"."""
    full_names = {day[:3]: day for day in WEEKDAYS} | {"tmr": "tomorrow"}
    return _DAY_ABBREVIATION.sub(lambda match: full_names[match[0][:3].lower()], text)
