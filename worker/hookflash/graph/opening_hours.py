"""Opening hours and holidays."""

import re
from collections.abc import Container, Mapping, Sequence
from datetime import date, datetime
from typing import TypeAlias

from hookflash.graph.errors import AuthorError

Holiday: TypeAlias = date | str
"""A date, `"2027-12-24"`, `"12-24"` for every year, or the public holidays of `"US"` or `"GB-SCT"`."""

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_TIME_OF_DAY = r"((?:[01]?\d|2[0-3]):[0-5]\d|24:00)"
_TIME_RANGE = re.compile(rf"\s*{_TIME_OF_DAY}\s*-\s*{_TIME_OF_DAY}\s*")
_ANNUAL_DATE = re.compile(r"\d\d-\d\d")
_LEAP_YEAR = 2000
_MINUTES_PER_DAY = 24 * 60
_MINUTES_PER_WEEK = 7 * _MINUTES_PER_DAY


def _parse_weekdays(text: str) -> list[int]:
    days: list[int] = []
    for part in text.lower().split(","):
        bounds = [name.strip() for name in part.split("-")]
        if len(bounds) > 2 or not set(bounds) <= set(_DAYS):
            raise AuthorError(
                f"opening hours have invalid days {text!r}; write them like 'mon-fri' or 'sat,sun'"
            )
        first, last = _DAYS.index(bounds[0]), _DAYS.index(bounds[-1])
        days += [(first + offset) % 7 for offset in range((last - first) % 7 + 1)]
    return days


def _parse_time_range(text: str) -> tuple[int, int]:
    """Return the start minute and the duration in minutes of the range `text`, which may cross midnight."""
    match = _TIME_RANGE.fullmatch(text)
    if match is None:
        raise AuthorError(f"opening hours have invalid times {text!r}; write them like '09:00-17:00'")
    start, end = (int(time_text[:-3]) * 60 + int(time_text[-2:]) for time_text in match.groups())
    return start, end - start if end > start else end - start + _MINUTES_PER_DAY


class _AnnualDate:
    def __init__(self, month_and_day: str) -> None:
        self._date = date.fromisoformat(f"{_LEAP_YEAR}-{month_and_day}")

    def __contains__(self, day: object) -> bool:
        return isinstance(day, date) and day.replace(year=_LEAP_YEAR) == self._date


def _parse_holiday(holiday: Holiday) -> Container[date]:
    if isinstance(holiday, date):
        return {date(holiday.year, holiday.month, holiday.day)}
    try:
        if _ANNUAL_DATE.fullmatch(holiday):
            return _AnnualDate(holiday)
        if holiday[:1].isdigit():
            return {date.fromisoformat(holiday)}
        import holidays  # slow to import, and most apps name no country

        country, _, subdivision = holiday.upper().partition("-")
        return holidays.country_holidays(country, subdiv=subdivision or None)
    except (ValueError, TypeError, NotImplementedError):
        raise AuthorError(
            f"the holiday {holiday!r} is invalid; write a date such as '2027-12-24', '12-24' for every "
            "year, or a country such as 'US' or 'GB-SCT'"
        ) from None


class OpeningHours:
    """Parsed opening hours such as `{"mon-fri": "09:00-12:00, 13:00-17:00"}`. None means all hours."""

    def __init__(self, hours: Mapping[str, str] | None, holidays: Sequence[Holiday] = ()) -> None:
        self._holidays = [_parse_holiday(holiday) for holiday in holidays]
        self._intervals = [(0, _MINUTES_PER_WEEK)] if hours is None else []
        for days, times in (hours or {}).items():
            for start, duration in map(_parse_time_range, times.split(",")):
                self._intervals += [
                    (day * _MINUTES_PER_DAY + start, duration) for day in _parse_weekdays(days)
                ]

    def __contains__(self, local_time: datetime) -> bool:
        if any(local_time.date() in dates for dates in self._holidays):
            return False
        minute_of_week = local_time.weekday() * _MINUTES_PER_DAY + local_time.hour * 60 + local_time.minute
        return any(
            (minute_of_week - start) % _MINUTES_PER_WEEK < duration for start, duration in self._intervals
        )
