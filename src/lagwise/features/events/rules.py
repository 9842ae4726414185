"""Events as rules for dates, and the rules that are tried without being asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from dateutil.easter import easter

from lagwise.core.arrays import Ints
from lagwise.features.events.steps import Steps, weekday

SOURCE = "events"
# The evidence that an event must show, as minus the logarithm of a p-value. A kind with more
# members needs more, so that all of them together pass by chance in few data sets.
GIVEN, NEARBY, CUSTOMARY, ANY_DATE, FAR_FETCHED = 6.0, 8.5, 9.0, 11.5, 13.5
FAINT = 4.5  # for events that count only in bulk
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", -1: "last"}
# Weeks often cannot tell a feast from its eve, and then the feast wins.
_CUSTOMARY_DATES = dict.fromkeys([(12, 24), (12, 26), (12, 31)], CUSTOMARY + 0.1)
_CUSTOMARY_DATES |= dict.fromkeys([(12, 25), (1, 1)], CUSTOMARY)
_THANKSGIVING = (11, 4, 3)
_FEASTS = {
    -48,
    -47,
    -3,
    -2,
    -1,
    0,
    1,
    39,
    49,
    50,
    60,
}  # days from Easter: Carnival to Corpus Christi
# In a month, the days around a moving feast count together, as in X-13ARIMA-SEATS' Easter terms.
MONTHLY_SPANS = ((-7, -1), (-14, -1), (0, 6), (0, 13))


@dataclass(frozen=True)
class Event:
    """The days from `span[0]` to `span[1]` after each date that `kind` and `key` describe."""

    kind: str
    key: tuple[Any, ...]
    title: str
    span: tuple[int, int] = (0, 0)
    source: str = SOURCE
    faint: bool = False  # it helps together with others, but alone it may be chance

    @property
    def name(self) -> str:
        low, high = self.span
        if self.faint:
            return "minor days of the year"
        if low != high:
            return f"the {high - low + 1} days {'before' if low < 0 else 'from'} {self.title}"
        if not low:
            return self.title
        days = "the day" if abs(low) == 1 else f"{abs(low)} days"
        return f"{days} {'before' if low < 0 else 'after'} {self.title}"

    def moved(self, days: int) -> "Event":
        return replace(self, span=(days, days))


Candidates = dict[Event, float]  # with the evidence that each must show


@lru_cache(maxsize=4096)
def rule_dates(kind: str, key: tuple[int, ...], years: range) -> Ints:
    """The days since 1970 of a rule that needs only the calendar."""
    if kind == "easter":
        return _days(np.array([easter(max(year, 1), *key) for year in years]))
    months = np.arange(12 * (years.start - 1970), 12 * (years.stop - 1970)).astype("datetime64[M]")
    if kind in ("date", "weekday"):
        months = months[key[0] - 1 :: 12]
    first, last = _days(months), _days(months + 1) - 1
    if kind == "weekday":
        _, nth, day = key
        start = last - 6 if nth < 0 else first + 7 * (nth - 1)
        return start + (day - weekday(start)) % 7
    days = first + key[-1] - 1 if key[-1] > 0 else last + key[-1] + 1
    days = days[days <= last]
    if kind == "working day":
        roll: Any = "forward" if key[0] == 1 else "backward"
        return _days(np.busday_offset(days.astype("datetime64[D]"), 0, roll))
    return days


@lru_cache(maxsize=8)
def unasked(steps: Steps) -> Candidates:
    """Fixed dates, nth weekdays, days around Easter, and days from a month's start or end."""
    if not steps.days or steps.days > 100:
        return {}
    feast = Event("easter", (3,), "Easter Sunday")
    if steps.is_monthly:
        return {replace(feast, span=span): CUSTOMARY for span in ((0, 0), *MONTHLY_SPANS[:2])}
    orthodox = Event("easter", (2,), "Orthodox Easter Sunday")
    return {
        **{feast.moved(n): CUSTOMARY if n in _FEASTS else ANY_DATE for n in range(-52, 62)},
        **{orthodox.moved(n): ANY_DATE for n in range(-3, 3)},
        **dict(_fixed_dates()),
        **dict(_nth_weekdays(steps)),
        **dict(_days_of_months(steps)),
    }


def _fixed_dates() -> Iterator[tuple[Event, float]]:
    for date in pd.date_range("2000-01-01", "2000-12-31"):
        key = (date.month, date.day)
        event = Event("date", key, f"{date.day} {_MONTHS.split()[date.month - 1]}")
        yield event, _CUSTOMARY_DATES.get(key, ANY_DATE)


def _nth_weekdays(steps: Steps) -> Iterator[tuple[Event, float]]:
    for month, month_name in enumerate(_MONTHS.split(), 1):
        for nth, ordinal in _NTH.items():
            for day, day_name in enumerate(_WEEKDAYS.split()):
                key = (month, nth, day)
                event = Event("weekday", key, f"the {ordinal} {day_name} of {month_name}")
                if key == _THANKSGIVING:
                    # The Friday after it is in most years the fourth or the last, but not in all.
                    yield from ((event.moved(n), CUSTOMARY) for n in range(-3, 6))
                elif steps.is_daily:
                    yield event, ANY_DATE + 0.1
                    long_weekend = (-3, -2, -1, 1) if day == 0 else ()
                    yield from ((event.moved(n), FAR_FETCHED) for n in long_weekend)


def _days_of_months(steps: Steps) -> Iterator[tuple[Event, float]]:
    for day in range(1, 31):
        yield Event("month day", (day,), f"day {day} of the month"), _bar(day in (1, 15))
    last = Event("month day", (-1,), "the last day of the month")
    yield from ((last.moved(-n), _bar(n == 0)) for n in range(5))
    if steps.is_daily:
        paydays = {1: "the first working day of the month", -1: "the last working day of the month"}
        paydays |= {day: f"the last working day up to the {day}th" for day in (15, 25)}
        yield from ((Event("working day", (d,), title), ANY_DATE) for d, title in paydays.items())


def _bar(is_customary: bool) -> float:
    return CUSTOMARY if is_customary else ANY_DATE


def _days(dates: np.ndarray) -> Ints:
    return dates.astype("datetime64[D]").astype(np.int64)
