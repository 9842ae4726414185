"""Cuts a large panel, or a per-series model's work, into parts that need only their own series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.forecasts import Origins
from lagwise.core.panel import Panel
from lagwise.core.sharing import WORKERS

SERIES_EACH = 8  # their fits take far longer than sending them
MOST_VALUES = 3_000_000  # of the targets of one part of a large panel
FEWEST_CUT = 200  # series; so many stay together however long they are, to learn from one another


def deal(panel: Panel) -> list[Ints]:
    """The series of each part of a panel; a small one, or one of classes, has a single part.

    They are dealt like cards, oldest first, so that each part is a fair sample of the panel. The
    first part has the series that ends last, and so lays the same folds as the whole.
    """
    most = max(FEWEST_CUT, MOST_VALUES // (int(panel.end.max()) * len(panel.targets)))
    count = 1 if panel.classes else -(-len(panel.ids) // most)
    chance = np.random.default_rng(0).permutation(len(panel.ids))
    order = np.lexsort((chance, panel.start, np.arange(len(chance)) != panel.end.argmax()))
    return [np.sort(order[number::count]) for number in range(count)]


@dataclass(frozen=True)
class Share:
    """Some series, the rows of the origins that are theirs, and those origins among them alone."""

    series: Ints
    rows: Ints
    origins: Origins

    @classmethod
    def of(cls, series: Ints, origins: Origins) -> "Share":
        """`series` is in rising order."""
        rows = np.flatnonzero(np.isin(origins.series, series))
        own = Origins(np.searchsorted(series, origins.series[rows]), origins.at[rows])
        return cls(series, rows, own)


@dataclass(frozen=True)
class Part:
    """Some rows of the origins that were asked for, and those origins within `panel`."""

    rows: Ints
    panel: Panel
    origins: Origins


def parts(panel: Panel, origins: Origins) -> list[Part]:
    """One part, unless there are workers to share with. Copies of one series stay together."""
    if WORKERS.get() is None:
        return [Part(np.arange(len(origins)), panel, origins)]
    which = pd.factorize(np.array(panel.ids, dtype=object)[origins.series])[0] // SERIES_EACH
    groups = pd.Series(which).groupby(which).indices.values()
    return [_part(panel, origins, np.asarray(rows)) for rows in groups]


def _part(panel: Panel, origins: Origins, rows: Ints) -> Part:
    own, series = np.unique(origins.series[rows], return_inverse=True)
    # An id column lists the names of all series.
    return Part(rows, panel.take(own).without_id_parts(), Origins(series, origins.at[rows]))
