import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from event_panels import days, noisy, on, panel_of

from lagwise.core.forecasts import Contributions, Forecasts, Origins, Picks, Task, Training
from lagwise.core.history import History, read
from lagwise.core.settings.model import ModelConfig
from lagwise.evaluation.tables import annotation_table
from lagwise.models.layers.events import EventLayer
from lagwise.models.protocol import Forecaster

TASK = Task(14, 0, (0.1, 0.5, 0.9), "mae", 0)
DATES, USUAL = days("2021-09-01", "2025-01-02")
ORIGIN = len(DATES) - 14
SALE = np.isin(np.arange(len(DATES)), [95, 301, 702, ORIGIN + 9])
TRUTH = USUAL * (1 + on(DATES, 12, 24) - on(DATES, 12, 25) + 2 * SALE)
EVE, FEAST, SALE_DAY = 4, 5, 9


class SameWeekday(Forecaster):
    """The mean of the last four such weekdays, with a band of 5%."""

    def fit(self, history, training):
        self.saw = history
        return self

    def predict(self, history, origins, bands):
        back = (np.arange(14) % 7)[:, None] - 7 * np.arange(1, 5)
        past = read(
            history.panel.targets.values, origins.series, origins.at[:, None] + back.ravel()
        )
        point = np.nanmean(past.reshape(len(origins), 14, 4, 1), axis=2)
        return Forecasts(point, point[..., None] * np.array([-0.05, 0, 0.05])[: 3 * bands])

    def explain(self, history, picks):
        point = self.predict(history, picks.origins, False).point
        return Contributions.of_amounts(
            "level", "y", "level", point[np.arange(len(picks)), picks.steps, 0]
        )

    def explain_offset(self, history, picks, level):
        return Contributions.mixed([0.05 * (level - 1)], [self.explain(history, picks)])

    def state(self):
        return {}

    def restore(self, state, panel, trusted):
        return self


def layer(holidays=None):
    return EventLayer(SameWeekday(ModelConfig(family="lgbm", holidays=holidays), TASK))


def fitted(history, holidays=None, cutoff=ORIGIN):
    return layer(holidays).fit(history, Training(np.array([0]), np.array([cutoff])))


def at(position, series=0):
    return Origins(np.array([series]), np.array([position]))


@pytest.fixture(scope="module")
def history():
    return History(panel_of(DATES, noisy(TRUTH), flag=SALE))


def test_when_events_recur_then_the_model_sees_none_and_the_forecast_has_them(history):
    model = fitted(history)
    seen = model.inner.saw.panel.targets.values[0, :, 0]
    assert np.isnan(seen).tolist() == on(DATES, 12, 25).tolist()
    assert np.nanmax(np.abs(seen / USUAL - 1)) < 0.15
    made = model.predict(history, at(ORIGIN), True)
    np.testing.assert_allclose(made.point[0, :, 0], TRUTH[ORIGIN:], rtol=0.08, atol=0.5)
    assert made.offsets[0, EVE, 0, 2] > 0.07 * made.point[0, EVE, 0]
    assert made.offsets[0, 0, 0, 2] == pytest.approx(0.05 * made.point[0, 0, 0])


def test_when_explained_then_each_event_is_a_term_and_the_terms_add_up(history):
    model, steps = fitted(history), np.arange(14)
    picks = Picks(at(ORIGIN)[0 * steps], steps, 0 * steps)
    made, table = model.predict(history, at(ORIGIN), True), model.explain(history, picks).table
    np.testing.assert_allclose(table.groupby("pick")["contribution"].sum(), made.point.ravel())
    own = table[table["feature"] != "level"].sort_values("pick")
    assert own[["pick", "feature", "source", "driver"]].to_numpy().tolist() == [
        [EVE, "24 December", "events", "events"],
        [FEAST, "25 December", "events", "events"],
        [SALE_DAY, "sale", "sale", "sale"],
    ]
    offsets = model.explain_offset(history, picks, 2).table.groupby("pick")["contribution"].sum()
    np.testing.assert_allclose(offsets, made.offsets[0, :, 0, 2], atol=1e-9)


@pytest.mark.parametrize("change", [np.nan, -999, 1e6 + 0.5])
def test_when_values_from_the_cutoff_or_the_origin_on_change_then_nothing_does(history, change):
    def spoiled(start):
        values = history.panel.targets.values.copy()
        values[:, start:] = change
        return History(history.panel.with_targets(values))

    model = fitted(history, "US", ORIGIN - 30)
    assert fitted(spoiled(ORIGIN - 30), "US", ORIGIN - 30).state() == model.state()
    made, again = (model.predict(one, at(ORIGIN), True) for one in (history, spoiled(ORIGIN)))
    np.testing.assert_array_equal(made.point, again.point)
    np.testing.assert_array_equal(made.offsets, again.offsets)
    listed, again = (model.annotate(one, at(ORIGIN)).table for one in (history, spoiled(ORIGIN)))
    pd.testing.assert_frame_equal(listed, again)


def test_when_restored_for_data_that_begins_later_then_ids_match_and_new_series_borrow(history):
    model, values = fitted(history), history.panel.targets.values[0, -100:, 0]
    newer = replace(
        panel_of(DATES[-100:], [3 * values, values], flag=SALE[-100:]), ids=("new", "s0")
    )
    again = layer().restore(json.loads(json.dumps(model.state())), newer, ())
    expected = model.predict(history, at(ORIGIN), False).point
    for series, size in enumerate([3, 1]):
        made = again.predict(History(newer), at(86, series), False).point
        np.testing.assert_allclose(made, size * expected, rtol=0.01, atol=0.1)


def test_when_two_candidates_share_a_fold_then_they_share_the_work(history):
    assert fitted(history).inner.saw is fitted(history).inner.saw


def test_when_annotated_then_past_and_coming_events_have_their_effects(history):
    notes = fitted(history).annotate(history, at(ORIGIN))
    table = annotation_table(history.panel, notes)
    feasts = table[table["name"] == "25 December"]
    assert list(feasts["start"]) == list(DATES[on(DATES, 12, 25)])
    np.testing.assert_allclose(feasts["effect"], -USUAL[on(DATES, 12, 25)], rtol=0.1)
    assert not notes.warnings


def test_when_a_coming_label_or_holiday_was_never_seen_then_a_warning_names_it():
    flag = np.where(SALE[-120:], 1, 0)
    short = History(panel_of(DATES[-120:], noisy(USUAL[-120:]), flag, ("none", "strike")))
    (warning,) = fitted(short, "NL", 106).annotate(short, at(106)).warnings
    assert "strike (sale) (2024-12-29)" in warning and "Christmas Day (2024-12-25)" in warning
