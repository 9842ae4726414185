from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from forecasts import default_of, job_for, settings_for, shops, tuned

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.totals import TotalsSettings
from lagwise.store import RunFolder
from lagwise.workflows.forecast import forecast
from lagwise.workflows.prepare import prepare
from lagwise.workflows.reconcile import reconciled
from lagwise.workflows.totals import check_totals, paths, totals
from lagwise.workflows.winner import SavedWinner

# The data ends on Saturday 10 June.
FRAME = shops(count=4, ahead=7).assign(size=lambda f: np.where(f["shop"] < "s2", "a/b", "c"))
DATA = {"target": ["sales", "returns"], "future_covariates": ["price"]}
BY = ["total", "region", "size", ["region", "size"]]
KEYS = ["id", "target"]


@pytest.fixture(scope="module")
def winner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    model = default_of(job_for(FRAME, "ridge", data=DATA))
    settings = settings_for("ridge", model, DATA, run_dir=str(folder), workers=1, totals={"by": BY})
    return SavedWinner(RunFolder(folder), tuned(settings, FRAME))


def ask(winner, table=None, **asked):
    issued = forecast(winner, table=table)
    return totals(winner, issued, TotalsSettings(**asked)), issued.table


def test_when_groups_are_crossed_then_means_agree_with_the_forecast_file_at_every_level(winner):
    found, series = (pd.read_csv(winner.folder.path / f"{n}.csv") for n in ("totals", "forecast"))
    members = {
        "total": "0123",
        "region=north": "02",
        "size=c": "23",
        r"region=south/size=a\/b": "1",
    }
    assert found["id"].nunique() == 1 + 2 + 2 + 4
    for name, numbers in members.items():
        own = series[series["id"].str[1].isin(list(numbers))].groupby(["target", "timestamp"])
        given = found[found["id"] == name].sort_values(["target", "start"])
        np.testing.assert_allclose(given["mean"], own["mean"].sum(), rtol=1e-12)


def test_when_paths_are_added_up_then_they_give_the_totals_means_and_quantiles(winner):
    found, issued = ask(winner, by="total", over="horizon")
    drawn = paths(winner, forecast(winner), 2000)
    means = drawn.groupby([*KEYS, "timestamp"], sort=False)["value"].mean()
    np.testing.assert_allclose(means, issued["mean"])
    sums = drawn[drawn["target"] == "sales"].groupby("path")["value"].sum()
    given = found.loc[0, ["q0.1", "q0.9"]].astype(float)
    np.testing.assert_allclose(given, sums.quantile([0.1, 0.9]), atol=0.2 * sums.std())
    added = issued.loc[issued["target"] == "sales", ["q0.1", "q0.9"]].sum()
    assert np.ptp(given) < 0.6 * np.ptp(added)


def test_when_a_week_has_begun_then_it_counts_its_actuals_and_the_next_is_partial(winner):
    found, issued = ask(winner, over="week")
    begun, partial = found.query("id == 's1' and target == 'sales'").to_dict("records")
    so_far = FRAME.query("shop == 's1' and day >= '2023-06-05'")["sales"].sum()
    coming = issued.query("id == 's1' and target == 'sales'")
    assert (str(begun["start"]), begun["complete"]) == ("2023-06-05 00:00:00", True)
    for name in ("mean", "q0.9"):
        assert begun[name] == pytest.approx(so_far + coming[name].iloc[0])
    assert (str(partial["end"]), partial["complete"]) == ("2023-06-17 00:00:00", False)
    assert any("2023-06-12 to 2023-06-17" in note for note in found.attrs["notes"])


def test_when_a_member_has_no_forecast_then_its_totals_are_empty_and_say_so(winner):
    found, _ = ask(
        winner, FRAME.query("shop != 's1' or day < '2023-06-12'"), by=["total", "region"]
    )
    lacks = found["id"] != "region=north"
    assert found.loc[lacks, ["mean", "q0.5"]].isna().all(axis=None)
    assert found.loc[~lacks, "mean"].notna().all()
    assert found["lacking"].tolist() == lacks.astype(int).tolist()
    assert any("(s1) have no forecast" in note for note in found.attrs["notes"])


def test_when_newer_data_ends_a_series_and_adds_one_then_only_the_new_one_counts(winner):
    newer = shops(days=190, count=5, ahead=7).query("shop != 's1' or day < '2023-06-11'")
    found, issued = ask(winner, newer, by="total", over="horizon")
    live = issued.query("id != 's1' and target == 'sales'")
    assert live["id"].nunique() == 4
    assert found.loc[0, "mean"] == pytest.approx(live["mean"].sum())
    assert any("(s1) ended long before" in note for note in found.attrs["notes"])


def test_when_newer_data_leaves_a_series_out_then_it_is_not_counted_as_zero(winner):
    found, _ = ask(winner, FRAME.query("shop != 's1'"), by="region", over="horizon")
    assert found["mean"].isna().tolist() == (found["id"] == "region=south").tolist()
    assert any("(s1) are not in the newer data" in note for note in found.attrs["notes"])


def test_when_an_actual_of_the_begun_period_is_missing_then_the_total_is_not_complete(winner):
    newer = shops(days=162, count=4, ahead=7)
    newer = newer[(newer["shop"] != "s2") | (newer["day"] != "2023-06-12")]
    found, _ = ask(winner, newer, by="region", over="week")
    assert found.query("target == 'sales'")["complete"].tolist() == [False, False, True, False]


def test_when_a_folder_has_no_backtest_errors_then_the_holdouts_serve(winner):
    old = replace(winner.outcome, errors=pd.DataFrame(), levels=pd.DataFrame())
    old = replace(old, holdout=old.holdout.drop(columns="mean"))
    found, usual = (ask(w, over="horizon")[0] for w in (replace(winner, outcome=old), winner))
    widths = [(one["q0.9"] - one["q0.1"]).sum() for one in (found, usual)]
    assert widths[0] == pytest.approx(widths[1], rel=0.3)


def test_when_levels_are_scored_then_the_total_matches_the_holdout_added_up(winner):
    sums = winner.outcome.holdout.query("target == 'sales'").groupby("timestamp")[
        ["mean", "actual"]
    ]
    mean, actual = sums.sum().T.to_numpy()
    [found] = winner.outcome.levels.query("id == 'total' and target == 'sales'").to_dict("records")
    assert found["wape"] == pytest.approx(100 * np.abs(mean - actual).sum() / actual.sum())
    assert found["bias"] == pytest.approx(100 * (mean.sum() / actual.sum() - 1))


def test_when_a_run_is_reconciled_then_only_its_means_move(winner):
    plain = forecast(replace(winner, outcome=replace(winner.outcome, levels=pd.DataFrame()))).table
    outcome = replace(winner.outcome, levels=winner.outcome.levels.assign(weight=1.0))
    moved = reconciled(plain, outcome, winner.history, winner.saved.task)
    pd.testing.assert_frame_equal(moved.drop(columns="mean"), plain.drop(columns="mean"))
    assert not np.allclose(moved["mean"], plain["mean"])


def test_when_a_grouping_is_unknown_then_the_error_names_the_nearest(winner):
    with pytest.raises(LagwiseError, match="Did you mean 'region'"):
        ask(winner, by="regoin")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"totals": {"by": "regoin"}}, "regoin"),
        ({"totals": {"by": "weather"}}, "weather"),
        ({"totals": {"over": 8}}, "longer than the horizon"),
        ({"totals": {"over": "day"}}, "horizon, week"),
    ],
)
def test_when_totals_cannot_be_made_then_the_run_stops_before_any_fit(settings, message):
    with pytest.raises(LagwiseError, match=message):
        check_totals(*prepare(settings_for("ridge", **settings), FRAME))


def test_when_the_report_is_drawn_then_it_scores_each_level_and_leads_down_to_the_series(winner):
    page = BeautifulSoup((winner.folder.path / "report.html").read_text("utf-8"), "html.parser")
    pane = page.select_one("#totals .pane")
    levels = [row.td.text for row in pane.select("table.levels tbody tr")]
    assert levels == ["total", "region", "size", "region/size", "series"]
    total = winner.outcome.levels.iloc[0]
    shown = pane.select("table.levels tbody td")[2]
    gain = 1 - total["rmsse"] / total["seasonal_naive_rmsse"]
    assert float(shown["data-value"]) == pytest.approx(gain)
    series = pane.select(".tree div > span:first-child:-soup-contains('s1')")[-1]
    above = [one.summary.button.text for one in series.find_parents("details")]
    assert above == [r"region=south/size=a\/b", r"size=a\/b", "total"]
