"""How a run tells whoever started it what is going on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lagwise.core.settings import Settings
from lagwise.core.splits import Splits

if TYPE_CHECKING:
    from lagwise.core.panel import Panel


class Observer:
    """Hears nothing. The terminal overrides what it shows."""

    def planned(self, settings: Settings, panel: Panel, splits: Splits) -> None:
        """The data is read and the folds are laid; nothing has been fitted."""

    def progress(self, stage: str, done: float, total: float) -> None:
        """`stage` is a few words, such as "Searching"; a new one ends the one before."""

    def note(self, text: str) -> None:
        """A sentence worth showing at once."""
