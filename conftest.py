"""For tests and doctests alike: figures stay off screen, and no core is wasted."""

import gc
import os

import pytest

# Idle OpenMP and BLAS threads spin, which takes a core from the other test process.
# BLAS keeps two that sleep when idle, so that tests see the library's limit at work.
# These are read when NumPy and scikit-learn are first imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "2")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def pytest_configure():
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Modules and tests live to the end, so the garbage collector need not see them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_itemcollected(item):
    """Send a class's checks to one process together, since most are very short."""
    if getattr(item, "originalname", None) == "test_scikit_learn_check":
        kind = type(item.callspec.params["estimator"])
        item.add_marker(pytest.mark.xdist_group(kind.__name__))


@pytest.fixture(autouse=True)
def _close_figures():
    import matplotlib.pyplot as plt

    yield
    plt.close("all")
