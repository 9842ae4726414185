"""The linear parts of a local model: Fourier seasons, a bent trend and covariates' effects."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Term
from lagwise.core.outcome import TREND
from lagwise.core.words import DAY
from lagwise.features.windows import carried
from lagwise.models.statistical.lines import Line, Timeline

CYCLES_NEEDED = 1.9  # to learn a season; two years of data are often a few rows short
_HARMONICS = 10
_MOST_CATEGORIES = 24
_VALUES_PER_WEIGHT = 4


class Season(BaseModel):
    name: str
    period: float  # in steps
    order: int
    weights: list[float] = []

    @property
    def driver(self) -> str:
        return self.name.replace("season", "cycle")

    def columns(self, ticks: Floats) -> Floats:
        """The sine and cosine of each harmonic, in Prophet's order."""
        angles = 2 * np.pi * ticks[..., None] * np.arange(1, self.order + 1) / self.period
        return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(*ticks.shape, -1)


def seasons(timeline: Timeline, span: int) -> dict[int, Season]:
    """The panel's seasons that `span` steps are enough to learn, by their length in steps."""
    found, lengths = {}, timeline.panel.seasons
    for index, steps in enumerate(lengths):
        seconds, name = timeline.words.step_seconds or 0, timeline.words.cycle(steps)
        # A year is no whole number of days or weeks.
        period = 365.25 * DAY / seconds if name == "yearly cycle" and seconds < 10 * DAY else steps
        # Higher harmonics would repeat the shorter season's.
        distinct = max(1, steps // lengths[index - 1] - 1) if index else steps // 2
        if span >= CYCLES_NEEDED * steps and steps > 1:
            title = name.replace("cycle", "season")
            found[steps] = Season(name=title, period=period, order=min(_HARMONICS, distinct))
    return found


class Trend(BaseModel):
    """A line through `level` at the tick `end`, whose slope changes at each knot before that."""

    end: float
    level: float
    slope: float
    knots: list[float]
    bends: list[float]

    def change(self, ticks: Floats) -> Floats:
        earlier = np.maximum(np.array(self.knots) - ticks[..., None], 0) @ np.array(self.bends)
        return np.asarray(self.slope * (ticks - self.end) + earlier)

    def terms(self, line: Line, positions: Ints, prefix: str = "") -> list[Term]:
        change = self.change(line.timeline.ticks[positions])
        start = line.level(f"{prefix}trend at the end of training", self.level)
        return [start, Term(f"{prefix}trend since training", line.name, TREND, change)]


class Coefficient(BaseModel):
    """A covariate, or one of its categories, as a standardised column."""

    covariate: int
    code: int | None = None
    mean: float = 0.0
    size: float = 1.0
    weight: float = 0.0

    def column(self, line: Line, positions: Ints) -> Floats:
        values = carried(line.covariates[self.covariate].values)[positions]
        if self.code is not None:
            values = np.where(np.isnan(values), np.nan, values == self.code)
        return np.nan_to_num((values - self.mean) / self.size)


class Regression(BaseModel):
    """Seasons and covariates, with a weight for each of their columns."""

    seasons: list[Season] = []
    effects: list[Coefficient] = []

    @classmethod
    def laid_out(cls, line: Line, seen: Ints, cycles: Sequence[Season]) -> Self:
        """With only the covariates that vary at the positions `seen`, and as many as those bear."""
        effects = []
        for index, covariate in enumerate(line.covariates):
            values = carried(covariate.values)[seen]
            values = values[np.isfinite(values)]
            for code in [None] if covariate.labels is None else _categories(values):
                own = values if code is None else (values == code).astype(float)
                if len(own) and np.ptp(own) > 0:
                    effects.append(
                        Coefficient(covariate=index, code=code, mean=own.mean(), size=own.std())
                    )
        return cls(seasons=list(cycles), effects=effects[: len(seen) // _VALUES_PER_WEIGHT])

    def columns(self, line: Line, positions: Ints) -> Floats:
        waves = [season.columns(line.timeline.ticks[positions]) for season in self.seasons]
        effects = [effect.column(line, positions) for effect in self.effects]
        return np.column_stack([np.empty((len(positions), 0)), *waves, *effects])

    def weighted(self, weights: Floats) -> Self:
        fitted, left = self.model_copy(deep=True), iter(weights.tolist())
        for season in fitted.seasons:
            season.weights = [next(left) for _ in range(2 * season.order)]
        for effect in fitted.effects:
            effect.weight = next(left)
        return fitted

    def terms(self, line: Line, positions: Ints, prefix: str = "") -> list[Term]:
        ticks = line.timeline.ticks[positions]
        terms = [
            Term(prefix + s.name, "calendar", s.driver, s.columns(ticks) @ np.array(s.weights))
            for s in self.seasons
        ]
        for index in dict.fromkeys(effect.covariate for effect in self.effects):
            own = [
                e.weight * e.column(line, positions) for e in self.effects if e.covariate == index
            ]
            terms.append(line.covariates[index].term(positions, np.sum(own, axis=0)))
        return terms


def total(terms: Sequence[Term], shape: tuple[int, ...]) -> Floats:
    return np.zeros(shape) + sum(term.contribution for term in terms)


def ridge(columns: Floats, values: Floats, penalties: Floats | float) -> Floats:
    gram = columns.T @ columns + penalties * np.eye(columns.shape[1])
    return np.linalg.solve(gram, columns.T @ values)


def _categories(codes: Floats) -> list[int | None]:
    """The commonest is what the others are measured against, and stands for unseen ones."""
    found, counts = np.unique(codes, return_counts=True)
    return [int(code) for code in found[np.argsort(-counts, kind="stable")][1:_MOST_CATEGORIES]]
