"""Explaining one forecast of a finished run."""

from dataclasses import replace
from typing import Any

import numpy as np

from lagwise.core.forecasts import Contributions
from lagwise.core.outcome import LEVEL_DRIVER, Explanation
from lagwise.core.settings import ExplainSettings
from lagwise.core.settings.data import DataSettings
from lagwise.evaluation import tables
from lagwise.evaluation.backtest import Backtest
from lagwise.explain.sampling import sampled
from lagwise.store import fingerprint
from lagwise.workflows.forecast import forecast
from lagwise.workflows.locate import locate
from lagwise.workflows.winner import SavedWinner


def explain(
    winner: SavedWinner,
    which: ExplainSettings,
    data: DataSettings | None = None,
    table: Any = None,
    refit: bool = False,
) -> Explanation:
    """One forecast of the holdout or the future. A holdout's fit is repeated, as none is kept.

    With newer data or `refit`, it is one of those that `forecast` gives.
    """
    outcome, saved, models, notes = winner.outcome, winner.saved, None, []
    if refit or data is not None or table is not None or winner.notes:
        issued = forecast(winner, data, table, refit)
        panel = issued.window.history.panel
        if refit or winner.notes or fingerprint(panel) != fingerprint(outcome.panel):
            outcome = replace(
                outcome, panel=panel, forecast=issued.table, holdout=outcome.holdout[:0]
            )
            models, notes = issued.models, issued.table.attrs["notes"]
    job = Backtest(outcome.panel, outcome.splits, saved.task, saved.values)
    spot, history = locate(outcome, job, which), job.history
    models = (
        winner.fitted(history, job.training(spot.fold)) if spot.fold else models or winner.models
    )

    raw = models.predict(history, spot.window.origins, False)
    sample = sampled(spot.window, raw, np.array([spot.cell]), np.zeros(1, dtype=int))
    parts = [(1.0, models.explain(history, sample.picks))]
    if spot.level is None:
        parts.append((1.0, sample.floor))
    else:
        parts += models.explain_offsets(history, sample.picks, spot.level)
        left = spot.value - sum(w * terms.table["contribution"].sum() for w, terms in parts)
        name = f"distance to the calibrated {which.quantile} quantile"
        parts.append(
            (1.0, Contributions.of_amounts(name, "interval", LEVEL_DRIVER, np.array([left])))
        )
    found = tables.explanation(job.panel, job.task.gap, sample.picks, parts)
    return replace(found, notes=(*notes, *found.notes))
