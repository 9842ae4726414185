"""Any Darts model as a forecaster. Darts is handed only what precedes each origin."""

import io
import pickle
import shutil
import time
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from zipfile import ZipFile

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.models.forecasting.forecasting_model import GlobalForecastingModel
from darts.utils.utils import generate_index
from scipy.interpolate import make_interp_spline

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import (
    Contributions,
    Forecasts,
    Native,
    Origins,
    Picks,
    State,
    Training,
    Trusted,
)
from lagwise.core.history import History, read
from lagwise.core.metrics import METRICS
from lagwise.core.panel import Panel
from lagwise.core.sharing import share_out
from lagwise.features.windows import carried
from lagwise.models.adapter.building import (
    build,
    check_params,
    darts_class,
    is_pretrained,
    is_torch,
)
from lagwise.models.adapter.groups import explain_by_groups
from lagwise.models.darts_api.series import darts_times
from lagwise.models.families import family
from lagwise.models.parts import Part, parts
from lagwise.models.protocol import Forecaster
from lagwise.uncertainty.calibration import PRIOR
from lagwise.uncertainty.quantiles import shape, with_history_band

_FILE = "model"
_EVEN_LEVELS = (np.arange(50) + 0.5) / 50
_LOADED: dict[tuple[Any, ...], Any] = {}  # the pretrained model that this process last used


class DartsForecaster(Forecaster):
    """A global model is fitted once. A local one is fitted at each origin, a target at a time,
    and a series too short for it keeps its last value."""

    _model: Any = None

    def check(self) -> None:
        check_params(self.config)

    def fit(self, history: History, training: Training) -> Self:
        if self._is_global and not is_pretrained(self._kind):
            panel, lengths, started = (
                history.panel,
                training.cutoffs - training.first,
                time.perf_counter(),
            )
            self._model = build(
                self.config, self.task, panel, int(min(lengths.max(), self.config.max_rows))
            )
            series = np.flatnonzero(
                lengths >= min(self._model.min_train_series_length, lengths.max())
            )
            origins = Origins(series, training.cutoffs[series])
            self._model.fit(**self._arguments(self._model, panel, origins, lengths[series]))
            self.fit_seconds = time.perf_counter() - started
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        if not self._is_global:
            point = self._locals(history.panel, origins)
        elif (point := self._global(history.panel, origins)).ndim == 4:
            made = self._from_quantiles(point[:, self.task.gap :])
            return made if bands else Forecasts.of_points(made.point)
        point = point[:, self.task.gap :]
        return (
            with_history_band(point, history, origins, self.task, True)
            if bands
            else Forecasts.of_points(point)
        )

    def explain(self, history: History, picks: Picks) -> Contributions:
        uses = not family(self.config.family).is_local
        return explain_by_groups(self, history, picks, with_covariates=uses)

    @property
    def knows_zeros(self) -> bool:
        return is_pretrained(self._kind)

    def reaches(self, panel: Panel) -> bool:
        return not (self._is_global and len(panel.past))

    def state(self) -> State:
        if self._model is None or is_pretrained(self._kind):
            return {}
        with TemporaryDirectory() as folder, TemporaryDirectory() as other:
            self._model.save(str(Path(folder, _FILE)), clean=True)  # a torch model writes two files
            archive = shutil.make_archive(str(Path(other, _FILE)), "zip", folder)
            return {"model": Native("darts.zip", Path(archive).read_bytes())}

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        """Darts saves pickles. Unless the class is trusted, its restricted loader reads them."""
        if "model" in state:
            with (
                TemporaryDirectory() as folder,
                ZipFile(io.BytesIO(state["model"].content)) as archive,
            ):
                archive.extractall(folder)
                try:
                    self._model = self._kind.load(
                        str(Path(folder, _FILE)),
                        trusted=trusted is None or self.config.estimator in trusted,
                    )
                except pickle.UnpicklingError as error:
                    raise LagwiseError(
                        "Darts loads this model only from a trusted file. If you trust the run, "
                        f'add "trusted=[{self.config.estimator}]".'
                    ) from error
        return self

    @cached_property
    def _kind(self) -> Any:
        return darts_class(self.config)

    @property
    def _is_global(self) -> bool:
        return issubclass(self._kind, GlobalForecastingModel)

    @property
    def _n(self) -> int:
        return self.task.gap + self.task.horizon

    def _locals(self, panel: Panel, origins: Origins) -> Floats:
        point, pieces = np.empty((len(origins), self._n, len(panel.targets))), parts(panel, origins)
        for part, made in zip(pieces, share_out(self._on_part, zip(pieces)), strict=True):
            point[part.rows] = made
        return point

    def _on_part(self, part: Part) -> list[Floats]:
        history = History(part.panel)
        return [self._local(history, part.origins[[row]]) for row in range(len(part.rows))]

    def _local(self, history: History, origin: Origins) -> Floats:
        panel, lengths = history.panel, origin.at - history.panel.start[origin.series]
        point = np.nan_to_num(history.last(origin.series, origin.at)).repeat(self._n, axis=0)
        values = self._filled(panel, "targets", origin, int(min(lengths[0], self.config.max_rows)))
        for target, own in enumerate(values.T):
            model = build(self.config, self.task, panel, len(own), bool((own > 0).all()))
            if len(own) >= model.min_train_series_length and np.ptp(own) > 0:
                given = {
                    name: one[0]
                    for name, one in self._arguments(model, panel, origin, lengths).items()
                }
                model.fit(given.pop("series").univariate_component(target), **given)
                point[:, target] = model.predict(self._n, **given).values()[:, 0]
        return point

    def _global(self, panel: Panel, origins: Origins) -> Floats:
        """Shaped (origin, step, target), and then by level for a pretrained model."""
        lengths, has_levels = origins.at - panel.start[origins.series], is_pretrained(self._kind)
        if has_levels:
            self._model = self._pretrained(panel, origins)
        else:
            lengths = np.full(len(origins), self._model.min_train_series_length)
        given = self._arguments(self._model, panel, origins, lengths)
        made = self._model.predict(
            self._n, **given, predict_likelihood_parameters=has_levels, show_warnings=False
        )
        values = np.array([one.values(copy=False) for one in made], dtype=float)
        return values.reshape(*values.shape[:2], len(panel.targets), -1) if has_levels else values

    def _pretrained(self, panel: Panel, origins: Origins) -> Any:
        """Its `fit` only loads the weights, which takes longer than most forecasts. Darts pads
        each series to the longest input, so that is kept to what the series need."""
        longest = int((origins.at - panel.start[origins.series]).max(initial=1))
        length = min(self.config.max_rows, 2 ** max(5, (longest - 1).bit_length()))
        key = (
            length,
            self.config.model_dump_json(),
            self._n,
            *map(len, (panel.targets, panel.past, panel.future)),
        )
        if key not in _LOADED:
            model = build(self.config, self.task, panel, length)
            shapes = self._arguments(
                model, panel, origins[:1], np.array([model.min_train_series_length])
            )
            _LOADED.clear()
            _LOADED[key] = model.fit(**shapes)
        return _LOADED[key]

    def _from_quantiles(self, quantiles: Floats) -> Forecasts:
        knots, quantiles = np.array(self._model.likelihood.quantiles), np.sort(quantiles)
        curve = make_interp_spline(shape(knots), quantiles, k=1, axis=-1)
        median, mean = curve(0.0), curve(shape(_EVEN_LEVELS)).mean(axis=-1)
        point = mean if METRICS[self.task.metric].wants_mean else median
        # Its quantiles are calibrated already, so the prior's widening is taken off them.
        offsets = (curve(shape(self.task.levels)) - median[..., None]) / PRIOR
        return Forecasts(point, offsets, np.stack([median - point, mean - point], axis=-1))

    def _arguments(
        self, model: Any, panel: Panel, origins: Origins, lengths: Any
    ) -> dict[str, list[TimeSeries]]:
        roles = {"series": "targets"} | {
            f"{role}_covariates": role
            for role in ("past", "future")
            if len(getattr(panel, role)) and getattr(model, f"supports_{role}_covariates")
        }
        lengths = np.clip(lengths, 1, self.config.max_rows).tolist()
        return {
            name: [
                self._series(model, panel, role, origins[[row]], n) for row, n in enumerate(lengths)
            ]
            for name, role in roles.items()
        }

    def _series(
        self, model: Any, panel: Panel, role: str, origin: Origins, length: int
    ) -> TimeSeries:
        values, start = self._filled(panel, role, origin, length), int(origin.at[0]) - length
        grid = darts_times(panel.clock, 2)
        step = getattr(grid, "freq", None) or grid.step
        times = generate_index(start=grid[0] + start * step, length=len(values), freq=step)
        series = TimeSeries(times, values, components=list(getattr(panel, role).names), copy=False)
        if role == "targets" and len(panel.static) and model.supports_static_covariates:
            codes = np.nan_to_num(panel.static.values[origin.series], nan=-1)
            series = series.with_static_covariates(
                pd.DataFrame(codes, columns=list(panel.static.names))
            )
        return series.astype("float32") if is_torch(self._kind) else series

    def _filled(self, panel: Panel, role: str, origin: Origins, length: int) -> Floats:
        """The last `length` values, and a future covariate's coming ones. Few Darts models take
        gaps, so each has the value before it, and one at the start has the first."""
        positions = origin.at[:, None] + np.arange(-length, self._n * (role == "future"))
        values = read(getattr(panel, role).values, origin.series, positions)[0].T
        if is_pretrained(self._kind):
            return values.T
        return np.nan_to_num(carried(carried(values)[:, ::-1])[:, ::-1].T)
