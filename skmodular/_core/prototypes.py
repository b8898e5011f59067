"""Distances to prototypes, and the search for the nearest one."""

import numpy as np

from .blocks import map_blocks
from .jit import kernel
from .types import Array


def squared_distances(X: Array, centers: Array) -> Array:
    """Squared distance of each row to each centre. Both should be near the origin."""
    distances = X @ (-2 * centers.T)
    distances += np.einsum("kd,kd->k", centers, centers)
    distances += np.einsum("nd,nd->n", X, X)[:, None]
    return np.maximum(distances, 0, out=distances)


def nearest(X: Array, centers: Array) -> Array:
    """The index of each row's nearest centre; the first one, where several tie."""
    projection = np.ascontiguousarray(-2 * centers.T)
    squared_norms = np.einsum("kd,kd->k", centers, centers)
    # BLAS rounds differently from one batch size to the next. Scores this close
    # count as equal, or a row's winner would depend on the rows around it.
    tolerance = 64 * np.finfo(X.dtype).eps * squared_norms.max()

    def winners(X: Array) -> Array:
        labels = np.empty(len(X), dtype=np.intp)
        _first_lowest(X @ projection, squared_norms, tolerance, labels)
        return labels

    return map_blocks(winners, X, width=len(centers))


def distances_to_own(X: Array, centers: Array, labels: Array) -> Array:
    """Squared distance of each row to the centre that its label names."""

    def distances(X: Array, labels: Array) -> Array:
        offsets = X - centers[labels]
        return np.einsum("nd,nd->n", offsets, offsets)

    return map_blocks(distances, X, labels, width=X.shape[1])


def cell_sums(
    values: Array, weight: Array, labels: Array, n_cells: int
) -> tuple[Array, Array]:
    """The weighted sum of `values` in each cell, and each cell's total weight."""
    sums = np.zeros((n_cells, values.shape[1]))
    _add_to_cells(values, weight, labels, sums)
    return sums, np.bincount(labels, weight, n_cells)


@kernel
def _first_lowest(
    scores: Array, offsets: Array, tolerance: float, labels: Array
) -> None:
    for i in range(scores.shape[0]):
        winner, to_beat = 0, np.inf
        for j in range(scores.shape[1]):
            score = scores[i, j] + offsets[j]
            if score < to_beat:
                winner, to_beat = j, score - tolerance
        labels[i] = winner


@kernel
def _add_to_cells(values: Array, weight: Array, labels: Array, sums: Array) -> None:
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            sums[labels[i], j] += weight[i] * values[i, j]
