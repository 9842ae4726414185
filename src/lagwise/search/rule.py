"""The racing rule. `experiments/replay_racing.py` compares rules on recorded losses."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Round:
    """Score everyone left on `folds` folds at `fidelity`, then keep the best share."""

    fidelity: float
    folds: int
    keep: float
    at_least: int = 3

    def survivors(self, entrants: int) -> int:
        return min(entrants, max(self.at_least, math.ceil(self.keep * entrants - 1e-9)))


# The cheap rounds. Whoever survives them is scored on every fold at full size.
Rule = tuple[Round, ...]

RULE: Rule = (
    Round(fidelity=0.03, folds=1, keep=0.2, at_least=6),
    Round(fidelity=0.1, folds=3, keep=0.2, at_least=2),
)


def fits_ahead(rule: Rule, entrants: int, n_folds: int) -> dict[float, int]:
    """How many fits the rule makes at each fidelity, the last round included."""
    fits: dict[float, int] = {}
    covered: dict[float, int] = {}  # a fold already scored at a fidelity is not scored again
    for round_ in (*rule, None):
        if round_ and round_.survivors(entrants) == entrants:
            continue
        fidelity, folds = (round_.fidelity, min(round_.folds, n_folds)) if round_ else (1, n_folds)
        new = max(0, folds - covered.get(fidelity, 0))
        fits[fidelity] = fits.get(fidelity, 0) + entrants * new
        covered[fidelity] = covered.get(fidelity, 0) + new
        entrants = round_.survivors(entrants) if round_ else 0
    return fits


def spread(n_folds: int) -> list[int]:
    """The newest fold, then always the one farthest in time from those before it."""
    order, distance = [], dict.fromkeys(range(n_folds), n_folds)
    while distance:
        chosen = max(distance, key=lambda fold: (distance[fold], fold))
        order.append(chosen)
        distance = {f: min(d, abs(f - chosen)) for f, d in distance.items() if f != chosen}
    return order
