"""Kohonen and counterpropagation maps beside their peers; tiles and RBFs."""

from importlib.util import find_spec
from math import isqrt
from typing import Any

import numpy as np
from minisom import MiniSom
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.preprocessing import StandardScaler

from skmodular import (
    CounterpropagationClassifier,
    CounterpropagationRegressor,
    KohonenMap,
    RBFNetRegressor,
)
from skmodular.datasets import make_mackey_glass

from .measure import show, timed
from .r import has_r, run_r
from .tables import Table

SIDE, EPOCHS = 20, 10


def errors(X: np.ndarray, prototypes: np.ndarray) -> tuple[float, float]:
    """The quantisation error, and the topographic error with eight neighbours."""
    distances = cdist(X, np.reshape(prototypes, (-1, X.shape[1])))
    places = np.divmod(np.argpartition(distances, 1)[:, :2], isqrt(distances.shape[1]))
    is_apart = np.abs(np.diff(places)).max(axis=0) > 1
    return distances.min(axis=1).mean(), is_apart.mean()


def fastest_maps(X: np.ndarray, side: int, repeat: int) -> list[tuple[Any, ...]]:
    """Ours and, where it is installed, fastersom's: seconds to fit, and the errors."""
    ours = KohonenMap((side, side), max_iter=EPOCHS, random_state=0)
    found = {"ours": (timed(ours.fit, X, repeat=repeat)[1], ours.cluster_centers_)}
    if find_spec("fastersom"):
        import fastersom
        import torch

        torch.set_num_threads(1)
        peer = fastersom.SOM(side, side, n_epochs=EPOCHS, random_state=0)
        found["fastersom"] = timed(peer.fit, X, repeat=repeat)[1], peer.weights_
    return [(name, s, *errors(X[:20_000], own)) for name, (s, own) in found.items()]


def compare(tables: list[Table]) -> None:
    """Trained on the first three quarters of the rows."""
    by_name = {table.name: table for table in tables}
    if not (table := by_name.get("letter") or by_name.get("digits")):
        return
    n = len(table.X) * 3 // 4
    X, y = StandardScaler().fit(table.X[:n]).transform(table.X), table.y

    rows = fastest_maps(X[:n], SIDE, repeat=5)
    mini = MiniSom(SIDE, SIDE, X.shape[1], sigma=SIDE / 4, random_seed=0)
    seconds = timed(lambda: mini.train(X[:n], EPOCHS, use_epochs=True))[1]
    rows.append(("MiniSom", seconds, *errors(X[:n], mini.get_weights())))
    for mode in ["batch", "online"] * has_r("kohonen"):
        seconds, *prototypes = run_r("kohonen.R", X, y, n, mode)
        rows.append(
            (f"R kohonen, {mode}", seconds, *errors(X[:n], np.array(prototypes)))
        )
    show(
        f"A map of {table.name}",
        ["", "seconds", "quantisation error", "topographic error"],
        rows,
    )

    supervised = []
    for refine in False, True:
        model = CounterpropagationClassifier(
            layer=KohonenMap((SIDE, SIDE)), refine=refine, random_state=0
        )
        seconds = timed(model.fit, table.X[:n], y[:n], repeat=2)[1]
        supervised.append(
            (f"ours, refine={refine}", seconds, model.score(table.X[n:], y[n:]))
        )
    if has_r("kohonen"):
        supervised.append(("R kohonen, xyf", *run_r("kohonen.R", X, y, n, "xyf")))
    show(f"A supervised map of {table.name}", ["", "seconds", "accuracy"], supervised)


def bump_and_mackey_glass(seeds: list[int]) -> None:
    X = np.random.default_rng(0).uniform(-1, 1, (12_000, 2))
    bump = X, np.exp(-0.5 * (X**2).sum(axis=1) / 0.1**2), 8000
    cases = {
        "bump, 100 uniform tiles": (
            CounterpropagationRegressor(100, target_weight=0),
            *bump,
        ),
        "bump, 100 fused tiles": (CounterpropagationRegressor(100), *bump),
        "bump, 100 adaptive tiles": (
            CounterpropagationRegressor(100, tiling="adaptive"),
            *bump,
        ),
        "Mackey-Glass, 50 RBF units": (
            RBFNetRegressor(50),
            *make_mackey_glass(3500),
            3000,
        ),
    }
    rows = []
    for name, (model, X, y, n) in cases.items():
        fits = (model.set_params(random_state=seed).fit(X[:n], y[:n]) for seed in seeds)
        rows.append(
            (name, *(f"{np.sqrt(1 - m.score(X[n:], y[n:])):.4f}" for m in fits))
        )
    show(
        "Test RMSE over the target's SD",
        ["", *(f"seed {seed}" for seed in seeds)],
        rows,
    )


def large_map() -> None:
    """A 30 x 30 map of 30 blobs in 40 columns."""
    X = make_blobs(200_000, 40, centers=30, cluster_std=4, random_state=0)[0]
    rows = fastest_maps(StandardScaler().fit_transform(X), 30, repeat=2)
    show(
        "A map of 200,000 x 40",
        ["", "seconds", "quantisation error", "topographic error"],
        rows,
    )
