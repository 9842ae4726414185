"""Draws candidates and races them on workers. Knows nothing of forecasting."""

from lagwise.search.leaderboard import describe_space, trials_table
from lagwise.search.run import SearchResult, run_search
from lagwise.search.samplers import find_sampler
from lagwise.search.worker import Crashed, Failure
from lagwise.search.workers import Workers

__all__ = [
    "Crashed",
    "Failure",
    "SearchResult",
    "Workers",
    "describe_space",
    "find_sampler",
    "run_search",
    "trials_table",
]
