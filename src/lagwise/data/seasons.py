"""Cycle lengths, from the calendar or, without one, from the start of the data."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.correlation import autocorrelation
from lagwise.core.panel import Panel
from lagwise.core.words import DAY

CYCLES_NEEDED = 1.9  # two years of data are often a few rows short of it
LONGEST_SEARCHED = 400


def infer_seasons(panel: Panel) -> tuple[int, ...]:
    seconds = panel.clock.step_seconds
    if seconds is None:
        return _by_autocorrelation(panel)
    longest = (panel.end - panel.start).max()
    cycles = (5, 261) if panel.clock.freq == "B" else _by_calendar(seconds)
    return tuple(steps for steps in cycles if 1 < steps <= longest / CYCLES_NEEDED)


def _by_calendar(seconds: float) -> tuple[int, ...]:
    if seconds < DAY:
        return tuple(round(span / seconds) for span in (DAY, 7 * DAY) if span % seconds == 0)
    return (7, 365) if seconds == DAY else (round(365.25 * DAY / seconds),)


def _by_autocorrelation(panel: Panel) -> tuple[int, ...]:
    """Only the first third is read, so that no scored value has a say."""
    lengths = panel.end - panel.start
    stop = panel.start.min() + (panel.end.max() - panel.start.min()) // 3
    curves = [
        _autocorrelation(np.diff(panel.targets.values[i, panel.start[i] : stop, 0]))
        for i in np.argsort(panel.start, kind="stable")[:50]
        if lengths[i] > 8 and stop - panel.start[i] > 8
    ]
    if not curves:
        return ()
    curve = np.mean(curves, axis=0)
    noise = 3.5 / np.sqrt((stop - panel.start.min()) * len(curves))
    lags = np.arange(2, LONGEST_SEARCHED)
    peaks = lags[(curve[lags] > curve[lags - 1]) & (curve[lags] >= curve[lags + 1])]
    peaks = peaks[curve[peaks] > max(0.2, min(noise, 0.6))]
    # Multiples of a season correlate as well as the season does.
    return tuple(int(lag) for lag in peaks[curve[peaks] > 0.8 * curve[peaks].max(initial=0)][:1])


def _autocorrelation(changes: Floats) -> Floats:
    """By lag, up to the longest searched. It is 0 beyond half the series, where pairs are few."""
    lags = min(len(changes) // 2, LONGEST_SEARCHED)
    return np.pad(np.nan_to_num(autocorrelation(changes, lags)), (1, LONGEST_SEARCHED - lags))
