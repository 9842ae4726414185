"""A run's winner, or one of its candidates, as a Darts model."""

from dataclasses import replace
from typing import Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Forecasts, Origins, Trusted
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.models.blend import Members, describe
from lagwise.models.darts_api.backtesting import FastBacktests
from lagwise.models.darts_api.model import Blueprint
from lagwise.models.darts_api.panels import Given, to_panel
from lagwise.models.darts_api.series import PanelSeries


class Blend(FastBacktests):
    """A weighted mean of one or more models of any family, with calibrated quantiles and bounds.

    `fit` keeps the members' settings, their weights and the calibration, and learns the rest anew.
    """

    def __init__(self, blueprint: Blueprint, trusted: Trusted = None) -> None:
        task = blueprint.task
        super().__init__(task.gap, task.horizon if task.gap else None, task.levels, trusted)

    @classmethod
    def of(cls, members: Members, panel: Panel, factors: Floats | None = None) -> Self:
        """Around members that are already fitted on `panel`."""
        task = members.task
        factors = np.ones((task.horizon, len(task.levels))) if factors is None else factors
        blueprint = Blueprint(dict(members.values), task, factors, panel)
        return cls(blueprint)._holding(blueprint, members)

    def __repr__(self) -> str:
        return f"Blend({describe(self.model_params['blueprint'].values)})"

    __str__ = __repr__

    def untrained_model(self) -> Self:
        return type(self)(self.model_params["blueprint"], self._trusted)

    def _blueprint(self, given: Given) -> Blueprint:
        known: Blueprint = self.model_params["blueprint"]
        return replace(known, panel=to_panel(given, known.panel, fitting=True)[0])


def backtest(members: Members, history: History, origins: Origins, bands: bool) -> Forecasts:
    """Forecasts through Darts' `historical_forecasts`, on series that end at these origins."""
    if not len(origins):
        return members.predict(history, origins, bands)
    task = members.task
    made = Blend.of(members, history.panel).historical_forecasts(
        **PanelSeries(history, origins, task.gap + task.horizon).arguments(),
        start="end",
        forecast_horizon=task.horizon,
        retrain=False,
        last_points_only=False,
        predict_likelihood_parameters=bands,
    )
    return made.raw
