"""Extracts times of day. A time that can be either AM or PM yields both candidates."""

import datetime
import re
from collections.abc import Iterator

from hookflash.dialog.values.dates import MONTH, infer_direction
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.dialog.values.vocabulary import CURRENCY, MONTHS
from hookflash.graph.fields import Gather

_HOUR = r"(?:0 ?[0-9]|1[0-9]|2[0-3]|[0-9])"
_CLOCK_TIME = re.compile(
    rf"""(?<![\w$£€:/])(?<![0-9][.\-])(?:
        (?P<offset>half|(?:a\ )?quarter|(?:5|10|15|20|25)|[0-5]?[0-9](?=\ minutes))(?:\ minutes)?
            \ (?P<relation>past|after|to|till|before)\ (?P<base>{_HOUR}|noon|midday|midnight)
        |half\ (?P<half_past>{_HOUR})
        |(?:12\ )?(?P<named>noon|midday|midnight)
        |(?P<hour>{_HOUR})(?:(?:[:.,\-]\ ?|\ )?(?P<minute>[0-5][0-9]|(?<=\ )0\ [0-9]))?
    )(?P<oclock>\ o'?\ ?clock|\ hours)?
    (?:[,.]?\ ?(?P<meridiem>[ap])\.?\ ?m\b)?
    (?![\w/%]|[:.\-]?[0-9]|\ [0-9]|\ (?:{CURRENCY}|of|people|(?:minute|day|week|month|year)s?)\b)""",
    re.VERBOSE,
)
_DAY_PERIODS = {"a": r"\b(?:morning|breakfast)\b", "p": r"\b(?:afternoon|evening|(?:to)?night|dinner)\b"}
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
_OFFSET_MINUTES = {"half": 30, "quarter": 15, "a quarter": 15}
_DAYTIME_HOURS = range(10, 18)
"""A future time without AM or PM resolves to these hours. From 6 to 9, both candidates are common."""
_MINUTES_PER_DAY = 24 * 60
_PLURAL_NOUN = re.compile(r" (?!(?:works|sounds|suits|seems|thanks|perhaps)\b)[a-z]{3,}s\b")
_RANGE_PREFIX = re.compile(r"\b(?:before|after|between|until|(?:earlier|later) than) $")


def find_times(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    normalized, prompt = utterance.normalized, field.prompt.lower()
    period = find_day_period(normalized) or find_day_period(prompt)
    is_past = infer_direction(prompt) < 0
    for span in find_clock_times(normalized):
        if _RANGE_PREFIX.search(normalized, 0, span.start) or _is_count(normalized, span):
            continue
        times = span.values
        if len(times) > 1 and period:
            times = (_select_by_period(times, period, normalized),)
        elif len(times) > 1 and not is_past:
            times = tuple(time for time in times if time.hour in _DAYTIME_HOURS) or times
        yield EntitySpan(span.start, span.end, times, span.is_distinctive)


def _is_count(normalized: str, span: EntitySpan) -> bool:
    """Whether `span` is a bare number before a plural noun, as in "2 kids"."""
    is_bare_number = normalized[span.start : span.end].isdigit()
    return is_bare_number and _PLURAL_NOUN.match(normalized, span.end) is not None


def find_clock_times(normalized: str) -> Iterator[EntitySpan]:
    """Yield each clock time in `normalized`, with both candidates unless it states AM or PM."""
    for match in _CLOCK_TIME.finditer(normalized):
        is_distinctive = ":" in match[0] or any(
            match[group] for group in ("relation", "half_past", "named", "oclock", "meridiem")
        )
        is_day_of_month = re.search(rf"{MONTH} (?:the )?$", normalized[: match.start()]) or (
            normalized[match.end() :].lstrip().startswith(MONTHS)
        )
        if is_distinctive or not is_day_of_month:
            yield EntitySpan(*match.span(), _resolve_times(match), is_distinctive)


def find_day_period(text: str) -> str | None:
    """Return "a" or "p" if `text` names only a part of the day before noon, or only one after noon."""
    text = re.sub(r"\bgood \w+", "", text)  # a greeting
    periods = [period for period, pattern in _DAY_PERIODS.items() if re.search(pattern, text)]
    return periods[0] if len(periods) == 1 else None


def _select_by_period(times: tuple[datetime.time, ...], period: str, normalized: str) -> datetime.time:
    before_noon, after_noon = sorted(times)
    is_after_midnight = "night" in normalized and before_noon.hour < 5
    return before_noon if period == "a" or is_after_midnight else after_noon


def _resolve_times(match: re.Match[str]) -> tuple[datetime.time, ...]:
    hour_text = (match["base"] or match["half_past"] or match["named"] or match["hour"]).replace(" ", "")
    minute = 30 if match["half_past"] else int((match["minute"] or "0").replace(" ", ""))
    if match["offset"]:
        minute = _OFFSET_MINUTES.get(match["offset"]) or int(match["offset"])
        minute *= 1 if match["relation"] in {"past", "after"} else -1
    if hour_text in _NAMED_HOURS:
        hours = [_NAMED_HOURS[hour_text]]
    elif match["meridiem"] and int(hour_text) <= 12:
        hours = [int(hour_text) % 12 + (12 if match["meridiem"] == "p" else 0)]
    elif int(hour_text) > 12 or hour_text.startswith("0"):
        hours = [int(hour_text)]
    else:
        hours = [int(hour_text) % 12, int(hour_text) % 12 + 12]
    return tuple(datetime.time(*divmod((hour * 60 + minute) % _MINUTES_PER_DAY, 60)) for hour in hours)
