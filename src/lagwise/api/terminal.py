"""What a run shows while it works. Users' text is never read as markup."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from lagwise.core.observer import Observer
from lagwise.core.redaction import printable
from lagwise.core.settings import Settings
from lagwise.core.splits import Fold, Splits
from lagwise.core.words import count, first_of

if TYPE_CHECKING:
    from lagwise.core.panel import Panel


class Terminal(Observer):
    """The plan, then a progress bar; in a log or a notebook, a line for each stage instead."""

    def __init__(self, verbose: bool = True) -> None:
        self.console = Console(
            markup=False, highlight=False, emoji=False, force_jupyter=False, quiet=not verbose
        )
        self._stage = ""
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=self.console,
            transient=True,
        )
        self._task = self._bar.add_task("Working", total=None)
        self._live = verbose and self.console.is_interactive

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def planned(self, settings: Settings, panel: Panel, splits: Splits) -> None:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="bold", no_wrap=True)
        grid.add_column(overflow="fold")
        for label, text in _overview(settings, panel, splits).items():
            if text:
                grid.add_row(label, self.text(text))
        self.console.print(grid)
        for note in panel.notes:
            self.note(note)

    def progress(self, stage: str, done: float, total: float) -> None:
        if stage != self._stage and not self._live:
            self.say(f"{stage}...")
        if stage != self._stage:
            self._bar.reset(self._task)
        self._stage = stage
        self._bar.update(
            self._task, description=self.text(stage).plain, completed=done, total=total
        )

    def note(self, text: str) -> None:
        self.say(text, "dim")

    def say(self, text: str = "", style: str = "") -> None:
        """Lines are left to the terminal to wrap, so that a path can be copied whole."""
        self.console.print(self.text(text, style), soft_wrap=True)

    def text(self, text: str, style: str = "") -> Text:
        """Text that this console can encode, and that cannot control it."""
        return Text(printable(text, self.console.encoding), style)


def _overview(settings: Settings, panel: Panel, splits: Splits) -> dict[str, str]:
    first, last = _times(panel, int(panel.start.min()), int(panel.end.max()) - 1)
    seasons = ", ".join(map(str, panel.seasons)) or "none"
    search = settings.search
    budget = "no search" if search.sampler == "none" else f"{search.sampler} search"
    return {
        "Data": panel.source,
        "Series": f"{len(panel.ids):,}, from {first} to {last}",
        "Frequency": f"{panel.clock.freq}; seasons: {seasons}",
        "Classes": first_of(panel.classes),
        "Target": first_of(panel.targets.names),
        "Past covariates": first_of(panel.past.names),
        "Future covariates": first_of(panel.future.names),
        "Static covariates": first_of(panel.static.names),
        "Horizon": count(splits.horizon, "step"),
        "Model": f"{settings.model['family']}, {budget}, scored by {settings.metric}",
        "Backtest": f"{count(len(splits.folds), 'fold')}, {_span(splits.folds, panel, splits)}",
        "Holdout": _span(splits.holdout, panel, splits),
        "Folder": settings.run_dir or "",
    }


def _span(folds: tuple[Fold, ...], panel: Panel, splits: Splits) -> str:
    origins = [origin for fold in folds for origin in fold.origins]
    if not origins:
        return "none"
    start, stop = min(origins) + splits.gap, max(origins) + splits.gap + splits.horizon
    anchors = splits.anchors(panel)
    if anchors.min() != anchors.max():
        return f"{count(len(origins), 'origin')}, from {-start} steps before each series' end"
    first, last = _times(panel, int(anchors[0]) + start, int(anchors[0]) + stop - 1)
    return f"{count(len(origins), 'origin')}, forecasting {first} to {last}"


def _times(panel: Panel, *positions: int) -> list[str]:
    return list(panel.clock.times(np.array(positions)).astype(str))
