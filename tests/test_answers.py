"""Default fits give means, probabilities and intervals that hold on new rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import log_loss, roc_auc_score

import skmodular as sm
from skmodular import modules as m
from tests.catalog import DEFAULTS, NETWORKS, data_for, each, having, is_supervised

WITH_INTERVALS = [e for e in DEFAULTS if hasattr(e, "predict_quantiles")]


def linear(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return X, X[:, :2].sum(axis=1) + rng.normal(size=n_rows)


def coverage(model, X, y):
    lower, upper = model.predict_quantiles(X, [0.05, 0.95]).T
    return np.mean((lower <= y) & (y <= upper))


def test_target_means_do_not_leak_across_groups(rng):
    specimen = np.arange(150).repeat(6)
    X = np.c_[np.char.add("no. ", specimen.astype(str))]
    model = sm.ModularNetworkRegressor(random_state=0)
    model.fit(X, rng.normal(size=150)[specimen], groups=specimen)
    assert min(model.validation_curve_) > 0.6


@each(DEFAULTS, when=lambda e: is_supervised(e) and having("early_stopping")(e))
def test_early_stopping_can_be_turned_off(estimator):
    X, y = data_for(estimator, 40)
    assert estimator.set_params(early_stopping=False).fit(X, y).score(X, y) > 0.9
    with pytest.raises(ValueError, match="no validation set"):
        estimator.fit(X, y, X_val=X, y_val=y)


@each(WITH_INTERVALS)
def test_intervals_hold_under_weights_replicates_and_few_rows(estimator, rng):
    (X, y), new = linear(90, 0), linear(2000, 1)
    assert coverage(estimator.fit(X, y, 1 + np.arange(90) % 19), *new) > 0.82
    scans = X.repeat(4, axis=0) + rng.normal(0, 0.02, (360, 6))
    assert coverage(estimator.fit(scans, y.repeat(4)), *new) > 0.82
    assert (
        np.mean([coverage(estimator.fit(*linear(30, i)), *new) for i in range(4)])
        > 0.85
    )


@each(WITH_INTERVALS)
def test_intervals_follow_the_noise(estimator, rng):
    X = rng.random((1000, 2))
    estimator.fit(X, X[:, 0] + rng.normal(size=1000) * (0.1 + X[:, 1]))
    widths = np.ptp(
        estimator.predict([[0.5, 0.1], [0.5, 0.9]], quantiles=[0.05, 0.95]), axis=1
    )
    assert_allclose(widths / 3.29, [0.2, 1], rtol=0.3)


@each(DEFAULTS, when=is_regressor)
def test_rare_large_targets_keep_their_mean(estimator, rng):
    X = rng.normal(size=(1000, 3))
    y = (rng.random(1000) < 0.05) * rng.lognormal(X[:, 0] / 2, 1.5)
    assert estimator.fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.1)


@each(DEFAULTS, when=is_classifier)
def test_noise_stays_near_the_prior_and_a_rare_class_is_ranked(estimator, rng):
    X = rng.normal(size=(12_000, 6))
    y = rng.random(12_000) < 0.5
    assert (
        log_loss(y[100:], estimator.fit(X[:100], y[:100]).predict_proba(X[100:])) < 0.76
    )
    y = rng.random(12_000) < expit(1.3 * X[:, 0] - 4.6)
    chances = estimator.fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
    assert roc_auc_score(y[2000:], chances) > 0.72
    assert chances.mean() == pytest.approx(y[:2000].mean(), rel=0.35)


@each(DEFAULTS, when=lambda e: is_classifier(e) and "Pairwise" not in repr(e))
def test_a_truth_table_is_learned_with_modest_probabilities(estimator):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert_array_equal(estimator.fit(X, y).predict(X), y)
    assert estimator.predict_proba(X).max() < 0.95


@each(NETWORKS, when=lambda e: "Cascade" not in repr(e))
def test_eight_periods_of_a_sine(estimator, rng):
    X = rng.uniform(0, 50, (1000, 1))
    y = np.sin(X[:, 0])
    assert estimator.fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.85


@pytest.mark.parametrize(
    ("cost", "spoil", "expected"),
    [
        (m.HuberError(), lambda y, rng: y + 1e6 * (rng.random(len(y)) < 0.03), 20),
        (
            m.HuberError(delta=1),
            lambda y, rng: y + 1e6 * (rng.random(len(y)) < 0.03),
            20,
        ),
        (m.QuantileError(quantile=0.9), lambda y, rng: y + 10 * rng.random(len(y)), 29),
        (m.PoissonDeviance(), lambda y, rng: rng.poisson(y), 20),
    ],
)
def test_other_costs_estimate_what_they_should(cost, spoil, expected, rng):
    X = rng.uniform(-1, 1, (1000, 1))
    model = sm.ModularNetworkRegressor(cost=cost, random_state=0)
    model.fit(X, spoil(20 + 10 * X[:, 0], rng))
    assert_allclose(model.predict([[0], [0.5]]), [expected, expected + 5], atol=1)


class RelativeError(m.Cost):
    def __init__(self, floor=1.0):
        self.floor = floor

    def forward(self, weights, x, y):
        assert y.min() > 900
        return (x - y) ** 2 / (y + self.floor)

    def backward(self, weights, grad, output, x, y):
        return 2 * grad * (x - y) / (y + self.floor), None


def test_a_cost_of_your_own_sees_the_target_as_given(rng):
    X = rng.random((300, 1))
    model = sm.ModularNetworkRegressor(cost=RelativeError(), random_state=0)
    assert model.fit(X, y := 1000 + 5000 * X[:, 0]).score(X, y) > 0.99


def test_a_rectified_output_trains_for_every_seed(rng):
    X = rng.normal(size=(200, 1))
    nodes = [("a", m.Linear(8)), ("b", m.Tanh()), ("c", m.Linear()), ("d", m.ReLU())]
    model, y = (
        sm.ModularNetworkRegressor(m.Network(nodes), max_iter=200),
        10 + 2 * X[:, 0],
    )
    for seed in range(6):
        assert clone(model).set_params(random_state=seed).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    "estimator",
    [
        sm.CounterpropagationRegressor(10**6),
        sm.KohonenMap((3000, 3000)),
        sm.LVQClassifier(hidden_layer_sizes=10**6),
        sm.MixtureOfExperts((10, 10, 10, 10)),
        sm.CascadeCorrelationRegressor(n_candidates=10**6),
        sm.ARTMAPClassifier(n_voters=10**6),
    ],
    ids=repr,
)
def test_an_absurd_size_is_refused(estimator):
    with pytest.raises(ValueError, match=r"limit is|in the range"):
        estimator.fit(*data_for(estimator, 20))


def test_a_rare_class_keeps_its_share_on_a_large_table(rng):
    X = rng.normal(size=(80_000, 3))
    y = rng.random(80_000) < expit(X[:, 0] - 5.5)
    model = sm.ModularNetworkClassifier(max_iter=3, random_state=0).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.2)
