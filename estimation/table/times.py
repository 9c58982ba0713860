"""Dates and times of day, as whole nanoseconds, so that no gap between two is rounded."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from .layout import Layout
from .numbers import CellError, is_empty

_SECOND = 10**9
_DAY = 86_400 * _SECOND
NANOSECONDS = {
    "ns": 1,
    "us": 10**3,
    "ms": 10**6,
    "s": _SECOND,
    "min": 60 * _SECOND,
    "h": 3600 * _SECOND,
    "d": _DAY,
    "week": 7 * _DAY,
    "year": 36_525 * _DAY // 100,
}
_SPELLINGS = {
    "µs": "us",
    "μs": "us",
    "microsecond": "us",
    "msec": "ms",
    "millisecond": "ms",
    "sec": "s",
    "second": "s",
    "minute": "min",
    "hr": "h",
    "hour": "h",
    "day": "d",
    "nanosecond": "ns",
    "yr": "year",
}
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:n]: i + 1 for i, name in enumerate(_MONTHS.split()) for n in (3, 4, 9)}
_ORDERS = ("day-first", "month-first", "year-first")
_STAMP = re.compile(
    r"(?P<date>\d{4}-\d\d|\d{8}(?=[T ])|\w{1,9}(?:[-/. ]|[.,] )\w{1,9}(?:[-/. ]|[.,] )\d{1,4})?"
    r"(?:(?(date)(?:T|,? +|_))(\d{1,18}):(\d\d)(?::(\d\d))?(?:[.,](\d+))?\s?([AP]M)?"
    r" ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)


class Instants(NamedTuple):
    ticks: list[int | None]  # nanoseconds; None where a cell is empty
    kind: str  # "date", "date with a zone" or "time of day"


def time_unit(text: str) -> str | None:
    """The key of NANOSECONDS that a unit's name means."""
    name = text.strip("()[] ").lower()
    names = (_SPELLINGS.get(spelt, spelt) for spelt in (name, name.removesuffix("s")))
    return next((unit for unit in names if unit in NANOSECONDS), None)


def is_stamp(cell: str) -> bool:
    found = _STAMP.fullmatch(cell.strip())
    if not found or not found[0]:
        return False
    return not found["date"] or any(_days(found["date"], order) for order in _ORDERS)


def read_instants(cells: Sequence[str], layout: Layout) -> Instants:
    stamps: dict[int, tuple[str, ...]] = {}
    for i, cell in enumerate(cells):
        if not is_empty(cell):
            if not (found := _STAMP.fullmatch(cell.strip())):
                raise CellError(i, "is not a date or a time; write it like 2024-03-01 14:05:00")
            stamps[i] = found.groups("")
    order = layout.dates or _order({stamp[0]: i for i, stamp in reversed(stamps.items())})
    ticks: list[int | None] = [None] * len(cells)
    kind, last = "", 0
    for i, (day, *clock, zone) in stamps.items():
        own = "time of day" if not day else "date with a zone" if zone else "date"
        if own != (kind := kind or own):
            raise CellError(i, f"is a {own}, but the first row has a {kind}")
        days = _days(day, order) if day else 0
        if days is None:
            raise CellError(i, f"is not a day of the calendar, read {order}")
        ticks[i] = tick = days * _DAY + _clock(i, bool(day), clock, layout) - _offset(zone)
        if not day and _DAY // 2 < last - tick < _DAY:
            raise CellError(i, "may be past midnight; add the date to each time")
        last = tick
    return Instants(ticks, kind)


def _order(dates: dict[str, int]) -> str:
    """The one order that makes sense of these dates, given with the index where each first is."""
    texts = sorted(filter(None, dates), key=dates.__getitem__)
    days = {order: [_days(text, order) for text in texts] for order in _ORDERS}
    fitting = [order for order in _ORDERS if None not in days[order]]
    if not fitting:  # the likeliest order, whose misfit will be reported
        return min(_ORDERS, key=lambda order: days[order].count(None))
    for i, text in enumerate(texts):
        if len({days[order][i] for order in fitting}) > 1:
            fix = " or ".join(f'"{order}"' for order in fitting)
            raise CellError(dates[text], f"could be more than one date; set dates = {fix}", "dates")
    return fitting[0]


@lru_cache(1024)
def _days(text: str, order: str) -> int | None:
    """The day's number in the calendar, if there is such a day."""
    parts = re.findall(r"\w+", text.lower())
    if len(parts) == 1:
        parts = [text[:4], text[4:6], text[6:]]
    a, b, c = [*parts, "1"][:3]
    if len(a) == 4 and a.isdecimal():
        order = "year-first"
    elif a in _MONTH or b in _MONTH:
        order = "month-first" if a in _MONTH else "day-first"
    elif "." in text and order == "month-first":  # no country writes month.day.year
        return None
    year, month, day = {"day-first": (c, b, a), "month-first": (c, a, b)}.get(order, (a, b, c))
    if len(year) not in (2, 4):
        return None
    with suppress(ValueError):
        century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
        return date(century + int(year), _MONTH.get(month) or int(month), int(day)).toordinal()
    return None


def _clock(index: int, dated: bool, parts: list[str], layout: Layout) -> int:
    hour, minute, second, fraction, half = parts
    if not hour:
        return 0
    stopwatch = False
    if not (dated or second or half):
        if not fraction and layout.time_unit not in ("s", "min"):
            fix = 'set time_unit = "min" for hours:minutes, or "s" for minutes:seconds'
            raise CellError(index, f"could be read in two ways; {fix}", "time_unit")
        stopwatch = bool(fraction) or layout.time_unit == "s"
    h, m, s = (
        (0, int(hour), int(minute)) if stopwatch else (int(hour), int(minute), int(second or 0))
    )
    too_late = h > (12 if half else 24 if dated else 10**6)
    if too_late or int(minute) > 59 or s > 60 or (fraction and not second and not stopwatch):
        raise CellError(index, "is not a time of day")
    if half:
        h = h % 12 + 12 * (half.upper() == "PM")
    return (3600 * h + 60 * m + s) * _SECOND + int(fraction[:9].ljust(9, "0"))


def _offset(zone: str) -> int:
    if zone[:1] not in ("+", "-"):
        return 0
    minutes = 60 * int(zone[1:3]) + int(zone[3:].lstrip(":") or 0)
    return (-60 if zone[0] == "-" else 60) * minutes * _SECOND
