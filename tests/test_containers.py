"""The container, dtype and layout of the data do not change the result."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_regressor

from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, outputs


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


CONTAINERS = [
    np.ndarray.tolist,
    np.asfortranarray,
    read_only,
    lambda X: X.astype(np.float32),
    lambda X: X.astype(np.int16),
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    lambda X: pd.DataFrame(X, columns=list("abcd")).convert_dtypes(),
    lambda X: pd.DataFrame(X, columns=list("abcd")).astype({"a": str}),
    lambda X: pd.DataFrame(X, columns=list("abcd")).astype({"a": "int8[pyarrow]"}),
    lambda X: pl.DataFrame(X, schema=list("abcd")),
    lambda X: X.astype(object),
    lambda X: X.astype(">f8"),
    sparse.csr_array,
    sparse.coo_matrix,
]


@each(DEFAULTS)
def test_container_dtype_and_layout_do_not_matter(estimator):
    X, y = data_for(estimator, 60)
    X = np.round(10 * X)
    expected = outputs(clone(estimator).fit(X, y), X)
    for hold in CONTAINERS:
        assert_allclose(
            outputs(estimator.fit(hold(X), y), hold(X)), expected, atol=1e-9
        )


@each(DEFAULTS)
def test_booleans_and_read_only_memory_maps(estimator, tmp_path):
    X, y = data_for(estimator, 60)
    bits = X.mean(axis=0) < X
    expected = outputs(clone(estimator).fit(bits * 1.0, y), bits * 1.0)
    np.save(tmp_path / "X.npy", bits * 1.0)
    for held in bits, np.load(tmp_path / "X.npy", mmap_mode="r"):
        assert_allclose(outputs(estimator.fit(held, y), held), expected, atol=1e-9)


@each(DEFAULTS)
def test_the_callers_arrays_are_left_alone(estimator):
    X, y = data_for(estimator)
    before = X.copy()
    outputs(estimator.fit(X, None if y is None else read_only(y)), X)
    estimator.score(X, y)
    assert_array_equal(X, before)


@each(ESTIMATORS, when=is_regressor)
@pytest.mark.parametrize("shape", [(60,), (60, 1), (60, 2)])
def test_predictions_have_the_shape_of_y(estimator, shape):
    X, y = data_for(estimator, 60)
    assert estimator.fit(X, np.resize(y, shape[::-1]).T).predict(X).shape == shape
