"""The scale and origin of the columns and the target do not change the result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor

import skmodular
from skmodular import ARTClusterer, MaxEntropyClusterer
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, is_supervised, outputs


def has_no_origin(estimator):
    """To ART 1, 2 and 3, zero means something."""
    return estimator.get_params().get("variant", "fuzzy") == "fuzzy"


def scales_all_columns(estimator):
    """A committee gives other libraries' estimators the numbers as they are."""
    return not getattr(estimator, "members", None)


def reads_bits(estimator):
    return estimator.get_params().get("variant") == "art1"


@each(ESTIMATORS, when=scales_all_columns)
@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_a_common_factor_and_offset_do_not_matter(estimator, factor):
    X, y = data_for(estimator)
    expected, moved = (
        clone(estimator).fit(X, y).predict(X),
        (X + 100 * has_no_origin(estimator)) * factor,
    )
    assert_allclose(estimator.fit(moved, y).predict(moved), expected, atol=1e-4)


@each(DEFAULTS, when=is_supervised)
def test_each_columns_units_do_not_matter(estimator):
    X, y = data_for(estimator)
    expected, mixed = clone(estimator).fit(X, y).predict(X), X * [1e6, 1e-3, 1, 60]
    assert_allclose(estimator.fit(mixed, y).predict(mixed), expected, atol=1e-4)


@each(DEFAULTS, when=lambda e: not isinstance(e, MaxEntropyClusterer))
def test_wild_units_and_useless_columns_cost_nothing(estimator):
    X, y = data_for(estimator, 300)
    messy = np.column_stack([X * [1e6, 1e-3, 1, 1], np.full(300, 7), X[:, 2]])

    def quality(X):
        estimator.fit(X[:200], None if y is None else y[:200])
        if y is not None:
            return estimator.score(X[200:], y[200:])
        blobs = pd.Series(data_for(skmodular.LVQClassifier(), 300)[1][:200])
        return np.mean(blobs.groupby(estimator.labels_).transform("nunique") == 1)

    assert quality(messy) > quality(X) - 0.02


@each(DEFAULTS, when=is_regressor)
def test_the_targets_units_and_shape_carry_over(estimator):
    X, y = data_for(estimator)
    expected = clone(estimator).fit(X, y).predict(X)
    column = estimator.fit(X, 1e9 + 1e4 * y[:, None]).predict(X)
    assert_allclose((column - 1e9) / 1e4, expected[:, None], atol=1e-4)
    both = np.column_stack([y, -1e-6 * y])
    assert estimator.fit(X, both).score(X, both) > 0.9


@each(DEFAULTS)
def test_a_row_outside_the_training_range(estimator):
    X, y = data_for(estimator)
    outside = X.max(axis=0, keepdims=True) + 3 * np.ptp(X, axis=0)
    estimator.fit(X, y if y is None or is_classifier(estimator) else y + 1000)
    (predicted,) = estimator.predict(outside)
    if isinstance(estimator, ARTClusterer):
        assert predicted == -1
    elif is_regressor(estimator):
        assert 500 < predicted < 1500
    else:
        assert predicted in range(getattr(estimator, "n_clusters_", 3))


@each(ESTIMATORS, when=lambda e: scales_all_columns(e) and not reads_bits(e))
def test_far_rows_give_finite_output_or_a_clear_error(estimator):
    X, y = data_for(estimator)
    estimator.fit(X, y)
    assert np.isfinite(estimator.predict(X * 1e25)).all()
    assert np.isfinite(outputs(estimator, X * 1e25)).all()
    if estimator.encoder_.clips:
        assert_array_equal(estimator.predict(X * 1e40), estimator.predict(X * 1e25))
        return
    with pytest.raises(ValueError, match=r"Column 0 holds a value more than 1e\+30"):
        estimator.predict(X * 1e40)
