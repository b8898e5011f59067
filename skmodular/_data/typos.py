"""Mistyped numbers, which a regressor reads as missing.

A curve draws such a value in, but leaves it the largest. The model would then give
its row the prediction of the largest real value.
"""

import numpy as np

from .._utils import Array
from .rows import Rows

# A typo lies this many times the range of the other values away from them.
_FAR = 20
# More of them than this share are a code, which a model can learn as it is.
_MOST_SHARE = 0.01
# The other values must be this many distinct ones, to show a range.
_FEWEST_VALUES = 10
# Targets in this share at either end may follow a value that is real.
_EXTREME_SHARE = 0.02


def plausible_ranges(rows: Rows, ordered: Array, is_number: Array) -> dict[int, Array]:
    """For each column that has typos, where its other values may lie.

    `ordered` has the rows' columns, each sorted by itself with its gaps last.
    """
    n_most = int(_MOST_SHARE * len(rows))
    if rows.has_classes or not (rows.y.shape[1] and n_most):
        return {}
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    lower = ordered[n_most]
    upper = ordered[np.maximum(last - n_most, 0), np.arange(len(last))]
    with np.errstate(over="ignore", invalid="ignore"):
        reach = _FAR * (upper - lower)
        is_far = (lower - reach > rows.X) | (upper + reach < rows.X)
    least, most = np.quantile(rows.y, [_EXTREME_SHARE, 1 - _EXTREME_SHARE], axis=0)
    is_ordinary = ((least < rows.y) & (rows.y < most)).all(axis=1)
    ranges = {}
    for j in np.flatnonzero(is_number & (reach > 0) & is_far.any(axis=0)).tolist():
        others = np.unique(rows.X[~is_far[:, j] & ~np.isnan(rows.X[:, j]), j])
        margin = _FAR * np.ptp(others)
        found = rows.X[is_far[:, j], j]
        is_apart = ((found < others[0] - margin) | (found > others[-1] + margin)).all()
        is_unrelated = is_ordinary[is_far[:, j]].mean() > 0.5
        if is_apart and is_unrelated and len(others) >= _FEWEST_VALUES:
            ranges[j] = np.array([others[0] - margin, others[-1] + margin])
    return ranges


def without_typos(cells: Array, ranges: dict[int, Array]) -> Array:
    """The cells, with gaps for values outside their columns' ranges."""
    if not ranges:
        return cells
    cells = np.array(cells)
    for j, (lower, upper) in ranges.items():
        column = cells[:, j]
        column[(column < lower) | (column > upper)] = np.nan
    return cells
