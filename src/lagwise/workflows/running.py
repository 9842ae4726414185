"""Work on the workers outside the search, where one failure ends the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Origins
from lagwise.core.observer import Observer
from lagwise.core.splits import Fold
from lagwise.evaluation.backtest import Backtest, Fitted
from lagwise.models.blend import members
from lagwise.models.families import family
from lagwise.models.parts import SERIES_EACH
from lagwise.search import Failure, Workers

_TASK_BYTES = 500 * 2**20  # a fit, and a batch of forecasts
# Through a search, histories keep this many arrays of the targets' size, up to their own limit.
_CACHED_COPIES, _MOST_CACHED_BYTES = 70, 1500 * 2**20
_FEWEST_SHARED = 3 * SERIES_EACH  # series; with fewer, whole candidates keep the workers busier


def assign(job: Backtest, workers: Workers) -> None:
    """A model that learns from all series needs them all on each worker that fits it. With a model
    for each of many series, or a panel in parts, the data stays here, and a task carries only its
    own series."""
    kinds = [family(one["family"]) for one in members(job.model)[1]]
    # Libraries that learn from the whole panel stay in workers, where a crash costs one fit.
    is_local = all(kind.is_local for kind in kinds) and not job.model.get("also")
    is_shared = is_local and len(job.panel.ids) >= _FEWEST_SHARED
    size = job.sample.panel.targets.values.nbytes * (not is_shared)
    derived = 4 * size + min(_CACHED_COPIES * size, _MOST_CACHED_BYTES)
    workers.assign(job, _TASK_BYTES + derived, is_shared or len(job.parts) > 1)


@dataclass(frozen=True)
class Stage:
    """A named batch of calls to the workers' `Backtest`."""

    name: str
    workers: Workers
    observer: Observer
    parts: int = 1  # of the panel, each of which has its own fit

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
        if self.parts > 1 or len(folds) >= 2 * self.workers.width:
            return self.run("fit", [(values, *fold) for fold in folds])
        weights, configs = members(values)
        done = self.run("fit", [(config, *fold) for fold in folds for config in configs])
        starts = range(0, len(done), len(configs))
        return [Fitted.blended(weights, done[start : start + len(configs)]) for start in starts]
