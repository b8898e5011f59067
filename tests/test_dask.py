"""Dask arrays and joblib's Dask backend, on a cluster of two worker processes."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import adjusted_rand_score

import skmodular
from skmodular._data import sampling
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, outputs

REFUSING = (
    skmodular.CommitteeClassifier,
    skmodular.CommitteeRegressor,
    skmodular.CascadeCorrelationClassifier,
    skmodular.CascadeCorrelationRegressor,
    skmodular.MaxEntropyClusterer,
    skmodular.PairwiseModuleClassifier,
)
STREAMING = skmodular.ARTClusterer, skmodular.ARTMAPClassifier
# Settings that sum statistics over the chunks, where the defaults descend on them.
UNREFINED = [e for e in ESTIMATORS if "refine=False" in repr(e) or "'em'" in repr(e)]

pytestmark = pytest.mark.xdist_group("cluster")


def sums_blocks(estimator):
    has_own_expert = estimator.get_params().get("expert") is not None
    return not (has_own_expert or isinstance(estimator, REFUSING + STREAMING))


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 400)


def chunked(array, size=50):
    return None if array is None else da.from_array(array, chunks=size)


def never_computed(X):
    def refuse(block):
        raise AssertionError("A block was computed.")

    return chunked(X).map_blocks(refuse, meta=X[:0])


@each(DEFAULTS)
def test_methods_on_rows_are_lazy_and_right(estimator):
    X, y = data_for(estimator)
    estimator.fit(X, y)
    names = "predict predict_proba transform score_samples memberships in_domain "
    names += "winner_distance predict_quantiles local_coefficients"
    for method in filter(None, (getattr(estimator, n, None) for n in names.split())):
        expected, lazy = method(X), method(never_computed(X))
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        found = method(da.from_array(X, chunks=((70, 0, 50), (3, 1)))).compute()
        assert_allclose(found, expected, atol=1e-9)
    assert estimator.score(chunked(X), chunked(y)) == pytest.approx(
        estimator.score(X, y)
    )


def test_a_mean_and_its_deviation_are_two_lazy_arrays():
    X, y = data_for(Ridge())
    model = skmodular.MixtureOfExperts(2, max_iter=5).fit(X, y)
    lazy = model.predict(chunked(X), return_std=True)
    assert_allclose(da.compute(*lazy), model.predict(X, return_std=True))


@each(DEFAULTS, when=sums_blocks)
def test_few_rows_give_the_model_that_memory_gives(estimator, rng):
    X, y = data_for(estimator)
    weight = rng.integers(3, size=len(X)) * (np.arange(len(X)) >= 50)
    expected = outputs(clone(estimator).fit(X, y, weight), X)
    estimator.fit(chunked(X), chunked(y, 33), weight)
    assert_allclose(outputs(estimator, X), expected, atol=1e-9)


@each(DEFAULTS + UNREFINED, when=sums_blocks)
def test_many_sorted_rows_score_as_in_memory(estimator, monkeypatch):
    X, y = data_for(estimator, 3000)
    order = np.argsort(X[:2000, 0] if y is None else y[:2000])
    training = X[order], None if y is None else y[order]
    test = X[2000:], None if y is None else y[2000:]
    expected = clone(estimator).fit(*training).score(*test)
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 1000)
    estimator.fit(*(chunked(part, 700) for part in training))
    assert estimator.score(*test) > expected - 0.03 * abs(expected)
    assert b"dask" not in pickle.dumps(estimator)
    if y is None:
        assert_array_equal(estimator.labels_, estimator.predict(training[0]))


@pytest.mark.parametrize(
    "model",
    [
        skmodular.MixtureOfExperts(1, solver="em", alpha=0),
        skmodular.SplineNetRegressor(1, refine=False, alpha=0),
    ],
)
def test_every_row_counts_although_few_are_gathered(model, small_samples, rng):
    X = rng.normal(size=(6000, 3))
    X[:, 2] = np.arange(6000) < 60
    y, weight = X @ [1, 2, 3] + rng.normal(size=6000), rng.random(6000)
    model.set_params(random_state=0).fit(*(chunked(a, 1000) for a in (X, y, weight)))
    exact = LinearRegression().fit(X, y, weight).predict(X)
    assert np.std(model.predict(X) - exact) < 0.01


def test_tiles_hold_the_means_of_all_their_rows(small_samples, rng):
    X, y = rng.normal(size=(3000, 2)), rng.normal(size=3000)
    X[::7, 0] = np.nan
    model = skmodular.CounterpropagationRegressor(4, target_weight=0, random_state=0)
    tiles = model.fit(chunked(X, 500), y).transform(X)
    assert_allclose(model.outputs_, y @ tiles / tiles.sum(axis=0))


@each([skmodular.ARTClusterer(vigilance=0.7), skmodular.ARTMAPClassifier(n_voters=1)])
def test_textbook_art_streams_the_chunks_within_the_bounds_of_all(estimator):
    X, y = data_for(estimator)
    estimator.fit(chunked(X), chunked(y))
    stream = clone(estimator).set_params(bounds=(X.min(axis=0), X.max(axis=0)))
    for batch in slice(50), slice(50, 100), slice(100, None):
        stream.partial_fit(X[batch], None if y is None else y[batch])
    assert_array_equal(outputs(estimator, X), outputs(stream, X))


@each(
    ESTIMATORS,
    when=lambda e: isinstance(e, STREAMING) and not getattr(e, "vigilance", None),
)
def test_art_finds_in_chunks_what_it_finds_in_memory(estimator):
    X, y = data_for(estimator)
    expected = clone(estimator).fit(X, y).predict(X)
    assert (
        adjusted_rand_score(expected, estimator.fit(chunked(X), chunked(y)).predict(X))
        > 0.9
    )


@each(DEFAULTS, when=lambda estimator: hasattr(estimator, "partial_fit"))
def test_partial_fit_takes_each_chunk_as_a_batch(estimator):
    X, y = data_for(estimator, 100)
    expected = clone(estimator)
    for batch in slice(50), slice(50, None):
        expected.partial_fit(X[batch], None if y is None else y[batch])
    estimator.partial_fit(chunked(X), y=chunked(y))
    assert_array_equal(outputs(estimator, X), outputs(expected, X))

    X[-1] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        estimator.partial_fit(chunked(X), y)
    assert_array_equal(outputs(estimator, X[:-1]), outputs(expected, X[:-1]))


@each(DEFAULTS, when=lambda estimator: isinstance(estimator, REFUSING))
def test_the_others_refuse_without_computing(estimator):
    X, y = data_for(estimator)
    with pytest.raises(TypeError, match="will not gather a Dask collection"):
        estimator.fit(never_computed(X), y)


def test_what_would_gather_is_refused(small_samples):
    X, y = data_for(Ridge(), 500)
    with pytest.raises(ValueError, match="Your own expert needs all rows"):
        skmodular.MixtureOfExperts(expert=Ridge()).fit(chunked(X), y)
    model = skmodular.KohonenMap(3).fit(X).set_output(transform="pandas")
    with pytest.raises(ValueError, match="would gather the whole Dask array"):
        model.transform(never_computed(X))


@each(DEFAULTS, when=lambda e: not isinstance(e, REFUSING))
@pytest.mark.filterwarnings("error:X .* feature names")
def test_a_dask_frame_keeps_its_names(estimator):
    X, y = data_for(estimator)
    frame = pd.DataFrame(X, columns=list("abcd"))
    lazy = dd.from_pandas(frame, npartitions=2)
    if is_classifier(estimator):
        y = pd.Series(np.array(["ash", "birch", "cedar"])[y], dtype="category")
    elif is_regressor(estimator):
        y = dd.from_pandas(pd.Series(y), npartitions=3)
    estimator.fit(lazy, y)
    assert list(estimator.feature_names_in_) == list("abcd")
    assert_allclose(estimator.transform(lazy).compute(), estimator.transform(frame))
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(lazy[list("dcba")])


def test_chunks_may_be_sparse_or_of_unknown_size():
    X, y = data_for(Ridge())
    model = skmodular.RBFNetRegressor(refine=False, random_state=0)
    expected = clone(model).fit(X[y > -8], y[y > -8]).predict(X)
    kept = chunked(y) > -8
    X_kept = chunked(X)[kept]
    assert_allclose(model.fit(X_kept, chunked(y)[kept]).predict(X), expected)
    assert np.isnan(X_kept.shape[0])
    X_sparse = chunked(X[y > -8]).map_blocks(sparse.csr_array)
    assert_allclose(model.fit(X_sparse, y[y > -8]).predict(X), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, y[1:]), "same number of rows"),
        (lambda X, y: (X[:, 0], y), "two dimensions"),
        (lambda X, y: (X, None), "requires y"),
        (lambda X, y: (da.where(X > 3, np.inf, X), y), "infinity"),
        (lambda X, y: (X, y, 0 * y), "Every sample weight is zero"),
        (lambda X, y: (X, y, -abs(y)), "Negative values"),
    ],
)
def test_bad_chunks_get_the_usual_errors(change, message):
    X, y = map(chunked, data_for(Ridge()))
    with pytest.raises(ValueError, match=message):
        skmodular.RBFNetRegressor().fit(*change(X, y))


@pytest.mark.parametrize(
    "labels", [["ash", "elm", "oak"], [True, False, True], [2**60, 2**60 + 1, 0]]
)
@pytest.mark.parametrize("dtype", [None, "category"])
@pytest.mark.filterwarnings("error::UserWarning")
def test_labels_in_a_dask_frame_keep_their_type(labels, dtype):
    model = skmodular.RBFNetClassifier(refine=False, random_state=0)
    X, y = data_for(model)
    labels = pd.Series(np.array(labels)[y], dtype=dtype)
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")).assign(y=labels), 3)
    X = frame[list("abcd")]
    assert model.fit(X, frame.y).score(X, frame.y) > 0.95
    assert list(map(repr, model.classes_.tolist())) == list(
        map(repr, sorted(set(labels)))
    )


def test_text_in_a_dask_frame_is_a_category():
    table = pd.DataFrame({"colour": ["red", "blue", "green"] * 10})
    y = np.tile([1.0, 5, 2], 10)
    model = skmodular.SplineNetRegressor(1, refine=False, alpha=0)
    assert_allclose(model.fit(dd.from_pandas(table, 3), y).predict(table), y, atol=0.01)


def test_weightless_rows_count_for_nothing(small_samples):
    X, y = data_for(Ridge(), 2000)
    weight = np.arange(2000) < 300
    model = skmodular.RBFNetRegressor(refine=False, random_state=0)
    expected = clone(model).fit(X[:300], y[:300]).predict(X)
    assert_allclose(model.fit(chunked(X, 500), y, weight).predict(X), expected)
    expected = clone(model).partial_fit(X[:300], y[:300]).predict(X)
    streamed = clone(model).partial_fit(chunked(X, 500), y, weight)
    assert_allclose(streamed.predict(X), expected)


def test_starts_run_on_joblibs_dask_backend(client):
    X, y = data_for(Ridge())
    model = skmodular.MixtureOfExperts(2, n_init=2, max_iter=20, random_state=0)
    expected = clone(model).fit(X, y).predict(X)
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
        assert_array_equal(model.set_params(n_jobs=2).fit(X, y).predict(X), expected)
    assert stream.data


@pytest.fixture(params=["disk", "p2p"])
def merged(request, rng):
    """A frame in memory, and the same from a merge whose order of rows may vary."""
    left = pd.DataFrame({"key": np.arange(3000), "u": rng.normal(size=3000)})
    right = pd.DataFrame({"key": rng.permutation(3000), "v": rng.normal(size=3000)})
    right["y"] = right.v + left.u.to_numpy()[right.key]
    right["weight"] = (right.y > 0) * 1.0
    scheduler = {"scheduler": "threads"} if request.param == "disk" else {}
    with dask.config.set({"dataframe.shuffle.method": request.param, **scheduler}):
        yield left.merge(right), dd.from_pandas(left, 6).merge(dd.from_pandas(right, 6))


def test_a_merged_frame_keeps_rows_targets_and_weights_together(merged):
    (table, lazy), columns = merged, ["u", "v"]
    plane = skmodular.SplineNetRegressor(1, refine=False)
    for learn in clone(plane).fit, clone(plane).partial_fit:
        model = learn(lazy[columns], lazy.y, lazy.weight)
        assert model.score(table[columns], table.y) > 0.999
    assert model.score(lazy[columns], lazy.y, lazy.weight) > 0.999
    artmap = skmodular.ARTMAPClassifier(random_state=0).fit(lazy[columns], lazy.y > 0)
    assert artmap.score(lazy[columns], lazy.y > 0) > 0.95
    som = skmodular.KohonenMap(3).fit(table[columns], None, table.weight)
    assert som.score(lazy[columns], None, lazy.weight) == pytest.approx(
        som.score(table[columns], None, table.weight)
    )


def test_arrays_from_separate_runs_of_a_merge_are_refused(merged):
    table, lazy = merged
    model = skmodular.SplineNetRegressor(1, refine=False)
    model.fit(table[["u", "v"]].to_numpy(), table.y)
    for method in model.fit, model.partial_fit, model.score:
        with pytest.raises(ValueError, match="would not line up"):
            method(lazy[["u", "v"]].to_dask_array(), lazy.y.to_dask_array())
