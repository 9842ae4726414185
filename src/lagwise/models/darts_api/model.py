"""The Darts interface that `Blend` and `LagModel` share."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from darts import TimeSeries
from darts.models.forecasting.forecasting_model import GlobalForecastingModel
from darts.utils.likelihood_models.base import Likelihood, LikelihoodType, quantile_names
from darts.utils.serialization import add_safe_globals
from darts.utils.utils import generate_index

from lagwise.core.arrays import Floats
from lagwise.core.clock import Clock
from lagwise.core.forecasts import Forecasts, Native, Origins, Task, Training, Trusted
from lagwise.core.history import History
from lagwise.core.panel import Column, Columns, NamedPeriod, Panel
from lagwise.models.blend import Members
from lagwise.models.darts_api.panels import Given, to_panel
from lagwise.models.parted import fit_members, restore_members
from lagwise.uncertainty.quantiles import finished, sampled

_FEWEST_ROWS = 8  # that a backtest's first fit learns from


@dataclass(frozen=True, eq=False)
class Blueprint:
    """What a fit needs beside its data: `model` settings, the task, each band's calibration by
    step and level, and a panel that tells of the series' time zone, seasons and bounds."""

    values: dict[str, Any]
    task: Task
    factors: Floats
    panel: Panel

    def __deepcopy__(self, memo: object) -> "Blueprint":
        """It never changes, and Darts copies a model's arguments for every refit."""
        return self


@dataclass(frozen=True)
class Output:
    """What a caller asked for."""

    n: int
    samples: int
    parameters: bool  # quantiles, or a classifier's probabilities
    seed: int | None

    @property
    def needs_bands(self) -> bool:
        return self.parameters or self.samples > 1


class PanelModel(GlobalForecastingModel):
    """A Darts global model. It turns series into a panel, on which its members work.

    It needs only one past value to forecast, and never reads a past covariate from the origin on.
    """

    supports_multivariate = supports_past_covariates = supports_future_covariates = True
    supports_static_covariates = supports_probabilistic_prediction = True
    supports_sample_weight = False
    min_train_samples = _FEWEST_ROWS
    _model_encoder_settings = (None, None, False, False, None, None)

    def __init_subclass__(cls) -> None:
        add_safe_globals([cls])

    def __init__(
        self, shift: int, chunk: int | None, levels: Sequence[float], trusted: Trusted = None
    ) -> None:
        super().__init__(add_encoders=None)
        self._shift, self._chunk, self._levels, self._trusted = shift, chunk, tuple(levels), trusted
        self._fitted: Blueprint | None = None

    @abstractmethod
    def _blueprint(self, given: Given) -> Blueprint:
        """For a fit on these series, with their panel."""

    def fit(
        self,
        series: Any,
        past_covariates: Any = None,
        future_covariates: Any = None,
        verbose: bool | None = None,
    ) -> Self:
        blueprint = self._blueprint(Given.of(series, past_covariates, future_covariates))
        panel, training = blueprint.panel, Training(blueprint.panel.start, blueprint.panel.end)
        members = fit_members(
            blueprint.values, blueprint.task, History(panel), training, self._trusted
        )
        self.training_series = self.past_covariate_series = self.future_covariate_series = None
        super().fit(series, past_covariates, future_covariates)
        return self._holding(blueprint, members)

    def predict(
        self,
        n: int,
        series: Any = None,
        past_covariates: Any = None,
        future_covariates: Any = None,
        num_samples: int = 1,
        verbose: bool | None = None,
        predict_likelihood_parameters: bool = False,
        show_warnings: bool = True,
        random_state: int | None = None,
    ) -> Any:
        series = self.training_series if series is None else series
        if series is None and self._fit_called:
            raise ValueError("The model was not fitted on a single series, so give `series`.")
        past = self.past_covariate_series if past_covariates is None else past_covariates
        future = self.future_covariate_series if future_covariates is None else future_covariates
        super().predict(
            n, series, past, future, num_samples, verbose, predict_likelihood_parameters, False
        )

        given = Given.of(series, past, future)
        for one, known in zip(given.series, given.future or (), strict=False):
            needed = one.end_time() + (self._shift + n) * one.freq
            if self.uses_future_covariates and known.end_time() < needed:
                raise ValueError(
                    f"The future covariates end at {known.end_time()}, and are needed up to "
                    f"{needed}."
                )
        panel, ends = to_panel(given, self._known.panel, fitting=False)
        output = Output(n, num_samples, predict_likelihood_parameters, random_state)
        values = self._values(History(panel), Origins(np.arange(len(ends)), ends), output)
        made = [
            self._series(one, len(one), own, output)
            for one, own in zip(given.series, values, strict=True)
        ]
        return made[0] if isinstance(series, TimeSeries) else made

    @property
    def likelihood(self) -> Likelihood:
        if classes := self._fitted and self._fitted.panel.classes:
            return Likelihood(LikelihoodType.ClassProbability, [f"p_{label}" for label in classes])
        return Likelihood(LikelihoodType.Quantile, quantile_names(list(self._levels)))

    @property
    def output_chunk_length(self) -> int | None:
        return self._chunk

    @property
    def output_chunk_shift(self) -> int:
        return self._shift

    @property
    def extreme_lags(self) -> tuple[int, int, int, int, int, int, int]:
        last = self._shift + (self._chunk or 0) - 1
        return -1, last, -1, -1, 0, max(last, 0), self._shift

    @property
    def _target_window_lengths(self) -> tuple[int, int]:
        return 1, self._shift + (self._chunk or 0)

    @staticmethod
    def load(path: Any, trusted: bool = False) -> Any:
        """Your own estimator class or feature functions are run only if the file is `trusted`."""
        model = GlobalForecastingModel.load(path, trusted=trusted)
        model._trusted = None if trusted else ()
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Members are saved as plain data, which Darts' restricted loading accepts."""
        state = dict(vars(self))
        if members := state.pop("_members", None):
            state["_states"] = members.states()
        return state | {"_longer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _trusted=())  # a file cannot vouch for itself

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Fitted members never change, so copies share them."""
        twin = object.__new__(type(self))
        shared = {name: vars(self)[name] for name in ("_members", "_longer") if name in vars(self)}
        own = {name: value for name, value in vars(self).items() if name not in shared}
        twin.__dict__.update(copy.deepcopy(own, memo), **shared)
        return twin

    @cached_property
    def _members(self) -> Members:
        known = self._known
        return restore_members(known.values, known.task, self._states, known.panel, self._trusted)

    @property
    def _known(self) -> Blueprint:
        assert self._fitted is not None
        return self._fitted

    def _holding(self, blueprint: Blueprint, members: Members) -> Self:
        self._fitted, self._fit_called, self._members = blueprint, True, members
        self._longer: Members | None = None
        self._uses_past_covariates = bool(len(blueprint.panel.past))
        self._uses_future_covariates = bool(len(blueprint.panel.future))
        return self

    def _members_for(self, n: int) -> Members:
        """Beyond the horizon that they were fitted for, members forecast recursively."""
        members, known = self._members, self._known
        if n <= known.task.horizon:
            return members
        if not all(model.core.reaches(known.panel) for model in members.models):
            raise ValueError(
                f"This model forecasts at most {known.task.horizon} steps, the horizon that it "
                "was fitted for."
            )
        if self._longer is None or self._longer.task.horizon != n:
            self._longer = restore_members(
                known.values, replace(known.task, horizon=n), members.states(), known.panel
            )
        return self._longer

    def _values(
        self, history: History, origins: Origins, output: Output, raw: Forecasts | None = None
    ) -> Floats:
        """Shaped (origin, step, component, sample)."""
        members = self._members_for(output.n)
        raw, task = raw or members.predict(history, origins, output.needs_bands), members.task
        factors = self._known.factors[
            np.minimum(np.arange(task.horizon), len(self._known.factors) - 1)
        ]
        final = finished(raw, factors[:, : raw.offsets.shape[-1]], history, origins, task)
        if history.panel.classes:
            values = (
                final.point if output.parameters else final.point.argmax(axis=2)[..., None] * 1.0
            )[..., None]
        elif output.samples > 1:
            rng = np.random.default_rng(task.seed if output.seed is None else output.seed)
            values = sampled(final.quantiles, history, origins, task, output.samples, rng)
        else:
            values = (
                final.quantiles.reshape(*final.point.shape[:2], -1)
                if output.parameters
                else final.point
            )[..., None]
        return np.asarray(values[:, : output.n])

    def _series(
        self, like: TimeSeries, at: int, values: Floats, output: Output, stride: int = 1
    ) -> TimeSeries:
        """A forecast whose first step follows the first `at` of `like`, and the shift."""
        start = like.start_time() + (at + self._shift) * like.freq
        times = generate_index(
            start=start, length=len(values), freq=stride * like.freq, name=like.time_index.name
        )
        if output.parameters:
            return TimeSeries(
                times,
                values,
                components=self.likelihood.component_names(like),
                metadata=like.metadata,
            )
        return like.with_times_and_values(times, values.astype(like.dtype))


add_safe_globals([Blueprint, Task, Native, Panel, Columns, Column, NamedPeriod, Clock])
