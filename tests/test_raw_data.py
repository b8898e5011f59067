"""Data as users hold it gives the same result as a clean array."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import log_loss

from skmodular.datasets import make_parity
from tests.catalog import (
    DEFAULTS,
    ESTIMATORS,
    data_for,
    each,
    is_supervised,
    is_weighted,
    outputs,
)


def has_no_origin(estimator):
    """To ART 1, 2 and 3, zero means something."""
    return estimator.get_params().get("variant", "fuzzy") == "fuzzy"


def scales_all_columns(estimator):
    """A committee gives other libraries' estimators the numbers as they are."""
    return not getattr(estimator, "members", None)


def reads_bits(estimator):
    return estimator.get_params().get("variant") == "art1"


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


@each(DEFAULTS, when=is_regressor)
def test_the_targets_units_and_shape_carry_over(estimator):
    X, y = data_for(estimator)
    expected = clone(estimator).fit(X, y).predict(X)
    column = estimator.fit(X, 1e9 + 1e4 * y[:, None]).predict(X)
    assert_allclose((column - 1e9) / 1e4, expected[:, None], atol=1e-4)
    both = np.column_stack([y, -1e-6 * y])
    assert estimator.fit(X, both).score(X, both) > 0.9


@each(ESTIMATORS, when=is_weighted)
def test_row_order_and_the_weights_total_do_not_matter(estimator, rng):
    X, y = data_for(estimator)
    order, expected = rng.permutation(len(X)), outputs(clone(estimator).fit(X, y), X)
    estimator.fit(
        X[order], None if y is None else y[order], np.full(len(X), 1 / len(X))
    )
    assert_allclose(outputs(estimator, X), expected, atol=1e-9)


@each(DEFAULTS, when=lambda e: is_supervised(e) and is_weighted(e))
def test_a_column_that_was_constant_is_ignored(estimator):
    X, y = data_for(estimator)
    X = np.column_stack([X, np.full(len(X), 0.3), X[:, 0]])
    X[::2, 4] = 0.1 + 0.2
    assert estimator.fit(X, y).score(X, y) > 0.9
    assert_array_equal(estimator.predict(X + np.eye(6)[4]), estimator.predict(X))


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


@each(DEFAULTS)
def test_the_callers_arrays_are_left_alone(estimator):
    X, y = data_for(estimator)
    before = X.copy()
    outputs(estimator.fit(X, None if y is None else read_only(y)), X)
    estimator.score(X, y)
    assert_array_equal(X, before)


@each(DEFAULTS, when=is_supervised)
def test_a_few_patterns_seen_often_are_learned(estimator):
    if "Pairwise" in type(estimator).__name__:
        pytest.skip("one logistic unit cannot do parity")
    X, y = make_parity(3)
    assert estimator.fit(X.repeat(250, axis=0), y.repeat(250)).score(X, y) > 0.95


@each(ESTIMATORS, when=lambda e: is_classifier(e) and is_weighted(e))
def test_a_class_without_weight_is_never_predicted(estimator):
    if estimator.get_params().get("expert") or estimator.get_params().get("estimator"):
        pytest.skip("an estimator of the user's needs rows of every class")
    X, y = data_for(estimator)
    assert 0 not in estimator.fit(X, y, sample_weight=y > 0).predict(X)


@each(DEFAULTS, when=lambda e: is_classifier(e) and is_weighted(e))
@pytest.mark.parametrize("n_rows", [300, 1000])
def test_noisy_labels_are_not_memorised(estimator, n_rows, rng):
    X = rng.normal(size=(4000, 10))
    y = X[:, 0] > rng.logistic(size=4000)
    estimator.fit(X[:n_rows], y[:n_rows])
    # Tiles in ten dimensions are too coarse to beat a coin by the likelihood.
    bound = 0.8 if "Counterprop" in type(estimator).__name__ else np.log(2)
    assert log_loss(y[n_rows:], estimator.predict_proba(X[n_rows:])) < bound


@each(DEFAULTS, when=is_classifier)
def test_labels_come_back_as_they_went_in(estimator):
    X, y = data_for(estimator)
    names = np.array(["ash", "birch", "cedar"])[y]
    for labels in names, y == 1, pd.Series(names, dtype="category"), pl.Series(names):
        predicted = estimator.fit(X, labels).predict(X)
        assert np.mean(predicted == np.asarray(labels)) > 0.95
        assert_array_equal(
            estimator.classes_[estimator.predict_proba(X).argmax(1)], predicted
        )


@each(ESTIMATORS, when=is_classifier)
def test_a_class_may_have_one_row(estimator):
    X, y = data_for(estimator)
    y[0] = 3
    probabilities = estimator.fit(X, y).predict_proba(X)
    assert probabilities.shape == (120, 4)
    assert_allclose(probabilities.sum(axis=1), 1)


@each(DEFAULTS, when=is_classifier)
def test_balanced_weights_bring_out_a_rare_class(estimator, rng):
    y = np.arange(1000) % 20 == 0
    X, rare = rng.normal(size=(1000, 2)) + y[:, None], rng.normal(size=(500, 2)) + 1
    recall = estimator.fit(X, y).predict(rare).mean()
    estimator.set_params(class_weight="balanced").fit(X, y)
    assert estimator.predict(rare).mean() > recall + 0.25


@each(ESTIMATORS, when=lambda estimator: hasattr(estimator, "partial_fit"))
def test_a_refused_batch_leaves_the_model_as_it_was(estimator):
    X, y = data_for(estimator)
    before = outputs(estimator.fit(X, y), X)
    for bad in abs(X) * np.inf, X[:, :2], np.where(X > 0, "many", X.astype(object)):
        with pytest.raises(ValueError, match=r"infinity|features|many"):
            estimator.partial_fit(bad, y)
        assert_array_equal(outputs(estimator, X), before)
