"""What happens to large tables, shown on small ones by lowering the thresholds."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import OneHotEncoder

import skmodular
from skmodular import ARTClusterer, KohonenMap, MaxEntropyClusterer
from skmodular._data import Rows, blocks, sampling, views
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, having, outputs


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 600)
    monkeypatch.setattr("skmodular.experts._solver._EM_ROWS", 600)


@each(ESTIMATORS)
def test_views_give_the_same_model_as_copies(estimator, monkeypatch):
    X, y = data_for(estimator, 150)
    expected = clone(estimator).fit(X, y)
    monkeypatch.setattr(views, "_MAX_KEPT_CELLS", 200)
    X = sparse.csr_array(X)
    estimator.fit(X, y)
    assert_allclose(outputs(estimator, X), outputs(expected, X), atol=1e-6)
    assert estimator.score(X, y) == pytest.approx(expected.score(X, y))


@each(ESTIMATORS, when=lambda estimator: hasattr(estimator, "partial_fit"))
def test_a_batch_may_be_a_view(estimator, monkeypatch):
    X, y = data_for(estimator, 150)
    expected = outputs(clone(estimator).partial_fit(X, y).partial_fit(X, y), X)
    monkeypatch.setattr(views, "_MAX_KEPT_CELLS", 200)
    X = sparse.csc_matrix(X)
    estimator.partial_fit(X, y).partial_fit(X, y)
    assert_allclose(outputs(estimator, X), expected, atol=1e-6)


# A committee's centres alone are larger than this table.
@each(DEFAULTS, when=lambda estimator: not hasattr(estimator, "members"))
def test_one_hot_columns_are_never_dense_all_at_once(estimator, monkeypatch, rng):
    for module, name in (views, "_MAX_KEPT_CELLS"), (sampling, "_START_CELLS"):
        monkeypatch.setattr(module, name, 2**15)
    monkeypatch.setattr(sampling, "_SAMPLE_CELLS", 2**15)
    monkeypatch.setattr("skmodular._data.merging._CELLS_PER_SORT", 2**15)
    monkeypatch.setattr("skmodular.art._solver._SAMPLE_SIZE", 500)
    levels = rng.integers(40, size=(20_000, 3))
    X, y = OneHotEncoder().fit_transform(levels), levels[:, 0] % 2
    quick = {"max_iter": 2, "n_units": 9, "max_hidden_units": 2, "n_voters": 1}
    quick |= {"shape": 4, "n_init": 1}
    if isinstance(estimator, skmodular.ARTClusterer | skmodular.MaxEntropyClusterer):
        del quick["max_iter"]
    estimator.set_params(**{k: quick[k] for k in quick.keys() & estimator.get_params()})
    estimator.fit(X[:200], y[:200])  # compiling takes memory too
    tracemalloc.start()
    estimator.fit(X, y).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.6 * 8 * np.prod(X.shape)


# A committee's processes would not see the patch. It has a test of its own.
@each(ESTIMATORS, when=lambda e: having("n_jobs")(e) and not hasattr(e, "members"))
def test_n_jobs_changes_nothing(estimator, monkeypatch):
    monkeypatch.setattr(blocks, "_CELLS_PER_BLOCK", 1)
    monkeypatch.setattr(blocks, "_BLOCKS_PER_TASK", 1)
    X, y = data_for(estimator, 400)
    if "n_init" in estimator.get_params():
        monkeypatch.undo()  # other processes would not see the change
        X, y = data_for(estimator)
        estimator.set_params(n_init=2)
    expected = outputs(clone(estimator).fit(X, y), X)
    assert_array_equal(outputs(estimator.set_params(n_jobs=2).fit(X, y), X), expected)


@pytest.mark.parametrize(
    "model",
    [
        skmodular.CascadeCorrelationRegressor(0, alpha=0),
        skmodular.MixtureOfExperts(1, solver="em", alpha=0),
    ],
)
def test_a_solver_that_starts_on_a_sample_ends_on_all_rows(model, small_samples, rng):
    X = rng.normal(size=(20_000, 5)) @ rng.normal(size=(5, 5))
    y, weight = X[:, 0] + rng.normal(size=len(X)), rng.random(len(X))
    exact = LinearRegression().fit(X, y, weight).predict(X)
    of_sample = LinearRegression().fit(X[:600], y[:600]).predict(X)
    found = model.set_params(random_state=0).fit(X, y, weight).predict(X)
    assert np.std(found - exact) < 0.1 * np.std(of_sample - exact)


@each(ESTIMATORS, when=is_classifier)
def test_a_sample_keeps_a_rare_class(estimator, small_samples):
    X, y = data_for(estimator, 2000)
    X[:4], y[:4] = X[:4] / 20 + [20, 0, 0, 0], 3
    if estimator.get_params().get("cost") == "lvq1":
        estimator.set_params(prototypes_per_class=1)
    if "class_weight" in estimator.get_params():
        estimator.set_params(class_weight="balanced")
    assert_array_equal(estimator.fit(X, y).predict(X[:4]), 3)


def test_a_sample_stands_in_for_the_table(rng):
    labels = np.repeat([0, 1, 2], [40_000, 9_990, 10])
    weight = np.where(np.arange(50_000) % 1000, 1.0, 500.0)
    table = Rows(weight[:, None], np.eye(3)[labels], weight, has_classes=True)
    sample = sampling.weighted_sample(table, 3000, rng)
    assert len(sample) <= 3100
    assert np.sum(sample.X > 1) == 50
    assert_allclose(
        sample.class_mass / sample.weight.sum(),
        table.class_mass / weight.sum(),
        rtol=0.1,
    )


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        (skmodular.CascadeCorrelationRegressor(early_stopping=False), "early_stopping"),
        (skmodular.MixtureOfExperts(expert=Ridge()), "Your own expert"),
    ],
)
def test_what_needs_a_dense_copy_has_a_limit(model, setting, monkeypatch):
    monkeypatch.setattr(views, "_MAX_KEPT_CELLS", 100)
    monkeypatch.setattr(views, "_MAX_DENSE_CELLS", 200)
    with pytest.raises(ValueError, match=f"{setting}.* needs a dense copy"):
        model.fit(*data_for(model))


def test_a_few_very_heavy_rows_leave_room_for_others(rng):
    weight = np.r_[np.full(10, 1e9), np.ones(20_000)]
    table = Rows(weight[:, None], np.empty((len(weight), 0)), weight)
    assert 450 < len(sampling.weighted_sample(table, 1000, rng)) <= 1000


def test_copies_of_one_row_do_not_drown_the_others(rng):
    X = np.vstack([rng.uniform(-2, 2, (600, 2)), np.zeros((100_000, 2))])
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    model = skmodular.RBFNetRegressor(30, refine=False, random_state=0).fit(X, y)
    assert model.score(X[:600], y[:600]) > 0.9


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
