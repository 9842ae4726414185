"""How often the counterfactual's 95% interval holds the truth, on simulated daily series.

    python experiments/benchmark_counterfactual.py [--series 100] [--model lgbm] [--trees N]

Each series has two years of history and six weeks after the intervention: a level, a trend, a
weekly and a yearly cycle, and AR(1) noise with a correlation between 0.3 and 0.8. The model is the
family's default candidate, with no search. Expected values cannot depend on what follows the
intervention, so one set of fits serves every planted effect.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from lagwise.api.layers import Layers
from lagwise.core.space import Space
from lagwise.evaluation.effects import effect_table, effects
from lagwise.evaluation.placebos import forecast_paths
from lagwise.workflows.prepare import prepare

BEFORE, AFTER, BURN_IN = 730, 42, 100
# In standard deviations of the noise, which is 1.
EFFECTS = {
    "none": np.zeros(AFTER),
    "fading, from 3 to 0": np.linspace(3, 0, AFTER),
    "step of 4": np.full(AFTER, 4.0),
}


def simulate(seed: int) -> pd.DataFrame:
    rng, day = np.random.default_rng(seed), np.arange(BEFORE + AFTER)
    correlation = rng.uniform(0.3, 0.8)
    shocks = rng.normal(0, np.sqrt(1 - correlation**2), BURN_IN + len(day))
    noise = lfilter([1], [1, -correlation], shocks)[BURN_IN:]
    weekly = rng.normal(0, 2, 7)[day % 7]
    yearly = rng.uniform(0, 3) * np.sin(2 * np.pi * (day / 365.25 + rng.uniform()))
    values = 50 + rng.uniform(-2, 2) * day / 365 + weekly + yearly + noise
    return pd.DataFrame({"day": pd.date_range("2021-01-01", periods=len(day)), "value": values})


def trial(seed: int, model: str, trees: int | None = None) -> Iterator[dict[str, Any]]:
    """A row for each planted effect."""
    frame, layers = simulate(seed), Layers()
    layers.add_overlay()
    layers.add({"model": model, "intervention": str(frame["day"][BEFORE].date())})
    layers.add({"data": {"time": "day", "target": "value"}})
    layers.add({"model.params.n_estimators": trees} if trees else {})
    job = prepare(layers.settings(), frame)[1]
    values = job.repair(Space.parse(job.searched()).fill({}))
    paths = forecast_paths(job, values, lambda own, tasks: [job.fit(own, *task) for task in tasks])
    for name, planted in EFFECTS.items():
        later = replace(job.panel.withheld, values=job.panel.withheld.values + planted[:, None])
        (found,) = effects(effect_table(replace(job.panel, withheld=later), paths))
        yield {
            "effect": name,
            "covered": found.low <= planted.mean() <= found.high,
            "detected": found.low > 0 or found.high < 0,
            "error": found.mean - planted.mean(),
            "half width": (found.high - found.low) / 2,
            "placebo alarms": found.false_alarms / found.placebos,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--series", type=int, default=100)
    parser.add_argument("--model", default="lgbm")
    parser.add_argument("--trees", type=int)
    asked = parser.parse_args()
    with threadpool_limits(1):
        rows = [row for n in range(asked.series) for row in trial(n, asked.model, asked.trees)]
    print(f"Means over {asked.series} series, model={asked.model}, trees={asked.trees}")
    print(pd.DataFrame(rows).groupby("effect", sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
