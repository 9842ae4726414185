"""Regression on covariates and long seasons, with seasonal ARIMA errors."""

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.forecasts import Term
from lagwise.core.outcome import RECENT, TREND
from lagwise.models.statistical.curves import Regression, ridge, seasons, total
from lagwise.models.statistical.lines import Line
from lagwise.models.statistical.local import Local, LocalModels
from lagwise.models.statistical.orders import differencing, misfit, select
from lagwise.models.statistical.params import LONGEST_ARIMA_SEASON, ArimaParams
from lagwise.models.statistical.sarima import Orders, Process

_JITTER = 1e-8  # lets a column that differencing removes have no weight


class FittedArima(Local):
    process: Process
    regression: Regression
    mean: float
    drift: float  # for each step
    deviation: float  # of a one-step error
    length: int  # of the history that the filter runs over
    until: str

    def terms(self, line: Line, at: Ints, ahead: Ints) -> list[Term]:
        parts = [self._parts(line, int(o), steps) for o, steps in zip(at[:, 0], ahead, strict=True)]
        level, drift, repeated, arma = (np.array(part) for part in zip(*parts, strict=True))
        process, how = self.process, "mean"
        if process.d + process.D:
            how = "last value" + ", less its other terms" * bool(self.regression.terms(line, at))
        carried = "last season's changes, repeated" if process.D else "latest slope, continued"
        named = [
            ("drift", TREND, drift, self.drift),
            (
                carried,
                line.timeline.words.cycle(process.season) if process.D else TREND,
                repeated,
                process.D or process.d > 1,
            ),
            ("autoregression and past errors", RECENT, arma, any(process.orders)),
        ]
        own = [
            Term(f"{line.name}, {name}", line.name, driver, part)
            for name, driver, part, has in named
            if has
        ]
        return [line.level(how, level), *own, *self.regression.terms(line, at + ahead)]

    def deviations(self, n: int) -> Floats:
        return self.deviation * np.sqrt(np.cumsum(self.process.responses(n) ** 2))

    def described(self, line: Line) -> str:
        process = self.process
        groups = {
            "AR": process.ar,
            "MA": process.ma,
            "seasonal AR": process.seasonal_ar,
            "seasonal MA": process.seasonal_ma,
            "mean": [self.mean] * (process.d + process.D == 0),
            "drift per step": [self.drift] * bool(self.drift),
        }
        for effect in self.regression.effects:
            covariate = line.covariates[effect.covariate]
            labels = covariate.labels or ()
            name = covariate.name + ("" if effect.code is None else f" = {labels[effect.code]}")
            groups[f"[{name}]"] = [effect.weight / effect.size]
        groups["one-step error deviation"] = [self.deviation]
        listed = [f"{k} {', '.join(f'{c:.4g}' for c in v)}" for k, v in groups.items() if v]
        listed += [f"{s.order} Fourier pairs for the {s.name}" for s in self.regression.seasons]
        return f"fitted up to {self.until}: {process.title}; {'; '.join(listed)}."

    def _parts(self, line: Line, at: int, ahead: Ints) -> tuple[Floats, ...]:
        """The starting level, and what drift, differencing and the ARMA part add to it."""
        positions, values = line.before(at, self.length)
        if not len(positions):
            positions, values = np.array([at]), np.array([self.mean])
        trend = self.mean + self.drift * (positions - positions[-1])
        left = values - trend - total(self.regression.terms(line, positions), values.shape)
        steps = at + ahead - positions[-1]
        padded, wanted = np.append(left, np.full(steps.max(), np.nan)), len(left) - 1 + steps
        bare, full = (p.completed(padded)[wanted] for p in (self.process.bare, self.process))
        last = left[-1:] * bool(self.process.d + self.process.D)
        return self.mean + last, self.drift * steps, bare - last, full - bare


class Arima(LocalModels):
    kind = FittedArima
    method = "ARIMA's own additive terms"
    note = (
        "ARIMA has no SHAP values: it has no table of features to share a forecast among, and "
        "carries its whole history forward through a filter. The terms shown are the parts of its "
        "equation, which add up to the forecast exactly."
    )

    def learn(self, line: Line, positions: Ints, values: Floats, fidelity: float) -> FittedArima:
        params, seen = ArimaParams(**self.config.params), np.isfinite(values)
        cycles = seasons(line.timeline, len(values))
        season = min(cycles, default=1)
        if season > LONGEST_ARIMA_SEASON or seen.sum() < 2 * season + 4:
            season = 1
        waves = [cycle for steps, cycle in cycles.items() if steps != season]
        regression = Regression.laid_out(line, positions[seen], waves)
        centre, size = np.nanmean(values), np.nanstd(values)
        columns = regression.columns(line, positions)
        process, weights, errors = _estimate((values - centre) / size, columns, season, params)
        has_mean, constant = process.d + process.D == 0, size * weights[-1]
        return FittedArima(
            process=process,
            regression=regression.weighted(size * weights[:-1]),
            mean=centre + constant * has_mean,
            drift=constant * (not has_mean),
            deviation=size * np.sqrt(np.mean(errors**2)),
            length=self._length,
            until=line.timeline.panel.clock.times(positions[-1:]).astype(str)[0],
        )


def _estimate(
    values: Floats, columns: Floats, season: int, params: ArimaParams
) -> tuple[Process, Floats, Floats]:
    """The process, the columns' weights followed by the mean or drift, and the errors."""
    seen, ones = np.isfinite(values), np.ones(len(values))
    plain = np.column_stack([columns, ones])
    explained = plain @ ridge(plain[seen], values[seen], _JITTER)
    left = _first_fill(values - explained, season)
    process = differencing(left, season, params.max_d, params.max_D)
    # Two differences leave no constant: it would be a quadratic trend.
    constant = {0: ones, 1: np.arange(len(values))}.get(process.d + process.D, 0 * ones)
    columns, filled = np.column_stack([columns, constant]), left + explained
    scored = seen[process.d + process.D * season :]
    seasonal = (params.max_P, params.max_Q) if season > 1 else (0, 0)
    most = Orders(params.max_p, params.max_q, *seasonal)
    weights, _ = _regress(process, filled, columns, scored)
    # A second pass has better weights, and gaps that the model itself has filled.
    for _ in range(1 if seen.all() and columns.shape[1] == 1 else 2):
        process = select(process, process.differenced(filled - columns @ weights), scored, most)
        filled = columns @ weights + process.completed(values - columns @ weights)
        weights, errors = _regress(process, filled, columns, scored)
    if process.d + process.D == 1:
        columns[:, -1] = 0
        without = _regress(process, filled, columns, scored)
        if misfit(without[1]) <= misfit(errors) + 2:  # by AIC, the drift is not worth having
            weights, errors = without
    return process, weights, errors


def _regress(
    process: Process, values: Floats, columns: Floats, scored: Bools
) -> tuple[Floats, Floats]:
    """Generalised least squares: the weights, and the one-step errors that they leave."""
    wanted, given = (process.errors(process.differenced(a))[scored] for a in (values, columns))
    weights = ridge(given, wanted, _JITTER)
    return weights, wanted - given @ weights


def _first_fill(values: Floats, season: int) -> Floats:
    """Gaps take the last value or that of a season earlier, whichever is usually nearer."""

    def distance(process: Process) -> float:
        changes = np.abs(values[process.season :] - values[: -process.season])
        return float(np.nanmean(changes)) if np.isfinite(changes).any() else np.inf

    return min(Process(d=1), Process(season=season, D=1), key=distance).completed(values)
