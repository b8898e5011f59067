"""Weighted k-means, the start of every layer of prototypes."""

import numpy as np

from .._utils import Array, Rng
from .prototypes import ROUNDING_ULPS, cell_sums, nearest

# The number of rows from which k-means++ draws the first centres.
_MIN_SAMPLE = 1000
_SAMPLE_PER_CENTER = 20
# Repeated centres are moved apart by this share of the standard deviation.
_JITTER = 1e-3


def spread_centers(X: Array, weight: Array, n_centers: int, rng: Rng) -> Array:
    """Draw centres from the rows by greedy k-means++.

    Where `X` has fewer distinct rows than `n_centers`, that many come back.
    """
    squared_norms = np.einsum("nd,nd->n", X, X)
    rounding = ROUNDING_ULPS * np.finfo(X.dtype).eps * squared_norms
    n_trials = 2 + int(np.log(n_centers))
    columns = np.ascontiguousarray(-2 * X.T)

    chosen: list[int] = []
    closest = np.full(len(X), np.inf)
    odds = weight
    while len(chosen) < n_centers and odds.any():
        cumulative = np.cumsum(odds)
        draws = rng.random(n_trials if chosen else 1) * cumulative[-1]
        trials = cumulative.searchsorted(draws, side="right")
        distances = X[trials] @ columns + squared_norms + squared_norms[trials, None]
        np.minimum(distances, closest, out=distances)
        inertia = distances @ weight
        # Two rows that are each other's neighbours tie, but for rounding.
        best = np.argmax(inertia <= inertia.min() + rounding @ weight)
        chosen.append(trials[best])
        closest = distances[best] * (distances[best] > rounding)
        odds = weight * closest
    return X[chosen]


def lloyd(X: Array, weight: Array, centers: Array, n_iter: int) -> Array:
    """Move each centre to the mean of its cell, until none moves or `n_iter`."""
    for _ in range(n_iter):
        sums, mass = cell_sums(X, weight, nearest(X, centers), len(centers))
        is_occupied = mass[:, None] > 0
        means = np.divide(sums, mass[:, None], out=centers.copy(), where=is_occupied)
        if np.array_equal(means, centers):
            break
        centers = means
    return centers


def kmeans(X: Array, weight: Array, n_centers: int, rng: Rng, n_iter: int) -> Array:
    """Up to `n_centers` centres for shuffled rows, seeded from the first of them."""
    n_sampled = max(_MIN_SAMPLE, _SAMPLE_PER_CENTER * n_centers)
    centers = spread_centers(X[:n_sampled], weight[:n_sampled], n_centers, rng)
    if len(centers) < n_centers and len(X) > n_sampled:
        centers = spread_centers(X, weight, n_centers, rng)
    return lloyd(X, weight, centers, n_iter)


def start_centers(
    x: Array, weight: Array, n_centers: int, rng: Rng, n_iter: int = 5
) -> Array:
    """Exactly `n_centers` k-means centres, even where `x` has too few distinct rows."""
    found = kmeans(np.ascontiguousarray(x), weight, n_centers, rng, n_iter)
    centers = np.resize(found, (n_centers, x.shape[1]))
    # Exact copies would get the same gradients, and never part.
    copies = centers[len(found) :]
    copies += rng.normal(scale=_JITTER * (x.std() or 1), size=copies.shape)
    return centers
