"""The features that benchmark_features.py times, and the files that they read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from synthetic import sales

from lagwise.api.configs import options as configs
from lagwise.models.families import is_installed

PLANNED = 30  # days of promotions ahead
WRITERS: dict[str, Callable[..., None]] = {
    "csv": pd.DataFrame.to_csv,
    "csv.gz": pd.DataFrame.to_csv,
    "tsv": partial(pd.DataFrame.to_csv, sep="\t"),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": pd.DataFrame.to_excel,
}
_FAMILY_NEEDS = {"darts": {"model.estimator": "FourTheta"}}
# The default family's whole grid has thousands of points.
_SMALL_GRID = {"model": "ridge", "search.grid_points": 2}
# A setting whose key ends in "path" names one of the input's files.
_SETTINGS: dict[str, dict[str, Any]] = {
    "events=off": {"model.events": False},
    "events=labels": {"data.future_covariates": ["promo", "occasion"]},
    "events=holidays": {"model.holidays": "US"},
    "events=regions": {"model.holidays": "country"},
    "events=calendar": {"data.calendar_path": "calendar.csv"},
    "repair=off": {"model.repair": False},
    "data=closed": {"data.closed": "closed"},
    "data=ignore": {"data.ignore": "stockout"},
    "data=bounds": {"data.bounds": [0, 100_000]},
    "data=weight": {"data.weight": "margin"},
    "data=benchmark": {"data.benchmark": "plan"},
    "data=past": {"data.past_covariates": ["visits"]},
    "data=static": {"data.static_covariates": ["region"]},
    "horizon=span": {"horizon": "1MS"},
    "totals=weeks": {"totals.by": ["total"], "totals.over": "week"},
    "totals=hierarchy": {"totals.by": ["total", "country", ["country", "region"]]},
    "totals=paths": {"paths": 200},
    "own=feature": {"model.features": ["synthetic.recent_range"]},
    "own=metric": {"metric": "synthetic.shortfall"},
    "search=time_limit": {"search.time_limit": 10},
    "search=no_blend": {"search.blend": False},
    "effect=counterfactual": {"intervention": "2022-09-01"},
}
# Each as settings beside the run's folder, and as a method of the run.
_COMMANDS: dict[str, tuple[dict[str, Any], str | None]] = {
    "forecast": ({"command": "forecast"}, "forecast()"),
    "refit": ({"command": "forecast", "refit": True}, "forecast(refit=True)"),
    "workbook": ({"command": "forecast", "totals.by": "total", "out": "plan.xlsx"}, None),
    "totals": (
        {"command": "forecast", "totals.by": "total", "totals.over": "horizon"},
        "totals(by='total', over='horizon')",
    ),
    "paths": ({"command": "forecast", "paths": 200, "out": "plan.csv"}, "paths(200)"),
    "whatif": ({"command": "whatif", "whatif.set.promo": 1}, "whatif(set={'promo': 1})"),
    "whatif_page": ({"command": "whatif", "whatif.set.promo": 1, "out": "plan.html"}, None),
    "update": ({"command": "update", "data.path": "newer.csv"}, "update('newer.csv')"),
    "explain": ({"command": "explain"}, "explanation()"),
    "report": ({"command": "report"}, "redraw()"),
}
_DARTS_CALLS = {
    "predict": "run.model.predict(7, **run.series())",
    "backtest": "run.model.backtest(**run.series(), start=-60, forecast_horizon=7, retrain=False)",
    "lag_model": "lagwise.LagModel(output_chunk_length=7).fit(run.series()['series']).predict("
    "7, series=run.series()['series'])",
}


@dataclass(frozen=True)
class Feature:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    suffix: str = "csv"
    code: str | None = None  # the Python that does the same to a finished `run`
    words: tuple[str, ...] = ()  # a whole command line that needs no data
    refusal: str | None = None  # in the error that it should end with

    @property
    def needs_run(self) -> bool:
        return "command" in self.settings or self.code is not None

    def applies(self, size: str, route: str) -> bool:
        if self.words:
            return (size, route) == ("small", "cli")
        return not self.needs_run or bool({"cli": self.settings, "python": self.code}.get(route))


def features() -> list[Feature]:
    def each(kind: str, key: str, values: list[Any]) -> list[Feature]:
        return [Feature(f"{kind}={str(value).lower()}", {key: value}) for value in values]

    def family(name: str) -> Feature:
        labels = {"data.target": "trade"} if name.endswith("classifier") else {}
        return Feature(f"family={name}", {"model": name} | labels | _FAMILY_NEEDS.get(name, {}))

    return [
        Feature("start=help", words=("--help",)),
        Feature("start=config_error", words=("horizn=7",), refusal="horizn"),
        *(family(name) for name in configs("model") if name == "auto" or is_installed(name)),
        *each("multi_models", "model.multi_models", ["pooled", True, False]),
        *each("likelihood", "model.likelihood", ["quantile", "poisson", "tweedie"]),
        *each("sampler", "search", [n for n in configs("search") if n not in ("lhs", "grid")]),
        Feature("sampler=grid", {"search": "grid"} | _SMALL_GRID),
        *(Feature(name, settings) for name, settings in _SETTINGS.items()),
        *(
            Feature(f"command={name}", settings, code=method and f"run.{method}")
            for name, (settings, method) in _COMMANDS.items()
        ),
        *(Feature(f"darts={name}", code=code) for name, code in _DARTS_CALLS.items()),
        *(Feature(f"format={end}", {"search": "none"}, end) for end in WRITERS if end != "csv"),
    ]


def write_input(path: Path, series: int, days: int) -> None:
    """The sales, and beside them a calendar and the same sales a day later."""
    newer = _furnished(sales(series, days + 1, PLANNED))
    day = newer.groupby("store", observed=True).cumcount()
    table = newer[day < days + PLANNED].copy()
    table.loc[day == days, ["sales", "visits", "trade"]] = np.nan
    WRITERS[path.name.partition(".")[2]](table, path, index=False)
    newer[day >= days].to_csv(path.with_name("newer.csv"), index=False)
    fairs = newer["date"].drop_duplicates()[10::45]
    pd.DataFrame({"date": fairs, "name": "fair"}).to_csv(
        path.with_name("calendar.csv"), index=False
    )


def _furnished(table: pd.DataFrame) -> pd.DataFrame:
    """With a column for each feature that needs one."""
    rng, store = np.random.default_rng(1), table["store"].cat.codes
    by_store, day = table.groupby("store", observed=True)["sales"], table["date"].dt.dayofyear
    closed, is_party = day % 61 == 0, day % 37 == 0
    return table.assign(
        sales=table["sales"] * ~closed * (1 + is_party),
        trade=pd.cut(by_store.rank(pct=True), 3, labels=["slow", "usual", "busy"]),
        closed=closed.astype(int),
        occasion=np.where(is_party, "party", "none"),
        stockout=(rng.random(len(table)) < 0.01).astype(int),
        visits=table["sales"] + rng.poisson(50, len(table)),
        plan=by_store.shift(35),
        margin=1 + store % 5,
        country=np.array(["US", "CA"])[store % 2],
        region=np.array(["north", "south", "west"])[store % 3],
    )
