"""Takes future covariates' effects out of the history, and puts them back into the forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import (
    Annotations,
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Term,
    Training,
    Trusted,
)
from lagwise.core.history import History, read
from lagwise.core.panel import Panel
from lagwise.core.words import Words
from lagwise.features.additive.effects import Effect, Effects
from lagwise.features.additive.fitting import find_effects
from lagwise.features.additive.terms import Readings, running_size
from lagwise.features.inputs import DEFAULT_LAGS, lay_out
from lagwise.features.spec import FEW_LAGS
from lagwise.models.families import family
from lagwise.models.protocol import Layer
from lagwise.uncertainty.quantiles import shape

# They read no covariate, and would water every response down by their share of a blend.
_SMOOTHERS = ("smoothing", "fast_theta")
_BEYOND = "beyond its past range"
_MAY_BEND = 0.3  # of an effect beyond the data: the 0.9 quantile of the doubt about it


@dataclass(frozen=True)
class _Applied:
    """One target's effect on the picks at `rows`."""

    effect: Effect
    rows: Ints
    parts: list[Floats]
    factor: Floats
    amount: Floats


class CovariateLayer(Layer):
    """The inner model forecasts the target as it would be under ordinary covariates.

    Left alone, a lag model gives much of a covariate's effect to the target's lags, which hold it
    too. It goes on seeing the covariates whose effects are more than a sum of terms.
    """

    effects = Effects()

    def fit(self, history: History, training: Training) -> Self:
        panel, reach = history.panel, self.task.gap + self.task.horizon
        found = Effects()
        if columns := self._columns(panel):
            key = ("effects", training.first.tobytes(), training.cutoffs.tobytes(), columns, reach)
            found = history.cached(key, lambda: find_effects(panel, training, columns, reach))
        self._use(found, panel)
        self.inner.fit(self._ordinary(history), training)
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        inner = self.inner.predict(self._ordinary(history), origins, bands)
        if not self.effects.by_target:
            return inner
        factor, amount = self._factor_and_amount(history, origins, is_held=False)
        point, offsets = inner.point * factor + amount, inner.offsets * factor[..., None]
        if offsets.shape[-1]:
            held = self._factor_and_amount(history, origins, is_held=True)
            guessed = np.abs(point - (inner.point * held[0] + held[1]))[..., None]
            doubt = _MAY_BEND * guessed * shape(self.task.levels)
            offsets = np.where(doubt != 0, np.copysign(np.hypot(offsets, doubt), doubt), offsets)
        centres = None if inner.centres is None else inner.centres * factor[..., None]
        return Forecasts(point, offsets, centres)

    def explain(self, history: History, picks: Picks) -> Contributions:
        return self._with_terms(history, picks, self.inner.explain(self._ordinary(history), picks))

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        inner = self.inner.explain_offset(self._ordinary(history), picks, level)
        return inner and self._with_terms(history, picks, inner, amounts=False)

    def annotate(self, history: History, origins: Origins) -> Annotations:
        return self.inner.annotate(self._ordinary(history), origins)

    def state(self) -> State:
        return self.inner.state() | {"covariates": self.effects.model_dump(mode="json")}

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        self._use(Effects(**state.get("covariates", {})), panel)
        self.inner.restore({k: v for k, v in state.items() if k != "covariates"}, panel, trusted)
        return self

    def _columns(self, panel: Panel) -> tuple[int, ...]:
        """Those that a pooled model may summarise as it likes. Listed lags are the user's choice,
        and a log link needs values that nothing was taken from."""
        config = self.config
        if config.family in _SMOOTHERS:
            return tuple(range(len(panel.future)))
        if panel.classes or not family(config.family).learner or config.multi_models != "pooled":
            return ()
        if config.has_log_link or config.features:
            return ()
        channels = lay_out(config, panel).of("future")
        return tuple(c.column for c in channels if len(c.asked) > FEW_LAGS and 0 in c.asked)

    def _use(self, effects: Effects, panel: Panel) -> None:
        self.effects, lags = effects, self.config.lags_future_covariates
        if effects.settled:
            lags = lags if isinstance(lags, dict) else {DEFAULT_LAGS: lags}
            lags = lags | {panel.future.names[index]: None for index in effects.settled}
        self.core.config = self.config.model_copy(update={"lags_future_covariates": lags})

    def _ordinary(self, history: History) -> History:
        if not self.effects.by_target:
            return history
        return history.cached(self.effects, lambda: _without(self.effects, history), large=True)

    def _factor_and_amount(self, history: History, origins: Origins, is_held: bool) -> Floats:
        """Each is shaped (origin, step, target)."""
        size = (len(origins), self.task.horizon, len(history.panel.targets))
        rows, steps, targets = np.indices(size).reshape(3, -1)
        found = np.array([np.ones(len(rows)), np.zeros(len(rows))])
        for one in self._applied(history, Picks(origins[rows], steps, targets), is_held):
            found[:, one.rows] = one.factor, one.amount
        return found.reshape(2, *size)

    def _applied(self, history: History, picks: Picks, is_held: bool = False) -> Iterator[_Applied]:
        for effect in self.effects.by_target:
            rows = np.flatnonzero(picks.targets == effect.target)
            series, at = picks.origins.series[rows], picks.origins.at[rows]
            positions = at + self.task.gap + picks.steps[rows]
            parts = list(effect.parts(_readings(history, is_held), series, positions))
            sizes = _sizes(history, effect.target)
            sizes = sizes[series, (at - 1).clip(0, sizes.shape[1] - 1)]
            yield _Applied(effect, rows, parts, *effect.factor_and_amount(np.sum(parts, 0), sizes))

    def _with_terms(
        self, history: History, picks: Picks, inner: Contributions, amounts: bool = True
    ) -> Contributions:
        """A factor's change is shared among its terms in proportion to their logarithms."""
        table, panel = inner.table, history.panel
        ordinary = np.bincount(table["pick"], np.nan_to_num(table["contribution"]), len(picks))
        cells = np.array([picks.origins.series, picks.origins.at + self.task.gap + picks.steps])
        tables = [table]
        # A column that the inner model no longer sees is still listed, with nothing.
        if unseen := [_term(panel, index, cells, 0.0) for index in self.effects.settled]:
            tables.append(Contributions.table_of(unseen, np.arange(len(picks))))
        both = (self._applied(history, picks, is_held) for is_held in (False, True))
        for one, held in zip(*both, strict=True):
            change = ordinary[one.rows] * (one.factor - 1) + one.amount * amounts
            total = np.sum(one.parts, axis=0)
            each = np.divide(change, total, out=np.zeros(len(total)), where=total != 0)
            terms = list(_terms(panel, one, held, cells[:, one.rows], each))
            own = Contributions.table_of(terms, one.rows)
            tables.append(own[(own["contribution"] != 0) | ~own["feature"].str.endswith(_BEYOND)])
        return replace(inner, table=pd.concat(tables, ignore_index=True))


def _readings(history: History, is_held: bool = False) -> Readings:
    future = history.panel.future.values
    return history.cached(("readings", is_held), lambda: Readings(future, is_held))


def _sizes(history: History, target: int) -> Floats:
    values = history.panel.targets.values[..., target]
    return history.cached(("running size", target), lambda: running_size(values))


def _without(effects: Effects, history: History) -> History:
    values = history.panel.targets.values.copy()
    series, positions = np.arange(len(values))[:, None], np.arange(values.shape[1])
    for effect in effects.by_target:
        total = sum(effect.parts(_readings(history), series, positions), np.zeros(values.shape[:2]))
        factor, amount = effect.factor_and_amount(total, _sizes(history, effect.target))
        values[..., effect.target] = (values[..., effect.target] - amount) / factor
    return History(history.panel.with_targets(values))


def _terms(
    panel: Panel, one: _Applied, held: _Applied, cells: Ints, each: Floats
) -> Iterator[Term]:
    """`each` is what one unit of a part comes to. Two columns that interact get half each."""
    for term, part, within in zip(one.effect.terms, one.parts, held.parts, strict=True):
        for basis in term.product:
            index, share = basis.covariate.index, each / len(term.product)
            others = [panel.future.names[b.covariate.index] for b in term.product if b != basis]
            detail = "at that time and just before" if basis.half_life else None
            detail = f"together with {others[0]}" if others else detail
            yield _term(
                panel, index, cells, share * (part if others else within), detail, basis.delay
            )
            if not others:
                yield _term(panel, index, cells, share * (part - within), _BEYOND)


def _term(
    panel: Panel,
    index: int,
    cells: Ints,
    amounts: Floats | float,
    detail: str | None = None,
    delay: int = 0,
) -> Term:
    """At `cells`, which are series and positions. Its value is as in the user's file."""
    column = panel.future.columns[index]
    values = read(panel.future.values, cells[0], cells[1][:, None] - delay, column=index)[:, 0]
    name = f"{column.name}, {detail or Words(panel.clock.step_seconds).offset(delay)}"
    return Term(name, column.name, column.name, amounts, values, column.labels, delay)
