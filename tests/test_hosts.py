"""Fitting under threads, after a fork, from a read-only install and with Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Timer

import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import skmodular
from tests.catalog import DEFAULTS, data_for, each, outputs


def fit_outputs(estimator):
    X, y = data_for(estimator)
    return outputs(clone(estimator).fit(X, y), X)


@each(DEFAULTS)
def test_threads_get_the_serial_result(estimator):
    expected = fit_outputs(estimator)
    X, y = data_for(estimator)
    estimator.fit(X, y)
    with ThreadPoolExecutor(2) as pool:
        fits = pool.map(fit_outputs, [estimator] * 2)
        for found in *fits, *pool.map(outputs, [estimator] * 8, [X] * 8):
            assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_child_gets_the_parents_result():
    models = [*DEFAULTS, skmodular.ARTMAPClassifier(n_jobs=2, random_state=0)]
    expected = list(map(fit_outputs, models))
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        for ours, theirs in zip(
            expected, child.map(fit_outputs, models, timeout=120), strict=True
        ):
            assert_array_equal(ours, theirs)


def test_an_install_with_nowhere_to_cache(tmp_path):
    package, blocked = tmp_path / "skmodular", tmp_path / "a file"
    source = Path(skmodular.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Files in the folders' places stop even a user whom permissions do not.
    blocked.touch()
    for init in package.rglob("__init__.py"):
        (init.parent / "__pycache__").touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = (
        "import skmodular; print(skmodular.__file__);"
        "print(skmodular.KohonenMap(2).fit([[0], [9]]).predict([[0], [9]]))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | places, text=True
    )
    assert output.split("\n")[:2] == [str(package / "__init__.py"), "[0 1]"]
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize(
    "endless",
    [
        skmodular.KohonenMap(max_iter=10**7, n_jobs=2),
        skmodular.ModularNetworkRegressor(max_iter=10**9, early_stopping=False),
        skmodular.ARTMAPClassifier(n_voters=1000),
    ],
    ids=lambda model: type(model).__name__,
)
def test_ctrl_c_ends_a_fit_and_leaves_no_model(endless):
    # A process that was started in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    alarm = Timer(1, signal.raise_signal, [signal.SIGINT])
    alarm.start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(*data_for(endless, 20_000))
    assert not hasattr(endless, "n_features_in_")


def blas_threads():
    return max(i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas")


class Probe(KMeans):
    """A layer that calls `on_fit` from inside a fit."""

    def fit(self, X, y=None, sample_weight=None):
        self.on_fit()
        self.cluster_centers_ = X[:2].copy()
        return self


def fit_calling(on_fit):
    layer = type("Layer", (Probe,), {"on_fit": staticmethod(on_fit)})()
    model = skmodular.RBFNetRegressor(layer=layer, refine=False)
    model.fit(*data_for(model))


def test_overlapping_fits_hold_blas_to_one_thread_and_then_restore_it():
    limits, (first_in, second_in, first_out) = (
        threadpool_limits(2),
        (Event(), Event(), Event()),
    )
    with threadpool_limits(None):  # hands control of the limit back to any thread
        pass
    seen = []

    def first():
        first_in.set()
        second_in.wait(30)

    def second():
        second_in.set()
        first_out.wait(30)
        seen.append(blas_threads())

    with limits, ThreadPoolExecutor(2) as pool:
        pool.submit(fit_calling, lambda: seen.append(blas_threads())).result()
        early = pool.submit(fit_calling, first)
        first_in.wait(30)
        late = pool.submit(fit_calling, second)
        early.result()
        first_out.set()
        late.result()
        assert (seen, blas_threads()) == ([1, 1], 2)


class Witness(DummyClassifier):
    """Notes where, and under which settings, it was fitted and used."""

    def fit(self, X, y):
        self.process_, self.working_memory_ = (
            os.getpid(),
            get_config()["working_memory"],
        )
        return super().fit(X, y)

    def predict_proba(self, X):
        assert get_config()["working_memory"] == 77
        return super().predict_proba(X)


@pytest.mark.parametrize(
    ("config", "n_jobs", "is_here"),
    [
        ({"backend": "threading"}, 2, True),
        ({"backend": "sequential"}, 2, True),
        ({"backend": "multiprocessing"}, 2, False),
        ({"n_jobs": 2}, None, False),
    ],
)
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_n_jobs_follows_joblibs_and_scikit_learns_settings(config, n_jobs, is_here):
    model = skmodular.PairwiseModuleClassifier(Witness(), n_jobs=n_jobs)
    with parallel_config(**config), config_context(working_memory=77):
        modules = model.fit(*data_for(model, 2000)).estimators_
    assert {(m.process_ == os.getpid(), m.working_memory_) for m in modules} == {
        (is_here, 77)
    }


def test_a_fitted_module_needs_no_pandas():
    code = """if True:
        import sys
        class NoPandas:
            def find_spec(name, *_):
                if name == "pandas":
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, NoPandas)
        import polars as pl, skmodular
        from sklearn.linear_model import Ridge
        from skmodular.modules import Fitted, Linear, Network
        X, y = pl.DataFrame({"size": range(50)}), range(50)
        network = Network([("ridge", Fitted(Ridge().fit(X, y))), ("out", Linear())])
        model = skmodular.ModularNetworkRegressor(network, solver="lbfgs")
        assert model.fit(X, y).score(X, y) > 0.99
    """
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code], check=True)
