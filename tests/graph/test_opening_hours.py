from datetime import date, datetime, time, timedelta

import pytest

from hookflash import App, AuthorError, Queue
from hookflash.graph.opening_hours import OpeningHours

MONDAY, FRIDAY, SATURDAY, SUNDAY = 1, 5, 6, 7  # of January 2024


@pytest.mark.parametrize(
    ("hours", "day", "clock", "is_open"),
    [
        (None, SUNDAY, (3, 0), True),
        ({}, MONDAY, (12, 0), False),
        ({"mon-fri": "09:00-17:00"}, MONDAY, (9, 0), True),
        ({"mon-fri": "09:00-17:00"}, FRIDAY, (17, 0), False),
        ({"mon-fri": "09:00-17:00"}, SATURDAY, (12, 0), False),
        ({"Mon": "9:00-12:00, 13:00-17:00"}, MONDAY, (12, 30), False),
        ({"Mon": "9:00-12:00, 13:00-17:00"}, MONDAY, (13, 30), True),
        ({"sun": "22:00-02:00"}, MONDAY, (1, 59), True),
        ({"sun": "22:00-02:00"}, SUNDAY, (1, 59), False),
        ({"sat-mon": "00:00-24:00"}, SUNDAY, (23, 59), True),
        ({"tue, sat": "00:00-24:00"}, SUNDAY, (0, 0), False),
    ],
)
def test_opening_hours(hours, day, clock, is_open):
    assert (datetime(2024, 1, day, *clock) in OpeningHours(hours)) is is_open


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        ({"hours": {"weekdays": "09:00-17:00"}}, "weekdays"),
        ({"hours": {"mon": "9 to 5"}}, "9 to 5"),
        ({"hours": {"mon": "09:00-25:00"}}, "25:00"),
        ({"max_wait": 0}, "max_wait"),
    ],
)
def test_a_bad_queue_is_refused_where_it_is_declared(options, expected_text):
    with pytest.raises(AuthorError, match=expected_text):
        Queue("support", **options)


@pytest.mark.parametrize(
    ("holiday", "closed_day"),
    [
        (date(2027, 3, 2), date(2027, 3, 2)),
        ("2027-03-02", date(2027, 3, 2)),
        ("02-29", date(2028, 2, 29)),
        ("US", date(2027, 11, 25)),
        ("GB-SCT", date(2027, 11, 30)),
    ],
)
def test_a_holiday_is_closed_all_day(holiday, closed_day):
    hours, noon = OpeningHours(None, [holiday]), datetime.combine(closed_day, time(12))
    assert noon not in hours
    assert noon + timedelta(days=1) in hours


@pytest.mark.parametrize("holiday", ["Christmas", "13-01", "2027-02-30", "US-XX", "", 25])
def test_an_invalid_holiday_is_refused(holiday):
    with pytest.raises(AuthorError, match=f"the holiday {holiday!r} is invalid"):
        App(holidays=[holiday])
