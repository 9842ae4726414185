"""Invented runs for the report's tests. No model is fitted: forecasts are the truth plus noise."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import norm

from lagwise.core.clock import Clock
from lagwise.core.metrics import Scored, measure
from lagwise.core.outcome import BASE, Explained, Explanation, Outcome, Skill, Summary, Winner
from lagwise.core.panel import Column, Columns, Panel
from lagwise.core.settings import Settings
from lagwise.core.splits import Fold, Splits
from lagwise.report.waterfall import LEVEL

KEY = ["id", "target", "origin", "timestamp", "step"]
SPACE = {
    "model.params.learning_rate": {"low": 0.01, "high": 0.3, "log": True},
    "model.params.num_leaves": {"low": 8, "high": 96, "log": False},
    "model.transform": {"choices": ["none", "log1p"]},
}
HOURLY = Clock("2023-01-01T00:00:00+00:00", "h", "Europe/Berlin")


def make_outcome(
    *,
    clock=HOURLY,
    length=24 * 70,
    seasons=(24, 168),
    ids=("series",),
    targets=("demand",),
    covariate="temperature",
    labels=("working day", "holiday"),
    horizon=24,
    origins=8,
    gap=0,
    quantiles=(0.1, 0.5, 0.9),
    explained=120,
    features=16,
    blend=False,
):
    rng = np.random.default_rng(0)
    panel, truth = _panel(
        rng, clock, length, seasons, ids, targets, covariate, labels, horizon + gap
    )
    starts = tuple(range(-origins * horizon - gap, -gap, horizon))
    folds = tuple(Fold((starts[0] - n * horizon,)) for n in (3, 2, 1))
    splits = Splits(horizon, gap, "calendar", folds, (Fold(starts),))
    holdout = _forecasts(rng, panel, truth, splits, np.array(starts) + length, quantiles)
    future = _forecasts(rng, panel, truth, splits, np.array([length]), quantiles)
    sample = holdout.sample(min(explained, len(holdout)), random_state=0)
    trials = _trials(rng)
    data = {"path": "load.csv", "target": targets, "future_covariates": [covariate]}
    return Outcome(
        Settings(model={"family": "lgbm"}, horizon=horizon, quantiles=quantiles, data=data),
        panel,
        splits,
        _summary(holdout, trials, quantiles, blend),
        trials,
        holdout,
        future[["id", "target", "timestamp", "point", *(f"q{q}" for q in quantiles)]],
        _shap(rng, sample, covariate, labels, features),
        _shap(rng, future[future["id"].isin(ids[:2])], covariate, labels, features),
    )


def large_panel(series=10_000, **options):
    ids = tuple(f"store {n}" for n in range(series))
    defaults = {"length": 200, "horizon": 14, "origins": 7, "explained": 600, "features": 60}
    clock = Clock("2023-01-01", "D")
    return make_outcome(
        clock=clock, seasons=(7,), ids=ids, targets=("sales",), **defaults | options
    )


def quarterly_panel(**options):
    defaults = {"ids": ("North", "South", "East", "West"), "targets": ("trips",), "horizon": 4}
    clock = Clock("2015-01-01", "QS")
    return make_outcome(clock=clock, length=32, seasons=(4,), origins=2, **defaults | options)


def with_summary(outcome, **changes):
    return replace(outcome, summary=outcome.summary.model_copy(update=changes))


def with_annotations(outcome):
    """An event in the history, the holdout and the forecast; a closure; and a recent repair."""
    panel, end = outcome.panel, int(outcome.panel.end.max())
    spans = [
        *(("event", "Fair <day>", None, at, at, 120.0) for at in (end - 30, end - 9, end + 2)),
        ("event", "Strike", panel.ids[0], end - 25, end - 24, -300.0),
        ("closure", "Closed", panel.ids[-1], end - 15, end - 13, np.nan),
        ("repair", "A lone spike", panel.ids[-1], end - 3, end - 3, np.nan),
    ]
    table = pd.DataFrame(spans, columns=["kind", "name", "id", "start", "end", "effect"])
    times = {name: panel.clock.times(table[name].to_numpy()) for name in ("start", "end")}
    return replace(outcome, annotations=table.assign(target=panel.targets.names[0], **times))


def with_responses(outcome, column="temperature", labels=("working day", "holiday")):
    """A V-shaped curve that echoes a step later, and a column of labels."""
    heat = np.linspace(-4.0, 28, 17)
    share = norm.pdf(heat, 12, 6) / norm.pdf(heat, 12, 6).sum()
    curve = pd.DataFrame({"column": column, "value": heat, "share": share, "delay": 0})
    curve["effect"] = 10 * np.abs(heat - 14) - 20
    bars = pd.DataFrame({"column": "kind", "label": labels, "share": 1 / len(labels), "delay": 0})
    bars["effect"] = -40.0 * np.arange(len(labels))
    table = pd.concat([curve, curve.assign(delay=1, effect=curve["effect"] / 3), bars])
    spread = 0.2 * table["effect"].abs()
    table = table.assign(low=table["effect"] - spread, high=table["effect"] + spread)
    said = outcome.summary.explained.model_copy(
        update={"responses": [f"{column} adds 10 a degree."]}
    )
    table = table.assign(target=outcome.panel.targets.names[0]).reset_index(drop=True)
    return with_summary(replace(outcome, responses=table), explained=said)


def with_every_series_explained(outcome):
    """Rows of drivers alone, for each series that has no terms of its own."""
    rows = outcome.forecast[~outcome.forecast["id"].isin(outcome.forecast_shap["id"].unique())]
    rows = rows.assign(origin=outcome.forecast_shap["origin"].iloc[0], value=np.nan, lag=np.nan)
    rows["step"] = rows.groupby(["id", "target"]).cumcount() + 1 + outcome.splits.gap
    shares = {"level": 0.9, "trend": 0.04, "weekly cycle": 0.09, "temperature": -0.03}
    terms = [
        rows.assign(driver=name, feature=name, source=name, contribution=share * rows["point"])
        for name, share in shares.items()
    ]
    table = pd.concat([outcome.forecast_shap, *terms], ignore_index=True)
    return replace(outcome, forecast_shap=table[outcome.forecast_shap.columns])


def whatif_table(outcome):
    """A scenario that raises every forecast by a tenth."""
    table = outcome.forecast
    raised = 1.1 * table.filter(regex=r"^(point|q0)")
    return table.assign(base=table["point"], **raised, change=raised["point"] - table["point"])


def one_explanation(outcome):
    table = outcome.shap.merge(outcome.shap[KEY].head(1))
    return Explanation(table, "exact tree SHAP", ("Contributions were rescaled.",))


def _panel(rng, clock, length, seasons, ids, targets, covariate, labels, ahead):
    time = np.arange(length + ahead)
    shape = (
        1 + time / (5 * length) + sum(0.3 * np.sin(2 * np.pi * time / s) / s**0.2 for s in seasons)
    )
    sizes = 1000 * rng.lognormal(0, 1.5, (len(ids), 1, len(targets)))
    truth = sizes * (shape[:, None] + rng.normal(0, 0.04, (len(ids), len(time), len(targets))))
    values = truth[:, :length].copy()
    values[0, [length // 3, length - 2]] = np.nan
    values[1::2, : length // 5] = np.nan
    known = rng.normal(12, 6, (len(ids), length, 1))
    panel = Panel(
        ids,
        clock,
        Columns(tuple(map(Column, targets)), values),
        Columns((), known[..., :0]),
        Columns((Column(covariate),), known),
        Columns((Column("kind", labels),), np.zeros((len(ids), 1))),
        seasons,
        source="load.csv",
        notes=("The column 'comment' has no role and was left out.",),
    )
    return panel, truth


def _forecasts(rng, panel, truth, splits, origins, quantiles):
    axes = (range(len(panel.ids)), range(len(panel.targets)), origins, range(splits.horizon))
    series, target, origin, ahead = (a.ravel() for a in np.meshgrid(*axes, indexing="ij"))
    position, season = origin + splits.gap + ahead, panel.season
    scale = 0.06 * truth.mean(axis=1)[series, target]
    sigma = scale * (0.6 + 0.5 * ahead / splits.horizon)
    point = truth[series, position, target] + sigma * rng.normal(size=len(series))
    known = np.pad(panel.targets.values, ((0, 0), (0, splits.gap + splits.horizon), (0, 0)))
    back = season * ((position - origin) // season + 1)
    return pd.DataFrame(
        {
            "id": pd.Index(panel.ids)[series],
            "target": pd.Index(panel.targets.names)[target],
            "origin": panel.clock.times(origin - 1),
            "timestamp": panel.clock.times(position),
            "step": splits.gap + ahead + 1,
            "actual": known[series, position, target],
            "point": point,
            **{f"q{level}": point + sigma * norm.ppf(level) for level in quantiles},
            "scale": scale,
            "naive": truth[series, origin - 1, target],
            "seasonal_naive": truth[series, position - back, target],
        }
    )


def _shap(rng, rows, covariate, labels, features):
    """The covariate matters most, then a category, then the target's lags in order."""
    size, scale = len(rows), rows["scale"].to_numpy()

    def term(feature, source, value, contribution, label=None, lag=np.nan, driver=None):
        return rows[KEY].assign(
            feature=feature,
            source=source,
            driver=driver or source,
            value=value,
            label=label,
            lag=lag,
            contribution=contribution,
        )

    heat, code = rng.normal(12, 6, size), rng.integers(len(labels), size=size)
    terms = [
        term(covariate, covariate, heat, scale * (np.abs(heat - 14) - 5), lag=0.0),
        term("kind", "kind", code * 1.0, scale * (1.2 - 2.4 * (code > 0)), np.array(labels)[code]),
    ]
    for lag in range(1, features - 1):
        z, name = rng.normal(size=size), rows["target"] + f", {lag} steps earlier"
        effect = scale * (z + rng.normal(0, 0.3, size)) / lag
        value, driver = rows["point"] + scale * z, "recent change" if lag % 7 else "weekly cycle"
        terms.append(term(name, rows["target"], value, effect, lag=float(lag), driver=driver))
    level = rows["point"] - sum(t["contribution"] for t in terms) - 0.1 * scale
    terms += [
        term(BASE, BASE, np.nan, 0.1 * scale, driver="level"),
        term(
            rows["target"] + f", {LEVEL} (recent mean)",
            rows["target"],
            level,
            level,
            driver="level",
        ),
    ]
    return pd.concat(terms, ignore_index=True)


def _trials(rng):
    status = ["finished"] * 4 + ["eliminated"] * 8 + ["failed"] * 2 + ["skipped"]
    folds = (
        0.7 + 0.015 * np.arange(15)[:, None] + [-0.06, 0.0, 0.08] + rng.normal(0, 0.004, (15, 3))
    )
    folds[4:, 0], folds[8:, 1], folds[12:] = np.nan, np.nan, np.nan
    folds = pd.DataFrame(folds, columns=["fold_1", "fold_2", "fold_3"])
    table = {
        "trial": [f"t{n:08x}" for n in rng.integers(2**32, size=15)],
        "status": status,
        "score": folds.mean(axis=1),
        "std": folds.std(axis=1),
        "folds": folds.count(axis=1),
        "seconds": rng.uniform(0.5, 9, 15),
        "error": [None] * 12 + ["ValueError: too few rows"] * 2 + ["The time limit was reached."],
        "round": [3] * 4 + [2] * 4 + [1] * 6 + [0],
        "fidelity": [1.0] * 4 + [0.5] * 4 + [0.2] * 7,
        **folds,
        "model.params.learning_rate": [0.05, *rng.uniform(0.01, 0.3, 14)],
        "model.params.num_leaves": [95, *rng.integers(8, 96, 14)],
        "model.transform": rng.choice(["none", "log1p"], 15),
    }
    return pd.DataFrame(table)


def _summary(holdout, trials, levels, blend):
    def scores(column, levels=()):
        arrays = [holdout[name].to_numpy() for name in ("actual", column, "scale")]
        return measure(Scored(*arrays, holdout[[f"q{q}" for q in levels]].to_numpy(), levels))

    own = scores("point", levels)
    baselines = {name: scores(name) for name in ("naive", "seasonal_naive")}
    gain = 1 - own["mase"] / baselines["seasonal_naive"]["mase"]
    weights = dict(zip(trials["trial"], (0.6, 0.4) if blend else (1.0,), strict=False))
    return Summary(
        metric="mase",
        winner=Winner(
            id=trials["trial"][0],
            score=trials["score"][0],
            std=trials["std"][0],
            description="a blend of 2 models" if blend else "LightGBM, pooled over all steps",
            settings={"family": "lgbm"},
            weights=weights,
        ),
        holdout=own,
        baselines=baselines,
        skill=Skill(
            baseline="seasonal_naive", metric="mase", value=gain, low=gain - 0.08, high=gain + 0.07
        ),
        beats_baseline=gain > 0.08,
        explained=Explained(method="exact tree SHAP", sample="A sample was explained.", notes=[]),
        warnings=[],
        space=SPACE,
        seconds={"total": 41.2, "search": 30.5, "fitting": 27.0},
        versions={"lagwise": "0.1.0", "darts": "0.48.1"},
        fingerprint="9f2c41d07be35a68",
    )


def sweep_table():
    """Two groups of jobs, one tie, one job with no scores, and one failure."""
    names = ["job", "group", "rank", "tied", "score", "std", "holdout", "beats_baseline"]
    day, week = "demand: horizon 24, MASE on 3 folds", "demand: horizon 168, MASE on 3 folds"
    jobs = pd.DataFrame(
        [
            ("xgboost #2", day, 2, True, 0.72, 0.05, 0.66, True),
            ("lgbm", day, 1, False, 0.71, 0.06, 0.68, True),
            ("<b>linear</b>", day, 3, False, 0.95, 0.08, 1.05, False),
            ("ridge", week, 1, False, None, None, None, False),
        ],
        columns=names,
    )
    jobs = jobs.assign(
        link=jobs["job"] + "/report.html",
        model="A model pooled over all steps",
        overrides="model="
        + jobs["job"]
        + " horizon="
        + np.where(jobs["group"] == day, "24", "168"),
        metric="mase",
        baseline=1.1,
        baseline_name="naive",
        gain=[0.4, 0.38, -0.24, None],
        seconds=31.0,
        status="finished",
    )
    failed = {"job": "catboost", "tied": False, "status": "failed", "error": "No column <y>."}
    return pd.concat([jobs, pd.DataFrame([failed])], ignore_index=True).astype({"rank": "Int64"})
