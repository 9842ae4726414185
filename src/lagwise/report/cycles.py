"""The calendar cycles that a run's times can be grouped by."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Ints
from lagwise.core.words import DAY, MONTHS, WEEKDAYS
from lagwise.report.view import View


@dataclass(frozen=True, eq=False)
class Cycle:
    title: str
    labels: tuple[str, ...]
    codes: Ints  # for each position, an index into `labels`
    steps: int  # in one turn of the cycle


def cycles(view: View) -> dict[str, Cycle]:
    """By name, shortest first: the cycles that are longer than one step of the data."""
    seconds, times = view.clock.step_seconds, view.times
    if seconds is None:
        season = view.outcome.panel.season
        labels = tuple(str(place + 1) for place in range(season))
        place = Cycle("place in the season", labels, np.arange(len(times)) % season, season)
        return {"season": place} if season > 1 else {}

    def cycle(title: str, labels: tuple[str, ...], codes: Ints, days: float) -> Cycle:
        return Cycle(title, labels, np.asarray(codes), round(days * DAY / seconds))

    found = {}
    if seconds < DAY:
        found["hour"] = cycle("hour", tuple(f"{hour:02}" for hour in range(24)), times.hour, 1)
    if seconds < 2 * DAY:
        found["weekday"] = cycle("weekday", WEEKDAYS, times.dayofweek, 7)
    if seconds < 40 * DAY:
        found["month"] = cycle("month", MONTHS, times.month - 1, 365)
    elif seconds < 200 * DAY:
        found["quarter"] = cycle("quarter", ("Q1", "Q2", "Q3", "Q4"), times.quarter - 1, 365)
    return found
