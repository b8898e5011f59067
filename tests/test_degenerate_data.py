"""Tables with very few rows, equal rows or constant columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_regressor

from skmodular import CommitteeClassifier
from skmodular.modules import ExponentialBasis
from tests.catalog import (
    DEFAULTS,
    ESTIMATORS,
    data_for,
    each,
    is_supervised,
    is_weighted,
    outputs,
)


@each(DEFAULTS, when=is_supervised)
def test_five_rows(estimator):
    X, y = np.array([[0, 0], [1, 0], [0, 1], [8, 9], [9, 8]]), np.array([0, 0, 0, 1, 1])
    predicted = estimator.fit(X, y).predict(X)
    assert np.abs(predicted - y).max() < 0.5


@each(ESTIMATORS, when=is_regressor)
def test_degenerate_tables_predict_their_mean(estimator):
    X, y = data_for(estimator, 30)
    assert_allclose(estimator.fit(X, np.full(30, 7.0)).predict(X + 1), 7)
    assert_allclose(estimator.fit(X[:1], y[:1]).predict(X), y[0])
    assert_allclose(
        estimator.fit(np.ones((30, 4)), y).predict(X), y.mean(), atol=0.3 * y.std()
    )


@each(ESTIMATORS)
@pytest.mark.filterwarnings("ignore:Only . of the . clusters")
def test_equal_rows_and_few_wide_rows_give_finite_output(estimator, rng):
    _, y = data_for(estimator, 9)
    for X in np.ones((9, 3)), rng.normal(size=(9, 200)):
        assert np.isfinite(outputs(estimator.fit(X, y), X + 1)).all()
        assert np.isfinite(estimator.score(X, y))


@pytest.mark.parametrize("n_units", range(30, 40))
def test_exponential_units_on_one_point_keep_a_width(n_units):
    centers = np.tile([0.1, -0.7], (n_units, 1))
    weights = ExponentialBasis.wide_units(centers, np.ones(2))
    assert_array_equal(weights["scales"], 1)


def test_a_committee_learns_from_three_distinct_rows():
    rng = np.random.default_rng(13)
    levels = rng.choice(3, 90, p=np.array([14, 4, 1]) / 19)
    X = rng.normal(size=(3, 2))[levels]
    y = np.rint(levels + 0.3 * rng.normal(size=90)).clip(0, 2)
    model = CommitteeClassifier(random_state=0).fit(X, y)
    assert_array_equal(model.predict(X), levels)


@each(DEFAULTS, when=lambda e: is_supervised(e) and is_weighted(e))
def test_a_column_that_was_constant_is_ignored(estimator):
    X, y = data_for(estimator)
    X = np.column_stack([X, np.full(len(X), 0.3), X[:, 0]])
    X[::2, 4] = 0.1 + 0.2
    assert estimator.fit(X, y).score(X, y) > 0.9
    assert_array_equal(estimator.predict(X + np.eye(6)[4]), estimator.predict(X))
