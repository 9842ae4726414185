import numpy as np
import pytest
from sklearn import metrics as oracle

from lagwise.core.metrics import METRICS, Scored, measure

LEVELS = (0.1, 0.5, 0.9)


def rows(actual, point, scale=2.0):
    actual, point = np.asarray(actual, float), np.asarray(point, float)
    return Scored(actual, point, np.resize(scale, len(point)), point[:, None] + [-1, 0, 1], LEVELS)


@pytest.mark.parametrize("seed", range(3))
def test_when_measured_then_values_equal_scikit_learns(seed):
    y, p = np.random.default_rng(seed).uniform(1, 5, (2, 50))
    losses = [
        oracle.mean_pinball_loss(y, p + d, alpha=q) for d, q in zip((-1, 0, 1), LEVELS, strict=True)
    ]
    got = measure(rows(y, p))
    want = {
        "mae": oracle.mean_absolute_error(y, p),
        "mase": oracle.mean_absolute_error(y, p) / 2,
        "rmse": oracle.root_mean_squared_error(y, p),
        "rmsle": oracle.root_mean_squared_log_error(y, p),
        "mape": 100 * oracle.mean_absolute_percentage_error(y, p),
        "smape": np.mean([200 * abs(a - b) / (a + b) for a, b in zip(y, p, strict=True)]),
        "wape": 100 * sum(abs(y - p)) / sum(y),
        "r2": oracle.r2_score(y, p),
        "bias": p.mean() - y.mean(),
        "sql": np.mean(losses),
        "coverage": np.mean(abs(y - p) <= 1),
    }
    assert {name: got[name] for name in want} == pytest.approx(want)


def test_when_actuals_hold_zeros_then_mape_is_undefined_and_mase_is_not():
    got = measure(rows([0, 0, 0, 1], [50, 50, 50, 1]))
    assert "mape" not in got
    assert got["mase"] == 18.75


def test_when_an_actual_is_missing_or_has_no_scale_then_it_is_left_out():
    got = measure(rows([1, np.nan, 5], [2, 100, 9], scale=[1, 1, 0]))
    assert (got["mae"], got["mase"]) == (2.5, 1)


def test_when_a_forecast_is_not_finite_then_it_fails_rather_than_being_skipped():
    with pytest.raises(ValueError, match="not finite"):
        measure(rows([1, 2], [1, np.nan]))


@pytest.mark.parametrize(
    ("name", "better", "worse"), [("r2", 0.9, 0.1), ("bias", 1, -3), ("coverage", 0.79, 0.95)]
)
def test_when_a_metric_is_not_a_loss_then_it_is_turned_into_one(name, better, worse):
    assert METRICS[name].loss(better, LEVELS) < METRICS[name].loss(worse, LEVELS)


@pytest.mark.parametrize("classes", [2, 4])
def test_when_classes_are_measured_then_values_equal_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    y, votes = rng.integers(classes, size=200), rng.integers(1, 5, (200, classes))  # with ties
    p = votes / votes.sum(axis=1, keepdims=True)
    want = {
        "roc_auc": oracle.roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr"),
        "log_loss": oracle.log_loss(y, p),
        "f1": oracle.f1_score(y, p.argmax(axis=1), average="binary" if classes == 2 else "macro"),
        "accuracy": oracle.accuracy_score(y, p.argmax(axis=1)),
    }
    assert measure(Scored.of_classes(y.astype(float), p)) == pytest.approx(want)


@pytest.mark.parametrize("name", ["roc_auc", "log_loss", "f1", "accuracy"])
def test_when_probabilities_are_better_then_the_loss_is_lower(name):
    y, good = np.array([0.0, 1.0]), np.array([[0.8, 0.2], [0.3, 0.7]])
    better, worse = (measure(Scored.of_classes(y, p))[name] for p in (good, 1 - good))
    assert METRICS[name].loss(better, ()) < METRICS[name].loss(worse, ())


@pytest.mark.parametrize("chance", [0.1, 0.9])
def test_when_no_row_is_positive_then_auc_and_f1_are_undefined_whatever_is_forecast(chance):
    got = measure(Scored.of_classes(np.zeros(3), np.tile([1 - chance, chance], (3, 1))))
    assert set(got) == {"log_loss", "accuracy"}
