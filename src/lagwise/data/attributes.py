"""What is known of each series but is no feature: id parts, weights, regions and groupings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Column, Columns, Panel
from lagwise.data.ids import Ids
from lagwise.data.table import listing


def id_parts(ids: Ids) -> list[tuple[Column, Floats]]:
    parts = {name: pd.factorize(cells, sort=True) for name, cells in ids.keys.items()}
    return [
        (Column(str(name), tuple(labels)), codes.astype(float))
        for name, (codes, labels) in parts.items()
    ]


def with_saved_attributes(panel: Panel, like: Panel) -> Panel:
    """What newer data leaves out is as in the run. A new series has the run's mean weight."""
    if not len(like.attributes):
        return panel
    known = pd.Index(like.ids).get_indexer(panel.ids)
    saved = np.where(known[:, None] >= 0, like.attributes.values[known], np.nan)
    if like.weight:
        at = like.attributes.names.index(like.weight)
        saved[known < 0, at] = like.attributes.values[:, at].mean()
    values = np.where(np.isnan(panel.attributes.values), saved, panel.attributes.values)
    return replace(panel, attributes=Columns(panel.attributes.columns, values), weight=like.weight)


def check_weights(panel: Panel) -> None:
    if panel.weight is None:
        return
    weights = panel.attributes.values[:, panel.attributes.names.index(panel.weight)]
    if (faulty := ~(weights >= 0)).any():
        raise LagwiseError(
            f"data.weight: {panel.weight!r} is empty or negative for series "
            f"{listing(np.array(panel.ids, dtype=object)[faulty], 5)}. Give each 0 or more."
        )
    if not weights.any():
        raise LagwiseError(f"data.weight: {panel.weight!r} is 0 for every series. Give some more.")
