"""Mistyped numbers, which a regressor reads as missing.

A curve draws such a value in, but leaves it the largest. The model would then give its
row the prediction of the largest real value.
"""

import numpy as np

from .._utils import Array
from .curves import quantiles_of
from .rows import Rows

# A typo lies this many times the range of the other values away from them.
_FAR = 20
# The share of a column's values, or of the targets, that may be extreme at each end.
_EXTREME_SHARE = 0.01


def plausible_ranges(rows: Rows, columns: Array) -> dict[int, Array]:
    """For those of the `columns` that have typos, where their other values may lie."""
    levels = np.array([_EXTREME_SHARE, 1 - _EXTREME_SHARE])
    numbers = rows.X[:, columns]
    bulk = quantiles_of(np.sort(numbers, axis=0), levels)
    is_far = _are_outside(numbers, _widened(bulk))
    # An extreme target may follow a value that is real.
    least, most = np.quantile(rows.y, levels, axis=0)
    is_extreme = ((rows.y <= least) | (rows.y >= most)).any(axis=1)
    ranges = {}
    for k in np.flatnonzero(is_far.any(axis=0) & (bulk[0] < bulk[1])):
        suspects = is_far[:, k]
        others = numbers[~suspects, k]
        plausible = _widened(np.array([np.nanmin(others), np.nanmax(others)]))
        is_apart = _are_outside(numbers[suspects, k], plausible).all()
        if is_apart and is_extreme[suspects].mean() < 0.5:
            ranges[int(columns[k])] = plausible
    return ranges


def without_typos(cells: Array, ranges: dict[int, Array]) -> Array:
    """The cells, with gaps for values outside their columns' ranges."""
    if not ranges:
        return cells
    cells = np.array(cells)
    for j, plausible in ranges.items():
        cells[_are_outside(cells[:, j], plausible), j] = np.nan
    return cells


def _widened(bounds: Array) -> Array:
    lower, upper = bounds
    with np.errstate(over="ignore"):
        reach = _FAR * (upper - lower)
        return np.array([lower - reach, upper + reach])


def _are_outside(values: Array, bounds: Array) -> Array:
    return (values < bounds[0]) | (values > bounds[1])
