"""The main job, from a table to a saved, explained winner."""

from typing import Any

from lagwise.core.observer import Observer
from lagwise.core.outcome import Outcome
from lagwise.core.settings import Settings
from lagwise.core.space import Space
from lagwise.evaluation.selection import MOST_MEMBERS, choose
from lagwise.search import Workers, find_sampler, run_search
from lagwise.store import RunFolder, write_table
from lagwise.workflows.budget import FITS_EACH, Budget
from lagwise.workflows.contenders import prior_weights, score_contenders
from lagwise.workflows.counterfactual import with_effect
from lagwise.workflows.holdout import confirm
from lagwise.workflows.prepare import check, prepare
from lagwise.workflows.responses import with_responses
from lagwise.workflows.running import Stage
from lagwise.workflows.summary import summarise
from lagwise.workflows.totals import check_totals, tuned_paths, with_totals


def tune(
    settings: Settings, workers: Workers, table: Any, observer: Observer, began: float
) -> Outcome:
    """Run, resume or reopen the run in `settings.run_dir`. `table` stands in for a data file.

    `began` is the `time.monotonic()` that a time limit counts from.
    """
    from lagwise.report import render_report

    find_sampler(settings.search.sampler)  # a wrong name is refused before any data is read
    folder = RunFolder(settings.run_dir or ".")
    settings, job = prepare(settings, table)
    check_totals(settings, job)
    sample = job.sample
    space = Space.parse(sample.searched())
    with folder.claim(settings, job.panel):
        if folder.finished:
            return folder.load()
        default = check(job, space, workers, observer)
        observer.planned(settings, job.panel, job.splits)

        budget = Budget(settings.search.time_limit, began, job, workers.width)
        deadline = budget.search_deadline(default)
        contenders = (
            score_contenders(sample, default, settings.search, workers, deadline) if default else {}
        )
        search = run_search(
            space, settings.search, settings.seed, len(job.splits.folds), sample, workers,
            folder.journal, observer, deadline,
        )  # fmt: skip
        finalists = search.finalists or [search.best]
        fits = budget.fits_left(finalists)
        most = int(min(MOST_MEMBERS, fits / FITS_EACH)) if settings.search.blend else 1
        choice = choose(sample, finalists, most, search.default, contenders, prior_weights(sample))
        confirmed = confirm(job, choice, settings, workers, observer, fits)

        outcome = summarise(settings, job, space, search, choice, confirmed, began)
        outcome = with_responses(
            outcome, job, confirmed, Stage("Tracing responses", workers, observer)
        )
        outcome = with_totals(outcome, job, confirmed, Stage("Adding up", workers, observer))
        if settings.intervention is not None:
            outcome = with_effect(outcome, job, workers, observer)
        if settings.paths:
            write_table(tuned_paths(outcome, job, confirmed), folder.path / "paths.parquet")
        folder.save(outcome, confirmed.saved.files(), render_report(outcome))
        return outcome
