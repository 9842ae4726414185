"""Tables with a column per series, or a column per date."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.panel import Column, Columns, Panel
from lagwise.core.settings.data import DataSettings
from lagwise.data.dates import holds_dates
from lagwise.data.limits import check_grid_size
from lagwise.data.table import Table

VALUE = "value"


def has_dates_across(table: Table, settings: DataSettings) -> bool:
    last = pd.Series(table.names[-3:])
    return len(table.names) > 3 and holds_dates(last, settings)


def melt_dates(table: Table, settings: DataSettings) -> Table:
    """A row per series becomes a row per series and date."""
    first = next(i for i, n in enumerate(table.names) if holds_dates(pd.Series([n]), settings))
    long = table.frame.melt(
        id_vars=table.names[:first],
        var_name=(*settings.time, "time")[0],
        value_name=(*settings.target, VALUE)[0],
        ignore_index=False,
    )
    return replace(table, frame=long)


def targets_as_series(panel: Panel) -> Panel:
    """One series with many targets becomes many series, which share the covariates."""
    order = np.argsort(panel.targets.names)
    check_grid_size(len(order), panel.past.values.shape[1], 1 + len(panel.past) + len(panel.future))

    def shared(role: Columns) -> Columns:
        return replace(role, values=role.values.repeat(len(order), axis=0))

    return replace(
        panel,
        ids=tuple(panel.targets.names[i] for i in order),
        targets=Columns((Column(VALUE),), panel.targets.values.transpose(2, 1, 0)[order]),
        past=shared(panel.past),
        future=shared(panel.future),
        static=shared(panel.static),
        closed=shared(panel.closed),
        ignored=shared(panel.ignored),
        attributes=shared(panel.attributes),
    )
