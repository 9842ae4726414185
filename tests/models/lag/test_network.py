"""The mixture of experts beside the trees."""

import json

import numpy as np
import pytest

from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.lag.network import Network


def switching(seed, size=1.0, count=4000):
    """The label follows column 0 where column 2 is set, and else column 1. Column 3 is a decoy."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, 4)) * [size, size, 1, 1]
    features[:, 2] = features[:, 2] > 0
    truth = np.where(features[:, 2] == 1, features[:, 0], features[:, 1])
    return features.astype(np.float32), truth, rng


def fitted(features, labels, loss="absolute", level=0.5, weights=None, experts=(0, 1)):
    rows = TrainingRows(features, labels, np.ones(len(labels)) if weights is None else weights)
    return Network(Spec(loss, 0, level=level), experts).fit(rows)


def test_when_experts_go_beyond_their_past_range_then_the_right_one_is_still_followed():
    features, truth, rng = switching(0)
    network = fitted(features, truth + rng.normal(0, 0.1, len(truth)))
    larger, wanted, _ = switching(1, size=10)
    assert np.abs(network.predict(larger) - wanted).mean() < 0.1 * np.abs(wanted).mean()


@pytest.mark.parametrize(
    ("loss", "level", "wanted"),
    [("squared", 0.5, 1.0), ("absolute", 0.5, np.log(2)), ("quantile", 0.9, np.log(10))],
)
def test_when_noise_is_exponential_then_each_loss_finds_its_own_centre(loss, level, wanted):
    features, truth, rng = switching(2, count=10_000)
    network = fitted(features, truth + rng.exponential(size=len(truth)), loss, level)
    assert np.mean(network.predict(features) - truth) == pytest.approx(wanted, abs=0.13)


def test_when_rows_disagree_then_the_heavy_ones_are_believed():
    features, _, _ = switching(3)
    heavy = np.arange(len(features)) % 4 == 0
    labels = np.where(heavy, features[:, 0], features[:, 1])
    made = fitted(features, labels, weights=np.where(heavy, 30.0, 1.0)).predict(features)
    assert np.abs(made - features[:, 0]).mean() < 0.15


def test_when_the_label_is_a_sum_then_each_contribution_is_its_own_term():
    features = np.random.default_rng(4).normal(size=(8000, 3)).astype(np.float32)
    terms = np.column_stack([features[:, 0], np.tanh(features[:, 1]), 0 * features[:, 2]])
    shares = fitted(features, terms.sum(axis=1), experts=[0]).contributions(features)
    assert np.abs(shares[:, :-1] - terms).mean(axis=0) == pytest.approx(0, abs=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_when_values_are_missing_or_constant_then_contributions_add_up_after_saving(seed):
    features, truth, rng = switching(seed, size=10.0**seed, count=int(5 * 6**seed))
    features[rng.random(features.shape) < 0.2] = np.nan
    features = np.column_stack([features, np.full((len(truth), 2), [7, np.nan], dtype=np.float32)])
    network = fitted(features, truth, experts=(0, 1, 5))
    restored = Network(network.spec).restore(json.loads(json.dumps(network.state())), ())
    made, shares = network.predict(features), restored.contributions(features)
    assert np.isfinite(made).all()
    assert restored.predict(features[:1]) == made[:1]
    assert shares.sum(axis=1) == pytest.approx(made, abs=1e-9 * 10**seed)
    assert not shares[:, 4].any()


def test_when_labels_are_mostly_zero_and_rarely_huge_then_squared_loss_keeps_their_mean():
    features, _, rng = switching(5)
    labels = 100.0 * (rng.random(len(features)) < 0.005)
    made = fitted(features, labels, "squared").predict(features)
    assert made.mean() == pytest.approx(labels.mean(), rel=0.01)
