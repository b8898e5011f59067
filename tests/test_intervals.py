"""Prediction intervals cover new rows as often as they say."""

import numpy as np
from numpy.testing import assert_allclose

from tests.catalog import DEFAULTS, each

WITH_INTERVALS = [e for e in DEFAULTS if hasattr(e, "predict_quantiles")]


def linear(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return X, X[:, :2].sum(axis=1) + rng.normal(size=n_rows)


def coverage(model, X, y):
    lower, upper = model.predict_quantiles(X, [0.05, 0.95]).T
    return np.mean((lower <= y) & (y <= upper))


@each(WITH_INTERVALS)
def test_intervals_hold_on_average_after_few_replicated_rows(estimator, rng):
    shares = []
    for seed in range(2, 6):
        X, y = linear(90, seed)
        scans = X.repeat(4, axis=0) + rng.normal(0, 0.02, (360, 6))
        shares.append(coverage(estimator.fit(scans, y.repeat(4)), *linear(2000, 1)))
    assert np.mean(shares) > 0.87


# One draw of 90 rows is too few for an RBF network, whose last pass varies more.
@each(WITH_INTERVALS, when=lambda estimator: "RBF" not in repr(estimator))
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


@each(WITH_INTERVALS)
def test_intervals_hold_on_new_groups_when_there_are_few(estimator):
    shares = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        patient = np.arange(1120) // 10
        X = rng.normal(size=(112, 4))[patient] + rng.normal(0, 0.1, (1120, 4))
        y = X[:, 0] + rng.normal(0, 1.5, 112)[patient] + rng.normal(0, 0.5, 1120)
        estimator.fit(X[:120], y[:120], groups=patient[:120])
        shares.append(coverage(estimator, X[120:], y[120:]))
    assert np.mean(shares) > 0.87


@each(WITH_INTERVALS)
def test_one_large_group_does_not_widen_the_intervals(estimator, rng):
    clinic = np.r_[np.zeros(200, int), 1 + np.arange(100) // 2]
    X = rng.normal(size=(300, 3))
    y = X[:, 0] + np.r_[1.5, rng.normal(size=50)][clinic] + rng.normal(size=300)
    estimator.fit(X, y, groups=clinic)
    lower, upper = estimator.predict_quantiles(X, [0.05, 0.95]).T
    assert 4 < np.mean(upper - lower) < 8  # the true distribution's is 4.65
