"""Centres that lie among the training rows, but from which no row can be read."""

import numpy as np

from .._data import Rows, first_rows, map_blocks, number_rows
from .._numerics import nearest
from .._utils import Array

_ROWS_PER_MEAN = 3
_SAMPLE_ROWS = 5000


def local_means(centers: Array, rows: Rows, relevances: Array | float = 1.0) -> Array:
    """For each centre, the mean of the few rows that are nearest to it."""
    X = _distinct_cases(rows)
    scaled = X * relevances
    squares = np.vecdot(scaled, scaled)
    count = min(_ROWS_PER_MEAN, len(X))

    def of_block(centers: Array) -> Array:
        distances = squares - 2 * (centers * relevances) @ scaled.T
        total = np.zeros_like(centers)
        for _ in range(count):  # quicker than a partition, for so few
            closest = distances.argmin(axis=1)
            total += X[closest]
            distances[np.arange(len(centers)), closest] = np.inf
        return total / count

    return map_blocks(of_block, centers, width=len(X))


def off_the_rows(centers: Array, rows: Rows) -> Array:
    """The centres, with local means for those that stand for too few rows."""
    sizes = np.bincount(nearest(_distinct_cases(rows), centers), minlength=len(centers))
    is_lone = sizes < _ROWS_PER_MEAN
    if not is_lone.any():
        return centers
    centers = centers.copy()
    centers[is_lone] = local_means(centers[is_lone], rows)
    return centers


def _distinct_cases(rows: Rows) -> Array:
    """A sample without repeats or near copies, whose mean would be the row again."""
    rows = first_rows(rows, _SAMPLE_ROWS)
    if rows.subjects is None:  # the groups are then those of near copies
        rows = rows[np.unique(rows.groups, return_index=True)[1]]
    return rows.X[np.unique(number_rows(rows.X), return_index=True)[1]]
