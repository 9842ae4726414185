"""Work on the workers outside the search, where one failure ends the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Origins
from lagwise.core.observer import Observer
from lagwise.core.splits import Fold
from lagwise.evaluation.backtest import Fitted
from lagwise.models.blend import members
from lagwise.search import Failure, Workers


@dataclass(frozen=True)
class Stage:
    """A named batch of calls to the workers' `Backtest`."""

    name: str
    workers: Workers
    observer: Observer

    def run(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Results in the order of the arguments."""
        results = {}
        for index, result in self.workers.run(method, arguments):
            if isinstance(result, Failure):
                raise LagwiseError(
                    result.error if method == "check" else f"The winner failed: {result}"
                )
            results[index] = result
            self.observer.progress(self.name, len(results), len(arguments))
        return [results[index] for index in sorted(results)]

    def fit(self, values: Mapping[str, Any], folds: Sequence[tuple[Fold, Origins]]) -> list[Fitted]:
        """One fit for each fold.

        A blend's members share their layers if one worker fits them all. With too few folds to
        keep the workers busy, they are fitted side by side instead.
        """
        if len(folds) >= 2 * self.workers.width:
            return self.run("fit", [(values, *fold) for fold in folds])
        weights, configs = members(values)
        done = self.run("fit", [(config, *fold) for fold in folds for config in configs])
        starts = range(0, len(done), len(configs))
        return [Fitted.blended(weights, done[start : start + len(configs)]) for start in starts]
