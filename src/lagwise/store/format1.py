"""Steps from format 1, which release 0.1.0 wrote, to format 2."""

import math
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from lagwise.core.panel import Panel
from lagwise.store.schema import Record

Plain = dict[str, Any]
_OWN_SOURCES = ("base", "calendar", "step", "series", "interval")
# The first pattern that a feature's name holds gives its driver.
_DRIVERS = {
    "starting level|^base$|floor at zero|whole history|which target": "level",
    "holiday": "events",
    "trend|drift|steps ahead|carried on|slope": "trend",
    "against the usual|excess": "recent change",
    "weekday|of the week|weekly": "weekly cycle",
    "of the year|yearly|^month|^quarter": "yearly cycle",
    "same hour|same time|of the day|daily": "daily cycle",
    "cycle|season": "seasonal cycle",
    "of the last|over the last|usual|prediction": "level",
    "": "recent change",
}


def with_gap(values: Plain, _: Record) -> Plain:
    return {"gap" if key == "lead" else key: value for key, value in values.items()}


def with_drivers(table: pd.DataFrame, record: Record) -> pd.DataFrame:
    own = table["source"].isin([*_OWN_SOURCES, *record.load_panel().targets.names])
    by_name = {
        name: next(driver for words, driver in _DRIVERS.items() if re.search(words, name))
        for name in table["feature"].unique()
    }
    return table.assign(
        driver=table["source"].mask(own, table["feature"].map(by_name)).astype("str")
    )


def model(saved: Plain, record: Record) -> Plain:
    """Write out the features and the scaling that each member was fitted with."""
    panel, values = record.load_panel(), saved["values"]
    states = []
    for config, state in zip(values.get("members") or [values], saved["states"], strict=True):
        config |= {"events": False, "repair": False}
        if config["family"] in ("random_forest", "decision_tree"):
            config["loss"] = "squared"  # whatever was recorded
        convert = (
            _classifier
            if "classifiers" in state
            else _regression
            if "regressors" in state
            else None
        )
        states.append(convert(state, config, panel) if convert else state)
    probe = _probe(record.load_table("record/forecast.parquet"), panel)
    task = with_gap(saved["task"], record) | {"counts": False, "shapes_bands": False}
    return saved | {"task": task, "states": states, "probe": probe}


def _probe(forecast: pd.DataFrame, panel: Panel) -> Plain:
    """The first series' stored forecast, but for what was raised to zero."""
    first = (
        forecast.groupby(
            [key for key in ("id", "target", "event") if key in forecast], sort=False
        ).ngroup()
        == 0
    )
    rows = forecast[first].reset_index(drop=True)
    rows = rows.assign(point=rows[f"p_{panel.classes[0]}"]) if panel.classes else rows
    rows = rows[rows["point"] != 0]
    series = [panel.ids.index(name) for name in rows["id"]]
    return {
        "series": series,
        "at": (rows["event"] - 1 if "event" in rows else panel.end[series]).tolist(),
        "steps": rows.index.tolist(),
        "targets": [panel.targets.names.index(name) for name in rows["target"]],
        "points": rows["point"].tolist(),
    }


def _specs(*specs: str | Plain) -> list[Plain]:
    return [{"kind": spec} if isinstance(spec, str) else spec for spec in specs]


def _classifier(state: Plain, config: Plain, panel: Panel) -> Plain:
    features = _specs(
        {"kind": "LabelShares", "classes": state["counted"]},
        "OriginLags",
        {"kind": "FutureCovariates", "most_lags": 10**7},
        "Calendar",
        "StaticCovariates",
        *["StepsAhead"] * (config["output_chunk_length"] > 1),
    )
    heads = [
        [group, one | {"encoding": [[at, _one_hot(kept)] for at, kept in one["categories"]]}]
        for group, one in state["classifiers"]
    ]
    return {"scaling": {}, "features": features, "heads": heads}


def _one_hot(kept: list[int]) -> list[list[float]]:
    hits = [[float(code == one) for one in kept] for code in range(max(kept) + 2)]
    return [*hits, [math.nan] * len(kept)]


def _regression(state: Plain, config: Plain, panel: Panel) -> Plain:
    heads: dict[int, Plain] = {}
    for group, level, one in state["regressors"]:
        encoding = [[at, [[mean] for mean in (*means, means[-1])]] for at, means in one["codes"]]
        spread = state["spread"] and state["spread"] | {"around_mean": False}
        head = heads.setdefault(
            group, {"encoding": encoding, "spread": spread, "median": None, "regressors": []}
        )
        head["regressors"].append([level, one | {"unit": 1.0}])
    pooled = config.get("multi_models", "pooled") == "pooled"
    features = _specs(
        *(_pooled(config, panel) if pooled else ("LagMatrix", "Calendar", "StaticCovariates"))
    )
    return {"scaling": _scaling(config, pooled), "features": features, "heads": list(heads.items())}


def _scaling(config: Plain, pooled: bool) -> Plain:
    transform, level = (
        config.get("transform", "none"),
        config.get("pooled", {}).get("level", "season"),
    )
    scale = "history" if level == "history" else "window"
    if not pooled:
        level = {"diff": "last", "scale": "history"}.get(transform, "zero")
        scale = "one" if level == "zero" else "history"
    level = "zero" if config.get("likelihood") == "poisson" else level
    return {"transform": transform, "level": level, "scale": scale, "pooled": pooled}


def _pooled(config: Plain, panel: Panel) -> Iterator[str | Plain]:
    yield "StepsAhead"
    if lags := _lags(config.get("lags"), panel):
        window = -min(lags)
        yield from ({"kind": "LastValues", "count": 3}, "RollingMeans")
        yield from ("Volatility", "RollingQuantiles") * (window > 1)
        yield "Drift"
        yield from [{"kind": "Momentum", "steps": 60}] * (window > 2)
        for season in (season for season in panel.seasons if season < window):
            yield {"kind": "Seasonal", "season": season, "decay": 0.75, "most_cycles": 14}
        yield from ["AlignedLags"] * (len(lags) <= 16)
        yield from ["WholeHistory"] * (config.get("pooled", {}).get("level") != "history")
    yield from ("PastCovariates", {"kind": "FutureCovariates", "most_lags": 16}, "WindowRegression")
    yield from ({"kind": "Calendar", "first_step": True}, "StaticCovariates")
    yield from ["OtherTargets"] * (len(panel.targets) > 1)


def _lags(setting: Any, panel: Panel) -> set[int]:
    if isinstance(setting, dict):
        each = (setting.get(name, setting.get("default_lags")) for name in panel.targets.names)
        return set().union(*(_lags(own, panel) for own in each))
    return set(range(-setting, 0) if isinstance(setting, int) else setting or ())
