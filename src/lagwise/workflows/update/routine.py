"""One update, from the new rows to the stored state."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.core.settings.update import UpdateSettings
from lagwise.data.delivery import digest
from lagwise.data.table import listing
from lagwise.evaluation.future import assumptions
from lagwise.evaluation.kinds import kind_of
from lagwise.store import fingerprint
from lagwise.store.live import MONITOR, LiveFolder, State
from lagwise.uncertainty.recalibration import IssuedBands, recalibrated
from lagwise.workflows.forecast import Issued, issue
from lagwise.workflows.totals import totals
from lagwise.workflows.update.changes import changes_by_driver
from lagwise.workflows.update.intake import Intake, read_delivery, take_in
from lagwise.workflows.update.keeping import as_logged, keep_books
from lagwise.workflows.update.standing import Standing, standing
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
        from lagwise.report.monitor import render_monitor

        before, state, panel = self.before, self.state, self.before.outcome.panel
        is_idle = intake is None and not refit
        intake = intake or Intake(panel, int(panel.end.max()))
        bands = IssuedBands.read(self.folder.bands()) if self.folder.exists else None
        after = Standing.of(before.fit, intake.panel, before.factors)
        reason = "as asked" if refit else self._reason_to_refit(intake)
        fit = after.refitted() if reason else None
        after = Standing.of(fit or before.fit, intake.panel, self._factors(after, bands))
        issued = issue(after, after.models, after.live, [])
        totals = _totals(after, issued)

        previous = self.previous if self.folder.exists else as_logged(before, self.previous)
        latest = as_logged(after, issued.table)
        books = keep_books(self.folder, state, after, previous, latest, intake.first_change)
        notes = [*intake.notes, *[f"The model was refitted, {reason}."] * bool(reason)]
        notes += [*self.reading_notes, *_late(after)]
        attention = [
            *intake.attention,
            *_retired(previous, after),
            *_doubts(after, issued.table, totals),
        ]
        changes = changes_by_driver(before, previous, after, latest)
        state.updates, state.factors = state.updates + 1, after.factors.tolist()
        monitor = watch(after, books, changes, state, notes, attention)

        state.parts, state.attention = books.reach, list(monitor.attention)
        with self.folder.changing() as files:
            if fit:
                state.fitted_in, state.fitted_to = state.updates, int(intake.panel.end.max())
                files.model(fit.files, intake.panel)
            files.state(state, intake.panel)
            files.table("forecast", _plain(issued.table), public=True)
            files.table("totals", _plain(totals), public=bool(len(totals)))
            files.table("scores", books.scores)
            files.bands(_bands(after, issued).after(bands, after.saved.task).arrays)
            files.log(books.parts)
            files.monitor(render_monitor(monitor))
        said, page = (*monitor.attention, *[_NOTHING_NEW] * is_idle), self.folder.path / MONITOR
        return Updated(issued.table, totals, monitor.notes, said, not is_idle, bool(fit), page)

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
    return totals(winner, issued, asked) if asked.is_set else pd.DataFrame()


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Without its notes, which Parquet would keep."""
    table = table.copy(deep=False)
    table.attrs = {}
    return table


def _bands(winner: Standing, issued: Issued) -> IssuedBands:
    """With the series numbered as in the whole panel, where they never move."""
    origins = issued.window.origins
    return IssuedBands(replace(origins, series=winner.origins.series[origins.series]), issued.raw)


def _late(winner: Standing) -> list[str]:
    panel = winner.live.panel
    late = np.array(panel.ids, dtype=object)[panel.end < winner.origins.at]
    sentence = f"Series whose last rows are late are forecast for the same dates: {listing(late)}."
    return [sentence] * bool(len(late))


def _retired(previous: pd.DataFrame, after: Standing) -> list[str]:
    names = listing(sorted(set(previous["id"]) - set(after.live.panel.ids)), 50)
    return [f"Series that have ended are retired until they have new rows: {names}."] * bool(names)


def _doubts(winner: Standing, *tables: pd.DataFrame) -> list[str]:
    assumed = assumptions(winner.outcome.panel, winner.saved.task)
    assumed = [one.replace("command=forecast", "command=update") for one in assumed]
    said = dict.fromkeys(note for table in tables for note in table.attrs.get("notes", ()))
    return [*assumed, *(note for note in said if note not in winner.outcome.panel.notes)]
