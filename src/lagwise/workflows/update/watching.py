"""What the monitor shows, and what needs attention."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lagwise.core.live import Deterioration, Monitor
from lagwise.core.metrics import METRICS
from lagwise.evaluation.issued import Cells
from lagwise.store.live import State
from lagwise.workflows.update.keeping import Books, lately_steps
from lagwise.workflows.update.standing import Standing

_WHOLE_FILE = "ALL_ROWS.csv"  # for the user to fill in


def watch(
    winner: Standing,
    books: Books,
    changes: pd.DataFrame,
    state: State,
    notes: Sequence[str],
    attention: Sequence[str],
) -> Monitor:
    panel, task, span = winner.outcome.panel, winner.saved.task, lately_steps(winner)
    scoring, command = books.scorer, _tuning_command(winner, state.whole_file)
    is_lately = Cells.of(books.recent, panel, task).positions >= panel.end.max() - span
    lately = scoring.losses(books.recent[is_lately])
    deterioration = None
    if rise := scoring.rise(books.scores, books.recent, winner.outcome.errors):
        since = panel.clock.times(np.array([rise.origin - 1]))
        deterioration = Deterioration(since[0], rise.ratio)
        advice = (
            f"The error of the forecasts issued since {since.astype(str)[0]} is {rise.ratio:.1f} "
            f"times what it was before, which is beyond noise. Tune again: {command}"
        )
        attention = [advice, *attention]
    is_trusted = task.metric in METRICS or task.metric in winner.trusted
    if not is_trusted:
        notes = [*notes, f"Your metric is not computed. To run it, add 'trusted=[{task.metric}]'."]
    return Monitor(
        outcome=winner.outcome,
        updates=state.updates,
        notes=tuple(notes),
        attention=tuple(attention),
        deterioration=deterioration,
        command=command,
        recent=books.recent,
        over_time=scoring.over_time(books.scores),
        promised=scoring.promised.means(),
        lately=lately.means(),
        span=span,
        metric=scoring.metric(lately) if is_trusted else None,
        worse=scoring.worse(lately),
        changes=changes,
    )


def _tuning_command(winner: Standing, path: str | None) -> str:
    """The run's own settings, on data that is no longer cut where the run's was."""
    from lagwise.report.sections.provenance import command

    settings = winner.outcome.settings
    data = settings.data.model_copy(
        update={"path": path or _WHOLE_FILE, "dataset": None, "end": None}
    )
    backtest = settings.backtest.model_copy(update={"end": None})
    return command(settings.model_copy(update={"data": data, "backtest": backtest}))
