import numpy as np
import pandas as pd
import pytest

from lagwise.data import continued

EVENTS = np.random.default_rng(0).random(120) < 0.2
EVENTS[-5:] = [False, True, False, False, False]


def table(cells, name="x"):
    sales = np.append(np.random.default_rng(1).normal(100, 5, 115), [np.nan] * 5)
    return pd.DataFrame({"date": pd.date_range("2024-01-01", periods=120), "y": sales, name: cells})


def shown(panel):
    return [panel.future.columns[0].shown(value) for value in panel.future.values[0, :, 0]]


@pytest.mark.parametrize(
    ("cells", "values", "ordinary"),
    [
        (["leaflet"], ["leaflet"], "(none)"),
        (["tv", "radio"], ["tv", "radio"], "(none)"),
        (["yes"], [1], 0),
        (["10%", "25%"], [10, 25], 0),
    ],
)
def test_when_a_column_is_sparse_then_a_blank_is_no_event(read, cells, values, ordinary):
    frame = table(np.where(EVENTS, np.resize(cells, 120), ""))
    run = read(frame.to_csv(index=False), future_covariates="x")
    assert shown(run) == [values[i % len(values)] if EVENTS[i] else ordinary for i in range(120)]
    newer = read(frame.tail(3).to_csv(index=False), like=run, target="y", future_covariates="x")
    assert shown(newer) == [ordinary] * 3
    assert shown(continued(newer, run, 5)) == shown(run)


@pytest.mark.parametrize(
    "cells",
    [
        np.where(EVENTS, np.random.default_rng(2).uniform(5, 25, 120), np.nan),
        np.where(np.arange(120) % 7, np.nan, np.arange(120) % 8 + 1),
        np.where(np.arange(120) < 80, np.nan, np.arange(120) % 3 + 5),
        np.where(np.arange(120) < 115, 9.99, np.nan),
        np.where(np.arange(120) < 112, EVENTS, np.nan),
    ],
    ids=["readings", "weekly readings", "late start", "unplanned price", "flag with zeros"],
)
def test_when_blanks_may_be_unknown_values_then_they_stay_missing(read, cells):
    panel = read(table(cells), target="y", future_covariates="x")
    np.testing.assert_array_equal(panel.future.values.ravel(), cells)


def test_when_a_sparse_amount_is_resampled_then_ordinary_days_count_in_its_mean(read):
    frame = table(np.where(EVENTS, 7.0, np.nan), "discount")
    panel = read(frame, target="y", future_covariates="discount", freq="W")
    expected = EVENTS[:119].reshape(17, 7).sum(axis=1)
    np.testing.assert_allclose(panel.future.values.ravel()[:17], expected)


def test_when_a_joined_file_lists_only_events_then_other_steps_have_none(read, tmp_path):
    frame, path = table("leaflet"), str(tmp_path / "events.csv")
    frame.loc[EVENTS, ["date", "x"]].to_csv(path, index=False)
    panel = read(frame[["date", "y"]], covariates_path=path, future_covariates="x")
    assert shown(panel) == np.where(EVENTS, "leaflet", "(none)").tolist()
