"""Stored models open in another process, and in every later version."""

import lzma
import pickle
import pickletools
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.callback import ProgressBar

import skmodular
from skmodular._utils.stored import FORMAT
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, is_all_ours, outputs

pytestmark = pytest.mark.xdist_group("stored")


def load_with_skops(path):
    ours = [t for t in skops.io.get_untrusted_types(file=path) if "skmodular." in t]
    return skops.io.load(path, trusted=ours)


STORES = {
    "pickle": (
        lambda model, path: path.write_bytes(pickle.dumps(model)),
        lambda path: pickle.loads(path.read_bytes()),
    ),
    "joblib": (joblib.dump, joblib.load),
    "joblib, mapped": (joblib.dump, lambda path: joblib.load(path, mmap_mode="r")),
    "skops": (skops.io.dump, load_with_skops),
}


def use(model, X, y):
    """What the model gives now, and after it has learned some more."""
    results = [model.predict(X), outputs(model, X)]
    if hasattr(model, "partial_fit"):
        results.append(
            outputs(model.partial_fit(X[::2] + 0.1, y if y is None else y[::2]), X)
        )
    elif hasattr(model, "warm_start"):
        model.set_params(warm_start=True, max_hidden_units=model.n_hidden_units_ + 1)
        results.append(outputs(model.fit(X, y), X))
    return results


def load_and_use(store, path, X, y):
    return use(STORES[store][1](path), X, y)


@pytest.fixture(scope="module")
def other_process():
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        yield process


@each(ESTIMATORS)
def test_a_new_process_predicts_and_learns_alike(estimator, other_process, tmp_path):
    X, y = data_for(estimator, 60)
    estimator.fit(X, y)
    stores = [store for store in STORES if store != "skops" or is_all_ours(estimator)]
    for store in stores:
        STORES[store][0](estimator, tmp_path / store)
    expected = use(estimator, X, y)
    for store in stores:
        found = other_process.submit(load_and_use, store, tmp_path / store, X, y)
        predicted, transformed, *learned = found.result()
        assert_array_equal(predicted, expected[0], err_msg=store)
        assert_array_equal(transformed, expected[1], err_msg=store)
        # A kernel from the cache may add in another order than one just compiled.
        assert_allclose(learned, expected[2:], rtol=1e-12, err_msg=store)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_the_models_of_every_format_still_work(number):
    with lzma.open(Path(__file__).parent / f"stored/format_{number}.pickle.xz") as file:
        records = pickle.load(file)
    later = {"CommitteeClassifier", "CommitteeRegressor"} if number == 1 else set()
    assert {type(model).__name__ for model, *_ in records} == set(
        skmodular.__all__
    ) - later
    for model, X, predicted, transformed in records:
        assert_allclose(model.predict(X), predicted, atol=1e-9)
        assert_allclose(model.transform(X), transformed, atol=1e-9)
        data = data_for(model, 40)
        assert vars(model).keys() == vars(clone(model).fit(*data)).keys()
        assert all(np.isfinite(output).all() for output in use(model, *data))


def test_the_streams_of_format_2_go_on_learning():
    """Each was stored during its warm-up, or after it."""
    with lzma.open(Path(__file__).parent / "stored/format_2_streams.pickle.xz") as file:
        records = pickle.load(file)
    assert len(records) > 20
    for model, X, y, before, after in records:
        assert_allclose(outputs(model, X[:5]), before, atol=1e-9)
        model.partial_fit(X, y)
        assert_allclose(outputs(model, X[:5]), after, rtol=1e-3, atol=1e-3)


@each(ESTIMATORS)
def test_pickle_holds_only_public_classes(estimator):
    X, y = data_for(estimator)
    stored = pickle.dumps(estimator.set_callbacks(ProgressBar()).fit(X, y))
    loaded = pickle.loads(stored)
    assert_array_equal(loaded.predict(X), estimator.predict(X))
    assert_array_equal(outputs(loaded, X), outputs(estimator, X))
    strings = {arg for _, arg, _ in pickletools.genops(stored) if isinstance(arg, str)}
    assert {s for s in strings if s.startswith("skmodular")} == {"skmodular"}
    if is_all_ours(estimator):
        assert not any(s.startswith("sklearn") for s in strings)


@each(DEFAULTS)
def test_a_newer_format_is_refused(estimator):
    state = estimator.__getstate__()
    with pytest.raises(ValueError, match="Upgrade skmodular"):
        estimator.__setstate__(state | {"_format": state["_format"] + 1})
