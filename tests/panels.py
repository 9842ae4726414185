"""Panels built straight from arrays, with a known truth under the noise."""

from dataclasses import replace

import numpy as np

from lagwise.core.clock import Clock
from lagwise.core.panel import Column, Columns, Panel
from lagwise.data.seasons import infer_seasons

SHAPES = {
    "h": np.outer([1, 1, 1, 1, 1, 0.6, 0.6], 1 + 0.7 * np.sin(np.arange(24) * np.pi / 12)).ravel(),
    "D": np.array([1, 0.9, 0.9, 1, 1.2, 1.4, 0.7]),
    "W-MON": 1 + 0.3 * np.sin(np.arange(52) * np.pi / 26),
    "MS": np.array([0.8, 0.8, 0.9, 1, 1, 1.1, 1.1, 1, 1, 1, 1.1, 1.4]),
}


def usual(freq, n, growth=1.0):
    return 200 * np.resize(SHAPES[freq], n) * np.linspace(1, growth, n)


def noisy(truth, seed=0, noise=0.04):
    return truth * np.random.default_rng(seed).normal(1, noise, np.shape(truth))


def column(name, values):
    return Columns((Column(name),), np.atleast_2d(values).astype(float)[..., None])


def panel_of(values, freq="D", **fields):
    """A series in each row of `values`, from Monday 1 January 2001."""
    targets = column("y", values)
    count, length, _ = targets.values.shape
    none, static = Columns((), np.empty((count, length, 0))), Columns((), np.empty((count, 0)))
    ids = tuple(f"s{k}" for k in range(count))
    panel = Panel(ids, Clock("2001-01-01", freq), targets, none, none, static, ())
    return replace(panel, seasons=infer_seasons(panel), **fields)
