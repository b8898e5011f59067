"""The clusterers beside artlib and k-means-constrained."""

from itertools import product

import numpy as np
from artlib.optimized.backends.cpp.FuzzyART import FuzzyART
from k_means_constrained import KMeansConstrained
from scipy.stats import gmean
from sklearn.base import clone

from skmodular import ARTClusterer, MaxEntropyClusterer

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


def maximum_entropy() -> None:
    """Twenty clusters of equal size in 20,000 Gaussian rows of 16 columns."""
    X = np.random.default_rng(0).normal(size=(20_000, 16))
    ours = MaxEntropyClusterer(20, n_bootstrap=0, n_init=1, random_state=0)
    ours.fit(X[:1000])  # compiles the kernels
    peer = KMeansConstrained(20, size_min=1000, size_max=1000, n_init=1, random_state=0)
    rows = []
    for name, model in {"k-means-constrained": peer, "ours": ours}.items():
        seconds = timed(model.fit, X)[1]
        rows.append((name, seconds, model.inertia_, np.ptp(np.bincount(model.labels_))))
    show("Clusters of equal size", ["", "seconds", "inertia", "range of sizes"], rows)
