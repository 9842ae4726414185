"""A table's rows placed by series and time, and its columns gathered into arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Column, Columns
from lagwise.core.settings.data import DataSettings
from lagwise.data.dates import Stamps
from lagwise.data.grid import Grid, lay_grid, within_bounds
from lagwise.data.ids import Ids, read_ids
from lagwise.data.table import Table
from lagwise.data.zones import resolve_zone


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table
    ids: Ids
    grid: Grid
    time_ranks: Ints  # each row's index into `grid.positions`
    cells: Ints  # each row's index into an array shaped (series, position), flattened
    shared: bool  # whether any cell takes several rows
    trimmed: int  # rows outside `data.start` and `data.end`

    def gather(self, values: Floats, how: str) -> Floats:
        """One value per row, as an array shaped (series, position)."""
        cells = self.cells
        if self.shared:
            order = np.argsort(self.time_ranks, kind="stable")
            groups = pd.Series(values[order]).groupby(cells[order])
            combined = groups.sum(min_count=1) if how == "sum" else groups.agg(how)
            cells, values = combined.index.to_numpy(), combined.to_numpy()
        array = np.full((len(self.ids.keys), self.grid.length), np.nan)
        array.reshape(-1)[cells] = values
        return array

    def gather_target(self, values: Floats, settings: DataSettings) -> tuple[Floats, int]:
        """Amounts by `data.aggregate`, and the number of partial periods left out of them."""
        how = settings.aggregate or "mean"
        array = self.gather(values, how)
        return array, 0 if settings.partial_periods else self.drop_partial(array, values, how)

    def drop_partial(self, array: Floats, values: Floats, how: str) -> int:
        """Blank resampled periods whose missing rows would distort them, and count those."""
        if self.grid.full_counts is None:
            return 0
        seen = np.isfinite(values)
        stamps = np.stack([self.cells[seen], self.time_ranks[seen]], axis=1)
        cells = pd.DataFrame(stamps).drop_duplicates()[0]
        counts = np.bincount(cells, minlength=array.size).reshape(array.shape)
        partial = (counts > 0) & (counts < self.grid.full_counts)
        if how != "sum":  # a gap hardly moves a mean, but a day that ends at noon does
            partial[:, 1:-1] &= (counts[:, :-2] == 0) | (counts[:, 2:] == 0)
        array[partial] = np.nan
        return int(partial.sum())


def place_rows(
    table: Table, stamps: Stamps, settings: DataSettings, sparse: bool, zoned: bool = False
) -> Rows:
    ids = read_ids(table, settings.id)
    ranks, times = resolve_zone(table, stamps, ids.codes, settings, zoned)
    inside = within_bounds(times, settings)
    trimmed = int((~inside)[ranks].sum())
    if trimmed:
        table = table.keep(inside[ranks])
        ids = read_ids(table, settings.id)
        ranks, times = (np.cumsum(inside) - 1)[ranks[inside[ranks]]], times[inside]
    repeated = not pd.Index(ids.codes * len(times) + ranks).is_unique
    if repeated and not settings.aggregate:
        raise _repeats(table, ids, ranks, settings)
    grid = lay_grid(table, ranks, times, ids.codes, settings, sparse)
    cells = ids.codes * grid.length + grid.positions[ranks]
    return Rows(table, ids, grid, ranks, cells, repeated or grid.resampled, trimmed)


def _repeats(table: Table, ids: Ids, ranks: Ints, settings: DataSettings) -> LagwiseError:
    pairs = pd.DataFrame({"series": ids.codes, "time": ranks})
    again = pairs.duplicated().to_numpy()
    first = int(again.argmax())
    same = (ids.codes == ids.codes[first]) & (ranks == ranks[first])
    whose = f" in series {ids.labels(settings.id)[ids.codes[first]]!r}" if settings.id else ""
    return table.fault(
        settings.time[0],
        same,
        f"repeats times in {again.sum():,} of its rows, first{whose}",
        "If rows belong to different series, name the columns in data.id; if hours are in another "
        "column, use data.time=[date,hour]; if clocks changed, set data.timezone. To combine the "
        "rows, set data.aggregate=sum, mean or last.",
    )


def stack(found: list[tuple[Column, Floats]], shape: tuple[int, ...]) -> Columns:
    values = np.stack([array for _, array in found], axis=-1) if found else np.empty((*shape, 0))
    return Columns(tuple(column for column, _ in found), values)
