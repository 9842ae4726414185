"""A sweep: one job for each combination of values, each in a folder of its own."""

import hashlib
import itertools
from pathlib import Path

from lagwise.api.folders import folder_for, safe_name
from lagwise.api.outputs import check_output
from lagwise.api.quiet import quiet
from lagwise.api.run import load
from lagwise.api.terminal import Terminal
from lagwise.api.tracking import check_tracking, track
from lagwise.cli.commands import resumable
from lagwise.cli.compose import Request
from lagwise.cli.launch import launch
from lagwise.cli.overrides import Override
from lagwise.cli.sweep_job import SweepJob
from lagwise.core.errors import LagwiseError
from lagwise.core.redaction import redact_url


def sweep(request: Request) -> int:
    """Run every job that can run, compare them, and return the exit status."""
    jobs = plan_jobs(request)
    given = _sweep_dir(jobs) or request.hydra_folder("sweep")
    with folder_for(given, "sweep") as folder, resumable(folder):
        _check(jobs, folder)
        jobs = launch(jobs, folder, request)
        _compare(jobs, folder)
        _track(jobs, folder)
    failed = [job for job in jobs if job.error]
    if failed:
        raise LagwiseError(f"{len(failed)} of {len(jobs)} jobs failed.\n{_causes(failed)}")
    return 0


def plan_jobs(request: Request) -> list[SweepJob]:
    """A job whose settings are at fault has failed already; it does not stop the others."""
    overrides = request.sweep_overrides()
    # In one order however they were typed, so that a job keeps its folder.
    several = sorted((not o.is_group, o.key) for o in overrides if len(o.values) > 1)
    each = [[Override(o.key, (value,)) for value in o.values] or [o] for o in overrides]
    jobs: dict[str, SweepJob] = {}
    for combination in itertools.product(*each):
        by_key = {override.key: override for override in combination}
        words = [str(by_key[key]) for _, key in several]
        label = " ".join(map(redact_url, words))
        if label != " ".join(words):  # two URLs may be alike once masked
            label += f" ({len(jobs) + 1})"
        name = _folder_name(label)
        try:
            jobs[name] = SweepJob(name, label, request.with_overrides(combination).settings())
        except LagwiseError as error:
            jobs[name] = SweepJob(name, label, None, str(error))
    return list(jobs.values())


def _folder_name(label: str) -> str:
    """From the swept values alone, so that a rerun with more values finds the finished jobs."""
    words = label.replace("=", "-").replace(" ", "_") or "job"
    name = safe_name(words)
    # Some file systems ignore case.
    if name == words.lower():
        return name
    return f"{name}_{hashlib.sha256(label.encode()).hexdigest()[:6]}"


def _sweep_dir(jobs: list[SweepJob]) -> str | None:
    valid = [job.settings for job in jobs if job.settings]
    if not valid:
        raise LagwiseError(_causes(jobs))
    if any(settings.command != "tune" or settings.out for settings in valid):
        raise LagwiseError("A sweep only tunes. Leave out -m, or command and out.")
    if len({settings.run_dir for settings in valid}) > 1:
        raise LagwiseError("A sweep has one run_dir, in which each job gets a folder. Give one.")
    return valid[0].run_dir


def _causes(failed: list[SweepJob]) -> str:
    """Jobs that failed alike share a line."""
    labels: dict[str | None, list[str]] = {}
    for job in failed:
        labels.setdefault(job.error, []).append(job.label or job.name)
    return "\n".join(f"{'; '.join(names)}: {error}" for error, names in labels.items())


def _check(jobs: list[SweepJob], folder: Path) -> None:
    for settings in (job.settings for job in jobs if job.settings):
        check_tracking(settings.tracking)
        for name in ("comparison.csv", "comparison.html"):
            check_output(folder / name, settings)


def _track(jobs: list[SweepJob], folder: Path) -> None:
    for job in jobs:
        if job.settings and not job.error and job.settings.tracking.backend != "none":
            with quiet():
                track(load(folder / job.name), job.settings.tracking, Terminal())


def _compare(jobs: list[SweepJob], folder: Path) -> None:
    from lagwise.cli.comparison import compare
    from lagwise.cli.results import show_comparison
    from lagwise.report import render_comparison
    from lagwise.store import write_table, write_text

    table = compare(jobs, folder)
    write_table(table, folder / "comparison.csv")
    write_text(render_comparison(table), folder / "comparison.html")
    terminal = Terminal()
    show_comparison(table, terminal)
    terminal.say(f"\nComparison: {(folder / 'comparison.html').absolute()}")
