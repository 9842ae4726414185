"""Forecasting again from a finished run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Forecasts
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.core.settings.data import DataSettings
from lagwise.data import continued, without_empty_series
from lagwise.evaluation.future import assumptions
from lagwise.evaluation.kinds import kind_of
from lagwise.evaluation.window import EvaluationWindow
from lagwise.models.blend import Members
from lagwise.workflows.prepare import read
from lagwise.workflows.reconcile import reconciled
from lagwise.workflows.winner import SavedWinner


@dataclass(frozen=True)
class Issued:
    """A forecast of the real future, and what made it."""

    models: Members
    window: EvaluationWindow
    raw: Forecasts
    table: pd.DataFrame  # with what was inferred or left out in `attrs["notes"]`


def forecast(
    winner: SavedWinner, data: DataSettings | None = None, table: Any = None, refit: bool = False
) -> Issued:
    """From the end of newer data, or of the run's own if none is given."""
    panel = newer_panel(winner, data, table)
    history = winner.history if panel is None else History(panel)
    notes = assumptions(winner.outcome.panel, winner.saved.task) if panel is None else []
    if refit:
        return issue(winner, winner.fitted(history), history, notes)
    return issue(winner, winner.models, history, winner.notes + notes)


def newer_panel(winner: SavedWinner, data: DataSettings | None, table: Any) -> Panel | None:
    """The run's history continued by the given data, if there is any."""
    if data is None and table is None:
        return None
    own, own_data = winner.outcome.panel, winner.outcome.settings.data
    panel, used = read(data or own_data, table, like=own)
    # Whoever sets another data.start wants nothing from before it.
    if used.start not in (None, own_data.start):
        return without_empty_series(panel)
    return continued(panel, own, winner.saved.task.horizon)


def issue(winner: SavedWinner, models: Members, history: History, notes: list[str]) -> Issued:
    """Every series that can be is forecast. That none of the current ones can is an error."""
    panel, saved, kind = history.panel, winner.saved, kind_of(history.panel)
    window, lacks = kind.future(history, saved.task, saved.values, winner.outcome.splits.align)
    if not np.isin(np.flatnonzero(panel.end == panel.end.max()), window.origins.series).any():
        why = (
            "Every event has a label"
            if panel.clock.has_events
            else "The future covariates end too soon"
        )
        raise LagwiseError(f"{why}. Needed: {lacks}. Add those rows, with the target empty.")
    raw = models.predict(history, window.origins, True)
    table = kind.forecast_table(window, window.finished(raw, saved.factors))
    table = reconciled(table, winner.outcome, history, saved.task)
    left_out = [f"Some series are left out. They would need {lacks}."] * bool(lacks)
    warnings = models.annotate(history, window.origins).warnings
    table.attrs["notes"] = [*notes, *warnings, *panel.notes, *left_out]
    return Issued(models, window, raw, table)
