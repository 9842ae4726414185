"""Replay racing rules on complete tables of losses, for work saved against regret.

    python experiments/replay_racing.py TABLE.csv ... [--candidates 16 48] [--repeats 20]

A table has the columns trial, fold, fidelity, loss and seconds, with a row for every trial on
every fold at each fidelity, 1 among them. The default candidate's trial comes first. An empty
loss is a failed fit. Each repeat races the default and a random subset of the other trials.
Regret is how far the winner's full loss lies above the best full loss in that subset.
"""

import argparse
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.trial import Candidate, Score
from lagwise.search.race import Race
from lagwise.search.rule import RULE, Round, Rule
from lagwise.search.scoreboard import Scoreboard

TOLERANCE = 0.02  # a winner this close to the best is as good


def rules(fidelities: Iterable[float]) -> dict[str, Rule]:
    """The shipped rule, and rivals at each cheap fidelity that was recorded."""
    baselines: list[Rule] = [(Round(1.0, 1, 0.0),)]
    for low, high in product(sorted(set(fidelities) - {1.0}), repeat=2):
        if low == high:
            baselines += [(Round(low, folds, 0.0),) for folds in (1, 2, 3)]
            baselines += [(Round(low, 1, 0.2, 5), Round(1.0, 1, 0.0))]
        if low <= high:
            baselines += [
                (Round(low, first, keep, 5), Round(high, second, 0.0, finalists))
                for (first, second), keep, finalists in product(
                    ((1, 3), (2, 5)), (0.2, 0.35), (3, 4)
                )
            ]
    return {f"shipped: {describe(RULE)}": RULE} | {describe(rule): rule for rule in baselines}


def describe(rule: Rule) -> str:
    return " > ".join(f"{r.folds}@{r.fidelity:g} keep {r.keep:.0%}|{r.at_least}" for r in rule)


class Recording:
    """Stands in for the workers and the journal, answering from a table."""

    width = 1

    def __init__(self, path: Path) -> None:
        table = pd.read_csv(path, dtype={"trial": str})
        table["fold"] = pd.factorize(table["fold"], sort=True)[0]
        self.trials = list(table["trial"].unique())
        self.n_folds = table["fold"].nunique()
        self.fidelities = set(table["fidelity"])
        self._scores = {
            (row.trial, row.fold, row.fidelity): Score(row.loss, seconds=row.seconds)
            for row in table.fillna({"seconds": 0.0}).itertuples()
        }
        complete = len(self.trials) * self.n_folds * len(self.fidelities | {1.0})
        if len(self._scores) != complete:
            raise SystemExit(f"{path} has {len(self._scores)} of the {complete} rows it needs.")
        full = table[table["fidelity"] == 1].groupby("trial")
        self.full_loss = full["loss"].agg(lambda losses: losses.mean(skipna=False))
        self.full_seconds = full["seconds"].sum()

    def run(
        self, method: str, arguments: Iterable[tuple[Any, ...]], deadline: float | None = None
    ) -> Iterator[tuple[int, Score]]:
        for index, (candidate, fold, fidelity) in enumerate(arguments):
            yield index, self._scores[candidate.values["trial"], fold, fidelity]

    def get(self, key: str) -> None:
        """Nothing is remembered from one replay to the next."""

    def put(self, key: str, score: Score) -> None:
        """See `get`."""

    def subset(self, size: int, seed: int) -> list[str]:
        others = np.random.default_rng(seed).permutation(self.trials[1:]).tolist()
        return [self.trials[0], *others[: size - 1]]

    def replay(self, rule: Rule, names: list[str]) -> dict[str, float]:
        candidates = [Candidate({"trial": name}) for name in names]
        costs = {candidate.id: 1.0 for candidate in candidates}
        board = Scoreboard(self.n_folds, self, self, costs, candidates[0])
        trials = Race(candidates, board, rule, candidates[0]).run()
        winner = trials[0].candidate.values["trial"]
        return {
            "work": sum(trial.seconds for trial in trials) / self.full_seconds[names].sum(),
            "regret": self.full_loss[winner] / self.full_loss[names].min() - 1,
        }


def compare(recordings: list[Recording], sizes: list[int], repeats: int) -> pd.DataFrame:
    """A row for each number of candidates and rule, least regret first."""
    shared = set.intersection(*(recording.fidelities for recording in recordings))
    usable = {n: rule for n, rule in rules(shared).items() if {r.fidelity for r in rule} <= shared}
    rows = [
        {"candidates": len(names), "rule": name, **recording.replay(rule, names)}
        for recording, size, seed in product(recordings, sizes, range(repeats))
        for names in [recording.subset(size, seed)]
        for name, rule in usable.items()
    ]
    by_rule = pd.DataFrame(rows).groupby(["candidates", "rule"])
    summary = by_rule.agg(
        work_saved=("work", lambda work: 1 - work.mean()),
        mean_regret=("regret", "mean"),
        worst_regret=("regret", "max"),
        within_tolerance=("regret", lambda regret: (regret <= TOLERANCE).mean()),
    )
    return summary.sort_values(["candidates", "mean_regret"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--candidates", nargs="+", type=int, default=[16, 48])
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    recordings = [Recording(path) for path in options.tables]
    summary = compare(recordings, options.candidates, options.repeats)
    print("A round reads: folds@fidelity keep share|at least.")
    print(summary.to_string(float_format="{:.2%}".format))


if __name__ == "__main__":
    main()
