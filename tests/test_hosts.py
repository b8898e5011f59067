"""Fitting under threads, after a fork, from a read-only install and with Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from threading import Timer

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import skmodular
from tests.catalog import DEFAULTS, data_for, each


def fit_transform(estimator):
    return clone(estimator).fit_transform(*data_for(estimator))


@each(DEFAULTS)
def test_threads_get_the_serial_result(estimator):
    expected = fit_transform(estimator)
    X, y = data_for(estimator)
    estimator.fit(X, y)
    with ThreadPoolExecutor(2) as pool:
        fits = pool.map(fit_transform, [estimator] * 2)
        for found in *fits, *pool.map(estimator.transform, [X] * 8):
            assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_child_gets_the_parents_result():
    models = [*DEFAULTS, skmodular.ARTMAPClassifier(n_jobs=2, random_state=0)]
    expected = list(map(fit_transform, models))
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        for ours, theirs in zip(
            expected, child.map(fit_transform, models, timeout=120), strict=True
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
        skmodular.ARTMAPClassifier(n_voters=10**6),
    ],
    ids=lambda model: type(model).__name__,
)
def test_ctrl_c_ends_a_fit_and_leaves_no_model(endless):
    alarm = Timer(1, signal.raise_signal, [signal.SIGINT])
    alarm.start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(*data_for(endless))
    assert not hasattr(endless, "n_features_in_")
