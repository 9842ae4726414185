"""A run's totals and sample paths."""

import pandas as pd

from lagwise.core.outcome import Outcome
from lagwise.core.settings import Settings
from lagwise.core.settings.totals import TotalsSettings
from lagwise.evaluation.backtest import Backtest
from lagwise.workflows.forecast import Issued
from lagwise.workflows.holdout import Confirmed
from lagwise.workflows.running import Stage
from lagwise.workflows.winner import SavedWinner


def check_totals(settings: Settings, job: Backtest) -> None:
    """Refuse totals that cannot be made, before any fit."""


def with_totals(outcome: Outcome, job: Backtest, confirmed: Confirmed, stage: Stage) -> Outcome:
    return outcome


def totals(winner: SavedWinner, issued: Issued, asked: TotalsSettings) -> pd.DataFrame:
    raise NotImplementedError


def paths(winner: SavedWinner, issued: Issued, count: int) -> pd.DataFrame:
    raise NotImplementedError


def tuned_paths(outcome: Outcome, job: Backtest, confirmed: Confirmed) -> pd.DataFrame:
    raise NotImplementedError
