"""The quality of ART's clusters, and its Gaussian and hypersphere variants."""

from importlib.util import find_spec
from pathlib import Path

import artlib
import numpy as np
from sklearn import datasets
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from skmodular import ARTClusterer, ARTMAPClassifier

from .measure import show, timed
from .tables import Table, blobs

BUNDLED = "iris", "wine", "digits", "breast_cancer"


def real_clusters(tables: list[Table], seeds: list[int]) -> None:
    problems = {n: getattr(datasets, f"load_{n}")(return_X_y=True) for n in BUNDLED}
    problems |= {t.name: (t.X, t.y) for t in tables if t.name in ("olive", "segment")}

    def scores(X: np.ndarray, y: np.ndarray, seed: int) -> list[float]:
        order, k = np.random.default_rng(seed).permutation(len(y)), len(set(y))
        found = [
            ARTClusterer(n_clusters=k).fit_predict(X[order]),
            ARTClusterer().fit_predict(X[order]),
            KMeans(k, n_init=10, random_state=seed).fit_predict(scale(X[order])),
        ]
        return [adjusted_rand_score(y[order], labels) for labels in found]

    means = np.mean([[scores(*p, s) for s in seeds] for p in problems.values()], axis=1)
    rows = [(name, *own) for name, own in zip(problems, means, strict=True)]
    show(
        "Adjusted Rand index",
        ["", "ART, given k", "ART", "KMeans, given k"],
        [*rows, ("mean", *means.mean(axis=0))],
    )


def variants() -> None:
    """One pass over 30 blobs."""
    X, rows = blobs(2000, 16), []
    peers = {
        # Our vigilance is for each column, and artlib's for all sixteen together.
        "gaussian": (1e-3 ** (1 / 16), artlib.GaussianART(1e-3, np.full(16, 0.1))),
        "hypersphere": (0.85, artlib.HypersphereART(0.85, 1e-3, 1.0, 2.0)),
    }
    for variant, (vigilance, peer) in peers.items():
        model = ARTClusterer(
            variant, vigilance=vigilance, initial_std=0.1, bounds=(0, 1)
        )
        ours, seconds = timed(lambda m: clone(m).partial_fit(X), model, repeat=3)
        theirs = timed(peer.fit, X)[1]
        rows.append(
            (
                variant,
                ours.n_clusters_,
                seconds,
                peer.n_clusters,
                theirs,
                theirs / seconds,
            )
        )
    show(
        "One pass",
        ["", "categories", "seconds", "artlib's", "its seconds", "times faster"],
        rows,
    )


def noisy_labels() -> None:
    """A million rows of five blobs, a fifth of which get a wrong label."""
    (X, y), n = (
        datasets.make_blobs(1_010_000, 20, centers=5, cluster_std=8, random_state=0),
        10**6,
    )
    rng = np.random.default_rng(0)
    noisy = (y + (rng.random(len(y)) < 0.2) * rng.integers(1, 5, len(y))) % 5
    rows = []
    for model in (
        ARTMAPClassifier(variant="gaussian", random_state=0),
        HistGradientBoostingClassifier(random_state=0),
    ):
        seconds = timed(model.fit, X[:n], noisy[:n])[1]
        rows.append((type(model).__name__, seconds, model.score(X[n:], y[n:])))
    show("Noisy labels", ["", "seconds", "accuracy on true labels"], rows)


def fingerprints(path: Path) -> None:
    """One pass over packed bits, beside BitBIRCH where `bblean` is installed."""
    packed = np.load(path)["packed"]
    X, model = np.unpackbits(packed, axis=1).astype(bool), ARTClusterer("art1")
    ours, seconds = timed(lambda: clone(model).partial_fit(X), repeat=3)
    found = {"ART-1": (seconds, ours.labels_)}
    if find_spec("bblean"):
        from bblean import BitBirch

        tree, seconds = timed(lambda: BitBirch(threshold=0.3).fit(packed), repeat=2)
        found["BitBIRCH"] = seconds, tree.get_assignments()
    rows = [
        (name, s, len(set(labels)), _similarity(X, labels))
        for name, (s, labels) in found.items()
    ]
    show("Fingerprints", ["", "seconds", "clusters", "Tanimoto of random mates"], rows)


def _similarity(X: np.ndarray, labels: np.ndarray) -> float:
    order = np.lexsort([np.random.default_rng(0).random(len(X)), labels])
    are_mates = np.diff(labels[order]) == 0
    a, b = X[order[:-1][are_mates]], X[order[1:][are_mates]]
    return np.mean((a & b).sum(axis=1) / (a | b).sum(axis=1))
