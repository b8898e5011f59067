"""Default fits learn signals that are hard to find, and do not learn noise."""

import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.preprocessing import OneHotEncoder

import skmodular
from skmodular.datasets import make_parity
from tests.catalog import DEFAULTS, NETWORKS, each, is_supervised


@each(NETWORKS, when=lambda e: "Cascade" not in repr(e))
def test_eight_periods_of_a_sine(estimator, rng):
    X = rng.uniform(0, 50, (1000, 1))
    y = np.sin(X[:, 0])
    assert estimator.fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9


@each(DEFAULTS, when=is_supervised)
def test_a_few_patterns_seen_often_are_learned(estimator):
    if "Pairwise" in type(estimator).__name__:
        pytest.skip("one logistic unit cannot do parity")
    X, y = make_parity(3)
    assert estimator.fit(X.repeat(250, axis=0), y.repeat(250)).score(X, y) > 0.95


@each(DEFAULTS, when=is_regressor)
def test_spectra_with_more_columns_than_rows(estimator, rng):
    bands = np.exp(-(((np.arange(150) - np.array([[40], [70], [110]])) / 25) ** 2))
    amounts = rng.random((300, 3))
    X = 3 + amounts @ bands + rng.normal(0, 0.003, (300, 150))
    score = estimator.fit(X[:100], amounts[:100, 1]).score(X[100:], amounts[100:, 1])
    assert score > (0.6 if "Counterprop" in type(estimator).__name__ else 0.9)


@each(DEFAULTS, when=is_supervised)
def test_heavy_tails_in_the_columns(estimator, rng):
    X = rng.standard_t(1.5, (3000, 4))
    y = np.tanh(X[:, 0]) + np.tanh(X[:, 1]) + rng.normal(0, 0.1, 3000)
    y = y > 0 if is_classifier(estimator) else y
    score = estimator.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
    assert score > (0.6 if "Counterprop" in type(estimator).__name__ else 0.8)


@each(NETWORKS, when=lambda e: not hasattr(e, "members"))
def test_hundreds_of_one_hot_columns(estimator, rng):
    levels = rng.integers(200, size=(3500, 3))
    X, y = OneHotEncoder().fit_transform(levels), np.sin(levels).sum(axis=1)
    if hasattr(estimator, "max_hidden_units"):
        estimator.set_params(max_hidden_units=2)
    assert estimator.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.7


def test_rbf_classes_that_depend_on_hundreds_of_columns(rng):
    X = rng.normal(size=(4000, 600))
    y = X.sum(axis=1) > 0
    model = skmodular.RBFNetClassifier(random_state=0).fit(X[:3500], y[:3500])
    assert model.score(X[3500:], y[3500:]) > 0.75


@each(DEFAULTS, when=is_regressor)
def test_rare_large_targets_keep_their_mean(estimator, rng):
    X = rng.normal(size=(1000, 3))
    y = (rng.random(1000) < 0.05) * rng.lognormal(X[:, 0] / 2, 1.5)
    assert estimator.fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.1)


def test_target_means_do_not_leak_across_groups(rng):
    specimen = np.arange(150).repeat(6)
    X = np.c_[np.char.add("no. ", specimen.astype(str))]
    model = skmodular.ModularNetworkRegressor(random_state=0)
    model.fit(X, rng.normal(size=150)[specimen], groups=specimen)
    assert min(model.validation_curve_) > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_a_spline_stays_tame_on_few_rows_of_many_collinear_columns(seed):
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(3300, 2))
    X = causes @ rng.normal(size=(2, 60)) + rng.normal(0, 0.05, (3300, 60))
    n_claims = rng.poisson(0.1 * np.exp(1.5 * causes[:, 0].clip(-3, 3)))
    y = rng.gamma(2 * n_claims, 500)
    model = skmodular.SplineNetRegressor(random_state=0).fit(X[:100], y[:100])
    assert model.predict(X[100:]).max() < 1.5 * y[:100].max()
    assert model.score(X[100:], y[100:]) > 0.05
