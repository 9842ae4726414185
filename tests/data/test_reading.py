from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from lagwise.core.errors import LagwiseError

ROLES = {"time": "date", "id": "store", "target": "sales"}


def test_when_nothing_is_given_then_the_demo_has_a_week_of_drivers_ahead(read):
    panel = read(None)
    assert "synthetic" in panel.source
    assert panel.future.names == ("temperature", "holiday")
    assert np.isfinite(panel.future.values[0, panel.end[0] :]).all(axis=1).sum() >= 168


def test_when_a_path_is_given_then_nothing_of_the_demo_remains(read, sales):
    panel = read(sales.to_csv(index=False), dataset="demo")
    assert (panel.targets.names, panel.future.names, panel.source) == (("sales",), (), "data.csv")


def test_when_zurich_is_a_local_file_then_it_is_trimmed_and_hourly(read):
    overlay = Path(__file__).parents[2] / "experiments/zurich.yaml"
    keys = yaml.safe_load(overlay.read_text(encoding="utf-8"))["data"]
    times = pd.date_range("2016-12-30", "2017-01-09 23:45", freq="15min", name="Timestamp")
    names = ["Value_NE5", "Value_NE7", *keys["future_covariates"]]
    table = pd.DataFrame(np.random.default_rng(0).random((len(times), 5)), times, names)
    panel = read(table.to_csv(), **keys)
    assert (panel.clock.first, panel.clock.freq) == ("2017-01-01T00:00:00", "h")
    expected = table.loc["2017":, "Value_NE5"].to_numpy().reshape(-1, 4).mean(axis=1)
    np.testing.assert_allclose(panel.targets.values.ravel(), expected)


def test_when_ids_look_like_numbers_or_gaps_then_they_stay_text(read):
    rows = [f"{t},{name},1" for name in ("007", "7", "7.0", "NA") for t in (1, 2)]
    assert read("\n".join(["t,id,y", *rows]), id="id").ids == ("007", "7", "7.0", "NA")


def test_when_id_columns_hold_the_separator_then_series_stay_apart(read):
    panel = read("t,a,b,y\n1,x/y,z,1\n2,x/y,z,1\n1,x,y/z,2\n2,x,y/z,2\n", id=["a", "b"])
    assert panel.ids == (r"x/y\/z", r"x\/y/z")


def test_when_spans_differ_then_none_is_cut_and_an_empty_series_is_named(read):
    panel = read("t,id,y\n1,a,0\n2,a,0\n4,a,0\n3,b,1e12\n1,c,\n", id="id")
    assert (panel.start.tolist(), panel.end.tolist()) == ([0, 2], [4, 3])
    np.testing.assert_array_equal(panel.targets.values[0, :, 0], [0, 0, np.nan, 0])
    assert any("no forecast: 'c'" in note for note in panel.notes)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "sale"}, "no column 'sale'. Did you mean 'sales'"),
        ({"past_covariates": "sales"}, "both data.target and data.past_covariates"),
        ({"static_covariates": "size"}, "'size'.*changes within series 'Zürich': '9' on row 80"),
        ({"past_covariates": "price"}, "'call' on row 1.*data.categorical"),
        ({"past_covariates": "blank"}, "'blank' has no values"),
    ],
)
def test_when_a_role_does_not_suit_a_column_then_it_is_named(read, sales, keys, message):
    table = sales.assign(size=[5] * 79 + [9], price=["call"] + ["2.5"] * 79, blank=np.nan)
    with pytest.raises(LagwiseError, match=message):
        read(table, **ROLES | keys)


def test_when_later_rows_bring_new_categories_then_earlier_codes_stay(read, sales):
    table = sales.assign(sky=np.tile(["sun"] * 10 + ["rain"] * 10 + ["fog"] * 20, 2))
    panel = read(table.sample(frac=1, random_state=0), **ROLES, future_covariates="sky")
    assert panel.future.columns[0].labels == ("sun", "rain", "fog")
    assert panel.future.values[0, [0, 10, 20], 0].tolist() == [0, 1, 2]


def test_when_reading_like_a_saved_panel_then_columns_and_codes_are_kept(read, sales):
    table = sales.assign(sky=np.tile(["sun"] * 20 + ["rain"] * 20, 2), price=2.0)
    saved = read(table, **ROLES, future_covariates=["sky", "price"])
    newer = table[37:40].assign(sky=["fog", "rain", "sun"]).rename(columns=str.upper)
    panel = read(newer, like=saved, **ROLES, future_covariates=["price", "sky"])
    assert (panel.future.names, panel.seasons) == (("sky", "price"), (7,))
    assert panel.future.values[0].tolist() == [[2, 2], [1, 2], [0, 2]]
    with pytest.raises(LagwiseError, match="trained with"):
        read(newer, like=saved, **ROLES, future_covariates="sky")


@pytest.mark.parametrize("freq", ["h", "W"])
def test_when_newer_data_has_another_step_then_it_is_refused(read, sales, freq):
    newer = sales[:40].assign(date=pd.date_range("2024-03-01", periods=40, freq=freq))
    with pytest.raises(LagwiseError, match=r"steps of D|data\.freq=D is finer"):
        read(newer, like=read(sales), **ROLES)


def test_when_covariates_are_in_a_second_file_then_they_join_and_extend(read, sales, tmp_path):
    days = pd.date_range("2023-12-30", periods=49)
    splits = pd.DataFrame({"day": days, "price": np.arange(49.0) - 2})
    by_store = pd.concat([splits.assign(store="Zürich"), splits.assign(store="Bern", price=-1)])
    keys = {**ROLES, "future_covariates": "price", "covariates_path": str(tmp_path / "plan.csv")}
    for second, geneva in ((splits, np.arange(47)), (by_store, np.full(47, np.nan))):
        second.to_csv(tmp_path / "plan.csv", index=False)
        panel = read(sales, **keys)
        np.testing.assert_array_equal(panel.future.values[..., 0], [geneva, np.arange(47)])
        assert panel.end.tolist() == [40, 40]


def test_when_the_second_file_has_no_time_then_it_gives_static_columns(read, sales, tmp_path):
    (tmp_path / "stores.csv").write_text("store,area\nZürich,9\nGenève,4\n", encoding="utf-8")
    path = str(tmp_path / "stores.csv")
    panel = read(sales, **ROLES, static_covariates="area", covariates_path=path)
    assert panel.static.values.tolist() == [[4], [9]]


def test_when_a_daily_file_joins_hours_then_only_future_covariates_may_use_it(read, tmp_path):
    (tmp_path / "days.csv").write_text("time,open\n2024-01-01,0\n2024-01-02,1\n")
    hours = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=30, freq="h"), "y": 1})
    path = str(tmp_path / "days.csv")
    panel = read(hours, future_covariates="open", covariates_path=path)
    assert panel.future.values.ravel().tolist() == [0] * 24 + [1] * 24
    with pytest.raises(LagwiseError, match="is daily"):
        read(hours, past_covariates="open", covariates_path=path)


DISGUISES = {
    "copy": lambda y, other: y,
    "other unit, rounded": lambda y, other: (y / 3.6).round(2),
    "monotone": lambda y, other: -np.sqrt(y + 100),
    "part of a sum": lambda y, other: y - other,
    "product": lambda y, other: y * other,
    "scaled by series": lambda y, other: y * np.repeat([2, 7], 40),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_when_a_future_covariate_is_the_target_in_disguise_then_refused(read, sales, disguise):
    other = np.random.default_rng(1).uniform(50, 400, 80)
    table = sales.assign(x=DISGUISES[disguise](sales["sales"], other), other=other)
    keys = {**ROLES, "future_covariates": ["x", "other"]}
    with pytest.raises(LagwiseError, match="'sales' can be computed exactly from 'x'"):
        read(table, **keys)
    assert read(table, **keys, known_ahead="x").future.names == ("x", "other")


def test_when_a_predictor_is_good_but_honest_then_it_is_accepted(read, sales):
    noise = np.random.default_rng(1).normal(1, 0.01, 80)
    forecast = sales.assign(x=sales["sales"] * noise)
    counter = sales.assign(
        x=np.tile(np.arange(40), 2), sales=np.tile(sales["sales"][:40].cumsum(), 2)
    )
    for table in (forecast, counter):
        assert read(table, **ROLES, future_covariates="x").future.names == ("x",)


def test_when_the_grid_would_be_huge_then_it_is_refused_before_it_is_made(read):
    starts = np.arange(2_000) * 500
    table = pd.DataFrame({"t": np.r_[starts, starts + 1], "id": np.r_[starts, starts], "y": 1})
    with pytest.raises(LagwiseError, match=r"2,000 series x 999,502 steps.*limit"):
        read(table, id="id")


def test_when_labels_differ_only_in_case_then_they_are_one_unless_declared(read):
    text = "t,y,sky\n1,1,SUN\n2,2,sun\n3,3,sun\n4,4,NA\n"
    assert read(text, future_covariates="sky").future.columns[0].labels == ("sun",)
    declared = read(text, future_covariates="sky", categorical="sky")
    assert declared.future.columns[0].labels == ("SUN", "sun", "NA")
