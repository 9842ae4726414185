"""Cuts a per-series model's work into parts, each of which needs only its own series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.forecasts import Origins
from lagwise.core.panel import Panel
from lagwise.core.sharing import WORKERS

SERIES_EACH = 8  # their fits take far longer than sending them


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
