"""The main job, from a table to a saved, explained winner."""

import time
from functools import partial
from typing import Any

from lagwise.core.observer import Observer
from lagwise.core.outcome import Outcome
from lagwise.core.settings import Settings
from lagwise.core.space import Space
from lagwise.experiment.confirming import confirm
from lagwise.experiment.counterfactual import with_effect
from lagwise.experiment.preparing import check, prepare, start_workers
from lagwise.experiment.summarising import summarise
from lagwise.forecasting.blend import choose, shortlist
from lagwise.store import RunFolder


def tune(settings: Settings, table: Any = None, observer: Observer | None = None) -> Outcome:
    """Run, resume or reopen the run in `settings.run_dir`. `table` stands in for a data file."""
    from lagwise.report import render_report
    from lagwise.search import run_search

    began, observer = time.monotonic(), observer or Observer()
    folder = RunFolder(settings.run_dir or ".")
    with start_workers(settings) as workers:
        settings, job = prepare(settings, table)
        space = Space.parse(job.searched())
        with folder.claim(settings, job.panel):
            if folder.finished:
                return folder.load()
            check(job, space, workers, observer)
            observer.planned(settings, job.panel, job.plan)

            limit, blend = settings.search.time_limit, settings.search.blend
            folds = len(job.plan.folds)
            deadline = limit and time.monotonic() + limit
            search = run_search(
                space, settings.search, settings.seed, folds, job, workers, folder.journal,
                observer, deadline, shortlist=partial(shortlist, job) if blend else None,
            )  # fmt: skip
            choice = choose(job, search.finalists or [search.best], blend)
            confirmed = confirm(job, choice, settings, workers, observer)

            outcome = summarise(settings, job, space, search, choice, confirmed, began)
            if settings.intervention is not None:
                outcome = with_effect(outcome, job, workers, observer)
            folder.save(outcome, confirmed.saved.files(), render_report(outcome))
            return outcome
