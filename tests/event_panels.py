"""Made-up panels with planted events, and a model that knows only the ordinary level."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.clock import Clock
from lagwise.core.forecasts import Forecasts, Training
from lagwise.core.history import History
from lagwise.core.panel import Column, Columns, Panel
from lagwise.features.events.fitting import find_events
from lagwise.features.events.placed import Placed

WEEK = np.array([1, 0.9, 0.95, 1, 1.15, 1.3, 0.7])


def days(start, end):
    dates = pd.date_range(start, end)
    return dates, 100 * WEEK[dates.dayofweek]


def on(dates, month, day):
    return (dates.month == month) & (dates.day == day)


def noisy(truth, seed=0, noise=0.03):
    return truth * np.random.default_rng(seed).normal(1, noise, np.shape(truth))


def panel_of(dates, values, flag=None, labels=None, **more):
    values = np.atleast_2d(values).astype(float)
    none = Columns((), np.empty((*values.shape, 0)))
    dated = isinstance(dates, pd.DatetimeIndex)
    clock = Clock(dates[0].isoformat(), dates.freqstr) if dated else Clock(0, 1)
    ids, static = tuple(f"s{n}" for n in range(len(values))), Columns((), none.values[:, 0])
    targets = Columns((Column("y"),), values[..., None])
    panel = Panel(ids, clock, targets, none, none, static, (), **more)
    if flag is None:
        return panel
    flags = np.broadcast_to(flag, values.shape).astype(float)[..., None]
    return replace(panel, future=Columns((Column("sale", labels),), flags))


def found_in(panel, holidays=None, unseen=0):
    """As a forecast's own fit finds them: the last steps have no values yet."""
    cutoffs = np.full(len(panel.ids), panel.targets.values.shape[1] - unseen)
    values = panel.targets.values.copy()
    values[:, cutoffs[0] :] = np.nan
    panel = panel.with_targets(values)
    return find_events(History(panel), Training(0 * cutoffs, cutoffs), holidays, 0)


def names(found):
    return {event.name for event in found.effects}


def forecast(panel, ordinary, unseen, holidays=None):
    """The `ordinary` values of the last steps, with the events of the steps before put in."""
    placed = Placed(found_in(panel, holidays, unseen), panel, holidays, 0)
    shape = panel.targets.values.shape[:2]
    series, positions = np.indices(shape)[:, :, -unseen:].reshape(2, -1)
    made = Forecasts.of_points(np.broadcast_to(ordinary, shape)[:, -unseen:].astype(float).ravel())
    placed.put_back((series, positions, 0 * series), made)
    return made.point.reshape(shape[0], unseen)
