from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_info

from skmodular._data import Rows
from skmodular._numerics.kmeans import kmeans, lloyd
from skmodular._numerics.logistic import fit_softmax
from skmodular._numerics.prototypes import nearest
from skmodular._numerics.ridge import (
    fit_ridge,
    most_probable_penalty,
    slopes_only,
    with_ones,
)
from skmodular._utils.threads import serial_blas


def test_nearest_agrees_with_scipy_across_blocks(rng):
    X, centers = rng.normal(size=(3000, 5)), rng.normal(size=(70, 5))
    assert_array_equal(nearest(X, centers), cdist(X, centers).argmin(axis=1))


def test_nearest_breaks_ties_by_index_despite_rounding(rng):
    X, centers = rng.integers(3, size=(500, 6)), rng.integers(3, size=(30, 6))
    exact = cdist(X, centers, "sqeuclidean").argmin(axis=1)
    assert_array_equal(nearest(X * 0.1 - 0.07, centers * 0.1 - 0.07), exact)


def test_lloyd_agrees_with_scikit_learn(rng):
    X, weight = rng.normal(size=(300, 3)), rng.uniform(1, 3, 300)
    expected = KMeans(5, init=X[:5], tol=0).fit(X, sample_weight=weight)
    assert_allclose(lloyd(X, weight, X[:5], 300), expected.cluster_centers_)


def test_kmeans_finds_a_distinct_row_beyond_its_sample(rng):
    X = np.zeros((3000, 2))
    X[-1] = 1
    assert_array_equal(kmeans(X, np.ones(3000), 5, rng, 3), [[0, 0], [1, 1]])


def test_ridge_agrees_with_scikit_learn_across_blocks(rng):
    rows = Rows(
        rng.normal(size=(5000, 40)), rng.normal(size=(5000, 2)), rng.random(5000)
    )
    coef, intercept = fit_ridge(np.sin, rows, 3.0, 40)
    expected = Ridge(3.0).fit(np.sin(rows.X), rows.y, rows.weight)
    assert_allclose(coef, expected.coef_.T, atol=1e-10)
    assert_allclose(intercept, expected.intercept_)


def test_the_most_probable_penalty_is_the_noise_over_the_prior_variance(rng):
    X = rng.normal(size=(400, 200))
    y = X @ rng.normal(0, 0.1, (200, 1)) + rng.normal(0, 0.5, (400, 1))
    assert 15 < most_probable_penalty(Rows(X, y, np.ones(400)))[0] < 40


@pytest.mark.parametrize("n_classes", [2, 4])
def test_softmax_regression_agrees_with_scikit_learn(rng, n_classes):
    X, weight = rng.normal(size=(300, 3)), rng.uniform(1, 2, 300)
    y = (
        X @ rng.normal(size=(3, n_classes)) + rng.gumbel(size=(300, n_classes))
    ).argmax(1)
    counts, start = np.eye(n_classes)[y] * weight[:, None], np.zeros((4, n_classes))
    _, found = fit_softmax(
        with_ones(X), counts, slopes_only(2, 4), start, 50, tol=1e-14
    )
    # With two classes scikit-learn has one weight vector, the difference of ours.
    oracle = LogisticRegression(C=1 if n_classes == 2 else 0.5, tol=1e-10, max_iter=999)
    assert_allclose(found, oracle.fit(X, y, weight).predict_proba(X), atol=1e-5)


def test_overlapping_fits_give_the_blas_threads_back():
    def n_threads():
        return {
            lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"
        }

    def fit(_):
        with serial_blas():
            barrier.wait()

    barrier, before = Barrier(4), n_threads()
    with serial_blas():
        assert n_threads() == {1}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fit, range(12)))
        assert n_threads() == before
