"""Parameters that many estimators share, and the types that they accept."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import skmodular
from skmodular import ARTClusterer
from tests.catalog import (
    DEFAULTS,
    ESTIMATORS,
    data_for,
    each,
    having,
    is_supervised,
    outputs,
)


@each(ESTIMATORS)
def test_numpy_scalars_and_whole_numbers_as_parameters(estimator):
    X, y = data_for(estimator, 60)
    as_numpy = {bool: np.bool, int: np.int32, float: np.float64}
    params = {
        name: as_numpy[type(value)](value)
        for name, value in estimator.get_params(deep=False).items()
        if type(value) in as_numpy
    }
    expected = outputs(clone(estimator).fit(X, y), X)
    found = outputs(estimator.set_params(**params).fit(X, y), X)
    assert_allclose(found, expected, atol=1e-6)


@each(
    DEFAULTS,
    when=lambda e: isinstance(
        e, ARTClusterer | skmodular.ARTMAPClassifier | skmodular.LVQClassifier
    ),
)
def test_a_learning_rate_may_be_an_integer(estimator):
    X, y = data_for(estimator, 60)
    expected = clone(estimator).set_params(learning_rate=1.0).fit(X, y).predict(X)
    assert_array_equal(
        estimator.set_params(learning_rate=1).fit(X, y).predict(X), expected
    )


@each(DEFAULTS, when=lambda e: is_supervised(e) and having("early_stopping")(e))
def test_early_stopping_can_be_turned_off(estimator):
    X, y = data_for(estimator, 40)
    assert estimator.set_params(early_stopping=False).fit(X, y).score(X, y) > 0.9
    with pytest.raises(ValueError, match="no validation set"):
        estimator.fit(X, y, X_val=X, y_val=y)
