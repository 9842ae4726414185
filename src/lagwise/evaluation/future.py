"""Which series can be forecast into the real future, and what the others lack."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lagwise.core.arrays import Bools
from lagwise.core.forecasts import Origins, Task
from lagwise.core.history import read
from lagwise.core.horizons import inside
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.evaluation.window import EvaluationWindow
from lagwise.features.windows import quantiles
from lagwise.models.blend import members
from lagwise.models.families import family

_SEASONS_ASSUMED = 5


def coming_origins(panel: Panel, task: Task, align: str) -> Origins:
    """All live series are forecast for the same dates, even if their last rows are late. One that
    ended longer ago is forecast from its own end, as all are under `backtest.align=end`."""
    is_live = panel.end >= panel.end.max() - max(task.horizon, panel.season)
    at = np.where(is_live & (align == "calendar"), panel.end.max(), panel.end)
    return Origins(np.arange(len(at)), at)


def unknown_ahead(panel: Panel, task: Task) -> Bools:
    """For each future covariate: whether it ends before the forecast does in every series."""
    seen, last = np.isfinite(panel.future.values), panel.end + task.gap - 1
    last = last + inside(task, panel.clock, panel.end).sum(axis=1)
    late = np.arange(seen.shape[1]) >= last[:, None]
    reaches = np.asarray((seen & late[..., None]).any(axis=1))
    is_current = panel.end == panel.end.max()
    return np.asarray(
        seen.any(axis=(0, 1)) & ~reaches[is_current].any(axis=0) & (not panel.clock.has_events)
    )


def with_assumed_covariates(panel: Panel, task: Task) -> Panel:
    """Where no series could be forecast for lack of a future covariate, it is taken to keep its
    usual value at that point of the season: the median of the last few, or a label's latest."""
    if not (unknown := unknown_ahead(panel, task)).any():
        return panel
    length, season = panel.targets.values.shape[1], panel.season
    more = max(0, int(panel.end.max()) + task.gap + task.horizon - length)
    panel = replace(
        panel,
        **{
            name: replace(
                role,
                values=np.pad(role.values, ((0, 0), (0, more), (0, 0)), constant_values=np.nan),
            )
            for name in ("targets", "past", "future", "closed", "ignored", "benchmark")
            if (role := getattr(panel, name)).values.shape[1] == length
        },
    )
    series, steps = np.arange(len(panel.ids))[:, None], np.arange(task.gap + task.horizon)
    earlier = (steps % season)[:, None] - season * np.arange(1, _SEASONS_ASSUMED + 1)
    for column in np.flatnonzero(unknown):
        values, ahead = panel.future.values[..., column], panel.end[:, None] + steps
        same = read(values, series[:, 0], panel.end[:, None] + earlier.ravel()).reshape(
            *ahead.shape, -1
        )
        usual = same[..., 0] if panel.future.columns[column].labels else quantiles(same, 0.5)[0]
        values[series, ahead] = np.where(
            np.isnan(values[series, ahead]), usual, values[series, ahead]
        )
    return panel


def assumptions(panel: Panel, task: Task) -> list[str]:
    """The warning that goes with `with_assumed_covariates`, if there is one."""
    names = [
        repr(name)
        for name, lacks in zip(panel.future.names, unknown_ahead(panel, task), strict=True)
        if lacks
    ]
    first, last = panel.clock.times(
        panel.end.max() + np.array([0, task.gap + task.horizon - 1])
    ).astype(str)
    return [
        f"The real forecast needs {' and '.join(names)} from {first} to {last}, and assumes the "
        "usual recent "
        "values where the data has none. Add those rows with the target empty, and use "
        "command=forecast."
    ] * bool(names)


def coverage(
    window: EvaluationWindow, values: Mapping[str, Any], beyond: int = 0
) -> tuple[np.ndarray, str | None]:
    """Which origins have their future covariates for long enough, and what the others lack.

    Only covariates that are needed for more than `beyond` steps are looked at.
    """
    panel, origins = window.history.panel, window.origins
    ahead: dict[str, int] = {}
    for config in (ModelConfig(**one) for one in members(values)[1]):
        for name, n in (
            family(config.family).load("space").ahead(config, panel, window.task).items()
        ):
            ahead[name] = max(n, ahead.get(name, n))
    covered, lacks = np.ones(len(origins), dtype=bool), []
    unused = (~window.inside).sum(axis=1)  # a calendar horizon may hold fewer steps than its most
    for name, n in ahead.items():
        seen = np.isfinite(panel.future.values[:, :, panel.future.names.index(name)])
        ends = np.where(seen.any(axis=1), seen.shape[1] - seen[:, ::-1].argmax(axis=1), 0)
        # A series that has never had this column was learned without it.
        short = (
            (ends[origins.series] < origins.at + n - unused)
            & (ends[origins.series] > 0)
            & (n > beyond)
        )
        if short.any():
            span = [ends[origins.series][short].min(), (origins.at - unused)[short].max() + n - 1]
            first, last = panel.clock.times(np.array(span)).astype(str)
            lacks.append(f"{name!r} from {first} to {last}")
            covered &= ~short
    if not lacks:
        return covered, None
    ids = [panel.ids[series] for series in np.unique(origins.series[~covered])]
    some = f" for {len(ids)} series ({', '.join(ids[:5])}{', ...' * (len(ids) > 5)})"
    return covered, f"{' and '.join(lacks)}{some if len(panel.ids) > 1 else ''}"
