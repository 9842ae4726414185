"""`lagwise.LagModel`: the default lag model for Darts users, with no search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lagwise.api.layers import Layers
from lagwise.core.forecasts import Task
from lagwise.core.space import Space
from lagwise.core.splits import Fold, Splits
from lagwise.data.seasons import infer_seasons
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.splits import default_horizon
from lagwise.features.calendar import CYCLIC
from lagwise.models.blend import blended
from lagwise.models.darts_api.backtesting import FastBacktests
from lagwise.models.darts_api.model import Blueprint
from lagwise.models.darts_api.panels import Given, to_panel
from lagwise.uncertainty.calibration import PRIOR
from lagwise.workflows.contenders import SHARED, prior_weights


class LagModel(FastBacktests):
    """A Darts global model: gradient-boosted trees and a ridge model on features of the lags.

    It takes the arguments of Darts' regression models. What is left at "auto" or None follows
    from the data, as for a search's default candidate. Every model gives `quantiles`. With
    its lags left to it, it starts from exponential smoothing where the data is scarce.

    `model` is a family, such as "xgboost" or "ridge". `add_encoders` takes Darts'
    `datetime_attribute` and `cyclic` fields. `features` are your own functions of a row's window
    and covariates. `settings` holds any other `model.*` keys, and further keywords go to the
    estimator.
    """

    def __init__(
        self,
        lags: Any = "auto",
        lags_past_covariates: Any = "auto",
        lags_future_covariates: Any = "auto",
        output_chunk_length: int | None = None,
        output_chunk_shift: int = 0,
        add_encoders: Mapping[str, Any] | None = None,
        likelihood: str | None = None,
        quantiles: Sequence[float] | None = None,
        random_state: int | None = None,
        multi_models: bool | str = "pooled",
        use_static_covariates: bool = True,
        model: str = "lgbm",
        holidays: str | None = None,
        features: Sequence[Callable[..., float] | str] = (),
        settings: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        own = {
            "lags": lags,
            "lags_past_covariates": lags_past_covariates,
            "lags_future_covariates": lags_future_covariates,
            "output_chunk_length": output_chunk_length or "auto",
            "output_chunk_shift": output_chunk_shift,
            "multi_models": multi_models,
            "likelihood": likelihood,
            "holidays": holidays,
            "features": features,
            "encoders": "auto" if add_encoders is None else _encoders(add_encoders),
            "params": kwargs,
        }
        layers = Layers()
        layers.add(
            {
                "model": model,
                "quantiles": list(quantiles or (0.1, 0.5, 0.9)),
                "seed": random_state or 0,
            }
        )
        layers.add({"model": own | dict(settings or {})})
        chosen = layers.settings()
        super().__init__(
            output_chunk_shift,
            output_chunk_length or (1 if output_chunk_shift else None),
            chosen.quantiles,
        )
        self._is_default = (
            lags == "auto" and multi_models == "pooled" and not (features or likelihood)
        )
        self._model, self._seed, self._with_static = (
            chosen.model,
            chosen.seed,
            use_static_covariates,
        )

    def _blueprint(self, given: Given) -> Blueprint:
        if not self._with_static:
            given = replace(
                given, series=[one.with_static_covariates(None) for one in given.series]
            )
        panel = to_panel(given, None, fitting=True)[0]
        panel = replace(panel, seasons=infer_seasons(panel))
        task = Task(
            self._chunk or default_horizon(panel), self._shift, self._levels, "mase", self._seed
        )
        splits = Splits(task.horizon, task.gap, "end", (Fold((0,)),), (Fold((0,)),))
        job = Backtest(panel, splits, task, self._model)
        values = job.repair(Space.parse(job.searched()).fill({}))
        if isinstance(values, str):
            raise ValueError(f"This model cannot be fitted: {values}.")
        job.check(values)
        if self._is_default and (share := round(prior_weights(job).get("smoothing", 0.0), 1)):
            anchor: Any = job.repair(
                {"family": "smoothing"} | {k: values[k] for k in SHARED if k in values}
            )
            values = (
                blended([share], [anchor])
                if share == 1
                else blended([1 - share, share], [values, anchor])
            )
        return Blueprint(values, task, np.full((task.horizon, len(task.levels)), PRIOR), panel)


def _encoders(add_encoders: Mapping[str, Any]) -> list[str]:
    """Darts' calendar encoders as `model.encoders`."""
    prefixes = {"datetime_attribute": "", "cyclic": CYCLIC}
    if unknown := add_encoders.keys() - prefixes.keys():
        raise ValueError(
            f"add_encoders takes only {' and '.join(prefixes)}, not {', '.join(sorted(unknown))}. "
            "Give other encodings as future covariates."
        )
    same = {
        "weekday": "dayofweek",
        "day_of_week": "dayofweek",
        "day_of_year": "dayofyear",
        "weekofyear": "week",
        "week_of_year": "week",
    }
    names = (
        prefixes[kind] + same.get(name, name)
        for kind, by_role in add_encoders.items()
        for names in by_role.values()
        for name in names
    )
    return list(dict.fromkeys(names))
