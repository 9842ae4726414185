"""The page that compares the jobs of a sweep."""

import re
from typing import Any
from urllib.parse import quote

import pandas as pd

from lagwise.report import html, marks, words
from lagwise.report.chart import Chart


def render_comparison(table: pd.DataFrame) -> str:
    """One HTML page from one row per job.

    Columns: job, link (a relative path to its report), group (only jobs in one group are ranked
    together), rank, tied (within noise of the best), model, overrides, metric, score, std, holdout,
    baseline (its holdout score), baseline_name, gain (the share of its error removed),
    beats_baseline, seconds, status, error.
    """
    broken = (table["status"] == "failed") | (table["error"].fillna("") != "")
    groups = table[~broken].groupby("group", sort=False, dropna=False)
    return html.render(
        "comparison.html",
        total=len(table),
        groups=[
            _group(str(name), jobs.sort_values("rank", kind="stable")) for name, jobs in groups
        ],
        failed=_records(table[broken]),
    )


def beats(job: dict[str, Any]) -> str:
    if job["beats_baseline"]:
        return "yes"
    return "no" if pd.notna(job["gain"]) and job["gain"] <= 0 else "not proven"


def against_baseline(job: dict[str, Any]) -> str:
    """Such as "beats naive: no (24% more error)"."""
    gain = f" ({words.change(job['gain'])} error)" if pd.notna(job["gain"]) else ""
    return f"beats {words.baseline_title(job['baseline_name'])}: {beats(job)}{gain}"


def _records(jobs: pd.DataFrame) -> list[dict[str, Any]]:
    rows = jobs.astype(object).where(jobs.notna(), None).to_dict("records")
    # Quoted, so that a folder's name is only ever a path: never a fragment or a scheme.
    return [row | {"link": quote(row["link"] or "")} for row in rows]


def _differing(overrides: list[str]) -> list[dict[str, str]]:
    """Each job's values of the settings that differ between jobs; all of them for a lone job."""
    pairs = [re.findall(r"([^\s=]+)=(.*?)(?= [+~]*[\w./@]+=|$)", text) for text in overrides]
    shared = set.intersection(*map(set, pairs)) if len(pairs) > 1 else set()
    return [dict(pair for pair in own if pair not in shared) for own in pairs]


def _group(name: str, jobs: pd.DataFrame) -> dict[str, Any]:
    metric, settings = jobs["metric"].iloc[0], _differing(jobs["overrides"].fillna("").tolist())
    labels = [
        " ".join(f"{key}={value}" for key, value in own.items()) or str(job)
        for own, job in zip(settings, jobs["job"], strict=True)
    ]
    jobs = jobs.assign(settings=settings, label=labels)
    rows = _records(jobs)
    return {
        "name": name,
        "metric": metric,
        "jobs": [row | {"beats": beats(row)} for row in rows],
        "keys": list(dict.fromkeys(key for own in settings for key in own)),
        "ties": [row["label"] for row in rows[1:] if row["tied"]],
        "chart": _chart(jobs, metric) if jobs["score"].count() > 1 else None,
    }


def _chart(jobs: pd.DataFrame, metric: str) -> Chart:
    kinds = {"score": "Backtest", "holdout": "Holdout", "baseline": "Baseline, holdout"}
    scores = jobs[[*kinds, "std"]].astype(float).assign(job=jobs["label"])
    scores = scores.assign(low=scores.score - scores["std"], high=scores.score + scores["std"])
    rows = scores.rename(columns=kinds).melt(["job", "low", "high", "std"], var_name="kind")
    x = marks.amount("value", words.metric_title(metric), zero=False, padding=12)
    place = {"x": x | {"axis": {"grid": True}}, "y": marks.named_rows("job", lift=17)}
    palette = dict(zip(kinds.values(), (marks.BLUE, marks.ORANGE, marks.GREY), strict=True))
    tooltip = marks.tips(job="Job", kind="Score") + marks.number_tips(value="Value")
    spread = place | {"x": place["x"] | {"field": "low"}, "x2": {"field": "high"}}
    spec = marks.plot(
        marks.layer("rule", spread, color=marks.SKY, strokeWidth=2),
        marks.symbols(place | {"tooltip": tooltip}, "kind", palette),
        height={"step": 46},
    )
    return Chart(
        "Scores",
        "The line spans one standard deviation of the fold scores, either way.",
        spec,
        rows,
    )
