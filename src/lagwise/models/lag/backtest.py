"""Forecasts through Darts. This is the only caller of `historical_forecasts`.

Darts calls the estimator once for each series, and builds a lag row for every position between
two origins. So origins reach it in whichever of two forms is cheaper:

- a run: one series, with evenly spaced origins;
- a tape: a block for each (series, origin), laid end to end as one Darts series. A block holds no
  target or past covariate from its origin on, so recursive forecasts always take this form.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from darts import TimeSeries
from darts.models.forecasting.sklearn_model import SKLearnClassifierModel, SKLearnModel
from sklearn.base import clone, is_classifier

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Origins
from lagwise.features.inputs import Inputs
from lagwise.features.layout import Group, Layout

_ARGUMENTS: dict[Group, str] = {
    "target": "series",
    "past": "past_covariates",
    "future": "future_covariates",
}
_CELLS_PER_SERIES = 2_000_000  # of a lag matrix: what Darts could build in the time of one call
_CELLS_AT_ONCE = 5_000_000  # beyond this, fresh memory for Darts' copies costs more than the work


def darts_model(layout: Layout, estimator: Any) -> SKLearnModel:
    """An unfitted Darts model whose lag matrix is the layout's."""

    def lags(group: Group) -> dict[str, list[int]] | None:
        shift = layout.shift if group == "future" else 0  # Darts adds it itself
        channels = [channel for channel in layout.channels if channel.group == group]
        return {c.component: [lag - shift for lag in c.lags] for c in channels} or None

    return (SKLearnClassifierModel if is_classifier(estimator) else SKLearnModel)(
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
    model = darts_model(layout, clone(estimator))  # Darts copies what it is built with
    model.model = estimator
    return model.fit(**{name: [one, one] for name, one in series.items()}, fitted=True)


def backtest(model: SKLearnModel, inputs: Inputs, origins: Origins, n: int) -> Floats:
    """`n` steps from each origin, shaped (origin, step, target), or class for a classifier."""
    layout, (before, after) = inputs.layout, _reach(inputs.layout, n)
    order, paths = [], []
    for stride, batch in _batches(layout, origins, n):
        arguments = [darts_inputs(inputs, origins[rows], n, stride) for rows in batch]
        stride = stride or before + after
        forecasts = model.historical_forecasts(
            **{name: [one[name] for one in arguments] for name in arguments[0]},
            start=before,
            stride=stride,
            forecast_horizon=n,
            retrain=False,
            last_points_only=n == 1,  # one Darts series for all origins, instead of one each
            predict_likelihood_parameters=model.likelihood is not None,
            show_warnings=False,
        )
        for rows, made in zip(batch, forecasts, strict=True):
            made = [made] if n == 1 else made
            values = np.concatenate([one.values(copy=False) for one in made])
            # Darts moves a start that it dislikes, and drops origins, without a word.
            if len(values) < len(rows) * n or made[0].start_time() != before + layout.shift:
                raise RuntimeError("Darts forecast from other origins than those asked for")
            order.append(rows)
            paths.append(values[: len(rows) * n].reshape(len(rows), n, -1))
    return np.concatenate(paths)[np.argsort(np.concatenate(order))]


def darts_inputs(
    inputs: Inputs, origins: Origins, n: int, stride: int | None = None
) -> dict[str, TimeSeries]:
    """Darts' arguments for `n` steps from each origin: a run if they have a `stride`, or a tape."""
    layout, (before, after) = inputs.layout, _reach(inputs.layout, n)
    series, limit = origins.series, origins.at
    positions, statistics_at = limit[:, None] + np.arange(-before, after), limit[:, None]
    if stride:
        positions = np.arange(limit[0] - before, limit[-1] + after)[None]
        series, limit, statistics_at = series[:1], limit[-1:], positions - layout.shift
    values = [inputs.read(c, series, positions, limit, statistics_at) for c in layout.channels]
    return _darts_series(layout, [one.ravel() for one in values])


def _batches(layout: Layout, origins: Origins, n: int) -> Iterator[tuple[int | None, list[Ints]]]:
    """For each call to Darts: the stride of its runs (None for tapes), and each one's origins."""
    span = sum(_reach(layout, n))
    order = np.lexsort((origins.at, origins.series))
    gaps = np.where(np.diff(origins.series[order]) == 0, np.diff(origins.at[order]), 0)
    stride = int(gaps[gaps > 0].min(initial=span))
    runs = np.split(order, np.flatnonzero(gaps != stride) + 1)
    as_runs = len(runs) * _CELLS_PER_SERIES + (len(order) - len(runs)) * stride * layout.width
    one_shot = n <= layout.chunk
    if one_shot and not layout.last_step_only and as_runs < len(order) * span * layout.width:
        pieces = [part for run in runs for part in _split(run, stride * layout.width)]
        yield from ((stride, pieces[i : i + 200]) for i in range(0, len(pieces), 200))
        return
    # With multi_models=False inside one chunk, Darts would predict from a tape's every position.
    cells = _CELLS_AT_ONCE if one_shot and layout.last_step_only else span * layout.width
    tapes = _split(np.arange(len(order)), cells)
    yield from ((None, tapes[i : i + 200]) for i in range(0, len(tapes), 200))


def _split(rows: Ints, cells_each: int) -> list[Ints]:
    size = max(1, _CELLS_AT_ONCE // cells_each)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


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
