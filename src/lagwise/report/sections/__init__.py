"""The report's sections, in order.

To add one, write `NAME.py` here and `templates/sections/NAME.html`, and add a line to SECTIONS.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lagwise.core.outcome import Outcome
from lagwise.report.chart import Pane
from lagwise.report.sections import (
    counterfactual,
    data,
    drivers,
    errors,
    events,
    forecast,
    probabilities,
    provenance,
    quality,
    responses,
    search,
    totals,
    verdict,
)
from lagwise.report.view import View


@dataclass(frozen=True)
class Section:
    name: str  # of its template, its anchor and its image files
    link: str  # in the page's menu
    title: str | None  # None if the template writes its own heading
    build: Callable[[View], Pane]
    by_target: bool = True  # otherwise it is built once, from the first target's view
    applies: Callable[[Outcome], bool] = lambda _: True


def _classes(outcome: Outcome) -> bool:
    return bool(outcome.panel.classes)


def _amounts(outcome: Outcome) -> bool:
    return not outcome.panel.classes


SECTIONS = (
    Section(
        "counterfactual",
        "Effect",
        None,
        counterfactual.build,
        applies=lambda outcome: outcome.summary.effect is not None,
    ),
    Section("verdict", "Verdict", None, verdict.build, by_target=False),
    Section("forecast", "Forecast", None, forecast.build, applies=_amounts),
    Section("probabilities", "Forecast", None, probabilities.build, applies=_classes),
    Section("totals", "Totals", "Totals", totals.build, True, lambda run: not run.levels.empty),
    Section("trust", "Trust", "How far to trust it", verdict.build, by_target=False),
    Section("quality", "Quality", "How good the probabilities are", quality.build, True, _classes),
    Section("drivers", "Drivers", "What drives it", drivers.build),
    Section(
        "responses",
        "Responses",
        "How it responds",
        responses.build,
        applies=lambda outcome: not outcome.responses.empty,
    ),
    Section(
        "events",
        "Events",
        "Events, closures and repairs",
        events.build,
        applies=lambda outcome: not outcome.annotations.empty,
    ),
    Section("errors", "Errors", "Where it fails", errors.build, applies=_amounts),
    Section("search", "Search", "The search", search.build, by_target=False),
    Section("data", "Data", "The data", data.build),
    Section("provenance", "Run", "This run", provenance.build, by_target=False),
)
