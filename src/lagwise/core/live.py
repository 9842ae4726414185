"""What is known of a run in daily use. The update works it out, and the monitor draws it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lagwise.core.outcome import Outcome


@dataclass(frozen=True)
class Deterioration:
    """A rise in error that is beyond noise."""

    since: Any  # the origin of the first forecast that shows it
    ratio: float  # of the error since then to the error before


@dataclass(frozen=True, eq=False)
class Monitor:
    """An error is scaled as in MASE, or is the share of wrong labels for a classifier."""

    outcome: Outcome  # the run's, with today's panel
    updates: int
    notes: tuple[str, ...]
    attention: tuple[str, ...]
    deterioration: Deterioration | None
    command: str  # that tunes again
    recent: pd.DataFrame  # the latest rows of the log
    # By timestamp: error, each baseline's error and, for amounts, bias and coverage
    over_time: pd.DataFrame
    promised: dict[str, float]  # the same over the holdout
    lately: dict[str, float]  # the same over the last `span` steps
    span: int
    metric: float | None  # the run's own metric over those steps
    worse: pd.DataFrame  # id, target, promised, lately, ratio; the worst first
    # id, target, driver, change: each driver's part in the mean change from the previous forecast
    changes: pd.DataFrame
