"""Each feature spec against pandas, on one origin of made-up data."""

import numpy as np
import pandas as pd
import pytest
from forecasts import job_for, shops
from labels import class_job, states
from sklearn.linear_model import LinearRegression

from lagwise.core.settings.model import ModelConfig
from lagwise.features import covariates, defaults, labels, lags
from lagwise.features.inputs import Inputs, lay_out
from lagwise.features.response import WindowRegression
from lagwise.features.rows import FeatureRows
from lagwise.features.scaling import ScalingSpec
from lagwise.features.seasonal import Seasonal
from lagwise.features.spec import FeatureSpec, FeatureTable

FRAME, AT, STEP = shops(100, 1), 80, 2  # the origin, and the step from it
Y, PRICE, VISITS = FRAME.sales[:AT], FRAME.price, FRAME.visits[:AT]
CHANGES, SAME = Y[-28:].diff().dropna(), Y[AT + STEP - 7 : AT - 29 : -7]
FADED = np.average(SAME, weights=0.75 ** np.arange(4))
ROLES = {"past_covariates": "visits", "future_covariates": "price", "static_covariates": "region"}


def columns(spec, job=None, scaler=None, **model):
    job = job or job_for(FRAME, data=ROLES)
    model = {
        "lags": 28,
        "lags_past_covariates": 8,
        "lags_future_covariates": {"past": 28, "future": 1},
    } | model
    config = ModelConfig(family="lgbm", output_chunk_length=4, encoders=("dayofweek",), **model)
    layout, at = lay_out(config, job.panel), np.array([AT])
    lagged = Inputs(job.history, config, layout, 4).rows(np.array([0]), at, at, at)
    rows = FeatureRows(
        layout, scaler or ScalingSpec(pooled=True), lagged, np.array([0]), np.array([STEP])
    )
    table = FeatureTable.build([defaults.restored(spec.saved())], rows)
    return table.values[0]


def midpoints(values, *levels):
    return [values.quantile(level, interpolation="midpoint") for level in levels]


def momentum():
    surprises = CHANGES - CHANGES.mean()
    persistence = (surprises * surprises.shift()).mean() / CHANGES.var(ddof=0)
    evidence = CHANGES.mean() ** 2 * len(CHANGES) / CHANGES.var(ddof=0)
    drift = 3 * CHANGES.mean() * evidence / (evidence + 3)
    echo = surprises.iloc[-1] * sum(persistence**k for k in (1, 2, 3))
    return [
        3 * CHANGES[-12:].median(),
        3 * CHANGES.median(),
        drift,
        persistence,
        Y[AT - 1] + drift + echo,
    ]


def seasonal():
    low, median, high = midpoints(SAME, 0.1, 0.5, 0.9)
    found = [*SAME[:2], FADED, median, low, high, (SAME - median).abs().mean()]
    for n in (1, 7):
        earlier = Y[-28:].rolling(n).mean()[AT - 8 - (AT - 28) :: -7].dropna()
        gap = Y[-n:].mean() - np.average(earlier, weights=0.75 ** np.arange(len(earlier)))
        found += [gap, FADED + gap]
    return found


def future():
    now, value, same = AT + STEP, PRICE[AT + STEP], PRICE[AT + STEP - 7 : AT - 29 : -7]
    recent = PRICE[AT - 7 : AT].mean()
    return [
        *PRICE[now - 2 : now + 1],
        *(PRICE.rolling(n).mean()[now] for n in (2, 7, 21)),
        PRICE[now : now + 2].mean(),
        PRICE.diff()[now],
        recent,
        value - recent,
        value - PRICE[AT - 1],
        value - PRICE[AT : AT + 4].mean(),
        value - same.iloc[0],
        value - np.average(same, weights=0.75 ** np.arange(4)),
    ]


def past():
    last, change = VISITS[AT - 1], VISITS[-8:].diff().abs().mean()
    aligned = [VISITS.get(AT + STEP - lag, np.nan) for lag in range(8, 0, -1)]
    return [last, *aligned, *((last - VISITS[-n:].mean()) / change for n in (4, 8))]


SPANS = (3, 7, 12, 28)
ORACLES = {
    lags.StepsAhead(): [STEP + 1],
    lags.LastValues(): Y[:-4:-1],
    lags.RollingMeans(): [Y[-n:].mean() for n in SPANS],
    lags.Volatility(): [CHANGES[-n:].abs().mean() for n in (3, 12, 28)],
    lags.RollingQuantiles(): [q for n in (12, 28) for q in midpoints(Y[-n:], 0.05, 0.5, 0.95)],
    lags.Drift(): [3 * CHANGES[-n:].mean() for n in SPANS],
    lags.Momentum(): momentum(),
    lags.WholeHistory(): [0, Y.mean(), Y.diff().abs().mean()],
    Seasonal(season=7): seasonal(),
    covariates.PastCovariates(): past(),
    covariates.FutureCovariates(): future(),
    covariates.Calendar(first_step=True): FRAME.day.dt.dayofweek[[AT + STEP, AT]],
    covariates.StaticCovariates(): [0],
}


@pytest.mark.parametrize("spec", ORACLES, ids=lambda spec: type(spec).__name__)
def test_when_a_spec_is_saved_and_built_then_it_equals_pandas(spec):
    np.testing.assert_allclose(columns(spec), list(ORACLES[spec]), rtol=1e-4, atol=1e-4)


def test_when_lags_are_few_then_they_count_from_the_predicted_time_and_the_origin():
    want = [np.nan, np.nan, Y[AT + STEP - 7], Y[AT - 5], Y[AT - 7]]
    np.testing.assert_allclose(columns(lags.AlignedLags(), lags=[-2, -5, -7]), want, rtol=1e-6)


def test_when_the_lag_matrix_is_built_then_it_is_in_darts_order():
    few = {"lags": [-7, -1], "lags_past_covariates": 1, "lags_future_covariates": [0, 2]}
    got = columns(lags.LagMatrix(), scaler=ScalingSpec(), multi_models=True, **few)
    np.testing.assert_allclose(
        got, [Y[AT - 7], Y[AT - 1], VISITS[AT - 1], PRICE[AT], PRICE[AT + 2]], 1e-6
    )


def test_when_there_are_two_targets_then_their_moves_are_averaged():
    both = FRAME[["sales", "returns"]][AT - 28 : AT]
    got = columns(lags.OtherTargets(), job_for(FRAME, data={"target": list(both)}))
    want = [0, *((both[-n:].mean() - both.mean()).mean() for n in (1, 3, 7))]
    np.testing.assert_allclose(got, want, atol=1e-4)


def test_when_a_covariate_moves_the_target_then_its_effect_is_a_weighted_regressions():
    rows = FRAME[AT - 28 : AT].assign(weight=0.9 ** (np.arange(27, -1, -1) // 7))
    weekdays = pd.get_dummies(rows.day.dt.dayofweek).to_numpy(float)
    fit = LinearRegression().fit(np.c_[rows.price, weekdays], rows.sales, rows.weight)
    usual = np.average(PRICE[AT + STEP - 7 : AT - 29 : -7], weights=0.9 ** np.arange(4))
    shrunk = fit.coef_[0] / (1.05 + 5 / 28)
    assert columns(WindowRegression())[0] == pytest.approx(
        shrunk * (PRICE[AT + STEP] - usual), 1e-3
    )


def test_when_labels_are_features_then_they_equal_pandas():
    job = class_job(states(), "lgbm", {})
    codes, only = pd.Series(job.panel.targets.values[0, :AT, 0]), {"lags_past_covariates": None}
    same = codes[AT + STEP - 7 : AT - 29 : -7]
    want = [same.iloc[0], *((one == 1).mean() for one in (codes[-7:], codes[-28:], same))]
    np.testing.assert_allclose(columns(labels.LabelShares(classes=(1,)), job, **only), want, 1e-6)
    np.testing.assert_array_equal(columns(labels.OriginLags(), job, **only), codes[-7:])


@pytest.mark.parametrize("level", ["last", "season", "window", "history"])
def test_when_a_window_is_scaled_then_it_is_centred_on_its_level(level):
    centre = {
        "last": Y[AT - 1],
        "season": Y[-7:].mean(),
        "window": Y[-28:].mean(),
        "history": Y.mean(),
    }
    got = columns(lags.LastValues(), scaler=ScalingSpec(level=level, scale="history", pooled=True))
    np.testing.assert_allclose(got, (Y[:-4:-1] - centre[level]) / Y.diff().abs().mean(), atol=1e-5)


def test_when_a_spec_is_added_then_it_is_tested_here_or_elsewhere():
    apart = {
        "AlignedLags",
        "LagMatrix",
        "OtherTargets",
        "WindowRegression",
        "LabelShares",
        "OriginLags",
        "UserFeature",
    }
    assert {type(spec).__name__ for spec in ORACLES} | apart == set(FeatureSpec.kinds)
