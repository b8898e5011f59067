"""Importing, the first fit on an empty numba cache, and the wait after Ctrl-C."""

import signal
import subprocess
import sys
from compileall import compile_dir
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

import skmodular

from .defaults import default, generated
from .isolated import in_new_process
from .measure import show, timed

SETTINGS: list[tuple[str, dict[str, Any]]] = [
    *((name, {}) for name in skmodular.__all__),
    *(("ARTClusterer", {"variant": f"art{i}"}) for i in (1, 2, 3)),
    ("CounterpropagationClassifier", {"refine": True}),
    ("LVQClassifier", {"hidden_layer_sizes": (64,)}),
    ("MaxEntropyClusterer", {"n_bootstrap": 0}),
    ("MixtureOfExperts", {"solver": "em", "n_experts": 4}),
    ("MixtureOfExpertsClassifier", {"solver": "em", "n_experts": 4}),
]
_TICK, _WATCHED_SECONDS = 0.01, 6


def first_fit(name: str, params: dict[str, Any]) -> float:
    model = default(name, **params)
    return timed(model.fit, *generated(model, 1000, 10))[1]


def longest_deafness(name: str, params: dict[str, Any]) -> float:
    """The longest that a signal waits for Python, during a fit on a million rows."""
    model = default(name, **params)
    model.fit(*generated(model, 1000, 20))
    X, y = generated(model, 1_000_000, 20)
    heard = [perf_counter()]

    def hear(*_: object) -> None:
        heard.append(perf_counter())
        if heard[-1] - heard[0] > _WATCHED_SECONDS:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, hear)
    signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
    try:
        model.fit(X, y)
    except KeyboardInterrupt:
        pass
    except ValueError as error:
        if "max_categories" not in str(error):
            raise
    signal.setitimer(signal.ITIMER_REAL, 0)
    return float(np.diff([*heard, perf_counter()]).max())


def importing() -> None:
    def python(statement: str) -> float:
        """The statement's own time in a new interpreter, the best of seven."""
        code = f"from time import time; t = time(); {statement}; print(time() - t)"
        command = [sys.executable, "-c", code]
        return min(float(subprocess.check_output(command)) for _ in range(7))

    compile_dir(Path(skmodular.__file__).parent, quiet=1)  # as installing does
    theirs, ours = python("import sklearn, numba"), python("import skmodular")
    show("Seconds to import", ["sklearn, numba", "skmodular"], [(theirs, ours)])


def cold_fits() -> None:
    rows = []
    for name, params in SETTINGS:
        with TemporaryDirectory() as cache:
            seconds = in_new_process(first_fit, name, params, NUMBA_CACHE_DIR=cache)
        rows.append((name, params or "", seconds))
    show("A first fit on 1,000 x 10, compiling included", ["", "", "seconds"], rows)


def interruption() -> None:
    show(
        f"The longest wait for Ctrl-C in a fit's first {_WATCHED_SECONDS} s",
        ["", "", "seconds"],
        [(n, p or "", in_new_process(longest_deafness, n, p)) for n, p in SETTINGS],
    )
