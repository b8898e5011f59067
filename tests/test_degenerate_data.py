"""Tables with very few rows, equal rows or constant columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_regressor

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


@each(DEFAULTS, when=lambda e: is_supervised(e) and is_weighted(e))
def test_a_column_that_was_constant_is_ignored(estimator):
    X, y = data_for(estimator)
    X = np.column_stack([X, np.full(len(X), 0.3), X[:, 0]])
    X[::2, 4] = 0.1 + 0.2
    assert estimator.fit(X, y).score(X, y) > 0.9
    assert_array_equal(estimator.predict(X + np.eye(6)[4]), estimator.predict(X))
