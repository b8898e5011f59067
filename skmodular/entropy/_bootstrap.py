"""Rojas's algorithm 16.2.1: maximum entropy clustering of resampled data."""

from typing import NamedTuple

import numpy as np

from .._numerics import Spheres, kmeans, nearest, squared_distances
from .._utils import Array, Rng
from ._balanced import balanced_kmeans

_DRAWS_PER_CLASS = 300

# Each round starts from the centres of the last, and needs few iterations.
_ITERATIONS_PER_ROUND = 3
_ROUND_TOL = 1e-3

_KMEANS_ITERATIONS = 20
# A merged start begins with many rough centres.
_CENTERS_PER_CLUSTER = 4
_FEWEST_CENTERS = 20
_ROUGH_ITERATIONS = 3
# So that two centres without rows still have a weighted mean.
_LEAST_MASS = 1e-12


class Bootstrapped(NamedTuple):
    centers: Array
    likelihood: float


def bootstrapped(
    X: Array,
    weight: Array,
    n_clusters: int,
    n_rounds: int,
    max_iter: int,
    tol: float,
    start: int,
    rng: Rng,
) -> Bootstrapped:
    """The centres from one start. Merged and k-means starts take turns."""
    is_merged = start % 2 == 1
    if is_merged:
        centers = merged_start(X, weight, n_clusters, rng)
    else:
        centers = kmeans(X, weight, n_clusters, rng, n_iter=_KMEANS_ITERATIONS)
    if start == 0:  # the book starts from clusters of equal size
        shares = np.full(len(centers), 1 / len(centers))
        centers = balanced_kmeans(X, weight, centers, shares, max_iter, tol).centers
    for _ in range(n_rounds):
        centers = bootstrap_round(X, weight, centers, rng)
    return Bootstrapped(centers, likelihood(X, weight, centers))


def bootstrap_round(X: Array, weight: Array, centers: Array, rng: Rng) -> Array:
    """Label the data, select as many rows from each class, and cluster those.

    The labels are the nearest centres. Balanced labels would make classes of equal
    size, and resampling from those would change nothing.
    """
    counts = _draw_equally(nearest(X, centers), weight, len(centers), rng)
    selected = np.flatnonzero(counts)
    shares = np.full(len(centers), 1 / len(centers))
    balanced = balanced_kmeans(
        X[selected],
        counts[selected],
        centers,
        shares,
        _ITERATIONS_PER_ROUND,
        _ROUND_TOL,
    )
    return balanced.centers


def _draw_equally(labels: Array, weight: Array, n_classes: int, rng: Rng) -> Array:
    """How often each row is drawn, when every class has the same number of draws."""
    order = np.argsort(labels, kind="stable")
    mass = np.bincount(labels, weight, n_classes)
    # Systematic resampling: evenly spaced draws with a random offset have less noise.
    offsets = rng.random((n_classes, 1))
    steps = (np.arange(_DRAWS_PER_CLASS) + offsets) / _DRAWS_PER_CLASS
    positions = (np.cumsum(mass)[:, None] - mass[:, None] * steps)[mass > 0].ravel()
    drawn = np.cumsum(weight[order]).searchsorted(positions).clip(max=len(labels) - 1)
    return np.bincount(order[drawn], minlength=len(labels)).astype(float)


def merged_start(X: Array, weight: Array, n_clusters: int, rng: Rng) -> Array:
    """Find too many centres and merge the nearest, so that small clusters get one."""
    n_centers = max(_CENTERS_PER_CLUSTER * n_clusters, _FEWEST_CENTERS)
    centers = kmeans(X, weight, n_centers, rng, n_iter=_ROUGH_ITERATIONS)
    mass = np.bincount(nearest(X, centers), weight, len(centers)) + _LEAST_MASS
    while len(centers) > n_clusters:
        distances = squared_distances(centers, centers)
        distances[np.tril_indices_from(distances)] = np.inf
        kept, merged = np.unravel_index(np.argmin(distances), distances.shape)
        pair = [kept, merged]
        centers[kept] = np.average(centers[pair], axis=0, weights=mass[pair])
        mass[kept] += mass[merged]
        centers = np.delete(centers, merged, axis=0)
        mass = np.delete(mass, merged)
    return centers


def likelihood(X: Array, weight: Array, centers: Array) -> float:
    """The score that compares starts. Inertia would reward halving a large cluster."""
    spheres = Spheres.of(X, weight, centers, nearest(X, centers))
    return float(weight @ spheres.log_density(X))
