"""A finished run, and what can be done with it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lagwise.api.quiet import quiet
from lagwise.api.sources import for_newer_data, resolve_source
from lagwise.core.redaction import printable
from lagwise.core.settings import (
    DataSettings,
    ExplainSettings,
    Settings,
    TotalsSettings,
    UpdateSettings,
    WhatIfSettings,
)

if TYPE_CHECKING:
    import pandas as pd

    from lagwise.core.outcome import Explanation, Outcome, Summary
    from lagwise.workflows.forecast import Issued
    from lagwise.workflows.update import Updated
    from lagwise.workflows.winner import SavedWinner


def load(run_dir: str | os.PathLike[str], *, trusted: str | Sequence[str] = ()) -> Run:
    """Open a finished run. Your own classes and functions are run only if `trusted` names them."""
    with quiet():
        from lagwise.workflows.report import open_run

        path = Path(run_dir).expanduser()
        return Run(path, open_run(path), trusted)


class Run:
    """The result of `tune` or `load`. Tables are copies, so changing one changes nothing here."""

    def __init__(self, path: Path, outcome: Outcome, trusted: str | Sequence[str] = ()) -> None:
        self.path = path.absolute()
        self.outcome = outcome
        self._trusted = (trusted,) if isinstance(trusted, str) else tuple(trusted)

    @property
    def settings(self) -> Settings:
        """The run's settings, with what was inferred filled in."""
        return self.outcome.settings

    @property
    def summary(self) -> Summary:
        """The winner and its holdout scores beside the baselines', as in summary.json."""
        return self.outcome.summary

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Every trial, best first, as in trials.csv."""
        return self.outcome.trials.copy()

    @property
    def holdout(self) -> pd.DataFrame:
        """The winner's forecasts of the holdout beside the actuals, as in holdout.parquet."""
        return self.outcome.holdout.copy()

    @property
    def effects(self) -> dict[str, pd.DataFrame]:
        """An intervention's excess by "steps", "periods", "totals" and "placebos"."""
        from lagwise.core.effect import effect_tables

        return effect_tables(self.outcome.counterfactual)

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def verdict(self) -> list[str]:
        """How the winner did against the baselines, in plain sentences."""
        with quiet():
            from lagwise.report import verdict

            return verdict(self.outcome)

    @property
    def model(self) -> Any:
        """The winner as a fitted Darts model. Its `predict` gives what `forecast` does."""
        with quiet():
            return self._current.darts_model()

    @property
    def models(self) -> list[tuple[float, Any]]:
        """The members of `model`, each with its weight: several only for a blend."""
        with quiet():
            return self._current.darts_members()

    def series(self) -> dict[str, list[Any]]:
        """The run's data as Darts series: `series`, and the covariates that it has."""
        with quiet():
            return self._current.darts_series()

    def forecast(self, data: Any = None, *, refit: bool = False, **settings: Any) -> pd.DataFrame:
        """Forecast from the end of `data`, or of the run's own. Nothing is fitted unless `refit`.

        `data` is what `tune` takes, and further keywords are `data.*` settings that differ from
        the run's.
        """
        with quiet():
            return self._issued(data, refit, settings).table

    def totals(
        self,
        data: Any = None,
        *,
        by: Any = None,
        over: Any = None,
        refit: bool = False,
        **settings: Any,
    ) -> pd.DataFrame:
        """Sums of what `forecast` gives, with their own quantiles, as in totals.csv.

        `by` and `over` are as in `totals.*`. Without either, they are the run's own.
        """
        with quiet():
            from lagwise.workflows.totals import totals

            asked = TotalsSettings.checked({"by": by, "over": over})
            return totals(
                self._current,
                self._issued(data, refit, settings),
                asked if asked.is_set else self.settings.totals,
            )

    def paths(
        self, count: int, data: Any = None, *, refit: bool = False, **settings: Any
    ) -> pd.DataFrame:
        """Joint sample paths around what `forecast` gives, as in paths.parquet."""
        with quiet():
            from lagwise.workflows.totals import paths

            return paths(self._current, self._issued(data, refit, settings), count)

    def whatif(
        self,
        data: Any = None,
        *,
        set: Mapping[str, Any] | None = None,
        scale: Mapping[str, float] | None = None,
        **settings: Any,
    ) -> pd.DataFrame:
        """The forecast beside one with other future covariates. Nothing is fitted.

        `set` gives columns a value, `scale` multiplies them, and `data` holds other future rows.
        """
        with quiet():
            from lagwise.workflows.whatif import whatif

            asked = WhatIfSettings.checked({"set": set or {}, "scale": scale or {}})
            winner = self._current
            table = whatif(winner, asked, *self._newer(data, settings))
            reading = winner.history.panel.notes  # these say nothing of the scenario
            table.attrs["notes"] = [note for note in table.attrs["notes"] if note not in reading]
            return table

    def update(
        self,
        data: Any = None,
        *,
        refit: bool = False,
        data_settings: Mapping[str, Any] | None = None,
        **asked: Any,
    ) -> Updated:
        """Add new rows to the run, score its earlier forecasts and issue the next.

        Further keywords are `update.*` settings.
        """
        with quiet():
            from lagwise.workflows.update import update

            return update(
                self._winner,
                *self._newer(data, data_settings or {}),
                UpdateSettings.checked(asked),
                refit,
            )

    def explanation(
        self,
        data: Any = None,
        *,
        refit: bool = False,
        data_settings: Mapping[str, Any] | None = None,
        **which: Any,
    ) -> Explanation:
        """Contributions to the forecast that `at`, `id`, `target` and `quantile` pick out.

        With `data` or `refit`, it is one that `forecast(data, refit=refit, **data_settings)` gives.
        """
        with quiet():
            from lagwise.workflows.update import explain_current

            if which.get("at") is not None:
                which["at"] = str(which["at"])
            asked, newer = ExplainSettings.checked(which), self._newer(data, data_settings or {})
            return explain_current(self._winner, asked, *newer, refit)

    def explain(self, data: Any = None, **which: Any) -> Any:
        """A `shap.Explanation` of the run's sample of the holdout, or of `explanation(...)`."""
        with quiet():
            from lagwise.explain.shap_values import as_shap

            is_one = which or data is not None
            table = self.explanation(data, **which).table if is_one else self.outcome.shap
            return as_shap(table)

    def redraw(self) -> Path:
        """Draw the report again from what the folder holds."""
        with quiet():
            from lagwise.workflows.report import redraw

            return redraw(self.path)

    def __repr__(self) -> str:
        return "\n".join(map(printable, [self._title(), *self.verdict, f"Report: {self.report}"]))

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{escape(sentence)}</p>" for sentence in self.verdict)
        best = self.outcome.trials.head(5)[["trial", "status", "score", "std", "folds"]]
        return (
            f"<div><h4>{escape(self._title())}</h4>{sentences}{best.to_html(index=False)}"
            f"<p>Report: <code>{escape(str(self.report))}</code></p></div>"
        )

    @cached_property
    def _winner(self) -> SavedWinner:
        from lagwise.store import RunFolder
        from lagwise.workflows.winner import SavedWinner

        return SavedWinner(RunFolder(self.path), self.outcome, self._trusted)

    @property
    def _current(self) -> SavedWinner:
        """With the data and the model of the latest update, if there was one."""
        from lagwise.workflows.update import current

        return current(self._winner)

    def _issued(self, data: Any, refit: bool, settings: Mapping[str, Any]) -> Issued:
        from lagwise.workflows.forecast import forecast

        return forecast(self._current, *self._newer(data, settings), refit)

    def _newer(self, data: Any, settings: Mapping[str, Any]) -> tuple[DataSettings | None, Any]:
        table, source = resolve_source(data, settings)
        return for_newer_data(self.settings.data, source, table) if source else None, table

    def _title(self) -> str:
        return f"Lagwise run: {self.summary.winner.description}"
