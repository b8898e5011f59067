"""Centres that lie among the training rows, but from which no row can be read."""

import numpy as np

from .._data import Rows, first_rows, map_blocks, number_rows
from .._numerics import nearest
from .._utils import Array

_ROWS_PER_MEAN = 3
_SAMPLE_ROWS = 5000


def local_means(centers: Array, rows: Rows, relevances: Array | float = 1.0) -> Array:
    """For each centre, the mean of the nearest rows of a few different groups."""
    X, groups = _distinct_rows(rows)
    scaled = X * relevances
    squares = np.vecdot(scaled, scaled)
    count = min(_ROWS_PER_MEAN, len(X))

    def of_block(centers: Array) -> Array:
        distances = squares - 2 * (centers * relevances) @ scaled.T
        chosen = []
        for _ in range(count):
            closest = distances.argmin(axis=1)
            chosen.append(closest)
            distances[groups == groups[closest, None]] = np.inf
        # In one order, the same rows give the same mean to the last digit.
        return np.asarray(X[np.sort(chosen, axis=0)].mean(axis=0))

    return map_blocks(of_block, centers, width=len(X))


def off_the_rows(centers: Array, rows: Rows) -> Array:
    """The centres, with local means for those that stand for too few groups."""
    X, groups = _distinct_rows(rows)
    cells, _ = np.unique([nearest(X, centers), groups], axis=1)
    is_lone = np.bincount(cells, minlength=len(centers)) < _ROWS_PER_MEAN
    if not is_lone.any():
        return centers
    centers = centers.copy()
    centers[is_lone] = local_means(centers[is_lone], rows)
    return centers


def _distinct_rows(rows: Rows) -> tuple[Array, Array]:
    """A sample without repeats, and its groups, which may be replicates."""
    rows = first_rows(rows, _SAMPLE_ROWS)
    rows = rows[np.unique(number_rows(rows.X), return_index=True)[1]]
    has_enough = len(np.unique(rows.groups)) >= _ROWS_PER_MEAN
    return rows.X, rows.groups if has_enough else np.arange(len(rows))
