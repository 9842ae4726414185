"""The log of issued forecasts and its scores, brought up to date."""

from dataclasses import dataclass

import pandas as pd

from lagwise.core.outcome import Outcome
from lagwise.evaluation.issued import Cells, log_rows, not_yet_logged, with_actuals
from lagwise.evaluation.monitoring import Scorer
from lagwise.store.live import LiveFolder, State, appended
from lagwise.workflows.update.standing import Standing

_FEWEST_STEPS = 14


@dataclass(frozen=True, eq=False)
class Books:
    parts: dict[int, pd.DataFrame]  # of the log: those that may have changed, and the last
    reach: list[int]  # the last position that each part forecasts
    scorer: Scorer
    scores: pd.DataFrame
    recent: pd.DataFrame  # the rows from `shown_steps` back on


def baseline_names(outcome: Outcome) -> list[str]:
    return [name for name in outcome.summary.baselines if name in outcome.holdout]


def as_logged(winner: Standing, forecast: pd.DataFrame) -> pd.DataFrame:
    if not len(forecast):
        return winner.outcome.holdout[:0]
    return log_rows(forecast, winner.history, winner.saved.task, baseline_names(winner.outcome))


def lately_steps(winner: Standing) -> int:
    """How many of the latest steps count as "lately"."""
    return max(2 * winner.saved.task.horizon, 2 * winner.outcome.panel.season, _FEWEST_STEPS)


def shown_steps(winner: Standing) -> int:
    return 2 * lately_steps(winner)


def keep_books(
    folder: LiveFolder,
    state: State,
    winner: Standing,
    previous: pd.DataFrame,
    latest: pd.DataFrame,
    first_change: int,
) -> Books:
    """Only the parts of the log that forecast recent or changed positions are read.

    The first update begins the log with `previous`, which is the run's own forecast.
    """
    panel, task = winner.outcome.panel, winner.saved.task
    shown = int(panel.end.max()) - shown_steps(winner)
    begun = previous if len(previous) else latest[:0]
    parts = folder.log(state, min(first_change, shown)) if state.parts else {0: begun}
    parts = appended(parts, not_yet_logged(latest, pd.concat(list(parts.values())[-2:])))
    parts = {number: with_actuals(rows, panel, task) for number, rows in parts.items()}
    positions = {number: Cells.of(rows, panel, task).positions for number, rows in parts.items()}
    reach = dict(enumerate(state.parts)) | {n: int(at.max()) for n, at in positions.items()}

    def rows_from(position: int) -> pd.DataFrame:
        chosen = (rows[positions[number] >= position] for number, rows in parts.items())
        return pd.concat(chosen, ignore_index=True)

    earlier, since = (folder.table("scores"), first_change) if state.parts else (None, 0)
    scorer = Scorer(panel, task, winner.outcome.holdout, baseline_names(winner.outcome))
    scores = scorer.scores(rows_from(since), earlier, since)
    return Books(parts, list(reach.values()), scorer, scores, rows_from(shown))
