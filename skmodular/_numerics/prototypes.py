"""Distances to prototypes, and the search for the nearest one.

Except in `squared_distances`, a row may have missing cells. Its squared distance is
then that over the other cells, scaled up to the full width.
"""

import numpy as np

from .._data import Readable, map_blocks, row_blocks
from .._utils import Array, kernel
from .ridge import with_ones

# A squared distance from a matrix product can be off by this many rounding errors.
ROUNDING_ULPS = 64
_EPSILON = np.finfo(np.float64).eps
# Relative errors below which two sums of weights, or two centres, are the same.
_MASS_ROUNDING = 1e-12
_DISTANCE_ROUNDING = 1e-14


def squared_distances(X: Array, centers: Array) -> Array:
    """Squared distance of each row to each centre. Both should be near the origin."""
    distances = X @ (-2 * centers.T)
    _add_lengths(distances, np.vecdot(X, X), np.vecdot(centers, centers))
    return distances


def masked_distances(X: Array, centers: Array) -> Array:
    """The squared distances again, slower, but exact near zero and allowing NaN."""
    distances = np.empty((len(X), len(centers)))
    _masked_distances(X, centers.T.copy(), distances)
    return distances


def nearest(X: Readable, centers: Array, prices: Array | float = 0.0) -> Array:
    """The index of each row's nearest centre; the first one, where several tie.

    `prices` are added to the squared distances.
    """
    offsets = np.vecdot(centers, centers) + prices
    if centers.dtype == np.float64:
        # BLAS rounds differently from one batch size to the next. A handicap for later
        # centres keeps a tied row's winner from depending on the rows around it.
        handicap = ROUNDING_ULPS * _EPSILON * np.abs(offsets).max()
        offsets += handicap * np.arange(len(centers))
    projection = np.concatenate([-2 * centers, offsets[:, None]], axis=1).T

    def winners(X: Array) -> Array:
        is_missing = np.isnan(X)
        if not is_missing.any():
            return (with_ones(X) @ projection).argmin(axis=1)
        scores = with_ones(np.where(is_missing, 0, X)) @ projection
        return (scores - is_missing @ (centers**2).T).argmin(axis=1)

    return map_blocks(winners, X, width=len(centers) // 2)


def distances_to_own(X: Readable, centers: Array, labels: Array) -> Array:
    """Squared distance of each row to the centre that its label names."""

    def distances(X: Array, labels: Array) -> Array:
        offsets = X - centers[labels]
        is_missing = np.isnan(offsets)
        if is_missing.any():
            n_present = np.maximum((~is_missing).sum(axis=1), 1)
            return np.nansum(offsets**2, axis=1) * is_missing.shape[1] / n_present
        return np.einsum("nd,nd->n", offsets, offsets)

    return map_blocks(distances, X, labels)


def fill_from_nearest(X: Array, centers: Array) -> Array:
    """`X`, with each missing cell taken from the row's nearest centre."""
    is_missing = np.isnan(X)
    if not is_missing.any():
        return X
    return np.where(is_missing, centers[nearest(X, centers)], X)


def masked_cell_sums(
    values: Readable, weight: Array, labels: Array, n_cells: int
) -> tuple[Array, Array]:
    """Each cell's weighted sum of each column, and the weight of its present values."""
    sums = np.zeros((n_cells, values.shape[1]))
    missing = np.zeros_like(sums)
    mass = np.bincount(labels, weight, n_cells)[:, None]
    for block in row_blocks(*values.shape):
        rows = values[block]
        is_missing = np.isnan(rows)
        if is_missing.any():
            rows = np.where(is_missing, 0, rows)
            gaps = is_missing.astype(rows.dtype)
            _add_to_cells(gaps, weight[block], labels[block], missing)
        _add_to_cells(rows, weight[block], labels[block], sums)
    # A column that a cell never saw must be left with no weight, not with rounding.
    is_seen = missing < (1 - _MASS_ROUNDING) * mass
    return sums, (mass - missing) * is_seen


def cell_sums(
    values: Readable, weight: Array, labels: Array, n_cells: int
) -> tuple[Array, Array]:
    """The weighted sum of `values` in each cell, and each cell's total weight."""
    sums = np.zeros((n_cells, values.shape[1]))
    for block in row_blocks(*values.shape):
        _add_to_cells(values[block], weight[block], labels[block], sums)
    return sums, np.bincount(labels, weight, n_cells)


@kernel
def _add_lengths(products: Array, of_rows: Array, of_centers: Array) -> None:
    zero = products.dtype.type(0)
    for i in range(len(products)):
        for k in range(len(of_centers)):
            square = products[i, k] + of_centers[k] + of_rows[i]
            products[i, k] = zero if square < 0 else square


@kernel
def _masked_distances(X: Array, columns: Array, distances: Array) -> None:
    for i in range(len(X)):
        row = distances[i]
        row[:] = 0
        n_present = 0
        for j in range(X.shape[1]):
            if not np.isnan(X[i, j]):
                n_present += 1
                for k in range(len(row)):
                    row[k] += (X[i, j] - columns[j, k]) ** 2
        for k in range(len(row)):
            row[k] *= X.shape[1] / n_present


@kernel
def _add_to_cells(values: Array, weight: Array, labels: Array, sums: Array) -> None:
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            sums[labels[i], j] += weight[i] * values[i, j]


def neighbor_widths(centers: Array) -> Array:
    """The distance from each centre to the nearest other one, or 1 if it has none."""
    distances = squared_distances(centers, centers)
    # The same place counts as no neighbour, so that repeated centres have a width.
    distances[distances <= _DISTANCE_ROUNDING * (centers**2).sum(axis=1)] = np.inf
    widths = np.sqrt(distances.min(axis=1))
    return np.where(np.isfinite(widths), widths, 1.0)
