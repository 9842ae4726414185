import numpy as np
import pandas as pd
import pytest

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.data import continued, read_panel

ROLES = {"time": "t", "id": "id", "target": "y", "past_covariates": "sky"}
TIMES = {
    "days": pd.date_range("2024-01-01", periods=40),
    "day first": pd.date_range("2024-01-01", periods=40).strftime("%d/%m/%Y"),
    "to a monday": pd.bdate_range(end="2024-03-04", periods=40),
    "fortnights": pd.date_range("2024-01-07", periods=40, freq="2W"),
    "mid-month": pd.date_range("2020-01-01", periods=40, freq="MS") + pd.Timedelta(days=14),
    "clock change": pd.date_range(end="2024-03-31 03:00", periods=40, freq="h", tz="Europe/Zurich"),
    "integers": np.arange(40) * 5 + 1000,
}


def table(times=TIMES["days"]):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"t": times}).merge(pd.DataFrame({"id": ["a", "b"]}), how="cross")
    sky, size = rng.choice(["sun", "fog"], 80), rows["id"].map({"a": 1.0, "b": 2.0})
    return rows.assign(y=rng.normal(size=80), sky=sky, size=size, price=rng.normal(size=80))


def after(old, new, **keys):
    run, filled = read_panel(DataSettings(**ROLES, **keys), old)
    return continued(read_panel(filled, new, like=run)[0], run, horizon=3)


def assert_same(found, rows, **keys):
    whole, _ = read_panel(DataSettings(**ROLES, **keys), rows)
    assert (found.ids, found.clock) == (whole.ids, whole.clock)
    for role in ("targets", "past", "future", "static"):
        assert getattr(found, role).columns == getattr(whole, role).columns
        np.testing.assert_array_equal(getattr(found, role).values, getattr(whole, role).values)


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize(("known", "first"), [(39, 39), (38, 38), (35, 20)])
def test_when_only_the_last_rows_are_given_then_the_panel_is_the_whole_files(times, known, first):
    rows, keys = table(TIMES[times]), {"static_covariates": "size"}
    found = after(rows[: 2 * known], rows[2 * first :].assign(size=np.nan), **keys)
    assert_same(found, rows, **keys)
    assert any("in front" in note for note in found.notes)


def test_when_one_local_hour_is_given_then_it_is_in_the_runs_zone():
    rows = table(TIMES["clock change"].tz_localize(None))
    assert_same(
        after(rows[:78], rows[78:], timezone="Europe/Zurich"), rows, timezone="Europe/Zurich"
    )


def test_when_a_file_ends_before_the_run_then_its_rows_win_and_nothing_later_is_seen():
    rows = table()
    revised = rows[30:50].assign(y=7.0)
    assert_same(after(rows, revised), pd.concat([rows[:30], revised]))


def test_when_a_series_has_only_rows_to_forecast_then_it_keeps_its_history():
    rows = table()
    rows.loc[(rows.index >= 70) & (rows["id"] == "b"), "y"] = np.nan
    keys = {"future_covariates": "price"}
    assert_same(after(rows[:70], rows[70:], **keys), rows, **keys)


def test_when_rows_are_missing_in_between_then_a_short_gap_is_named_and_a_long_one_refused():
    rows = table()
    found = after(rows[:72], rows[76:])
    assert_same(found, rows.drop(range(72, 76)))
    assert "2024-02-06 to 2024-02-07" in found.notes[-1]
    with pytest.raises(LagwiseError, match="Add the rows from 2024-01-31 on"):
        after(rows[:60], rows[76:])


@pytest.mark.parametrize(("times", "shift"), [("integers", 2), ("fortnights", pd.Timedelta("7D"))])
def test_when_times_are_off_the_runs_grid_then_they_are_refused(times, shift):
    rows = table(TIMES[times])
    with pytest.raises(LagwiseError, match="run's grid"):
        after(rows[:70], rows[70:].assign(t=rows["t"] + shift))


def test_when_labels_are_continued_then_they_keep_their_codes():
    rows, settings = table(), DataSettings(time="t", id="id", target="sky")
    run, filled = read_panel(settings, rows[:78], labels=True)
    found = continued(read_panel(filled, rows[78:], like=run)[0], run, horizon=3)
    labels = np.array(found.classes)[found.targets.values[..., 0].astype(int)]
    assert list(labels.T.ravel()) == list(rows["sky"])


def test_when_a_target_of_labels_is_read_as_amounts_then_the_classifier_is_named():
    with pytest.raises(LagwiseError, match="model=lgbm_classifier"):
        read_panel(DataSettings(time="t", id="id", target="sky"), table())
