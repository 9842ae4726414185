"""A model-agnostic explanation by groups of inputs, for a model that has none of its own."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Contributions, Origins, Picks, Term
from lagwise.core.history import History, read
from lagwise.core.outcome import BASE, LEVEL, LEVEL_DRIVER, RECENT
from lagwise.core.panel import Panel
from lagwise.core.words import Words
from lagwise.features.decomposition import seasonal_indices
from lagwise.features.smoothing import window_length
from lagwise.features.windows import first_finite, latest, mean, quantiles
from lagwise.models.protocol import Forecaster

_MOST_COVARIATES = 8  # each costs one more forecast
_METHOD = "a model-agnostic split by groups of inputs"
_NOTE = (
    "This model has no exact explanation. Its covariates were set to their usual values, one after "
    "another, and each one's term is how far the forecast then moved. What was left is split into "
    "the history's own level and season, and the rest. The terms add up, but are not SHAP values."
)


def explain_by_groups(
    model: Forecaster, history: History, picks: Picks, with_covariates: bool
) -> Contributions:
    pairs, rows = np.unique([picks.origins.series, picks.origins.at], axis=1, return_inverse=True)
    origins = Origins(np.arange(pairs.shape[1]), pairs[1])
    panel = history.panel.take(pairs[0])  # a copy for each origin, whose usual values are its own

    def forecast() -> Floats:
        return model.predict(History(panel), origins, False).point[rows, picks.steps, picks.targets]

    terms, point = [Term(BASE, BASE, LEVEL_DRIVER, 0.0)], forecast()
    columns = [(role, index) for role in (panel.future, panel.past) for index in range(len(role))]
    for role, index in columns[: _MOST_COVARIATES * with_covariates]:
        column, values = role.columns[index], role.values[..., index]
        at = picks.origins.at + (model.task.gap + picks.steps if role is panel.future else -1)
        shown = read(values, rows, at[:, None])[:, 0]
        before = np.where(np.arange(values.shape[1]) < origins.at[:, None], values, np.nan)
        values[:] = (
            np.floor(quantiles(before, 0.5)[0])[:, None] if column.labels else mean(before)[:, None]
        )
        given, point = point, forecast()
        terms.append(
            Term(column.name, column.name, column.name, given - point, shown, column.labels)
        )
    terms += _own_terms(history.panel, picks, model.task.gap, point)
    return Contributions(Contributions.table_of(terms, np.arange(len(picks))), _METHOD, (_NOTE,))


def _own_terms(panel: Panel, picks: Picks, gap: int, point: Floats) -> list[Term]:
    season, rows, words = panel.season, np.arange(len(picks)), Words(panel.clock.step_seconds)
    positions = picks.origins.at[:, None] + np.arange(-window_length(season), 0)
    windows = read(panel.targets.values, picks.origins.series, positions)[rows, :, picks.targets]
    level = first_finite(mean(windows[:, -max(season, 4) :]), latest(windows))
    cycle = seasonal_indices(windows, season)[rows, (gap + picks.steps) % season]
    own = np.array(panel.targets.names, dtype=object)[picks.targets]
    return [
        Term(
            own + f", {LEVEL} (mean of the last {words.span(max(season, 4))})",
            own,
            LEVEL_DRIVER,
            level,
            level,
        ),
        *[Term(own + ", seasonal index", own, words.cycle(season), cycle)] * (season > 1),
        Term(own + ", the model's trend and recent change", own, RECENT, point - level - cycle),
    ]
