import re
from dataclasses import replace

import numpy as np
import pytest
from browser import PHONE, visit
from report.outcomes import (
    make_outcome,
    quarterly_panel,
    with_annotations,
    with_responses,
    with_summary,
)

from lagwise.core.clock import Clock
from lagwise.core.outcome import Skill
from lagwise.report import render_report, save_figures, verdict

HOSTILE = (
    "</script><img src=x onerror=alert(1)>",
    "${oc.env:HOME} $5 and $6",
    "=SUM(A1)",
    "a.b[0] 'q' \"d\" \\",
    "constructor",
    "__proto__",
)


def bare():
    """No future, no explanations, no actuals, no scores and no trials."""
    run = make_outcome(horizon=2)
    run = with_summary(
        run,
        winner=run.summary.winner.model_copy(update={"score": None, "std": None}),
        holdout={"mase": None},
        baselines={"naive": {"mase": None}, "seasonal_naive": {}},
        skill=Skill(baseline="naive", metric="mase", value=None, low=None, high=None),
        beats_baseline=False,
    )
    empty = {name: getattr(run, name).head(0) for name in ("forecast", "shap", "forecast_shap")}
    return replace(
        run, holdout=run.holdout.assign(actual=np.nan), trials=run.trials.head(0), **empty
    )


def flat():
    """A constant target, forecast perfectly."""
    run = quarterly_panel()
    targets = replace(run.panel.targets, values=np.zeros_like(run.panel.targets.values))
    holdout = run.holdout.assign(**dict.fromkeys(run.holdout.columns[5:], 0.0))
    shap = run.shap.assign(contribution=0.0)
    return replace(run, panel=replace(run.panel, targets=targets), holdout=holdout, shap=shap)


VARIANTS = {
    "integer time": lambda: with_responses(
        with_annotations(make_outcome(clock=Clock(100, 5), seasons=(), length=300, horizon=6))
    ),
    "one step, two quantiles": lambda: make_outcome(horizon=1, quantiles=(0.05, 0.95)),
    "nine quantiles, a blend, a lead": lambda: quarterly_panel(
        quantiles=tuple(n / 10 for n in range(1, 10)), blend=True, gap=4
    ),
    "bare": bare,
    "flat": flat,
}


def assert_clean(seen):
    assert seen.errors == [] and seen.requests == []
    figures = seen.page.locator("figure >> visible=true")
    assert figures.locator("svg.marks").count() == figures.count() > 0
    assert seen.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def chart(seen, section, name):
    return seen.page.locator(f"#{section} figure[data-name={name}] .chart >> visible=true")


@pytest.mark.parametrize("variant", VARIANTS)
def test_when_a_run_is_unusual_then_its_page_still_draws_on_a_phone(browser, saved, variant):
    with visit(browser, saved(render_report(VARIANTS[variant]())), width=PHONE) as seen:
        assert_clean(seen)
        text = seen.page.locator("main").inner_text()
        assert not re.findall(r"\b(?:None|nan|NaN|undefined\W*$|null|NaT)\b", text)


def test_when_the_report_opens_then_it_is_complete_and_its_table_sorts(browser, saved, hourly):
    with visit(browser, saved(render_report(hourly)), timezone_id="Pacific/Auckland") as seen:
        assert_clean(seen)
        names = seen.page.eval_on_selector_all("figure", "all => all.map(f => f.dataset.name)")
        assert set(names) >= {
            *("horizon", "drivers"),
            *("next", "holdout", "features", "columns", "lags", "beeswarm", "by_step", "miss"),
            *("dependence1", "step", "time", "hour", "weekday", "autocorrelation", "calibration"),
            *("race", "folds", "key3", "history", "week", "gaps"),
        }
        assert "12 Mar" in chart(seen, "forecast", "next").text_content()

        trials = seen.page.locator("#leaderboard tbody tr td:first-child")
        scored, unscored = hourly.trials["trial"][:12].tolist(), hourly.trials["trial"][12:]
        for expected in (scored, scored[::-1]):
            seen.page.locator("#leaderboard").get_by_role("button", name="MASE").click()
            assert trials.all_inner_texts()[:12] == expected
            assert set(trials.all_inner_texts()[12:]) == set(unscored)


def test_when_a_menu_changes_then_its_charts_follow(browser, saved):
    outcome = quarterly_panel(targets=("trips", "nights"), explained=64)
    with visit(browser, saved(render_report(outcome))) as seen:
        seen.expand("The features behind")
        for section, name, menu in [
            ("forecast", "next", "series"),
            ("drivers", "beeswarm", "series"),
            ("drivers", "drivers", "steps"),
            ("drivers", "miss", "miss"),
        ]:
            before = chart(seen, section, name).text_content()
            seen.choose(f"#{section} select[name={menu}]", index=2)
            assert chart(seen, section, name).text_content() != before
        # One series at one step: two origins, for each of ten features.
        assert (
            chart(seen, "drivers", "feature_beeswarm")
            .locator(".role-mark.mark-symbol path")
            .count()
            == 20
        )

        menu = seen.page.locator("#forecast select >> visible=true")
        series = menu.input_value()
        seen.choose("#target", label="nights")
        assert "nights" in chart(seen, "forecast", "next").text_content()
        assert menu.input_value() == series
        assert_clean(seen)


def test_when_names_are_hostile_then_they_stay_text(browser, saved):
    outcome = quarterly_panel(
        ids=HOSTILE, targets=(HOSTILE[3] + HOSTILE[0],), covariate="constructor", labels=HOSTILE
    )
    trials = outcome.trials.assign(
        error=outcome.trials["error"].where(lambda e: e.isna(), HOSTILE[0])
    )
    outcome = with_responses(with_annotations(outcome), HOSTILE[0], HOSTILE)
    outcome = with_summary(replace(outcome, trials=trials), warnings=list(HOSTILE))
    with visit(browser, saved(render_report(outcome))) as seen:
        seen.expand("The features behind")
        seen.expand("feature by feature")
        assert_clean(seen)
        seen.find(HOSTILE[0])
        assert "constructor" in chart(seen, "forecast", "horizon").text_content()
        assert HOSTILE[2] in chart(seen, "responses", "response1").text_content()
        assert set(seen.page.locator("#forecast option").all_text_contents()) == set(HOSTILE)
        assert seen.page.locator(":is(#verdict, #trust) li").all_text_contents() == list(HOSTILE)
        assert HOSTILE[3] + HOSTILE[0] in chart(seen, "drivers", "miss_features").text_content()
        assert "constructor" in chart(seen, "drivers", "features").text_content()
        assert "=SUM(A1)" in chart(seen, "drivers", "dependence2").text_content()

        hovered = set()
        for dot in chart(seen, "errors", "series").locator(".mark-symbol path").all():
            dot.dispatch_event("pointermove")
            hovered.add(seen.page.locator("#vg-tooltip-element td.value").first.text_content())
        assert {text.rstrip("\N{ZERO WIDTH SPACE}") for text in hovered} == set(HOSTILE)
        assert seen.page.locator("img").count() == 0


def test_when_javascript_is_off_then_the_verdict_and_tables_are_there(browser, saved, hourly):
    with visit(browser, saved(render_report(hourly)), javascript=False) as seen:
        text = seen.page.locator("main").inner_text()
        assert all(sentence in text for sentence in verdict(hourly))
        assert all(trial in text for trial in hourly.trials["trial"][:12])
        assert seen.page.locator(".chart >> visible=true").count() == 0
        table = seen.page.locator("#forecast figure[data-name=next] details")
        table.locator("summary").click()
        points = table.locator("td:nth-child(2)").all_inner_texts()
        assert points == [f"{point:,.0f}" for point in hourly.forecast["point"]]


def test_when_figures_are_saved_then_each_is_an_image_of_its_chart(tmp_path):
    paths = save_figures(quarterly_panel(covariate="<b>${x}</b>"), tmp_path / "new", "svg")
    assert sorted(paths) == sorted((tmp_path / "new").iterdir())
    ranking = (tmp_path / "new" / "drivers-features.svg").read_text("utf-8")
    assert ranking.count("&lt;b&gt;${x}&lt;/b&gt;") == 1
    pictures = save_figures(bare(), tmp_path / "bare")
    assert {path.read_bytes()[:4] for path in pictures} == {b"\x89PNG"}
