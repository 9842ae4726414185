"""The report in a reader's hands: finding series, menus, history, tooltips, pictures and paper."""

import argparse
import shlex
from dataclasses import replace

import numpy as np
import pytest
from browser import visit
from report.outcomes import (
    large_panel,
    with_annotations,
    with_every_series_explained,
    with_responses,
)

from lagwise.cli.compose import Request
from lagwise.report import render_report

NEXT = "#forecast figure[data-name=next]"
A4_TEXT = 688  # pixels between the margins


@pytest.fixture(scope="module")
def stores():
    run = with_responses(with_annotations(large_panel(40, explained=40, features=8)))
    leaves = run.trials["model.params.num_leaves"].mask(run.trials.index % 4 == 1)
    transform = run.trials["model.transform"].mask(run.trials.index % 3 == 0, "")
    columns = {"model.params.num_leaves": leaves, "model.transform": transform}
    return replace(run, trials=run.trials.assign(**columns))


@pytest.fixture(scope="module")
def seen(browser, stores, tmp_path_factory):
    path = tmp_path_factory.mktemp("browsing") / "report.html"
    path.write_text(render_report(stores), encoding="utf-8")
    with visit(browser, path) as opened:
        yield opened
        assert opened.errors == []


def column(seen, figure, number):
    cells = seen.page.locator(f"{figure} tbody td:nth-child({number})").all_text_contents()
    return [float(text.replace(",", "").replace("−", "-")) for text in cells]


def forecast_of(run, series):
    return pytest.approx(run.forecast.loc[run.forecast["id"] == series, "point"].tolist(), 1e-3)


def test_when_the_page_opens_then_forecast_trust_and_drivers_are_on_its_first_screen(seen):
    seen.page.evaluate("scrollTo(0, 0)")
    for part in (f"{NEXT} svg", "#verdict .tiles", ".main-drivers ol"):
        box = seen.page.locator(part).bounding_box()
        assert box["y"] + box["height"] < seen.page.viewport_size["height"]
    drivers = seen.page.locator(".main-drivers b").all_inner_texts()
    assert len(drivers) == 3 and drivers[0] == "temperature"
    assert not seen.page.locator("figure[data-name=features]").is_visible()


def test_when_an_id_is_typed_then_charts_and_tables_show_that_series(seen, stores):
    seen.find("store 1")
    assert column(seen, NEXT, 2) == forecast_of(stores, "store 1")
    assert seen.page.locator("figure[data-name=horizon] svg").is_visible()
    assert not seen.page.locator(".explain").is_visible()
    seen.find("no such store")
    assert seen.page.locator(".finder span").inner_text() == "No such series"
    assert column(seen, NEXT, 2) == forecast_of(stores, "store 1")


def test_when_a_series_has_no_drivers_then_the_command_for_them_is_given(seen):
    seen.find("STORE 27")
    words = shlex.split(seen.page.locator(".explain pre >> visible=true").inner_text())[1:]
    arguments = argparse.Namespace(
        words=words, config_dir=None, config_path=None, config_name=None, multirun=False
    )
    settings = Request.from_arguments(arguments).settings()
    assert (settings.command, settings.explain.id) == ("explain", "store 27")


def test_when_a_series_that_needs_attention_is_clicked_then_it_is_shown(seen, stores):
    seen.page.locator(".attention").get_by_role("button", name="store 39").click()
    seen.settle()
    assert column(seen, NEXT, 2) == forecast_of(stores, "store 39")


def test_when_a_step_is_chosen_then_the_table_of_drivers_follows(seen, stores):
    table = "figure[data-name=drivers]"
    before = column(seen, table, 2)
    seen.choose("#drivers select[name=steps]", index=1)
    assert column(seen, table, 2) != before
    assert "t+" in seen.page.locator(f"{table} summary").inner_text()


def test_when_the_reader_comes_back_then_menu_and_chart_agree(seen, stores, saved):
    def assert_shows(series):
        seen.settle()
        assert seen.page.locator("#forecast option:checked").inner_text().startswith(series)
        assert column(seen, NEXT, 2) == forecast_of(stores, series)

    menu = seen.page.locator("#forecast option").all_inner_texts()
    unlisted = [one for one in stores.panel.ids[10:] if not any(one in text for text in menu)]
    seen.find(unlisted[0])
    seen.page.get_by_role("link", name="Errors").click()
    seen.find(unlisted[1])
    seen.page.go_back()
    assert_shows(unlisted[1])
    seen.page.goto(saved("<p>Elsewhere</p>").as_uri())
    seen.page.go_back()
    assert_shows(unlisted[1])


def test_when_a_value_is_missing_then_its_tooltip_leaves_that_line_out(seen):
    tips = seen.page.evaluate(
        """figure => [...document.querySelectorAll(`${figure} .mark-rule line`)].map(mark => {
            mark.dispatchEvent(new PointerEvent("pointermove", {bubbles: true}));
            return document.getElementById("vg-tooltip-element")?.textContent ?? "";
        })""",
        NEXT,
    )
    assert not any(word in tip for tip in tips for word in ("null", "NaN", "undefined"))
    assert any("Actual" in tip and "Forecast" not in tip for tip in tips)
    assert any("Band from" in tip and "Actual" not in tip for tip in tips)
    assert any("Fair <day>" in tip for tip in tips)


def test_when_a_picture_is_saved_then_it_has_its_title_and_series(seen):
    seen.find("store 0")
    pictures = {}
    for kind in ("svg", "png"):
        with seen.page.expect_download() as download:
            seen.page.locator(f"{NEXT} [data-kind={kind}]").click()
        pictures[kind] = download.value.path().read_bytes()
    assert b"The next 14 days" in pictures["svg"] and b"store 0" in pictures["svg"]
    assert pictures["png"].startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "place"), [("num_leaves", 2), ("transform", 1)])
def test_when_a_column_with_empty_cells_is_sorted_then_they_come_last(seen, name, place):
    orders = []
    for _ in range(2):
        seen.page.locator("#leaderboard").get_by_role("button", name=name).click()
        cells = seen.page.locator(f"#leaderboard td:nth-last-child({place})").all_inner_texts()
        filled = [cell for cell in cells if cell not in ("", "–")]
        assert cells[: len(filled)] == filled and len(filled) < len(cells)
        orders.append(filled)
    assert orders[0] == orders[1][::-1] == sorted(filled, key=int if place == 2 else str)


def test_when_responses_and_events_are_known_then_they_are_drawn_and_listed(seen):
    responses = seen.page.locator("#responses").text_content()
    for text in ("temperature adds 10 a degree.", "1 day later", "holiday (50% of the data)"):
        assert text in responses
    assert "+120" in seen.page.locator(".events tr", has_text="Fair <day>").inner_text()
    assert "A lone spike" in seen.page.locator(".repairs").inner_text()


def test_when_the_page_is_printed_then_nothing_is_cut_off(seen):
    size = seen.page.viewport_size
    seen.page.emulate_media(media="print")
    seen.page.set_viewport_size(size | {"width": A4_TEXT})
    edges = seen.page.eval_on_selector_all(
        "table, svg.marks, pre",
        "all => all.filter(e => e.checkVisibility()).map(e => e.getBoundingClientRect().right)",
    )
    seen.page.emulate_media(media="screen")
    seen.page.set_viewport_size(size)
    assert len(edges) > 20 and max(edges) <= A4_TEXT


def test_when_there_are_ten_thousand_series_then_any_is_found_in_under_20_mb(browser, saved):
    run = with_every_series_explained(large_panel(10_000, origins=2, explained=50, features=8))
    path = saved(render_report(run))
    assert path.stat().st_size < 20_000_000
    with visit(browser, path) as opened:
        opened.find("store 7654")
        assert column(opened, NEXT, 2) == forecast_of(run, "store 7654")
        levels = column(opened, "figure[data-name=horizon]", 2)
        first = run.forecast.loc[run.forecast["id"] == "store 7654", "point"].iloc[:3]
        assert levels[0] == pytest.approx(0.9 * np.mean(first), 1e-3)
        assert opened.errors == []
