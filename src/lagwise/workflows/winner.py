"""A finished run's winner, loaded and checked against its probe."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lagwise.core.forecasts import Training
from lagwise.core.history import History
from lagwise.core.outcome import Outcome
from lagwise.evaluation.future import coming_origins, with_assumed_covariates
from lagwise.models.blend import Members, members
from lagwise.models.parted import fit_members, restore_members
from lagwise.models.serialization import Saved
from lagwise.store import RunFolder

_SAME = 1e-4  # of a forecast: single precision, and libraries' own rounding


@dataclass(frozen=True)
class SavedWinner:
    """`trusted` names the user's own classes and functions that may be run."""

    folder: RunFolder
    outcome: Outcome
    trusted: tuple[str, ...] = ()

    @cached_property
    def saved(self) -> Saved:
        return Saved.read(self.folder.model_files())

    @cached_property
    def history(self) -> History:
        """Of the run's own data."""
        return History(with_assumed_covariates(self.outcome.panel, self.saved.task))

    @property
    def models(self) -> Members:
        return self._probed[0]

    @property
    def notes(self) -> list[str]:
        return self._probed[1]

    def fitted(self, history: History, training: Training | None = None) -> Members:
        """Fitted anew: by default on all of the history, or the run's sliding window of it."""
        panel, length = history.panel, self.outcome.splits.final.window
        training = training or Training(
            np.maximum(panel.start, panel.end - (length or panel.end)), panel.end
        )
        with threadpool_limits(1):  # as in the workers, so that the fit comes out the same
            return fit_members(self.saved.values, self.saved.task, history, training, self.trusted)

    def darts_model(self) -> Any:
        from lagwise.models.darts_api.blend import Blend

        return Blend.of(self.models, self.history.panel, self.saved.factors)

    def darts_members(self) -> list[tuple[float, Any]]:
        from lagwise.models.darts_api.blend import Blend

        panel, saved = self.history.panel, self.saved
        return [
            (
                weight,
                Blend.of(restore_members(one, saved.task, [state], panel), panel, saved.factors),
            )
            for weight, one, state in zip(*members(saved.values), self.models.states(), strict=True)
        ]

    def darts_series(self) -> dict[str, list[Any]]:
        """The run's own data, as the arguments of a Darts model's `fit` and `predict`."""
        from lagwise.models.darts_api.series import PanelSeries

        task = self.saved.task
        origins = coming_origins(self.history.panel, task, self.outcome.splits.align)
        arguments = PanelSeries(self.history, origins, task.gap + task.horizon).arguments()
        return {name: list(series) for name, series in arguments.items()}

    @cached_property
    def _probed(self) -> tuple[Members, list[str]]:
        """The stored model, unless a mended feature or a changed library has moved its
        forecasts."""
        saved, panel = self.saved, self.history.panel
        stored = restore_members(saved.values, saved.task, saved.states, panel, self.trusted)
        if (departure := self.saved.probe.departure(stored, self.history)) <= _SAME:
            return stored, []
        models = self.fitted(self.history)
        return models, [
            "With this version of Lagwise and its libraries, the stored model's forecasts differ "
            f"by up to {departure:.2%} "
            "from those that it was saved with. So it was refitted from the run's data and "
            "settings, which differs from them by up to "
            f"{self.saved.probe.departure(models, self.history):.2%}. The folder is unchanged."
        ]
