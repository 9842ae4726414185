"""The main job, from a table to a saved, explained winner."""

from typing import Any

from lagwise.core.observer import Observer
from lagwise.core.outcome import Outcome
from lagwise.core.settings import Settings
from lagwise.core.space import Space
from lagwise.experiment.budget import FITS_EACH, Budget
from lagwise.experiment.confirming import confirm
from lagwise.experiment.counterfactual import with_effect
from lagwise.experiment.preparing import check, prepare, start_workers
from lagwise.experiment.summarising import summarise
from lagwise.forecasting.blend import MOST_MEMBERS, choose
from lagwise.search import run_search
from lagwise.store import RunFolder


def tune(settings: Settings, table: Any = None, observer: Observer | None = None) -> Outcome:
    """Run, resume or reopen the run in `settings.run_dir`. `table` stands in for a data file."""
    budget, observer = Budget(settings.search.time_limit), observer or Observer()
    folder = RunFolder(settings.run_dir or ".")
    with start_workers(settings) as workers:
        from lagwise.report import render_report  # while the workers start

        settings, job = prepare(settings, table)
        space = Space.parse(job.searched())
        with folder.claim(settings, job.panel):
            if folder.finished:
                return folder.load()
            usual_cost = check(job, space, workers, observer)
            observer.planned(settings, job.panel, job.plan)

            search = run_search(
                space, settings.search, settings.seed, len(job.plan.folds), job, workers,
                folder.journal, observer, budget.search_deadline(usual_cost, workers.width),
            )  # fmt: skip
            finalists = search.finalists or [search.best]
            fits = budget.fits_left(finalists, workers.width)
            most = int(min(MOST_MEMBERS, fits / FITS_EACH)) if settings.search.blend else 1
            choice = choose(job, finalists, most, search.default_loss)
            confirmed = confirm(job, choice, settings, workers, observer, fits)

            outcome = summarise(settings, job, space, search, choice, confirmed, budget.began)
            if settings.intervention is not None:
                outcome = with_effect(outcome, job, workers, observer)
            folder.save(outcome, confirmed.saved.files(), render_report(outcome))
            return outcome
