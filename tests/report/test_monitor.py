"""The monitor of a run whose errors have risen, in a browser."""

import numpy as np
import pytest
from browser import DESKTOP, PHONE, visit
from daily import DATES, KNOWN, sales, tuned

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    table = sales(0, KNOWN + 18).replace({"store": {"west": MARKUP}})
    noise = np.random.default_rng(0).normal(0, 8, len(table)) * np.where(
        table.store == MARKUP, 2, 1
    )
    table["sales"] += noise * (table.date >= DATES[KNOWN])
    run = tuned(tmp_path_factory.mktemp("daily") / "run", table[table.date < DATES[KNOWN]])
    for stop in range(KNOWN + 3, KNOWN + 19, 3):
        updated = run.update(table[table.date < DATES[stop]])
    return updated.monitor


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_when_the_monitor_is_opened_then_it_draws_everything_and_advises(browser, page, width):
    with visit(browser, page, width) as seen:
        drawn = seen.page.eval_on_selector_all(
            "figure:has(.chart svg)", "figures => figures.map(one => one.dataset.name)"
        )
        assert drawn == ["latest", "every", "error", "bias", "coverage", "changes"]
        assert seen.page.inner_text("h1").startswith("Tune again")
        assert seen.page.inner_text("#command").startswith("lagwise model=ridge")
        assert MARKUP in seen.page.inner_text("#worse tbody")
        first = seen.page.inner_html("[data-name=latest] .chart")
        seen.choose("#issued select", index=1)
        assert seen.page.inner_html("[data-name=latest] .chart") != first
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= width
        assert (seen.errors, seen.warnings, seen.requests) == ([], [], [])


def test_when_days_had_no_forecast_then_only_the_actuals_are_drawn_across_them(browser, tmp_path):
    run = tuned(tmp_path / "run")
    for stop in (KNOWN + 10, KNOWN + 13):
        updated = run.update(sales(0, stop))
    with visit(browser, updated.monitor) as seen:

        def points(chart):
            paths = f"[data-name={chart}] .mark-line path"
            shapes = seen.page.eval_on_selector_all(
                paths, "all => all.map(p => p.getAttribute('d'))"
            )
            return sorted(shape.count("L") + 1 for shape in shapes)

        # Forecasts for 4 days, none for 6, and then for 7, of which 3 have an actual.
        assert points("latest") == [4, 7, 13]
        assert points("bias") == [3, 4]
