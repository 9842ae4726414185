"""Explaining a forecast of a run that may have been updated."""

import contextlib
from dataclasses import replace
from typing import Any

from lagwise.core.errors import LagwiseError
from lagwise.core.outcome import Explanation
from lagwise.core.settings import ExplainSettings
from lagwise.core.settings.data import DataSettings
from lagwise.workflows.explain import explain
from lagwise.workflows.update.standing import current
from lagwise.workflows.winner import SavedWinner


def explain_current(
    winner: SavedWinner,
    which: ExplainSettings,
    data: DataSettings | None = None,
    table: Any = None,
    refit: bool = False,
) -> Explanation:
    """The forecast that stands. For a time that it lacks, the run's own or its holdout's."""
    if (now := current(winner)) is winner:
        return explain(winner, which, data, table, refit)
    # The holdout's fits can be repeated only on the run's own data.
    now = replace(now, outcome=replace(now.outcome, holdout=now.outcome.holdout[:0]))
    try:
        return explain(now, which, data, table, refit)
    except LagwiseError:
        if which.at is not None and data is None and table is None and not refit:
            with contextlib.suppress(LagwiseError):
                return explain(winner, which)
        raise
