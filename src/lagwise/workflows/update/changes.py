"""Why the forecast for the same dates differs from the previous one."""

import pandas as pd

from lagwise.core.forecasts import Origins, Picks
from lagwise.core.outcome import LEVEL_DRIVER
from lagwise.evaluation.issued import KEYS, Cells
from lagwise.workflows.update.standing import Standing

_LINE = ["id", "target"]
_MOST_LINES, _MOST_DATES = 6, 7


def changes_by_driver(
    before: Standing, previous: pd.DataFrame, after: Standing, latest: pd.DataFrame
) -> pd.DataFrame:
    """For the series that changed most: each driver's mean contribution now, less that before.

    The tables have the log's columns. A series' changes add up to that of its mean forecast
    over the first dates that both have.
    """
    shared = latest.merge(previous, on=KEYS, suffixes=("", "_before"))
    if not len(shared) or after.outcome.panel.classes:
        return pd.DataFrame(columns=[*_LINE, "driver", "change"])
    shared = shared.groupby(_LINE).head(_MOST_DATES)
    moved = shared.assign(change=shared["point"] - shared["point_before"]).groupby(_LINE)["change"]
    largest = moved.mean().abs().nlargest(_MOST_LINES).index.to_frame(index=False)
    rows = largest.merge(shared)
    change = _by_driver(after, rows, "").sub(_by_driver(before, rows, "_before"), fill_value=0)
    return largest.merge(change.rename("change").reset_index())


def _by_driver(winner: Standing, rows: pd.DataFrame, suffix: str) -> pd.Series:
    task, history = winner.saved.task, winner.live
    if not rows["id"].isin(history.panel.ids).all():  # the run's own forecast has ended series
        history = winner.history
    cells, steps = Cells.of(rows, history.panel, task), rows[f"step{suffix}"].to_numpy() - 1
    picks = Picks(Origins(cells.series, cells.positions - steps), steps - task.gap, cells.targets)
    terms = winner.models.explain(history, picks).table
    parts = terms.pivot_table("contribution", "pick", "driver", "sum", fill_value=0.0)
    # Keeping a forecast within its bounds counts as level, as in every explanation.
    bounded = rows[f"point{suffix}"] - parts.sum(axis=1)
    parts[LEVEL_DRIVER] = parts.get(LEVEL_DRIVER, 0.0) + bounded
    means = parts.groupby([rows[key] for key in _LINE]).mean()
    return pd.Series(means.rename_axis(columns="driver").stack())
