"""The numbers behind the charts, recomputed by another route."""

import argparse
import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from report.outcomes import (
    KEY,
    large_panel,
    make_outcome,
    quarterly_panel,
    with_annotations,
    with_every_series_explained,
)

from lagwise.cli.compose import Request
from lagwise.core.clock import Clock
from lagwise.core.outcome import BASE
from lagwise.report.chart import ALL
from lagwise.report.sections import data, drivers, errors, events, forecast, provenance, search
from lagwise.report.view import View
from lagwise.report.waterfall import LEVEL


def shown(section, outcome, name, target=0):
    pane = section.build(View(outcome, target))
    return pane.charts[name].first_rows(pane.controls)


def test_when_errors_are_split_by_step_and_local_hour_then_they_match_pandas(hourly):
    rows = hourly.holdout
    for name, groups in {"step": rows["step"], "hour": rows["timestamp"].dt.hour}.items():
        drawn = shown(errors, hourly, name)
        for who, column in {"Winner": "point", "Seasonal naive": "seasonal_naive"}.items():
            expected = (rows[column] - rows["actual"]).abs().groupby(groups).mean()
            own = drawn[drawn["who"] == who].set_index("key")["error"]
            assert own.to_dict() == pytest.approx(expected.to_dict())


def test_when_there_are_two_targets_then_each_series_is_scored_on_its_own_target():
    outcome = quarterly_panel(targets=("a", "b"))
    rows = outcome.holdout[outcome.holdout["target"] == "b"]
    expected = ((rows["point"] - rows["actual"]).abs() / rows["scale"]).groupby(rows["id"]).mean()
    drawn = shown(errors, outcome, "series", target=1).set_index("id")["model"]
    assert drawn.to_dict() == pytest.approx(expected.to_dict())


def test_when_quantiles_are_checked_then_rows_with_no_actual_do_not_count(hourly):
    rows = hourly.holdout.dropna(subset="actual")
    assert len(rows) < len(hourly.holdout)
    below = [(rows["actual"] <= rows[name]).mean() for name in ("q0.1", "q0.5", "q0.9")]
    assert shown(errors, hourly, "calibration")["below"].tolist() == pytest.approx(below)


def test_when_one_series_is_explained_then_importance_is_the_mean_absolute_contribution(hourly):
    moves = hourly.shap[~hourly.shap["feature"].str.contains(f"{BASE}|{LEVEL}")]
    for name, by in {"drivers": "driver", "features": "feature", "columns": "source"}.items():
        sizes = moves.groupby([*KEY, by])["contribution"].sum().abs().groupby(by).mean()
        drawn = shown(drivers, hourly, name)
        assert drawn["name"].tolist() == sizes.nlargest(10).index.tolist()
        assert drawn["size"].tolist() == pytest.approx(sizes.nlargest(10).tolist())


def test_when_a_step_is_chosen_then_importance_covers_only_that_step(hourly):
    rows = drivers.build(View(hourly, 0)).charts["features"].rows
    drawn = rows[(rows["series"] == ALL) & (rows["steps"] == 2) & (rows["name"] == "temperature")]
    third = hourly.shap.query("step == 3 and feature == 'temperature'")
    assert drawn["size"].item() == pytest.approx(third["contribution"].abs().mean())


def test_when_one_series_is_a_thousand_times_larger_then_importance_is_unchanged():
    def grow(table, column):
        return table.assign(**{column: table[column] * np.where(table["id"] == "East", 1000, 1)})

    run = quarterly_panel()
    grown = replace(run, shap=grow(run.shap, "contribution"), holdout=grow(run.holdout, "scale"))
    pd.testing.assert_frame_equal(*(shown(drivers, one, "features") for one in (run, grown)))


def test_when_a_tiny_series_has_huge_contributions_then_it_does_not_swamp_the_ranking():
    run = large_panel(100, explained=200, features=6)
    odd = (run.shap["id"] == run.shap["id"][0]) & (run.shap["feature"] == "sales, 4 steps earlier")
    run = replace(run, shap=run.shap.assign(contribution=run.shap["contribution"].mask(odd, 1e9)))
    assert shown(drivers, run, "features")["name"].iloc[0] == "temperature"


def test_when_a_feature_grows_with_its_series_then_only_it_is_drawn_relative_to_size():
    run = large_panel(100, explained=200, features=6)
    assert shown(drivers, run, "dependence3")["value"].between(50, 150).all()
    heat = run.shap.query("feature == 'temperature'")["value"]
    assert shown(drivers, run, "dependence1")["value"].tolist() == heat.tolist()


def test_when_a_waterfall_is_drawn_then_its_bars_join_up_and_end_at_the_forecast(hourly):
    explained = hourly.holdout.merge(hourly.shap[KEY].drop_duplicates())
    worst = explained.loc[(explained["point"] - explained["actual"]).abs().idxmax(), "point"]
    points = {"miss": worst, "next": hourly.forecast["point"].iloc[0]}
    for name, point in (points | {f"{n}_features": p for n, p in points.items()}).items():
        bars = shown(drivers, hourly, name)
        assert bars["begin"].iloc[1:].tolist() == pytest.approx(bars["end"].iloc[:-1].tolist())
        assert bars["end"].iloc[-1] == pytest.approx(point)


def test_when_steps_start_at_five_then_the_first_is_labelled_so():
    controls = drivers.build(View(make_outcome(gap=4, horizon=3), 0)).controls
    options = {control.name: list(control.options.values()) for control in controls}
    assert options["steps"] == ["All steps", "t+5", "t+6", "t+7"]
    assert options["next"][0].endswith("(t+5)")


def test_when_the_clock_changes_then_forecasts_are_drawn_at_local_times():
    outcome = make_outcome(clock=Clock("2023-01-15T00:00:00+00:00", "h", "Europe/Berlin"))
    drawn = shown(forecast, outcome, "next").dropna(subset="point")
    local = outcome.forecast["timestamp"].dt.tz_localize(None)
    assert local.diff().max() == pd.Timedelta(hours=2)
    assert pd.to_datetime(drawn["time"], unit="ms").tolist() == local.tolist()
    assert drawn["point"].tolist() == outcome.forecast["point"].tolist()


def test_when_there_are_many_series_then_the_largest_and_the_worst_are_offered():
    outcome = large_panel(200, explained=20, features=4)
    rows = outcome.holdout
    spoiled = rows.assign(point=rows["point"].mask(rows["id"] == "store 77", 0))
    menu = forecast.build(View(replace(outcome, holdout=spoiled), 0)).controls[0].options
    assert next(iter(menu)) == np.nanmean(outcome.panel.targets.values[..., 0], axis=1).argmax()
    assert menu[77] == "store 77 (high error)"


def test_when_profiles_are_drawn_then_they_match_pandas(hourly):
    values = hourly.panel.targets.values[0, :, 0]
    times = pd.date_range("2023-01-01 01:00", periods=len(values), freq="h", tz="Europe/Berlin")
    expected = pd.Series(values).groupby(times.strftime("%a")).mean()
    drawn = shown(data, hourly, "weekday").set_index("label")["mean"]
    assert drawn.to_dict() == pytest.approx(expected.to_dict())


def test_when_a_series_starts_late_then_that_is_not_a_gap():
    assert data.build(View(quarterly_panel(), 0)).facts["missing"] == 2


@pytest.mark.parametrize(
    ("rate", "ends"), [(0.0101, ["bottom"]), (0.29, ["top"]), (0.02, []), (np.nan, [])]
)
def test_when_the_winner_is_at_the_end_of_a_log_range_then_there_is_a_hint(hourly, rate, ends):
    hints = edge_hints(hourly, np.linspace(rate, 0.05, len(hourly.trials)))
    assert [hint.split("at the ")[1].split()[0] for hint in hints] == ends


def edge_hints(outcome, rates, members=1):
    columns = {"model.params.learning_rate": rates, "model.params.num_leaves": 40}
    trials = outcome.trials.assign(**columns)
    weights = dict.fromkeys(trials["trial"][:members], 1 / members)
    summary = outcome.summary.model_copy(
        update={"winner": outcome.summary.winner.model_copy(update={"weights": weights})}
    )
    return search.edge_hints(replace(outcome, trials=trials, summary=summary))


def test_when_a_blend_is_split_or_scores_show_no_trend_then_there_is_no_hint(hourly):
    rates = np.linspace(0.0101, 0.05, len(hourly.trials))
    rates[1] = 0.29
    assert edge_hints(hourly, np.r_[0.0101, 0.0102, rates[2:]], members=2)
    assert not edge_hints(hourly, rates, members=2)
    assert not edge_hints(hourly, np.r_[rates[0], rates[:0:-1]])


def test_when_the_folds_are_drawn_then_the_holdout_covers_its_saved_times():
    outcome = make_outcome(gap=4)
    last = shown(search, outcome, "folds").iloc[-1]
    times = outcome.holdout["timestamp"]
    assert [last["first"], last["last"]] == [
        f"{t:%Y-%m-%d %H:%M}" for t in (times.min(), times.max())
    ]


@pytest.mark.parametrize(
    ("words", "portable"),
    [
        (['data.path="my, file.csv"', 'data.target=["T [°C]","1.50"]', "data.id=it's"], True),
        ([r"data.path=C:\new\R&D.csv", "data.date_format=%d/%m/%Y", "data.id=007"], True),
        (['model.lags_past_covariates={"it\'s: a":[-1]}', "model.params.reg_alpha=1e-5"], True),
        (['data.target=["${x}","a\\"b"]', r"data.path=\\host\a.csv"], False),
    ],
)
def test_when_the_shown_command_is_typed_then_it_gives_the_same_settings(hourly, words, portable):
    words = [
        *("model=lgbm", "search=refine", "search.trials=16", "horizon=7", "metric=rmse", *words),
        *("model.lags={choices:[[-7,-14],[-7]]}", "model.params.num_leaves=20", "backtest.gap=2"),
    ]
    arguments = argparse.Namespace(
        words=words, config_dir=None, config_path=None, config_name=None, multirun=False
    )
    settings = Request.from_arguments(arguments).settings()
    typed = provenance.build(View(replace(hourly, settings=settings), 0)).facts["command"]
    arguments.words = shlex.split(typed)[1:]
    assert Request.from_arguments(arguments).settings() == settings
    # cmd.exe knows only double quotes, and no way that bash shares to continue a line.
    by_cmd = [word.strip('"') for word in re.findall(r'"[^"]*"|[^ ]+', typed)]
    assert (by_cmd[1:] == arguments.words) == portable


def test_when_most_actuals_are_zero_then_a_zero_quantile_counts_as_calibrated(hourly):
    rows = hourly.holdout.assign(actual=np.arange(192) % 4 // 3 * 5.0, **{"q0.1": 0.0, "q0.5": 0.0})
    drawn = shown(errors, replace(hourly, holdout=rows), "calibration")
    assert drawn["below"].tolist() == [0.1, 0.5, 1.0]


def test_when_the_largest_series_has_ended_then_the_page_opens_on_another():
    run = quarterly_panel()
    largest, second, *_ = forecast.build(View(run, 0)).controls[0].options
    rows = run.holdout
    rows = rows.assign(actual=rows["actual"].mask(rows["id"] == run.panel.ids[largest]))
    first, *_, last = forecast.build(View(replace(run, holdout=rows), 0)).controls[0].options
    assert (first, last) == (second, largest)


def test_when_drivers_are_stacked_then_each_series_adds_up_to_its_forecast():
    run = with_every_series_explained(quarterly_panel())
    terms = run.forecast_shap
    many = terms.assign(driver=terms["driver"].mask(terms["lag"] > 0, terms["feature"]))
    rows = forecast.build(View(replace(run, forecast_shap=many), 0)).charts["horizon"].rows
    assert rows.filter(regex=r"^d\d").shape[1] == 7
    stacked = rows.filter(regex=r"^(d\d|level)").sum(axis=1)
    assert stacked.tolist() == pytest.approx(run.forecast["point"].tolist())


def test_when_values_are_annotated_then_only_their_series_and_times_are_marked():
    run = with_annotations(large_panel(3, explained=5, features=4))
    rows = forecast.build(View(run, 0)).charts["next"].rows.dropna(subset="mark")
    expected = {
        (series, f"{day:%Y-%m-%d}", row.name)
        for row in run.annotations.itertuples()
        for series, name in enumerate(run.panel.ids)
        for day in pd.date_range(row.start, row.end)
        if pd.isna(row.id) or row.id == name
    }
    assert set(zip(rows["series"], rows["when"], rows["mark"], strict=True)) == expected
    fair, strike = events.build(View(run, 0)).facts["events"]
    assert (fair["effect"], fair["seen"], fair["series"]) == (120, 2, 3)
    assert fair["next"] == run.forecast["timestamp"][2] and strike["next"] is None


def test_when_series_go_wrong_in_different_ways_then_each_is_listed_with_its_reason():
    run = with_annotations(large_panel(6, explained=5, features=4))
    past, coming = run.holdout, run.forecast
    past = past.assign(point=past["point"].mask(past["id"] == "store 1", 0))
    past["q0.9"] = past["q0.9"].mask(past["id"] == "store 2", 0)
    coming = coming.assign(point=coming["q0.1"].mask(coming["id"] == "store 3", 1e9))
    listed = forecast.build(View(replace(run, holdout=past, forecast=coming), 0)).facts["attention"]
    reasons = {1: "as much error", 2: "band held only 0%", 3: "well above", 5: "was repaired"}
    assert listed.keys() == reasons.keys()
    assert all(reason in listed[series][0] for series, reason in reasons.items())
