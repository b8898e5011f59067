"""Fits on a Dask cluster of two worker processes on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from sklearn.base import is_regressor

from .defaults import default, generated, signal
from .measure import peak_megabytes, show, timed

SETTINGS: list[tuple[str, dict[str, Any]]] = [
    ("KohonenMap", {}),
    ("CounterpropagationRegressor", {}),
    ("CounterpropagationClassifier", {}),
    ("RBFNetRegressor", {}),
    ("RBFNetClassifier", {}),
    ("SplineNetRegressor", {}),
    ("MixtureOfExperts", {}),
    ("MixtureOfExpertsClassifier", {}),
]
N_ROWS, N_TEST_ROWS, N_COLUMNS, CHUNK = 1_000_000, 50_000, 20, 100_000
WORKER_MEMORY = 700 * 10**6


@contextmanager
def two_workers() -> Iterator[Client]:
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, memory_limit=WORKER_MEMORY, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def against_memory(seeds: list[int]) -> None:
    """The chunks are sorted by the target, which is the worst order for a stream."""
    rows = []
    with two_workers() as client:
        for name, params in SETTINGS:
            model = default(name, **params)
            X, y = generated(model, N_ROWS + N_TEST_ROWS, N_COLUMNS)
            order, test = np.argsort(y[:N_ROWS]), (X[N_ROWS:], y[N_ROWS:])
            in_memory = X[order], y[order]
            on_workers = [_scattered(client, array) for array in in_memory]
            cells: list[Any] = [name]
            for data in in_memory, on_workers:
                times, scores = [], []
                for seed in seeds:
                    times.append(
                        timed(model.set_params(random_state=seed).fit, *data)[1]
                    )
                    scores.append(model.score(*test))
                cells += [np.mean(times), f"{min(scores):.4f} to {max(scores):.4f}"]
            rows.append(cells)
    show(
        f"{N_ROWS:,} x {N_COLUMNS}, in memory and on Dask",
        ["", "memory (s)", "score", "Dask (s)", "score"],
        rows,
    )


def beyond_memory(n_rows: int = 20_000_000) -> None:
    X = da.random.default_rng(0).normal(0, 2, (n_rows, N_COLUMNS), chunks=(CHUNK, -1))
    X_test, rows = np.random.default_rng(1).normal(0, 2, (N_TEST_ROWS, N_COLUMNS)), []
    with two_workers() as client:
        for name, params in [
            ("KohonenMap", {"shape": (10, 10)}),
            ("CounterpropagationRegressor", {}),
            ("RBFNetRegressor", {"refine": False}),
            ("RBFNetRegressor", {}),
        ]:
            model = default(name, **params)
            y = X.map_blocks(signal, drop_axis=1, dtype=float)
            seconds = timed(model.fit, X, y if is_regressor(model) else None)[1]
            rows.append(
                (name, params or "", seconds, model.score(X_test, signal(X_test)))
            )
        peak = max(client.run(peak_megabytes).values())
    show(
        f"{X.nbytes / 1e9:.1f} GB on two workers of {WORKER_MEMORY / 1e9:.1f} GB each, "
        f"whose peak was {peak} MB",
        ["", "", "seconds", "score"],
        rows,
    )


def _scattered(client: Client, array: np.ndarray) -> da.Array:
    parts = client.scatter(np.split(array, len(array) // CHUNK))
    shape = CHUNK, *array.shape[1:]
    return da.concatenate([da.from_delayed(p, shape, array.dtype) for p in parts])
