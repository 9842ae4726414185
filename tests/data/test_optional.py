import numpy as np
import pandas as pd
import pytest

from lagwise.core.errors import LagwiseError
from lagwise.core.panel import NamedPeriod
from lagwise.core.settings.data import DataSettings
from lagwise.data import continued, read_panel
from lagwise.store import panel_file
from lagwise.store.identity import changed_data, fingerprint

ROLES = {"id": "store", "target": "sales"}
OPTIONAL = {"closed": "shut", "ignore": "out", "benchmark": "plan", "weight": "size"}


@pytest.fixture
def shops(sales):
    return sales.assign(
        shut=np.where(sales.date.dt.dayofweek == 6, "x", ""),
        out=np.where(sales.date == "2024-01-10", "Yes", "no"),
        plan=np.arange(80.0),
        size=np.repeat([3, 1], 40),
        region=np.repeat(["NA", "CH"], 40),
    )


def test_when_optional_columns_are_named_then_they_are_stored_and_no_features(read, shops):
    panel = read(shops, bounds=[0, None], **ROLES, **OPTIONAL)
    assert np.flatnonzero(panel.excluded[0]).tolist() == [6, 9, 13, 20, 27, 34]
    assert panel.targets.values.ravel().tolist() == shops.sales.tolist()
    assert panel.benchmark.values.ravel().tolist() == shops.plan.tolist()
    assert (panel.attribute("Size"), panel.bounds) == ([3, 1], (0, None))
    assert len(panel.past) + len(panel.future) + len(panel.static) == 0


def test_when_flagged_rows_end_a_series_then_its_origin_stays(read, shops):
    shops.loc[38:39, ["sales", "out"]] = [np.nan, "1"]
    assert read(shops, **ROLES, ignore="out").end.tolist() == [40, 40]
    assert read(shops, **ROLES, closed="out").end.tolist() == [40, 40]
    shops.loc[78:, "sales"] = np.nan
    assert read(shops, **ROLES, closed="out").end.tolist() == [38, 38]


def test_when_resampled_then_all_rows_close_a_step_and_any_spoils_it(read, shops):
    shops.loc[14:20, "shut"] = "1"
    panel = read(shops, freq="W", aggregate="sum", **ROLES, **OPTIONAL)
    assert np.flatnonzero(panel.closed.values[0] == 1).tolist() == [2]
    assert np.flatnonzero(panel.ignored.values[0] == 1).tolist() == [1]
    assert panel.benchmark.values[0, 0, 0] == sum(range(7))


@pytest.mark.parametrize("since", ["2024-01-01", "2024-01-08", "2024-02-01"])
def test_when_newer_data_omits_optional_columns_then_the_runs_hold(shops, since):
    settings = DataSettings(bounds=(0, 9), **ROLES, **OPTIONAL)
    run, used = read_panel(settings, shops[shops.date < "2024-02-01"], attributes=["region", "US"])
    newer = shops[shops.date >= since][["date", "store", "sales", "shut"]]
    panel = continued(read_panel(used, newer, like=run)[0], run, 7)
    assert np.flatnonzero(panel.excluded[1]).tolist() == [6, 9, 13, 20, 27, 34]
    assert panel.benchmark.values[0, :31, 0].tolist() == list(range(31))
    assert panel.attribute("region") == ["NA", "CH"]
    assert (panel.attribute(panel.weight), panel.bounds) == ([3, 1], (0, 9))


def test_when_a_calendar_names_places_then_it_is_saved_with_their_series(read, shops, tmp_path):
    path = tmp_path / "days.csv"
    path.write_text("start,end,name,region\n2024-01-05,,Fair,ch\n2024-01-05,2024-01-07,Sale,\n")
    panel = read(shops, calendar_path=str(path), bounds=[0, None], **ROLES, **OPTIONAL)
    assert panel.calendar == (
        NamedPeriod("Fair", "2024-01-05", "2024-01-05", ("Zürich",)),
        NamedPeriod("Sale", "2024-01-05", "2024-01-07"),
    )
    panel_file.write_panel(panel, tmp_path / "panel.npz")
    saved = panel_file.read_panel(tmp_path / "panel.npz")
    assert (fingerprint(saved), changed_data(saved, panel)) == (fingerprint(panel), [])


def test_when_ids_have_parts_then_each_is_an_attribute_outside_the_fingerprint(read, shops):
    panel = read(shops, id=["region", "store"], target="sales")
    assert panel.attribute("region") == ["CH", "NA"]
    parts = ("ids", "clock", "targets", "past", "future", "static", "seasons")
    plain = type(panel)(*(getattr(panel, part) for part in parts))
    assert (fingerprint(plain), changed_data(plain, panel)) == (fingerprint(panel), [])


def test_when_several_files_are_given_then_each_joins_by_its_own_columns(read, sales, tmp_path):
    days = pd.date_range("2024-01-01", periods=45)
    files = {
        "weather": pd.DataFrame({"date": days, "heat": np.arange(45)}),
        "prices": sales[["date", "store"]].assign(price=np.arange(80) % 7),
        "stores": pd.DataFrame({"store": ["Zürich", "Genève"], "area": [5, 8], "size": [1, 2]}),
    }
    for name, frame in files.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    paths = [str(tmp_path / f"{name}.csv") for name in files]
    known = {"future_covariates": ["heat", "price"], "static_covariates": "area", "weight": "size"}
    panel = read(sales, covariates_path=paths, **known, **ROLES)
    assert panel.future.values[1, :, 0].tolist() == list(range(45))
    assert panel.future.values[:, :40, 1].ravel().tolist() == files["prices"].price.tolist()
    assert (panel.attribute("area"), panel.attribute("size")) == ([8, 5], [2, 1])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"closed": "region"}, "not flags"),
        ({"weight": "plan"}, "'plan'.*changes within series"),
        ({"benchmark": "plan", "future_covariates": "plan"}, "Give it one role"),
        ({"bounds": [5, 1]}, "low bound must be below"),
    ],
)
def test_when_an_optional_setting_is_unusable_then_it_is_refused(shops, keys, message):
    with pytest.raises(LagwiseError, match=message):
        read_panel(DataSettings.checked(ROLES | keys), shops)


def test_when_a_file_lists_only_closures_then_no_coarser_step_is_closed(read, shops, tmp_path):
    path = str(tmp_path / "closures.csv")
    shops.loc[shops.shut == "x", ["date", "store", "shut"]].to_csv(path, index=False)
    keys = {"covariates_path": path, "closed": "shut", **ROLES}
    closed = read(shops.drop(columns="shut"), **keys).closed.values
    assert np.flatnonzero(closed[0] == 1).tolist() == [6, 13, 20, 27, 34]
    with pytest.raises(LagwiseError, match="lists only closures"):
        read(shops.drop(columns="shut"), freq="W", **keys)
