"""Forecasts through Darts. This is the only caller of `historical_forecasts`.

Each (series, origin) becomes a block that holds no target or past covariate from the origin on,
so there is nothing to leak. Blocks are laid end to end in one Darts series, because Darts calls
the estimator once for each series and a panel may have thousands.
"""

from typing import Any

import numpy as np
from darts import TimeSeries
from darts.models.forecasting.sklearn_model import SKLearnModel

from lagwise.core.arrays import Floats, Ints
from lagwise.forecasting.lagged.inputs import Inputs
from lagwise.forecasting.lagged.layout import Group, Layout

_ARGUMENTS: dict[Group, str] = {
    "target": "series",
    "past": "past_covariates",
    "future": "future_covariates",
}
# Darts builds a lag row for every position between two origins. Past this many cells for a
# block, a call for each block is cheaper than those rows.
_CELLS_PER_CALL = 600_000
_CELLS_AT_ONCE = 8_000_000


def darts_model(layout: Layout, estimator: Any) -> SKLearnModel:
    """An unfitted Darts model whose lag matrix is the layout's."""

    def lags(group: Group) -> dict[str, list[int]] | None:
        shift = layout.shift if group == "future" else 0  # Darts adds it itself
        channels = [channel for channel in layout.channels if channel.group == group]
        return {c.component: [lag - shift for lag in c.lags] for c in channels} or None

    return SKLearnModel(
        lags=lags("target"),
        lags_past_covariates=lags("past"),
        lags_future_covariates=lags("future"),
        output_chunk_length=layout.chunk,
        output_chunk_shift=layout.shift,
        multi_models=not layout.last_step_only,
        use_static_covariates=False,
        model=estimator,
    )


def mount(layout: Layout, estimator: Any) -> SKLearnModel:
    """A Darts model around an estimator that is already fitted.

    Darts can only train on every k-th row, while we want recent rows more often than old ones.
    So the estimator is fitted on rows that we draw, and Darts is shown only the series' shapes.
    """
    blank = np.zeros(sum(_reach(layout, layout.chunk)) + 2)
    series = _darts_series(layout, [blank] * len(layout.channels))
    # Given lists, Darts keeps no training series to fall back on.
    return darts_model(layout, estimator).fit(
        **{name: [one, one] for name, one in series.items()}, fitted=True
    )


def blocks(inputs: Inputs, series: Ints, origins: Ints, n: int) -> dict[str, TimeSeries]:
    """Darts' arguments for forecasting `n` steps from each origin."""
    before, after = _reach(inputs.layout, n)
    positions = origins[:, None] + np.arange(-before, after)
    channels = inputs.layout.channels
    values = [inputs.read(c, series, positions, origins, origins).ravel() for c in channels]
    return _darts_series(inputs.layout, values)


def backtest(model: SKLearnModel, inputs: Inputs, series: Ints, origins: Ints, n: int) -> Floats:
    """`n` steps from each origin, shaped (origin, step, target)."""
    layout = inputs.layout
    before, after = _reach(layout, n)
    cells = (before + after) * layout.width
    # In this mode Darts predicts from every position, not only from the origins.
    predicts_all = layout.last_step_only and n <= layout.chunk
    size = 1 if predicts_all or cells > _CELLS_PER_CALL else _CELLS_AT_ONCE // cells
    per_call = size * max(1, _CELLS_AT_ONCE // (size * (before + after) * len(layout.channels)))
    paths = []
    for first in range(0, len(series), per_call):
        starts = range(first, min(first + per_call, len(series)), size)
        tapes = [blocks(inputs, series[i : i + size], origins[i : i + size], n) for i in starts]
        forecasts = model.historical_forecasts(
            **{name: [tape[name] for tape in tapes] for name in tapes[0]},
            start=before,
            stride=before + after,
            forecast_horizon=n,
            retrain=False,
            last_points_only=False,
            show_warnings=False,
        )
        for forecast in (one for tape in forecasts for one in tape):
            # Darts moves a start that it dislikes without a word.
            if forecast.start_time() % (before + after) != before + layout.shift:
                raise RuntimeError("Darts forecast from another origin than the one asked for")
            paths.append(forecast.values(copy=False))
    return np.stack(paths).reshape(len(series), n, -1)


def _reach(layout: Layout, n: int) -> tuple[int, int]:
    """How many positions a forecast of `n` steps needs before its origin, and from it on."""
    earliest = min(channel.lags[0] for channel in layout.channels)
    latest = max(channel.lags[-1] for channel in layout.channels)
    before = -earliest + layout.last_step_only * (layout.chunk - 1)
    return before, max(layout.shift + max(n, layout.chunk), latest + 1 + max(0, n - layout.chunk))


def _darts_series(layout: Layout, values: list[Floats]) -> dict[str, TimeSeries]:
    series = {}
    for group, argument in _ARGUMENTS.items():
        members = [i for i, channel in enumerate(layout.channels) if channel.group == group]
        if members:
            series[argument] = TimeSeries.from_values(
                np.stack([values[i] for i in members], axis=1),
                columns=[layout.channels[i].component for i in members],
                copy=False,
            )
    return series
