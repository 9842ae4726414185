"""The daily routine, through `run.update` and the command."""

import shlex
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.pages import CHECKOUT
from cli.shop import run as command
from daily import DATES, HORIZON, KNOWN, STORES, contents, copied, day, log, sales, tuned
from filelock import FileLock

import lagwise
from lagwise import LagwiseError
from lagwise.core.settings import ExplainSettings
from lagwise.core.settings.totals import TotalsSettings
from lagwise.report import monitor
from lagwise.store import live
from lagwise.workflows.explain import explain
from lagwise.workflows.forecast import forecast
from lagwise.workflows.update import current, explain_current, routine
from lagwise.workflows.update.changes import changes_by_driver

NUMBERS = ["point", "q0.1", "q0.5", "q0.9"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return tuned(tmp_path_factory.mktemp("original") / "run")


@pytest.fixture
def run(original, tmp_path):
    return copied(original, tmp_path / "run")


@pytest.fixture
def no_page(monkeypatch):
    """Drawing takes a third of a small update's time. The scores behind it are still compared."""
    monkeypatch.setattr(monitor, "render_monitor", lambda one: one.over_time.to_csv())
    monkeypatch.setattr(routine, "changes_by_driver", lambda *_: None)


def states_at_kills(run, delivery, place, **asked):
    """Copies of the folder as it is before each rename of an update. Nothing else that an update
    does can be seen, so a kill at any moment leaves one of these, with no cleaning up."""
    copies, rename = [], Path.replace

    def copy_first(source, target):
        copies.append(shutil.copytree(run.path, place / str(len(copies))))
        return rename(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", copy_first)
        run.update(delivery, **asked)
    return copies


def recovered(folder):
    with live.LiveFolder(folder).locked():
        return contents(folder)


def deliveries():
    """Sixty days. `west` is three days late from day 20, and day 35 revises day 30."""
    rows = [day(number) for number in range(60)]
    rows[20:23] = [day(number, STORES[:3]) for number in (20, 21, 22)]
    rows[23] = pd.concat([sales(KNOWN + 20, KNOWN + 23, ["west"]), day(23)])
    rows[35] = pd.concat([day(30, ["east"]).assign(sales=lambda t: t.sales + 9), day(35)])
    return rows


def test_when_60_updates_meet_kills_and_repeats_then_they_end_as_a_clean_replay_does(
    original, tmp_path, no_page, monkeypatch
):
    monkeypatch.setattr(live, "PART_ROWS", 400)  # so that the log grows into parts
    rows, rng = deliveries(), np.random.default_rng(0)
    clean, rough = copied(original, tmp_path / "clean"), copied(original, tmp_path / "rough")
    issued = [original.outcome.forecast, *(clean.update(r, refit_every=25).forecast for r in rows)]
    for number, delivery in enumerate(rows):
        if number in (0, 23, 24, 35, 49):
            left = states_at_kills(rough, delivery, tmp_path / str(number), refit_every=25)
            rough = lagwise.load(left[rng.integers(len(left))])
        rough.update(delivery, refit_every=25)
        if number % 10 == 7:
            assert not rough.update(rows[number - rng.integers(8)], refit_every=25).changed
    assert contents(rough.path) == contents(clean.path)
    assert contents(original.path).items() <= contents(rough.path).items()

    logged, issued = log(rough), pd.concat(issued, ignore_index=True)
    pd.testing.assert_frame_equal(logged[issued.columns], issued)
    assert list(logged) == list(original.holdout)
    assert len(list((rough.path / "live/forecasts.parquet").iterdir())) == 3
    truth = pd.concat(rows).groupby(["store", "date"]).sales.last()
    actual = truth.reindex(pd.MultiIndex.from_frame(logged[["id", "timestamp"]]))
    np.testing.assert_array_equal(logged.actual, actual)
    # No later value was used: the untouched run gives the same from what had arrived by then.
    for number, refit in [(21, False), (23, False), (24, True), (49, True)]:
        known = pd.concat([sales(), *rows[: number + 1]]).groupby(["store", "date"]).last()
        alone = original.forecast(known.reset_index(), refit=refit)
        np.testing.assert_allclose(
            logged.point[logged.origin == DATES[KNOWN + number]], alone.point
        )


@pytest.mark.parametrize("earlier", [0, 1])
def test_when_an_update_is_killed_at_any_moment_then_it_leaves_before_or_after(
    run, tmp_path, monkeypatch, earlier
):
    monkeypatch.setattr(live, "PART_ROWS", 20)  # the second update turns the file into a folder
    for number in range(earlier):
        run.update(day(number))
    before = contents(run.path)
    left = states_at_kills(run, day(earlier), tmp_path / "kills", refit=True)
    after = contents(run.path)
    seen = [current(lagwise.load(folder)._winner).outcome.panel.end.max() for folder in left]
    states = [[before, after].index(recovered(folder)) for folder in left]
    assert states == sorted(states) and set(states) == {0, 1}
    assert seen == [KNOWN + earlier + state for state in states]


def test_when_another_update_holds_the_run_then_this_one_is_refused(run, monkeypatch):
    monkeypatch.setattr(live, "PATIENCE", 0.05)
    with FileLock(run.path / ".lock"), pytest.raises(LagwiseError, match="Another update"):
        run.update(day(0))
    assert run.update(day(0)).changed


def test_when_the_log_is_long_then_an_update_leaves_its_old_parts_alone(run, no_page, monkeypatch):
    monkeypatch.setattr(live, "PART_ROWS", 1)
    for first in (0, 20, 40):
        run.update(sales(KNOWN + first, KNOWN + first + 20))
    oldest = run.path / "live/forecasts.parquet/000000.parquet"
    written = oldest.stat().st_ino
    run.update(day(60))
    assert oldest.stat().st_ino == written
    updated = run.update(pd.concat([day(0, ["east"]).assign(sales=99.0), day(61)]))
    assert "Revised values replace the old: 1, for 2024-04-30, in series 'east'." in updated.notes
    assert log(run).actual[0] == 99


def test_when_series_come_and_go_then_they_are_taken_in_and_retired_by_name(run, no_page):
    run.update(day(0, STORES[:3]))
    stores = (*STORES[:3], "new")
    updated = run.update(sales(KNOWN + 1, KNOWN + 9, stores))
    assert "New series are taken in: 'new'." in updated.notes
    assert any("retired" in one and "'west'" in one for one in updated.attention)
    assert set(updated.forecast.id) == set(stores)
    assert updated.forecast.timestamp.nunique() == HORIZON
    assert "west" in set(run.update(day(9, (*stores, "west"))).forecast.id)


def test_when_a_day_is_missed_then_it_needs_attention_and_can_be_sent_later(run, no_page):
    assert "No series has a value for 2024-04-30" in run.update(day(1)).attention[0]
    updated = run.update(day(0))
    assert updated.changed and not updated.needs_attention


def test_when_a_late_series_arrives_alone_then_its_forecast_is_issued_again(run, no_page):
    first = run.update(day(0, STORES[:3])).forecast
    again = run.update(day(0, ["west"])).forecast
    assert (again.origin == first.origin).all()
    assert (again.point != first.point)[first.id == "west"].all()
    latest = log(run).drop_duplicates(["id", "origin", "step"], keep="last").tail(len(again))
    np.testing.assert_array_equal(latest.sort_values(["id", "step"])[NUMBERS], again[NUMBERS])


def test_when_data_is_refused_then_nothing_is_stored_and_the_advice_accepts_it(run):
    before, cents = contents(run.path), day(0).assign(sales=lambda table: 100 * table.sales)
    with pytest.raises(LagwiseError, match=r"units of 'sales'.*update\.accept=units$"):
        run.update(cents)
    with pytest.raises(LagwiseError, match=r"no column 'sales'.*data\.target=NAME"):
        run.update(day(0).rename(columns={"sales": "sold"}))
    assert contents(run.path) == before
    assert run.update(cents, accept="units").refitted
    renamed = run.update(day(1).rename(columns={"sales": "sold"}), data_settings={"target": "sold"})
    assert set(renamed.forecast.target) == {"sales"}


def test_when_live_errors_double_then_bands_widen_and_tuning_is_advised(
    run, tmp_path, no_page, monkeypatch
):
    table = sales(0, KNOWN + 24)
    noise = np.random.default_rng(0).normal(0, 6, len(table))
    table["sales"] += noise * (table.date >= DATES[KNOWN])
    for stop in range(KNOWN + HORIZON, KNOWN + 25, HORIZON):
        table[table.date < DATES[stop]].to_csv(tmp_path / "all rows.csv", index=False)
        updated = run.update(tmp_path / "all rows.csv")
    as_tuned = lagwise.load(
        shutil.copytree(run.path, tmp_path / "bare", ignore=lambda *_: ["live"])
    )
    widths = [(t["q0.9"] - t["q0.1"]).mean() for t in (updated.forecast, as_tuned.forecast(table))]
    assert widths[0] > 1.1 * widths[1]
    words = shlex.split(updated.attention[0].partition("Tune again: ")[2])
    assert command(*words[1:], "workers=1", f"run_dir={tmp_path / 'again'}") == 0
    assert lagwise.load(tmp_path / "again").outcome.panel.end.max() == KNOWN + 24


def test_when_the_forecast_changes_then_its_drivers_are_the_change_in_the_explanations(run):
    def by_driver(winner):
        asked = (ExplainSettings(id="east", at=str(at)) for at in DATES[KNOWN + 3 : KNOWN + 5])
        terms = pd.concat(explain(winner, which).table for which in asked)
        return terms.groupby("driver").contribution.sum() / 2

    previous, before = run.update(day(0)).forecast, current(run._winner)
    latest, after = (
        run.update(sales(KNOWN + 1, KNOWN + 3), refit=True).forecast,
        current(run._winner),
    )
    changes = changes_by_driver(before, previous, after, latest).set_index(["id", "driver"]).change
    expected = by_driver(after).sub(by_driver(before), fill_value=0)
    np.testing.assert_allclose(changes["east"][expected.index], expected, atol=1e-4)


def test_when_a_run_was_updated_then_its_latest_forecast_and_holdout_can_be_explained(run, no_page):
    latest = run.update(sales(KNOWN, KNOWN + 8), refit=True).forecast
    for row in (latest.iloc[1], run.holdout.iloc[0]):
        which = ExplainSettings(id=row.id, at=str(row.timestamp))
        terms = explain_current(run._winner, which).table
        assert terms.contribution.sum() == pytest.approx(row.point, rel=1e-5)
    pd.testing.assert_frame_equal(forecast(current(run._winner)).table, latest)


def test_when_the_run_has_totals_then_an_update_issues_them(run, no_page):
    settings = run.settings.model_copy(
        update={"totals": TotalsSettings(by="total", over="horizon")}
    )
    updated = lagwise.Run(run.path, replace(run.outcome, settings=settings)).update(day(0))
    written = pd.read_csv(run.path / "live/totals.csv").set_index("id")
    assert written["mean"]["total"] == pytest.approx(updated.forecast["mean"].sum())


def test_when_the_metric_is_the_users_function_then_it_runs_only_if_trusted(run, monkeypatch):
    monkeypatch.setattr(monitor, "render_monitor", lambda one: str(one.metric))
    for number, trusted in enumerate([(), ("numpy.dot",)]):
        opened = lagwise.load(run.path, trusted=trusted)
        saved = opened._winner.saved
        vars(opened._winner)["saved"] = replace(saved, task=replace(saved.task, metric="numpy.dot"))
        updated = opened.update(day(number))
        assert any("trusted=[numpy.dot]" in note for note in updated.notes) != bool(trusted)
        assert (updated.monitor.read_text() == "None") != bool(trusted)


def test_when_the_command_ends_then_its_status_tells_what_happened(run, tmp_path, capsys):
    def status(table, *words):
        table.to_csv(path := tmp_path / "today.csv", index=False)
        return command("command=update", f"run_dir={run.path}", f"data.path={path}", *words)

    assert status(day(0), "update.alert=true", f"out={tmp_path / 'next.csv'}") == 0
    assert (tmp_path / "next.csv").read_bytes() == (run.path / "live/forecast.csv").read_bytes()
    assert (status(day(0)), status(day(0), "update.alert=true")) == (0, 3)
    assert status(sales(0, KNOWN - 3)) == 1
    printed = capsys.readouterr()
    assert "stale" in printed.err and "\x1b" not in printed.out


@pytest.fixture(scope="module")
def format1(tmp_path_factory):
    with zipfile.ZipFile(CHECKOUT / "tests/store/format1_winners.zip") as archive:
        archive.extractall(root := tmp_path_factory.mktemp("format1"))
    return root


def next_rows(run):
    """The last season of a one-file run's data again, at the next times."""
    panel, data = run.outcome.panel, run.settings.data
    end, tables = panel.end.max(), []
    for series, name in enumerate(panel.ids):
        table = {data.time[0]: panel.clock.times(end + np.arange(2))} | dict.fromkeys(data.id, name)
        for role in (panel.targets, panel.past, panel.future):
            for at, column in enumerate(role.columns):
                values = role.values[series, end - panel.season + np.arange(2), at]
                table[column.name] = list(map(column.shown, values))
        tables.append(
            pd.DataFrame(table | {n: panel.attribute(n)[series] for n in panel.static.names})
        )
    return pd.concat(tables)


@pytest.mark.parametrize("winner", ["blend", "lgbm_categories", "lgbm_classifier"])
def test_when_a_format_1_folder_is_updated_then_its_own_forecast_is_scored(format1, winner):
    run = lagwise.load(format1 / winner)
    before, own = contents(run.path), run.outcome.forecast
    assert run.update(next_rows(run), refit_every=0).changed
    logged = log(run)
    assert list(logged.point[: len(own)]) == list(own.point)
    assert set(run.holdout) <= set(logged) and logged.actual.notna().any()
    assert before.items() <= contents(run.path).items()


def test_when_a_run_is_a_counterfactual_then_it_is_not_updated(format1):
    with pytest.raises(LagwiseError, match="intervention"):
        lagwise.load(format1 / "counterfactual").update(day(0))
