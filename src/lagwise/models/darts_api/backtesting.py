"""The fast path of `historical_forecasts`. It is tested equal to Darts' own loop over `predict`."""

from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.utils.historical_forecasts.utils import _get_historical_forecasts_setup
from darts.utils.utils import generate_index

from lagwise.core.forecasts import Origins
from lagwise.core.history import History
from lagwise.models.darts_api.model import Output, PanelModel
from lagwise.models.darts_api.panels import Given, to_panel
from lagwise.models.darts_api.series import BacktestSeries, PanelSeries


class FastBacktests(PanelModel):
    """Without retraining, all of a series' origins are forecast at once."""

    def _check_optimizable_historical_forecasts(self, retrain: Any) -> bool:
        return not retrain

    def _optimized_historical_forecasts(
        self, series: Any, past_covariates: Any, future_covariates: Any, **asked: Any
    ) -> Any:
        output = Output(
            asked["forecast_horizon"],
            asked["num_samples"],
            asked["predict_likelihood_parameters"],
            asked["random_state"],
        )
        if (
            isinstance(series, PanelSeries)
            and asked["start"] == "end"
            and not asked["last_points_only"]
        ):
            return self._from_panel(series, output)
        given = Given.of(series, past_covariates, future_covariates)
        return [
            self._backtested(given[index], index, output, asked) for index in range(len(series))
        ]

    def _from_panel(self, series: PanelSeries, output: Output) -> BacktestSeries:
        history, origins = series.history, series.origins
        raw = self._members_for(output.n).predict(history, origins, output.needs_bands)

        def build(row: int) -> list[TimeSeries]:
            values = self._values(history, origins[[row]], output, raw[[row]])[0]
            return [self._series(series[row], len(series[row]), values, output)]

        return BacktestSeries(raw, build)

    def _backtested(self, given: Given, index: int, output: Output, asked: dict[str, Any]) -> Any:
        series = given.series[0]
        past, future = (group and group[0] for group in (given.past, given.future))
        keys = (
            "forecast_horizon",
            "start",
            "start_format",
            "stride",
            "overlap_end",
            "show_warnings",
        )
        (first, last), *_ = _get_historical_forecasts_setup(
            self,
            series,
            past,
            future,
            index,
            retrain=False,
            train_length=None,
            val_length=0,
            **{key: asked[key] for key in keys},
        )
        times = generate_index(start=first, end=last, freq=asked["stride"] * series.freq)
        at = pd.Index(series.time_index).searchsorted(times)
        panel, (end,) = to_panel(given, self._known.panel, fitting=False)
        values = self._values(
            History(panel), Origins(np.zeros_like(at), at + end - len(series)), output
        )
        if asked["last_points_only"]:
            return self._series(
                series, int(at[0]) + output.n - 1, values[:, -1], output, asked["stride"]
            )
        return [
            self._series(series, int(one), own, output) for one, own in zip(at, values, strict=True)
        ]
