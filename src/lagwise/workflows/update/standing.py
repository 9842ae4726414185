"""The winner as updates have left it: with their data, their last fit and their calibration."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Origins
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.evaluation.future import coming_origins
from lagwise.models.blend import Members
from lagwise.models.serialization import Probe, Saved
from lagwise.store.live import LiveFolder, State
from lagwise.workflows.winner import SavedWinner


@dataclass(frozen=True)
class Refit(SavedWinner):
    """A model that an update fitted. Its outcome's panel is the data that it was fitted on."""

    files: dict[str, bytes] = field(kw_only=True)

    @cached_property
    def saved(self) -> Saved:
        return Saved.read(self.files)


@dataclass(frozen=True)
class Standing(SavedWinner):
    """The model of `fit`, with today's data as its outcome's panel, and today's calibration."""

    fit: SavedWinner = field(kw_only=True)
    factors: Floats = field(kw_only=True)

    @classmethod
    def of(cls, fit: SavedWinner, panel: Panel, factors: Floats) -> "Standing":
        outcome = replace(fit.outcome, panel=panel)
        return cls(fit.folder, outcome, fit.trusted, fit=fit, factors=factors)

    @cached_property
    def saved(self) -> Saved:
        return replace(self.fit.saved, factors=self.factors)

    @property
    def models(self) -> Members:
        return self.fit.models

    @property
    def notes(self) -> list[str]:
        return self.fit.notes

    @cached_property
    def origins(self) -> Origins:
        """Of the series that are not retired."""
        panel, align = self.outcome.panel, self.outcome.splits.align
        origins = coming_origins(panel, self.saved.task, align)
        return origins[(origins.at == origins.at.max()) | (align == "end")]

    @cached_property
    def live(self) -> History:
        """The history of those series alone."""
        panel, series = self.history.panel, self.origins.series
        return self.history if len(series) == len(panel.ids) else History(panel.take(series))

    def refitted(self) -> Refit:
        """Fitted on all series, since the retired ones still have something to teach."""
        models, origins = self.fitted(self.history), self.origins
        origins = origins[:: max(1, len(origins) // 8)]
        probe = Probe.of(origins, models.predict(self.history, origins, False).point)
        files = replace(self.fit.saved, states=models.states(), probe=probe).files()
        return Refit(self.folder, self.outcome, self.trusted, files=files)


def standing(winner: SavedWinner, folder: LiveFolder, state: State) -> Standing:
    """Call it while the folder is locked."""
    fit = winner
    if state.fitted_in:
        files, panel = folder.model()
        fit = Refit(
            winner.folder, replace(winner.outcome, panel=panel), winner.trusted, files=files
        )
    if not folder.exists:
        return Standing.of(fit, winner.outcome.panel, winner.saved.factors)
    now = Standing.of(fit, folder.panel(), np.array(state.factors))
    return replace(now, outcome=replace(now.outcome, forecast=folder.table("forecast")))


def current(winner: SavedWinner) -> SavedWinner:
    """What forecasts the real future now: the run's own winner, until the first update."""
    folder = LiveFolder(winner.folder.path)
    if not folder.exists:
        return winner
    with folder.locked(to_write=False):
        return standing(winner, folder, folder.state())
