"""A stream learns from batches of any size, and survives what they hold."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier, is_regressor
from sklearn.datasets import load_iris

import skmodular as sm
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, is_supervised, outputs

STREAMS = [e for e in DEFAULTS if is_supervised(e) and hasattr(e, "partial_fit")]


def curved(estimator, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    y = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(0, 0.2, n_rows)
    return 300 + X, y > 0 if is_classifier(estimator) else 50 + y


def streamed(estimator, X, y, size):
    options = {"classes": [False, True]} if is_classifier(estimator) else {}
    for start in range(0, len(X), size):
        estimator.partial_fit(
            X[start : start + size], y[start : start + size], **options
        )
    return estimator


@each(STREAMS)
def test_single_rows_are_learned_from(estimator):
    assert (
        streamed(estimator, *curved(estimator, 400), 1).score(
            *curved(estimator, 500, 1)
        )
        > 0.8
    )


@each(STREAMS)
def test_single_rows_after_fit_keep_the_model(estimator):
    new = curved(estimator, 500, 1)
    before = estimator.fit(*curved(estimator, 300)).score(*new)
    assert streamed(estimator, *curved(estimator, 40, 2), 1).score(*new) > before - 0.03


@each(STREAMS, when=is_regressor)
@pytest.mark.parametrize("row", [3, 2000])
def test_one_extreme_target_fades(estimator, row):
    X, y = curved(estimator, 3200)
    y[row] = 999999
    assert streamed(estimator, X, y, 64).score(*curved(estimator, 500, 1)) > 0.8


@each(STREAMS, when=is_regressor)
def test_streamed_claims_keep_their_mean(estimator, rng):
    X = rng.normal(size=(20_000, 2))
    y = (rng.random(20_000) < 0.05) * rng.lognormal(7, 1.2, 20_000)
    assert streamed(estimator, X, y, 250).predict(X).mean() == pytest.approx(
        y.mean(), rel=0.25
    )


@each(STREAMS, when=is_regressor)
def test_drift_is_followed(estimator):
    X, y = curved(estimator, 7000)
    streamed(estimator, X, y + 3 * (np.arange(7000) > 4000), 100)
    assert estimator.score(X, y + 3) > 0.8


def test_artmap_keeps_an_old_class_when_a_new_one_comes():
    X, y = load_iris(return_X_y=True)
    model = sm.ARTMAPClassifier(random_state=0).fit(X[:100], y[:100])
    model.partial_fit(X[100:], y[100:])
    assert min(model.score(X[y == k], y[y == k]) for k in range(3)) > 0.85


def test_the_rows_of_the_warm_up_are_let_go():
    model = sm.RBFNetRegressor(random_state=0)
    assert streamed(model, *curved(model, 900), 300)._stream.kept
    assert not streamed(model, *curved(model, 300), 300)._stream.kept


@each(ESTIMATORS, when=lambda estimator: hasattr(estimator, "partial_fit"))
def test_a_refused_batch_leaves_the_model_as_it_was(estimator):
    X, y = data_for(estimator)
    before = outputs(estimator.fit(X, y), X)
    for bad in abs(X) * np.inf, X[:, :2], np.where(X > 0, "many", X.astype(object)):
        with pytest.raises(ValueError, match=r"infinity|features|many"):
            estimator.partial_fit(bad, y)
        assert_array_equal(outputs(estimator, X), before)
