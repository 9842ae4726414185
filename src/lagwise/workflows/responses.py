"""A run's responses."""

from lagwise.core.outcome import Outcome
from lagwise.evaluation.backtest import Backtest
from lagwise.workflows.holdout import Confirmed
from lagwise.workflows.running import Stage


def with_responses(outcome: Outcome, job: Backtest, confirmed: Confirmed, stage: Stage) -> Outcome:
    return outcome
