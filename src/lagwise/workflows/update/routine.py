"""One update, from the new rows to the stored state."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.core.settings.update import UpdateSettings
from lagwise.workflows.winner import SavedWinner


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
    raise LagwiseError("command=update is not ready yet.")
