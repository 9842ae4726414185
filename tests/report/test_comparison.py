from browser import PHONE, visit
from report.outcomes import sweep_table

from lagwise.report import render_comparison


def test_when_a_sweep_is_compared_then_groups_ties_failures_and_links_are_right(browser, saved):
    path = saved(render_comparison(sweep_table()))
    (path.parent / "xgboost #2").mkdir()
    (path.parent / "xgboost #2" / "report.html").write_text("<h1>The second job</h1>")
    with visit(browser, path, width=PHONE) as seen:
        assert seen.errors == [] and seen.requests == []
        assert seen.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        day, week = seen.page.locator("section.pane").all()
        assert day.locator("td a").all_inner_texts() == ["lgbm", "xgboost #2", "<b>linear</b>"]
        assert week.locator("td a").all_inner_texts() == ["ridge"]
        assert "Its lead over model=xgboost #2 is within noise" in day.inner_text()
        assert day.locator("th").all_inner_texts()[:3] == ["Rank", "model", "Backtest MASE"]
        assert day.locator("td:first-child").all_inner_texts() == ["1", "2 (tied)", "3"]
        assert day.locator("td.tight").last.inner_text().split() == ["no", "24%", "more", "error"]
        assert "1.100 (naive)" in day.inner_text() and "not proven" in week.inner_text()
        assert "<b>linear</b>" in day.locator("svg.marks").text_content()
        assert "No column <y>." in seen.page.locator("#failed").inner_text()

        day.get_by_role("button", name="Holdout").click()
        day.locator("td a").first.click()
        assert seen.page.get_by_role("heading", name="The second job").inner_text()


def test_when_every_job_failed_then_the_page_gives_the_causes():
    assert "No column &lt;y&gt;." in render_comparison(sweep_table().tail(1))
