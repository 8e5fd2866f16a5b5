"""Dates as people and devices write them. The order of day and month is never assumed."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from dateutil.parser import parse

from bayes_erg.io.tabular.cells import number_in

ORDERS = ("day-first", "month-first")
NUMERIC = re.compile(r"(?<![\d:])(\d{1,4})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{1,2})(?![\d:])")
COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?!\d)")
CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?[\d.]*\s*([AP]\.?M)?", re.I)
SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # also what devices write for a date that was never set
SERIAL_DAYS = (2200, 80_000)  # a smaller number could be a year

type Readings = dict[str, datetime]


@lru_cache(maxsize=8192)
def readings(text: str, latest_year: int | None = None) -> Readings:
    """The moment that a text names under each order in which it is a date.

    A year of two digits is the last such that is not after `latest_year`, by default next year.
    """
    latest_year = latest_year or datetime.now().year + 1
    if SERIAL_DAYS[0] < (serial := number_in(text)) < SERIAL_DAYS[1]:
        return dict.fromkeys(ORDERS, SPREADSHEET_EPOCH + timedelta(days=serial))
    if found := NUMERIC.search(text) or COMPACT.match(text):
        a, b, c = map(int, found.groups())
        parts = [(a, b, c)] * 2 if len(found[1]) == 4 else [(c, b, a), (c, a, b)]
    else:
        parts = _with_named_month(text) * 2
    moments = {}
    for order, (year, month, day) in zip(ORDERS, parts, strict=False):
        year = latest_year - (latest_year - year) % 100 if year < 100 else year
        with suppress(ValueError):
            if year > SPREADSHEET_EPOCH.year + 1:
                moments[order] = datetime(year, month, day) + _time_of_day(text)
    return moments


def _with_named_month(text: str) -> list[tuple[int, int, int]]:
    try:
        # A date is whole only if nothing in it comes from the default.
        one, other = (parse(text, ignoretz=True, default=datetime(k, k, k)) for k in (1, 3))
    except (ValueError, OverflowError):
        return []
    year = one.year if re.search(r"\d{4}", text) else one.year % 100
    return [(year, one.month, one.day)] if one == other else []


def _time_of_day(text: str) -> timedelta:
    if not (clock := CLOCK.search(text)):
        return timedelta()
    hours = int(clock[1]) % 12 + 12 * (clock[4][0] in "Pp") if clock[4] else int(clock[1]) % 24
    return timedelta(hours=hours, minutes=int(clock[2]), seconds=int(clock[3] or 0))
