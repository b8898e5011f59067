"""The clusterers beside artlib and k-means-constrained."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
from artlib.optimized.backends.cpp.FuzzyART import FuzzyART
from k_means_constrained import KMeansConstrained
from scipy.sparse import csr_array
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

from skmodular import ARTClusterer, MaxEntropyClusterer
from skmodular.entropy._balanced import balanced_kmeans

from .measure import show, timed
from .tables import blobs


def fuzzy_art() -> None:
    """One pass and one prediction, at a vigilance of 0.85."""
    model = ARTClusterer(vigilance=0.85, bounds=(0, 1))
    clone(model).partial_fit(blobs(100, 2))  # compiles the kernels
    rows = []
    for n_rows, n_columns in product([2_000, 10_000, 50_000], [8, 32, 128]):
        X = blobs(n_rows, n_columns)
        coded, repeat = np.hstack([X, 1 - X]), 5 if n_rows < 10_000 else 2
        peer, peer_pass = timed(FuzzyART(0.85, 1e-3, 1.0).fit, coded, repeat=repeat)
        ours, our_pass = timed(lambda X: clone(model).partial_fit(X), X, repeat=repeat)
        peer_predict, our_predict = (
            timed(peer.predict, coded, repeat=repeat)[1],
            timed(ours.predict, X, repeat=repeat)[1],
        )
        same = np.array_equal(ours.labels_, peer.labels_)
        rows.append(
            (
                f"{n_rows} x {n_columns}",
                ours.n_clusters_,
                same,
                peer_pass,
                our_pass,
                peer_pass / our_pass,
                peer_predict / our_predict,
            )
        )
    rows.append(("geometric mean", "", "", "", "", *gmean([row[-2:] for row in rows])))
    header = ["", "categories", "same labels", "artlib (s)", "ours (s)"]
    show("Fuzzy ART", [*header, "pass, times faster", "predict, times faster"], rows)


def binary_art() -> None:
    """One pass over 100,000 noisy copies of 1,000 patterns of 2,048 bits."""
    rng, rows = np.random.default_rng(0), []
    model = ARTClusterer("art1", vigilance=0.2)
    for density in 0.03, 0.1:
        X = (rng.random((1000, 2048)) < density)[rng.integers(1000, size=100_000)]
        for block in np.array_split(X, 100):
            block ^= rng.random(block.shape) < 0.05 * density * np.where(block, 0.5, 1)
        for name, table in {
            "booleans": X,
            "floats": X.astype(float),
            "sparse": csr_array(X),
        }.items():
            fitted, seconds = timed(
                lambda X: clone(model).partial_fit(X), table, repeat=2
            )
            rows.append((f"{density:.0%} ones, {name}", fitted.n_clusters_, seconds))
    show("ART-1", ["", "categories", "seconds"], rows)


def unequal_clusters() -> None:
    """The adjusted Rand index over ten seeds, and what the resampling adds to it."""
    corners = [(0, 0), (7, 0), (3.5, 6)]
    problems: dict[str, Callable[[int], Any]] = {
        "/".join(map(str, sizes)): partial(_blobs_of, sizes, corners)
        for sizes in (
            [600, 200, 100],
            [2000, 100, 50],
            [5000, 100, 50],
            [300, 300, 300],
        )
    }
    problems["iris"] = lambda seed: load_iris(return_X_y=True)
    problems["digits"] = lambda seed: load_digits(return_X_y=True)

    def labels(X: np.ndarray, k: int, seed: int) -> Iterator[np.ndarray]:
        yield KMeans(k, n_init=10, random_state=seed).fit_predict(X)
        yield MaxEntropyClusterer(k, n_bootstrap=0, random_state=seed).fit_predict(X)
        yield MaxEntropyClusterer(k, n_init=1, random_state=seed).fit_predict(X)
        # The same starts and judge, with each round left out or not resampled.
        for replacement in _no_round, _round_on_all_rows:
            with patch("skmodular.entropy._bootstrap.bootstrap_round", replacement):
                found = MaxEntropyClusterer(k, random_state=seed).fit_predict(X)
            yield found
        yield MaxEntropyClusterer(k, random_state=seed).fit_predict(X)

    rows = []
    for name, problem in problems.items():
        scores = [
            [adjusted_rand_score(y, found) for found in labels(X, len(set(y)), seed)]
            for seed, (X, y) in enumerate(map(problem, range(10)))
        ]
        rows.append((name, *np.mean(scores, axis=0)))
    header = [
        "KMeans",
        "n_bootstrap=0",
        "n_init=1",
        "starts alone",
        "no resampling",
        "default",
    ]
    show("Recovering natural clusters", ["", *header], rows)


def _blobs_of(sizes: list[int], centers: Any, seed: int) -> Any:
    return make_blobs(sizes, centers=centers, random_state=seed)


def _no_round(
    X: np.ndarray, weight: np.ndarray, centers: np.ndarray, rng: Any
) -> np.ndarray:
    return centers


def _round_on_all_rows(
    X: np.ndarray, weight: np.ndarray, centers: np.ndarray, rng: Any
) -> np.ndarray:
    shares = np.full(len(centers), 1 / len(centers))
    return balanced_kmeans(X, weight, centers, shares, 3, 1e-3).centers


def maximum_entropy() -> None:
    """Twenty clusters of limited size in 20,000 Gaussian rows of 16 columns."""
    X, rows = np.random.default_rng(0).normal(size=(20_000, 16)), []
    MaxEntropyClusterer(20, n_bootstrap=0, n_init=1).fit(X[:1000])  # compiles kernels
    for least, most in (1000, 1000), (980, 1020):
        same = {"size_min": least, "size_max": most, "n_init": 1, "random_state": 0}
        for model in KMeansConstrained(20, **same), MaxEntropyClusterer(20, **same):
            seconds, sizes = timed(model.fit, X)[1], np.bincount(model.labels_)
            rows.append(
                (
                    type(model).__name__,
                    seconds,
                    model.inertia_,
                    sizes.min(),
                    sizes.max(),
                )
            )
    show("Clusters of limited size", ["", "seconds", "inertia", "least", "most"], rows)
