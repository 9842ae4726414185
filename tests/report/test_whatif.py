from browser import PHONE, visit
from report.outcomes import make_outcome, quarterly_panel, whatif_table

from lagwise.core.clock import Clock
from lagwise.report import render_whatif


def test_when_a_scenario_is_drawn_then_base_scenario_change_and_band_are_shown(browser, saved):
    table = whatif_table(quarterly_panel(ids=("<b>North</b>", "South")))
    with visit(browser, saved(render_whatif(table, ["Mind <i>."])), width=PHONE) as seen:
        assert seen.errors == [] and seen.requests == []
        assert seen.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert f"raises trips by {table['change'].sum():,.0f}" in seen.page.inner_text("h1")
        assert "Mind <i>." in seen.page.inner_text(".notice")
        legend = seen.page.text_content("figure[data-name=scenario] svg")
        assert all(name in legend for name in ("Base", "Scenario", "80% band"))
        seen.find("<b>North</b>")
        first = seen.page.locator("figure tbody tr").first.locator("td").all_text_contents()
        row = table.iloc[0][["base", "point", "change", "q0.1", "q0.5", "q0.9"]]
        assert first[0] == "2023-01-01"
        for text, value in zip(first[1:], row, strict=True):
            assert abs(float(text.replace(",", "")) / value - 1) < 1e-3


def test_when_nothing_changes_on_whole_number_times_then_the_page_says_so():
    table = whatif_table(make_outcome(clock=Clock(100, 5), seasons=(), length=300, horizon=6))
    assert "unchanged" in render_whatif(table.assign(point=table["base"], change=0.0), [])
