"""Rojas's algorithm 16.2.1: maximum entropy clustering of resampled data."""

import numpy as np

from .._numerics import Spheres, kmeans, nearest, squared_distances
from .._utils import Array, Rng
from ._balanced import balanced_kmeans

_DRAWS_PER_CLASS = 300

# Each round starts from the centres of the last, and needs few iterations.
_ITERATIONS_PER_ROUND = 3


def bootstrapped(
    X: Array,
    weight: Array,
    n_clusters: int,
    n_rounds: int,
    max_iter: int,
    tol: float,
    start: int,
    rng: Rng,
) -> tuple[Array, float]:
    """The centres from one start, and their likelihood. Starts are of three kinds."""
    if start % 2:
        centers = merged_start(X, weight, n_clusters, rng)
    else:
        centers = kmeans(X, weight, n_clusters, rng, n_iter=20)
    if start == 0:  # the book's own start
        shares = np.full(len(centers), 1 / len(centers))
        centers = balanced_kmeans(X, weight, centers, shares, max_iter, tol).centers
    for _ in range(n_rounds):
        centers = bootstrap_round(X, weight, centers, rng)
    return centers, likelihood(X, weight, centers)


def bootstrap_round(X: Array, weight: Array, centers: Array, rng: Rng) -> Array:
    """Label the data, select as many rows from each class, and cluster those.

    The labels are the nearest centres. Balanced labels would make classes of equal
    size, and resampling from those would change nothing.
    """
    labels = nearest(X, centers)
    order = np.argsort(labels, kind="stable")
    mass = np.bincount(labels, weight, len(centers))
    # Evenly spaced draws with a random offset: with replacement, and with less noise.
    steps = (
        np.arange(_DRAWS_PER_CLASS) + rng.random((len(centers), 1))
    ) / _DRAWS_PER_CLASS
    positions = (np.cumsum(mass)[:, None] - mass[:, None] * steps)[mass > 0].ravel()
    drawn = np.cumsum(weight[order]).searchsorted(positions).clip(max=len(X) - 1)
    counts = np.bincount(order[drawn], minlength=len(X)).astype(float)
    selected = np.flatnonzero(counts)
    shares = np.full(len(centers), 1 / len(centers))
    return balanced_kmeans(
        X[selected], counts[selected], centers, shares, _ITERATIONS_PER_ROUND, 1e-3
    ).centers


def merged_start(X: Array, weight: Array, n_clusters: int, rng: Rng) -> Array:
    """Find too many centres and merge the nearest, so that small clusters get one."""
    centers = kmeans(X, weight, max(4 * n_clusters, 20), rng, n_iter=3)
    mass = np.bincount(nearest(X, centers), weight, len(centers)) + 1e-12
    while len(centers) > n_clusters:
        distances = squared_distances(centers, centers)
        distances[np.tril_indices_from(distances)] = np.inf
        pair = list(np.unravel_index(np.argmin(distances), distances.shape))
        centers[pair[0]] = np.average(centers[pair], axis=0, weights=mass[pair])
        mass[pair[0]] += mass[pair[1]]
        centers, mass = np.delete(centers, pair[1], axis=0), np.delete(mass, pair[1])
    return centers


def likelihood(X: Array, weight: Array, centers: Array) -> float:
    """The judge of starts. Inertia would reward cutting a large cluster in two."""
    spheres = Spheres.of(X, weight, centers, nearest(X, centers))
    return float(weight @ spheres.log_density(X))
