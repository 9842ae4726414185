"""The tables that a command prints when it is done."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.table import Table

from lagwise.api.run import Run
from lagwise.api.terminal import Terminal
from lagwise.core.metrics import METRICS
from lagwise.core.outcome import forecast_keys

_ROWS = 5


def show_run(run: Run, terminal: Terminal) -> None:
    summary, trials = run.summary, run.leaderboard
    title = METRICS[summary.metric].title
    counts = ", ".join(f"{n} {status}" for status, n in trials["status"].value_counts().items())
    best = trials.head(_ROWS)[["trial", "status", "score", "std", "folds", "seconds"]]
    terminal.say(f"\nLeaderboard ({counts})", "bold")
    _print(best.rename(columns={"score": title}), terminal)
    terminal.say("\nVerdict", "bold")
    verdict = run.verdict
    for sentence in verdict:
        terminal.say(sentence)
    for warning in summary.warnings:
        if warning not in verdict:
            terminal.say(warning, "yellow")
    terminal.say(f"\nReport: {run.report}")


def show_tables(
    tables: Mapping[str, pd.DataFrame], files: Mapping[str, Path], terminal: Terminal
) -> None:
    """Their notes, the top of the first, and where each was written."""
    for note in dict.fromkeys(
        note for table in tables.values() for note in table.attrs.get("notes", ())
    ):
        terminal.note(note)
    show_forecast(next(iter(tables.values())), terminal)
    for name, file in files.items():
        terminal.say(f"{name.capitalize()}: {file}")


def show_forecast(table: pd.DataFrame, terminal: Terminal) -> None:
    constant = [name for name in ("id", "target") if table[name].nunique() == 1]
    _print(table.drop(columns=[*constant, "origin", "step"], errors="ignore").head(_ROWS), terminal)
    if len(table) > _ROWS:
        terminal.say(f"... {len(table):,} rows in all")


def show_contributions(table: pd.DataFrame, terminal: Terminal) -> None:
    """The largest drivers of the table's first forecast."""
    keys = forecast_keys(table)
    for _, rows in list(table.groupby(keys, sort=False, observed=True))[:1]:
        first, total = rows.iloc[0], _cell(float(rows["contribution"].sum()))
        what = f"P({first['class']})" if "class" in first else first["target"]
        terminal.say(f"{what} at {first['timestamp']}: {total}", "bold")
        ranked = rows.groupby("driver", as_index=False)["contribution"].sum()
        ranked = ranked.sort_values("contribution", key=abs, ascending=False)
        shown = list(zip(ranked["driver"], ranked["contribution"], strict=True))[: 2 * _ROWS]
        if len(rest := ranked["contribution"].iloc[2 * _ROWS :]):
            shown.append((f"all others ({len(rest):,})", rest.sum()))
        _print(pd.DataFrame(shown, columns=["driver", "contribution"]), terminal)


def show_comparison(table: pd.DataFrame, terminal: Terminal) -> None:
    from lagwise.report.comparison import against_baseline

    for group, jobs in table[table["status"] == "finished"].groupby("group", sort=False):
        terminal.say(f"\n{group}", "bold")
        shown = jobs[["rank", "overrides", "score", "std", "holdout", "baseline"]]
        ties = ["within noise of the best" if tied else "" for tied in jobs["tied"]]
        _print(shown.rename(columns={"overrides": "job"}).assign(**{" ": ties}), terminal)
        for job in jobs.to_dict("records"):
            terminal.say(f"{job['overrides'] or job['job']}: {against_baseline(job)}")


def _print(frame: pd.DataFrame, terminal: Terminal) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, values in frame.items():
        numeric = pd.api.types.is_numeric_dtype(values)
        table.add_column(
            terminal.text(str(name)), justify="right" if numeric else "left", overflow="fold"
        )
    rows: Iterable[Sequence[Any]] = frame.itertuples(index=False)
    for row in rows:
        table.add_row(*(terminal.text(_cell(value)) for value in row))
    terminal.console.print(table)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp) and value.tz is None and value == value.normalize():
        return str(value.date())
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)
