"""Opening a finished run, and drawing its report again."""

from pathlib import Path

from lagwise.core.outcome import Outcome
from lagwise.store import RunFolder


def open_run(run_dir: str | Path) -> Outcome:
    return RunFolder(run_dir).load()


def redraw(run_dir: str | Path) -> Path:
    from lagwise.report import render_report

    folder = RunFolder(run_dir)
    return folder.write_report(render_report(folder.load()))
