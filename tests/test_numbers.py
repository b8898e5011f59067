"""Skewed columns in a sum, gaps that other columns explain, and missing targets."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import skmodular as sm
from skmodular.modules import Linear, Network
from tests.catalog import NETWORKS, each, job_of


@each(NETWORKS)
def test_a_sum_of_skewed_columns_stays_a_sum(estimator, rng):
    X = rng.lognormal(size=(1200, 20))
    y = X.sum(axis=1) + rng.normal(size=1200)
    assert estimator.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.93


def test_a_sum_of_logarithms_keeps_its_curves(rng):
    X = rng.lognormal(size=(600, 20))
    model = sm.RBFNetRegressor(max_iter=2).fit(X, np.log(X).sum(axis=1))
    assert (model.encoder_.curve_of >= 0).all()


@pytest.mark.parametrize(
    ("value", "target", "is_typo"),
    [(99_999, 5, True), (99_999, 30, False), (60, 5, False)],
)
def test_a_typo_is_far_out_and_has_an_ordinary_target(value, target, is_typo, rng):
    X = rng.uniform(0, 10, (300, 2))
    y = X[:, 0] + rng.normal(0, 0.1, 300)
    X[0, 0] = value
    y[0] = target
    model = sm.RBFNetRegressor(random_state=0).fit(X, y)
    mistyped, missing = model.predict([[value, 5], [np.nan, 5]])
    assert np.isclose(mistyped, missing) == is_typo


def test_typos_are_found_in_a_large_table_and_not_in_a_long_tail(rng):
    X = np.c_[rng.uniform(0, 10, 30_000), rng.lognormal(0, 3, 30_000)]
    y = X[:, 0] + rng.normal(size=30_000)
    X[::300, 0] = 99_999
    assert list(job_of(sm.RBFNetRegressor(), X, y).encoder.plausible) == [0]


def test_far_values_whose_targets_are_at_a_cap_are_real(rng):
    X = rng.uniform(0, 60, (600, 1))
    X[:4, 0] = rng.uniform(2e4, 9e4, 4)
    y = np.clip(np.round(X[:, 0] / 2 + rng.normal(size=600)), 0, 20)
    assert not job_of(sm.RBFNetRegressor(), X, y).encoder.plausible


def related(rng, n_rows=300):
    """Six measures of two causes, and one column that is unrelated."""
    causes = rng.normal(size=(n_rows, 2))
    X = causes @ rng.normal(size=(2, 6)) + rng.normal(0, 0.02, (n_rows, 6))
    return np.c_[X, rng.normal(size=n_rows)], causes[:, 0] + np.sin(causes[:, 1])


@pytest.mark.parametrize("training_gaps", [0, 0.1])
def test_a_gap_is_filled_from_the_columns_that_explain_it(training_gaps, rng):
    X, y = related(rng)
    training = np.where(rng.random(X.shape) < training_gaps, np.nan, X)
    training[0, 1] = 999_999
    encoder = sm.RBFNetRegressor(max_iter=2).fit(training, y).encoder_
    gappy = X.copy()
    gappy[:, [0, 6]] = np.nan
    filled = encoder.expand(gappy)
    assert np.std(filled[:, 0] - X[:, 0]) < 0.1 * X[:, 0].std()
    assert_allclose(filled[:, 6], np.nanmedian(training[:, 6]), atol=0.02)
    assert_allclose(filled[:, 1:6], X[:, 1:6])
    assert_allclose(encoder.expand(gappy[5:6]), filled[5:6])


@pytest.mark.parametrize(("correlation", "is_filled"), [(0.85, True), (0.5, False)])
def test_a_weak_relation_leaves_the_median(correlation, is_filled, rng):
    X = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 500)
    encoder = sm.RBFNetRegressor(max_iter=2).fit(X, X[:, 0]).encoder_
    filled = encoder.expand(np.array([[np.nan, 2]]))[0, 0]
    assert filled == pytest.approx(2 * correlation * is_filled, abs=0.2)


def test_slopes_pass_through_a_filled_gap(rng):
    X, y = related(rng)
    model = sm.RBFNetRegressor(random_state=0).fit(X, y)
    X[:, 0] = np.nan
    steps = 1e-5 * np.eye(7)
    expected = [(model.predict(X + s) - model.predict(X - s)) / 2e-5 for s in steps]
    assert_allclose(model.predict_gradient(X), np.transpose(expected), atol=1e-5)


def test_models_that_are_read_as_linear_keep_the_median(rng):
    X, y = related(rng, 101)
    gappy = np.c_[np.nan, X[:1, 1:]]
    for model in (
        sm.MixtureOfExperts(1, solver="em"),
        sm.SplineNetRegressor(refine=False),
        sm.ModularNetworkRegressor(solver="sgd", max_iter=2),
        sm.ModularNetworkRegressor(Network([("line", Linear())]), max_iter=2),
    ):
        assert model.fit(X, y).encoder_.expand(gappy)[0, 0] == np.median(X[:, 0])


@pytest.mark.parametrize(
    "y",
    [
        np.ma.masked_equal([0, 1, 0, 9], 9),
        [0, 1, 0, None],
        [0, 1, 0, np.nan],
        pd.array([0, 1, 0, None], dtype="Int64"),
        pd.Series(["a", "b", "a", None]),
        pa.chunked_array([pa.array(["a", "b", "a", None]).dictionary_encode()]),
    ],
)
@pytest.mark.parametrize("kind", [sm.RBFNetRegressor, sm.RBFNetClassifier])
def test_a_missing_target_is_named(kind, y):
    with pytest.raises(ValueError, match=r"1 of the targets.*Leave out those rows"):
        kind().fit(np.eye(4), y)


def test_several_labels_a_row_and_no_columns_are_named():
    with pytest.raises(ValueError, match="MultiOutputClassifier"):
        sm.RBFNetClassifier().fit(np.eye(4), np.eye(4, dtype=int))
    with pytest.raises(ValueError, match="Pass at least one column"):
        sm.RBFNetRegressor().fit(pd.DataFrame(index=range(4)), np.arange(4))
