"""The encoder's own invariants."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skmodular._data import ColumnNeeds, Schema, fit_encoder, unlabelled


def encoder_of(X, **options):
    schema = Schema.of(X)
    return fit_encoder(schema, unlabelled(schema.read(X)), ColumnNeeds(**options))


@given(st.integers(0, 99), st.floats(0.1, 3), st.floats(0, 0.5))
def test_numbers_keep_their_order_and_map_back(seed, skew, share_of_zeros):
    rng = np.random.default_rng(seed)
    X = np.sort(rng.lognormal(0, skew, 200) * (rng.random(200) > share_of_zeros))[
        :, None
    ]
    encoder = encoder_of(X)
    encoded = encoder.transform(X)
    assert_array_equal(np.sign(np.diff(encoded, axis=0)), np.sign(np.diff(X, axis=0)))
    assert np.abs(encoded).max() < 12
    assert_allclose(encoder.decode(encoded), X, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (["1", "2.5", "3"], "number"),
        (["1", "2", "4+"], "category"),
        (pd.Categorical([1, 2, 3]), "category"),
        (pd.Categorical(["b", "a", "b"], ["b", "a"], ordered=True), "ordered"),
        ([True, False, None], "number"),
        (pd.to_timedelta([1, 2, None], "h"), "duration"),
    ],
)
def test_the_dtype_decides_the_kind(column, kind):
    assert Schema.of(pd.DataFrame({"x": column})).kinds == [kind]


def test_well_behaved_and_clustered_columns_stay_affine(rng):
    X = rng.normal(size=(400, 3)) + np.outer(np.arange(400) < 100, [0, 30, 0])
    X[:, 2] = np.exp(2 * X[:, 2])
    assert (encoder_of(X).curve_of >= 0).tolist() == [False, False, True]
    assert not len(encoder_of(X, is_linear=True).knots)


def test_a_rare_indicator_is_no_outlier():
    encoded = encoder_of(X := np.eye(500)[:, :1]).transform(X)
    assert np.ptp(encoded) == pytest.approx(1)


def test_rounding_in_single_precision_is_constant():
    X = np.float32([[0.1], [np.nextafter(np.float32(0.1), 1)]] * 20)
    assert not encoder_of(X.astype(float)).transform(X).any()


@pytest.mark.parametrize("n_levels", [2, 5, 25])
def test_in_a_distance_a_category_weighs_as_one_column(n_levels):
    X = pd.DataFrame({"x": pd.Categorical(np.arange(500) % n_levels)})
    encoded = encoder_of(X, categories="distance").transform(X)
    assert encoded.var(axis=0).sum() == pytest.approx(1)
