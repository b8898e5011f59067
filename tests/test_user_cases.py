"""Situations in which tools of this kind are known to fail their users."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import load_iris, make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import get_tags

import skmodular
from skmodular import ARTClusterer, KohonenMap, MaxEntropyClusterer, MixtureOfExperts
from tests.catalog import (
    DEFAULTS,
    ESTIMATORS,
    NETWORKS,
    data_for,
    each,
    having,
    is_supervised,
    outputs,
)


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


@each(DEFAULTS, when=is_classifier)
def test_cross_validation_on_rows_sorted_by_class(estimator):
    assert cross_val_score(estimator, *load_iris(return_X_y=True), cv=3).mean() > 0.9


@each(DEFAULTS)
def test_columns_in_another_order_are_named(estimator):
    X, y = data_for(estimator)
    frame = pd.DataFrame(X, columns=["mass", "size", "age", "heat"])
    estimator.fit(frame, y)
    for method in estimator.predict, estimator.transform:
        with pytest.raises(ValueError, match=r"(?s)same order.*'mass', 'size', 'age'"):
            method(frame.iloc[:, ::-1])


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


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_art1_takes_bits_of_any_type(dtype):
    X = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 0, 0]], dtype)
    model = ARTClusterer("art1", vigilance=0.5, binarize=None)
    assert_array_equal(model.fit_predict(X), [0, 1, 0])


@pytest.mark.parametrize("variant", ["art1", "art2", "art3"])
def test_an_all_zero_row_is_an_outlier(variant):
    X = [[1, 1, 0], [0, 0, 0], [0, 0, 1]]
    model = ARTClusterer(variant, vigilance=0.5).fit(X)
    assert_array_equal(model.labels_, [0, -1, 1])
    assert np.isfinite(model.transform(X)).all()


@pytest.mark.parametrize(
    "kind", [skmodular.CounterpropagationRegressor, skmodular.SplineNetRegressor]
)
def test_a_unit_without_training_rows_answers_like_its_neighbours(kind):
    layer = MaxEntropyClusterer(3).fit([[0], [10], [13]])
    X = np.array([[-1], [0], [1], [9], [10], [11]])
    model = kind(layer=FrozenEstimator(layer), refine=False).fit(X, 100 + X[:, 0])
    assert 109 < model.predict([[13]])[0] < 114


@each(DEFAULTS)
def test_a_missing_cell_is_skipped_or_refused_by_name(estimator):
    X, y = data_for(estimator)
    gappy = X.copy()
    gappy[::5, 1] = np.nan
    if not get_tags(estimator).input_tags.allow_nan:
        with pytest.raises(ValueError, match="X contains NaN"):
            estimator.fit(gappy, y)
        with pytest.raises(ValueError, match="X contains NaN"):
            estimator.fit(X, y).predict(gappy)
        return
    expected = clone(estimator).fit(X, y).score(X, y)
    assert estimator.fit(gappy, y).score(gappy, y) > expected - 0.1 * abs(expected)


def test_a_hexagonal_map_of_odd_sides():
    X = load_iris().data
    som = KohonenMap((11, 7), topology="hexagonal", random_state=0).fit(X)
    assert som.umatrix_.shape == (11, 7)
    assert som.topographic_error(X) < 0.2


@pytest.mark.parametrize(
    "model",
    [
        KohonenMap((20, 20), max_iter=2),
        MaxEntropyClusterer(400, n_init=1, n_bootstrap=1, max_iter=1),
        ARTClusterer(vigilance=0.95),
        skmodular.CounterpropagationRegressor(layer=KohonenMap((20, 20), max_iter=2)),
        skmodular.RBFNetRegressor(400, refine=False),
        skmodular.ModularNetworkClusterer(n_clusters=400, max_iter=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_many_rows_times_many_units_is_never_held(model, rng):
    X = rng.random((60_000, 2))
    model.fit(X[:1000], X[:1000, 0])  # compiling takes memory too
    tracemalloc.start()
    if not isinstance(model, MaxEntropyClusterer):
        model.fit(X, X[:, 0])
    model.predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.5 * 8 * 60_000 * 400


def test_a_map_in_batches_goes_on_where_it_was(rng):
    X, som = rng.random((4000, 2)), KohonenMap((6, 6), random_state=0)
    for batch in np.split(X, 40):
        som.partial_fit(batch)
    settled = clone(som).fit(X).quantization_error(X)
    assert clone(som).partial_fit(X[:100]).quantization_error(X) > 1.15 * settled
    assert som.quantization_error(X) < 1.05 * settled


@pytest.mark.parametrize("solver", ["gradient", "em"])
@pytest.mark.parametrize("seed", range(5))
def test_ten_experts_on_few_rows(solver, seed):
    X, y = data_for(MixtureOfExperts(), 200)
    model = MixtureOfExperts(10, solver=solver, tol=1e-3, random_state=seed).fit(X, y)
    assert np.isfinite(model.predict(X, return_std=True)).all()
    assert np.isfinite(model.log_density(X, y)).all()


@each(ESTIMATORS, when=having("gate_features"))
def test_gates_and_experts_read_their_own_columns(estimator):
    X, y = data_for(estimator)
    frame = pd.DataFrame(X, columns=list("abcd"))
    estimator.set_params(gate_features=["a", "b"], expert_features=["c"]).fit(frame, y)
    assert_array_equal(
        estimator.transform(frame.assign(c=0)), estimator.transform(frame)
    )
    assert_array_equal(estimator.predict(frame.assign(d=0)), estimator.predict(frame))


@each(ESTIMATORS, when=is_regressor)
@pytest.mark.parametrize("shape", [(60,), (60, 1), (60, 2)])
def test_predictions_have_the_shape_of_y(estimator, shape):
    X, y = data_for(estimator, 60)
    assert estimator.fit(X, np.resize(y, shape[::-1]).T).predict(X).shape == shape


def test_equal_clusters_predict_three_rows_one_by_one():
    X, _ = make_blobs([40, 10, 10], random_state=0)
    model = MaxEntropyClusterer(3, n_bootstrap=0, random_state=0).fit(X)
    assert_array_equal(np.bincount(model.labels_), 20)
    assert_array_equal(model.predict(X[:3]), model.predict(X)[:3])


def test_given_sizes_and_equal_populations(rng):
    X, people = rng.random((14, 2)), np.repeat([3.0, 1.0], [4, 12])
    labels = MaxEntropyClusterer(sizes=[6, 4, 4], random_state=0).fit_predict(X)
    assert_array_equal(np.bincount(labels), [6, 4, 4])
    model = MaxEntropyClusterer(2, n_bootstrap=0, random_state=0)
    labels = model.fit_predict(np.arange(16)[:, None], sample_weight=people)
    assert_array_equal(np.bincount(labels, people), 12)


@pytest.mark.parametrize("variant", ["fuzzy", "art2", "art3"])
def test_art_finds_the_vigilance_for_k_clusters(variant):
    X, blobs = make_blobs(
        300, centers=10 * np.eye(4) + 1, cluster_std=0.3, random_state=0
    )
    labels = ARTClusterer(variant, n_clusters=4).fit_predict(X)
    assert adjusted_rand_score(blobs, labels) == 1


def test_art_never_gives_more_clusters_than_asked_for():
    X = np.eye(4)[[0, 1, 1, 2, 3, 3, 3]]
    labels = ARTClusterer("art1", n_clusters=2).fit_predict(X)
    assert set(labels) == {0, 1}
    assert_array_equal(labels[[1, 4, 4]], labels[[2, 5, 6]])


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (skmodular.PairwiseModuleClassifier, "add_classes"),
        (skmodular.ARTMAPClassifier, "partial_fit"),
    ],
)
def test_a_class_turns_up_later(kind, method):
    X, y = data_for(kind())
    model = kind(random_state=0).fit(X[y < 2], y[y < 2])
    before = model.transform(X)
    later = slice(None) if method == "add_classes" else y == 2
    assert getattr(model, method)(X[later], y[later]).score(X, y) > 0.98
    if method == "add_classes":
        assert_allclose(model.transform(X)[:, : before.shape[1]], before)


@each(ESTIMATORS, when=is_classifier)
def test_probabilities_rank_the_rows_and_agree_with_predict(estimator, rng):
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 2)) + 1.5 * y[:, None]
    probabilities = estimator.fit(X[:300], y[:300]).predict_proba(X[300:])
    assert_array_equal(probabilities.argmax(axis=1), estimator.predict(X[300:]))
    assert roc_auc_score(y[300:], probabilities[:, 1]) > 0.75


def test_local_models_are_in_the_users_units(rng):
    X = rng.normal([500, 0], [100, 0.01], (500, 2))
    y = 7 + X @ [0.02, -300]
    spline = skmodular.SplineNetRegressor(2, refine=False, alpha=0).fit(X, y)
    assert_allclose(spline.local_coefficients(X[:1]), [[7, 0.02, -300]], rtol=1e-6)
    mixture = MixtureOfExperts(1, solver="em", alpha=0).fit(X, y)
    assert_allclose(mixture.coef_, [[0.02, -300]], rtol=1e-6)


@pytest.mark.parametrize(
    "kind", [skmodular.RBFNetRegressor, skmodular.RBFNetClassifier]
)
def test_a_spike_does_not_drive_a_width_to_zero(kind):
    X, y = np.r_[np.linspace(-1, 1, 40), 1e-9, 0][:, None], np.arange(42) == 41
    model = kind(42, learning_rate=1, max_iter=300, random_state=0)
    model.fit(X, y, np.full(42, 40))
    assert model.widths_.min() > 1e-7
    assert np.isfinite(model.transform(X)).all()


@each(DEFAULTS, when=is_supervised)
def test_five_rows(estimator):
    X, y = np.array([[0, 0], [1, 0], [0, 1], [8, 9], [9, 8]]), np.array([0, 0, 0, 1, 1])
    predicted = estimator.fit(X, y).predict(X)
    assert np.abs(predicted - y).max() < 0.5


@each(DEFAULTS, when=is_regressor)
def test_spectra_with_more_columns_than_rows(estimator, rng):
    bands = np.exp(-(((np.arange(150) - np.array([[40], [70], [110]])) / 25) ** 2))
    amounts = rng.random((300, 3))
    X = 3 + amounts @ bands + rng.normal(0, 0.003, (300, 150))
    score = estimator.fit(X[:100], amounts[:100, 1]).score(X[100:], amounts[100:, 1])
    assert score > (0.6 if "Counterprop" in type(estimator).__name__ else 0.9)


@each(DEFAULTS, when=is_supervised)
def test_heavy_tails_in_the_columns(estimator, rng):
    X = rng.standard_t(1.5, (3000, 4))
    y = np.tanh(X[:, 0]) + np.tanh(X[:, 1]) + rng.normal(0, 0.1, 3000)
    y = y > 0 if is_classifier(estimator) else y
    score = estimator.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
    assert score > (0.6 if "Counterprop" in type(estimator).__name__ else 0.8)


def test_rbf_classes_that_depend_on_hundreds_of_columns(rng):
    X = rng.normal(size=(4000, 600))
    y = X.sum(axis=1) > 0
    model = skmodular.RBFNetClassifier(random_state=0).fit(X[:3500], y[:3500])
    assert model.score(X[3500:], y[3500:]) > 0.75


@each(NETWORKS, when=lambda e: not hasattr(e, "members"))
def test_hundreds_of_one_hot_columns(estimator, rng):
    levels = rng.integers(200, size=(3500, 3))
    X, y = OneHotEncoder().fit_transform(levels), np.sin(levels).sum(axis=1)
    if hasattr(estimator, "max_hidden_units"):
        estimator.set_params(max_hidden_units=2)
    assert estimator.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.7


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (skmodular.PairwiseModuleClassifier, "add_classes"),
        (skmodular.ARTMAPClassifier, "partial_fit"),
    ],
)
def test_a_class_may_be_weighted_before_it_turns_up(kind, method):
    X, y = data_for(kind())

    def share(class_weight):
        model = kind(class_weight=class_weight, random_state=0).fit(X[y < 2], y[y < 2])
        return getattr(model, method)(X, y).predict_proba(X)[:, 2].mean()

    assert share({2: 50}) > share(None)
    with pytest.raises(ValueError, match="class_weight"):
        share({"2": 50})
