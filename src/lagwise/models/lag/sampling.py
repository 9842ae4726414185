"""Draws the origins, and the steps from them, that a fit learns from."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Task, Training
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.features.layout import Layout
from lagwise.models.lag.size import origin_budget

_SETTLING = 4
_OVERDRAW = 30  # how many times the budget is weighed when a panel has far more rows than that


@dataclass(frozen=True)
class Sample:
    """In time order, so that the last rows are the tail of the training data."""

    series: Ints
    origins: Ints
    weights: Floats


def draw_training_origins(
    panel: Panel, training: Training, config: ModelConfig, layout: Layout, task: Task
) -> Sample:
    """As in Darts, a row of plain lags needs them all; a pooled row needs a few values to be
    scaled by. Neither may cost a short series more than a share of its rows."""
    needed, share, cycle = -min(channel.lags[0] for channel in layout.channels) - 1, 2, 1
    if config.multi_models == "pooled":
        needed, share = layout.season + _SETTLING, 8
        cycle = 1 if task.horizon % layout.season and not task.span else layout.season
    first = training.first + np.minimum(
        needed, (training.cutoffs - training.first).clip(0) // share
    )
    rng = np.random.default_rng([task.seed, 1])  # apart from the estimator's draws
    budget, reach = origin_budget(config, layout), int(layout.steps[0])
    sample = draw_origins(
        panel, first, training.cutoffs, reach, budget, config.half_life, rng, cycle
    )
    if not len(sample.series):
        raise ValueError("the training data holds no row to learn from")
    return sample


def draw_origins(
    panel: Panel,
    first: Ints,
    cutoffs: Ints,
    reach: int,
    budget: int,
    half_life: float | None,
    rng: np.random.Generator,
    cycle: int = 1,
) -> Sample:
    """At most `budget` origins with some history, whose target `reach` steps on is known.

    `first` and `cutoffs` bound each series' training data. A row's weight halves with every
    `half_life` (a share of the training period) of age. Light rows are drawn less often, and
    weighted up for it (priority sampling). Half of the weight goes to origins a whole number of
    `cycle`s before the cutoff: someone who forecasts each midnight is best served by midnights.
    """
    positions = np.arange(panel.targets.values.shape[1])
    usable = np.isfinite(panel.targets.values).any(axis=2)
    usable &= (positions > (first + reach)[:, None]) & (positions < cutoffs[:, None])
    series, labelled = np.nonzero(usable)
    if len(series) > _OVERDRAW * budget:
        kept = np.sort(rng.choice(len(series), _OVERDRAW * budget, replace=False))
        series, labelled = series[kept], labelled[kept]
    ages = cutoffs[series] - labelled
    weights = np.ones(len(ages))
    if half_life:
        weights = 0.5 ** (ages / (half_life * ages.max(initial=1)))
    weights = weights * (1 + cycle * ((ages + reach) % cycle == 0)) / 2
    kept = np.arange(len(ages))
    if len(ages) > budget:
        priority = weights / (1 - rng.random(len(ages)))
        order = np.argpartition(-priority, budget)
        kept, weights = np.sort(order[:budget]), np.maximum(weights, priority[order[budget]])
    kept = kept[np.argsort(-ages[kept], kind="stable")]
    return Sample(series[kept], labelled[kept] - reach, weights[kept])


def draw_cells(labels: Floats, config: ModelConfig, seed: int) -> tuple[Ints, Ints]:
    """The row and output of each known label; for a pooled model, at most `max_rows` of them."""
    rows, outputs = np.nonzero(np.isfinite(labels))
    if config.multi_models != "pooled" or len(rows) <= config.max_rows:
        return rows, outputs
    kept = np.sort(np.random.default_rng(seed).choice(len(rows), config.max_rows, replace=False))
    return rows[kept], outputs[kept]
