"""The search for a vigilance that gives a wanted, or a useful, number of categories."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._base import first_best
from .._numerics import Spheres, cell_sums
from .._utils import Array
from ._resonance import TooManyCategories

_N_HALVINGS, _N_PROBES = 14, 8
_MOST_BY_DEFAULT = 20

# For a vigilance and a limit on the categories: their number, and the labels of the
# rows on which they are judged.
Clustering = Callable[[float, int], tuple[int, Array]]


class _Trial(NamedTuple):
    vigilance: float
    n_clusters: int
    log_likelihood: float


def vigilance_for(n_clusters: int, cluster: Clustering, X: Array) -> float:
    """The vigilance that gives most clusters, up to `n_clusters`, and fits best."""
    trials = list(_trials(n_clusters, cluster, X))
    most = max(trial.n_clusters for trial in trials)
    fullest = (trial for trial in trials if trial.n_clusters == most)
    return first_best(fullest, lambda trial: trial.log_likelihood).vigilance


def useful_vigilance(cluster: Clustering, X: Array) -> float:
    """The vigilance whose clusters, two or more if it can, have the best BIC."""
    most = int(np.clip(np.sqrt(len(X) / 2), 2, _MOST_BY_DEFAULT))
    trials = list(_trials(most, cluster, X))
    price = 0.5 * (np.count_nonzero(np.ptp(X, axis=0)) + 2) * np.log(len(X))
    return first_best(
        [trial for trial in trials if trial.n_clusters > 1] or trials,
        lambda trial: trial.log_likelihood - price * trial.n_clusters,
    ).vigilance


def _trials(most: int, cluster: Clustering, X: Array) -> Iterator[_Trial]:
    """Vigilances that give up to `most` clusters."""
    # Along a constant column, ever tighter clusters would seem to fit ever better.
    is_varying = np.ptp(X, axis=0) > 0
    X = np.ascontiguousarray(X[:, is_varying]) if is_varying.any() else X

    def attempt(vigilance: float) -> list[_Trial]:
        try:
            # Categories that end up empty are dropped, so a pass may need more.
            count, labels = cluster(vigilance, 2 * most + 10)
        except TooManyCategories:
            return []
        return [_Trial(vigilance, count, _fit(X, labels))] if count <= most else []

    low, high, counts = 0.0, 1.0, set()
    for _ in range(_N_HALVINGS):
        middle = (low + high) / 2
        found = attempt(middle)
        low, high = (middle, high) if found else (low, middle)
        counts |= {trial.n_clusters for trial in found}
        yield from found
    # The count is not monotone, so look on both sides of the edge that was found.
    reach = min(low, 1 - low)
    n_probes = _N_PROBES if most in counts else 4 * _N_PROBES
    for vigilance in np.linspace(low - reach, low + reach / 4, n_probes):
        yield from attempt(float(vigilance))
    if not counts:
        yield _Trial(0.0, 0, -np.inf)


def _fit(X: Array, labels: Array) -> float:
    weight, labels = (labels >= 0).astype(float), np.maximum(labels, 0)
    if not weight.any():
        return -np.inf
    sums, mass = cell_sums(X, weight, labels, labels.max() + 1)
    centers = sums / np.maximum(mass, 1)[:, None]
    return float(Spheres.of(X, weight, centers, labels).log_density(X).sum())
