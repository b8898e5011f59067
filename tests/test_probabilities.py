"""Predicted probabilities hold on new rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn.base import is_classifier
from sklearn.metrics import log_loss, roc_auc_score

import skmodular
from tests.catalog import DEFAULTS, ESTIMATORS, each, is_weighted


@each(ESTIMATORS, when=is_classifier)
def test_probabilities_rank_the_rows_and_agree_with_predict(estimator, rng):
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 2)) + 1.5 * y[:, None]
    probabilities = estimator.fit(X[:300], y[:300]).predict_proba(X[300:])
    assert_array_equal(probabilities.argmax(axis=1), estimator.predict(X[300:]))
    assert roc_auc_score(y[300:], probabilities[:, 1]) > 0.75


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


@each(DEFAULTS, when=lambda e: is_classifier(e) and is_weighted(e))
@pytest.mark.parametrize("n_rows", [300, 1000])
def test_noisy_labels_are_not_memorised(estimator, n_rows, rng):
    X = rng.normal(size=(4000, 10))
    y = X[:, 0] > rng.logistic(size=4000)
    estimator.fit(X[:n_rows], y[:n_rows])
    # Tiles in ten dimensions are too coarse to beat a coin by the likelihood.
    bound = 0.8 if "Counterprop" in type(estimator).__name__ else np.log(2)
    assert log_loss(y[n_rows:], estimator.predict_proba(X[n_rows:])) < bound


@each(DEFAULTS, when=lambda e: is_classifier(e) and "Pairwise" not in repr(e))
def test_a_truth_table_is_learned_with_modest_probabilities(estimator):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert_array_equal(estimator.fit(X, y).predict(X), y)
    assert estimator.predict_proba(X).max() < 0.95


def test_a_rare_class_keeps_its_share_on_a_large_table(rng):
    X = rng.normal(size=(80_000, 3))
    y = rng.random(80_000) < expit(X[:, 0] - 5.5)
    model = skmodular.ModularNetworkClassifier(max_iter=3, random_state=0).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.2)
