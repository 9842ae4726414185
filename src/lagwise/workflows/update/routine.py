"""One update, from the new rows to the stored state."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.live import Monitor
from lagwise.core.settings.data import DataSettings
from lagwise.core.settings.update import UpdateSettings
from lagwise.data.delivery import digest
from lagwise.evaluation.kinds import kind_of
from lagwise.store import fingerprint
from lagwise.store.live import MONITOR, LiveFolder, State
from lagwise.uncertainty.recalibration import IssuedBands, recalibrated
from lagwise.workflows.forecast import Issued, issue
from lagwise.workflows.update.changes import changes_by_driver
from lagwise.workflows.update.intake import Intake, read_delivery, take_in
from lagwise.workflows.update.keeping import Books, as_logged, keep_books
from lagwise.workflows.update.notes import forecast_warnings, late_series, retired_series
from lagwise.workflows.update.standing import Refit, Standing, standing
from lagwise.workflows.update.watching import watch
from lagwise.workflows.winner import SavedWinner

_NOTHING_NEW = "The data holds nothing new, so the last forecast stands."


@dataclass(frozen=True, eq=False)
class Updated:
    """What stands after an update."""

    forecast: pd.DataFrame
    totals: pd.DataFrame  # empty unless the run asks for some
    notes: tuple[str, ...]
    attention: tuple[str, ...]  # what someone should look at, a sentence each
    changed: bool
    refitted: bool
    monitor: Path

    @property
    def needs_attention(self) -> bool:
        return bool(self.attention)


def update(
    winner: SavedWinner, data: DataSettings | None, table: Any, asked: UpdateSettings, refit: bool
) -> Updated:
    """Add the data to the run, score its earlier forecasts, and issue the next one."""
    _check_updatable(winner, data is not None or table is not None or refit)
    folder = LiveFolder(winner.folder.path)
    with folder.locked():
        routine = _Routine(winner, folder, asked)
        intake = routine.receive(data, table)
        refit = refit and (intake is not None or not routine.is_freshly_fitted)
        if intake is None and not refit and folder.exists:
            return routine.unchanged()
        return routine.advance(intake, refit)


@dataclass(frozen=True, eq=False)
class _Made:
    """A new forecast, and what made it."""

    winner: Standing
    refit: Refit | None
    table: pd.DataFrame
    totals: pd.DataFrame
    bands: IssuedBands
    notes: list[str]


class _Routine:
    """The stages of one update. Nothing is written until the last."""

    def __init__(self, winner: SavedWinner, folder: LiveFolder, asked: UpdateSettings) -> None:
        self.winner, self.folder, self.asked = winner, folder, asked
        self.state = folder.state() if folder.exists else _first_state(winner)
        self.before = standing(winner, folder, self.state)
        self.previous = self.before.outcome.forecast
        self.reading_notes: tuple[str, ...] = ()

    @property
    def is_freshly_fitted(self) -> bool:
        return self.state.fitted_in == self.state.updates

    def receive(self, data: DataSettings | None, table: Any) -> Intake | None:
        """None if there is nothing new."""
        if data is None and table is None:
            return None
        new = read_delivery(self.before, data or self.winner.outcome.settings.data, table)
        self.reading_notes = new.notes
        if (mark := digest(new)) in self.state.received:
            return None
        intake = take_in(new, self.before, self.previous, self.asked.accept)
        if fingerprint(intake.panel) == fingerprint(self.before.outcome.panel):
            return None
        self.state.received.append(mark)
        self.state.whole_file = data.path if data and intake.is_whole else None
        return intake

    def unchanged(self) -> Updated:
        attention = (*self.state.attention, _NOTHING_NEW)
        totals, monitor = self.folder.table("totals"), self.folder.path / MONITOR
        return Updated(self.previous, totals, self.reading_notes, attention, False, False, monitor)

    def advance(self, intake: Intake | None, refit: bool) -> Updated:
        """With nothing new and no refit, this only begins the log."""
        changed, panel = intake is not None or refit, self.before.outcome.panel
        intake = intake or Intake(panel, int(panel.end.max()))
        made = self._forecast(intake, refit)
        self.state.updates += 1
        books, monitor = self._score(intake, made)
        self._store(made, books, monitor)
        attention = (*monitor.attention, *[_NOTHING_NEW] * (not changed))
        page, refitted = self.folder.path / MONITOR, made.refit is not None
        return Updated(made.table, made.totals, monitor.notes, attention, changed, refitted, page)

    def _forecast(self, intake: Intake, refit: bool) -> _Made:
        before = self.before
        bands = IssuedBands.read(self.folder.bands()) if self.folder.exists else None
        after = Standing.of(before.fit, intake.panel, before.factors)
        reason = "as asked" if refit else self._reason_to_refit(intake)
        fit = after.refitted() if reason else None
        after = Standing.of(fit or before.fit, intake.panel, self._factors(after, bands))
        issued = issue(after, after.models, after.live, [])
        bands = _bands(after, issued).after(bands, after.saved.task)
        notes = [*[f"The model was refitted, {reason}."] * bool(reason), *late_series(after)]
        return _Made(after, fit, issued.table, _totals(after, issued), bands, notes)

    def _score(self, intake: Intake, made: _Made) -> tuple[Books, Monitor]:
        before, after = self.before, made.winner
        previous = self.previous if self.folder.exists else as_logged(before, self.previous)
        latest = as_logged(after, made.table)
        books = keep_books(self.folder, self.state, after, previous, latest, intake.first_change)
        changes = changes_by_driver(before, previous, after, latest)
        notes = [*intake.notes, *made.notes, *self.reading_notes]
        doubts = [
            *retired_series(previous, after),
            *forecast_warnings(after, made.table, made.totals),
        ]
        return books, watch(after, books, changes, self.state, notes, [*intake.attention, *doubts])

    def _store(self, made: _Made, books: Books, monitor: Monitor) -> None:
        from lagwise.report.monitor import render_monitor

        state, panel = self.state, made.winner.outcome.panel
        state.factors, state.parts = made.winner.factors.tolist(), books.reach
        state.attention = list(monitor.attention)
        with self.folder.changing() as files:
            if made.refit:
                state.fitted_in, state.fitted_to = state.updates, int(panel.end.max())
                files.model(made.refit.files, panel)
            files.state(state, panel)
            files.table("forecast", _plain(made.table), public=True)
            files.table("totals", _plain(made.totals), public=bool(len(made.totals)))
            files.table("scores", books.scores)
            files.bands(made.bands.arrays)
            files.log(books.parts)
            files.monitor(render_monitor(monitor))

    def _reason_to_refit(self, intake: Intake) -> str | None:
        """By default as often as in the holdout, whose scores are a promise only at that pace."""
        settings, every = self.winner.outcome.settings, self.asked.refit_every
        if every is None:
            every = (settings.holdout.refit_every or 0) * self.winner.outcome.splits.horizon
        steps = int(intake.panel.end.max()) - self.state.fitted_to
        if "units" in intake.waived and self.asked.refit_every != 0:
            return "since the units may have changed"
        if self.before.notes:
            return "since this version of Lagwise and its libraries reads the stored one otherwise"
        return f"after {steps:,} new step{'s' * (steps != 1)}" if 0 < every <= steps else None

    def _factors(self, after: Standing, bands: IssuedBands | None) -> Floats:
        saved = self.winner.saved
        if bands is None:
            return saved.factors
        kind = kind_of(after.history.panel)
        window = kind.window(after.history, saved.task, bands.origins, bands.origins.at)
        return recalibrated(saved.factors, window.block(bands.forecasts), saved.task)


def _check_updatable(winner: SavedWinner, has_work: bool) -> None:
    if winner.outcome.settings.intervention is not None:
        raise LagwiseError(
            "This run estimates an intervention's effect, so its model must not see later data. "
            "Repeat it on the newer data, or tune a run with no intervention and update that."
        )
    if winner.outcome.panel.clock.has_events:
        raise LagwiseError(
            "This run classifies events, which have no coming dates to keep score of. "
            "Use command=forecast on the new events."
        )
    if not has_work:
        raise LagwiseError("command=update needs the new rows: add data.path=FILE.")


def _first_state(winner: SavedWinner) -> State:
    panel, factors = winner.outcome.panel, winner.saved.factors.tolist()
    return State(received=[digest(panel)], fitted_to=int(panel.end.max()), factors=factors)


def _totals(winner: Standing, issued: Issued) -> pd.DataFrame:
    asked = winner.outcome.settings.totals
    if not asked.is_set:
        return pd.DataFrame()
    from lagwise.workflows.totals import totals

    # A retired series' actuals still count in a period that has begun.
    issued = replace(issued, window=replace(issued.window, history=winner.history))
    return totals(winner, issued, asked)


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Without its notes, which Parquet would keep."""
    table = table.copy(deep=False)
    table.attrs = {}
    return table


def _bands(winner: Standing, issued: Issued) -> IssuedBands:
    """With the series numbered as in the whole panel, where they never move."""
    origins = issued.window.origins
    return IssuedBands(replace(origins, series=winner.origins.series[origins.series]), issued.raw)
