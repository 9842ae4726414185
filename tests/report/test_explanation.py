import pytest
from browser import PHONE, visit
from report.outcomes import KEY, make_outcome, one_explanation

from lagwise.core.errors import LagwiseError
from lagwise.core.outcome import Explanation
from lagwise.report import render_explanation


def test_when_one_forecast_is_explained_then_its_terms_add_up_to_it(browser, saved):
    outcome = make_outcome(covariate="<i>${t}</i>", features=30)
    explanation = one_explanation(outcome)
    row = outcome.holdout.merge(explanation.table[KEY].head(1)).iloc[0]
    with visit(browser, saved(render_explanation(outcome, explanation)), width=PHONE) as seen:
        assert seen.errors == [] and seen.requests == []
        assert seen.page.locator("h1").inner_text() == f"Why the forecast is {row.point:,.0f}"
        assert f"{row.actual:,.0f}" in seen.page.locator(".tile").last.inner_text()
        assert "Contributions were rescaled." in seen.page.locator("main").inner_text()
        terms = seen.page.eval_on_selector_all(
            "#terms td:last-child", "cells => cells.map(cell => Number(cell.dataset.value))"
        )
        assert sum(terms) == pytest.approx(row.point)
        assert seen.page.locator("figure >> visible=true").count() == 1
        assert "recent change" in seen.page.locator("figure[data-name=drivers]").inner_text()
        seen.expand("Feature by feature")
        for drawn in seen.page.locator(".chart").all_text_contents():
            assert "<i>${t}</i>" in drawn and f"{row.point:,.0f}" in drawn


def test_when_several_forecasts_are_given_then_they_are_not_added_together(hourly):
    with pytest.raises(LagwiseError, match="120 were chosen"):
        render_explanation(hourly, Explanation(hourly.shap, "exact tree SHAP"))


def test_when_a_quantile_is_explained_then_the_page_does_not_call_it_the_forecast(hourly):
    assert "Why the 0.9 quantile is" in render_explanation(hourly, one_explanation(hourly), 0.9)
