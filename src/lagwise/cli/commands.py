"""What each `command` does with valid settings. pandas is imported late, after workers start."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lagwise.api.folders import folder_for, holds_work
from lagwise.api.outputs import check_output
from lagwise.api.run import Run, load
from lagwise.api.terminal import Terminal
from lagwise.api.tuning import execute
from lagwise.cli.tables import beside, write_tables
from lagwise.core.errors import LagwiseError
from lagwise.core.settings import Settings

_TABLES = (".csv", ".parquet", ".xlsx")


def tune(settings: Settings) -> None:
    label = settings.model["family"]
    with folder_for(settings.run_dir, label) as folder, resumable(folder), Terminal() as terminal:
        out = _out(settings, folder, _TABLES, "") if settings.out else None
        run = execute(settings, folder, terminal)
    from lagwise.cli.results import show_run

    if out:
        tables = {"forecast": run.outcome.forecast, "totals": run.outcome.totals}
        write_tables(
            {"effect": run.effects["steps"]} if settings.intervention else tables, out, others=False
        )
    show_run(run, terminal)


def counterfactual(settings: Settings) -> None:
    if settings.intervention is None:
        raise LagwiseError("command=counterfactual needs a date, as in intervention=2024-03-01.")
    tune(settings)


def forecast(settings: Settings) -> None:
    out = _out(settings, _run_dir(settings), _TABLES, "next.csv")
    run = _open(settings)
    given = settings.data.model_dump(exclude_unset=True) | {"refit": settings.refit}
    asked = settings.totals if settings.totals.is_set else run.settings.totals
    for name in ("totals",) * asked.is_set + ("paths",) * bool(settings.paths):
        check_output(beside(out, name), settings)
    with Terminal() as terminal:
        tables = {"forecast": run.forecast(**given)}
        if asked.is_set:
            tables["totals"] = run.totals(by=asked.by, over=asked.over, **given)
        if settings.paths:
            tables["paths"] = run.paths(settings.paths, **given)
    from lagwise.cli.results import show_tables

    show_tables(tables, write_tables(tables, out), terminal)


def update(settings: Settings) -> int:
    from lagwise.cli.update import update

    out = _out(settings, _run_dir(settings), _TABLES, "") if settings.out else None
    return update(settings, _open(settings), out)


def whatif(settings: Settings) -> None:
    out = _out(settings, _run_dir(settings), (*_TABLES, ".html"), "whatif.csv")
    run, given = _open(settings), settings.data.model_dump(exclude_unset=True)
    with Terminal() as terminal:
        tables = {"scenario": run.whatif(**settings.whatif.model_dump(), **given)}
    from lagwise.cli.results import show_tables
    from lagwise.report import render_whatif
    from lagwise.store import write_text

    if out.suffix.lower() == ".html":
        write_text(render_whatif(tables["scenario"], tables["scenario"].attrs["notes"]), out)
        show_tables(tables, {"scenario": out}, terminal)
    else:
        show_tables(tables, write_tables(tables, out), terminal)


def explain(settings: Settings) -> None:
    out = _out(settings, _run_dir(settings), (".html", *_TABLES), "why.html")
    run = _open(settings)
    with Terminal() as terminal:
        explanation = run.explanation(
            refit=settings.refit,
            data_settings=settings.data.model_dump(exclude_unset=True),
            **settings.explain.model_dump(),
        )
    from lagwise.cli.results import show_contributions
    from lagwise.report import render_explanation
    from lagwise.store import write_text

    if out.suffix.lower() == ".html":
        write_text(render_explanation(run.outcome, explanation, settings.explain.quantile), out)
    else:
        write_tables({"explanation": explanation.table}, out)
    for note in explanation.notes:
        terminal.note(note)
    show_contributions(explanation.table, terminal)
    terminal.say(f"Explanation: {out}")


def report(settings: Settings) -> None:
    folder = _run_dir(settings)
    is_elsewhere = settings.out and Path(settings.out).expanduser() != folder / "report.html"
    out = _out(settings, folder, (".html",), "") if is_elsewhere else None
    page = _open(settings).redraw()
    from lagwise.store import write_text

    if out:
        write_text(page.read_text(encoding="utf-8"), out)
    Terminal().say(f"Report: {out or page}")


COMMANDS: dict[str, Callable[[Settings], int | None]] = {
    command.__name__: command
    for command in (tune, counterfactual, forecast, update, whatif, explain, report)
}


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """On Ctrl-C, say how to go on, if any work was saved."""
    try:
        yield
    except KeyboardInterrupt as stop:
        if holds_work(folder):
            word = f"run_dir={folder}"
            word = f'"{word}"' if re.search(r"[^\w=./:-]", word) else word
            stop.add_note(f"Finished work is kept. To resume, repeat the command with {word}")
        raise


def _run_dir(settings: Settings) -> Path:
    if not settings.run_dir:
        raise LagwiseError(f"command={settings.command} needs a finished run: add run_dir=FOLDER.")
    return Path(settings.run_dir).expanduser()


def _open(settings: Settings) -> Run:
    """Refuse what the saved winner cannot do, instead of answering another question."""
    run = load(_run_dir(settings), trusted=settings.trusted)
    for key in sorted({"horizon", "quantiles"} & settings.model_fields_set):
        if getattr(settings, key) not in (None, saved := getattr(run.settings, key)):
            raise LagwiseError(
                f"The run in {settings.run_dir} was made with {key}={saved}. Leave {key} out, or "
                "tune again with the new value."
            )
    if settings.command == "report" and settings.data.path not in (None, run.settings.data.path):
        raise LagwiseError("command=report works on the run's own data. Leave data.path out.")
    return run


def _out(settings: Settings, folder: Path, suffixes: tuple[str, ...], default: str) -> Path:
    """Where to write, checked before any work."""
    out = Path(settings.out).expanduser() if settings.out else folder / default
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise LagwiseError(f"out={out} must name a file that ends in {' or '.join(suffixes)}.")
    check_output(out, settings.model_copy(update={"run_dir": str(folder)}))
    return out
