"""Quantiles of a target that has a least value, as claims have zero.

Where many rows have that value, errors alone put a quantile just beside it, and so miss
all those rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from .._data import Record, Rows
from .._utils import Array

# A value is a floor if this share of the rows have it, and at most that share less.
_LEAST_SHARE = 0.05
_MOST_BELOW = 0.01
_LEAST_ROWS = 5


@dataclass(frozen=True, eq=False)
class Floor(Record):
    """One output's least `value`, and the `shares` of rows at it, by prediction.

    It holds for predictions from `start` on. A lower one may be right, if some targets
    lay below the floor.
    """

    value: float
    start: float
    predictions: Array
    shares: Array

    @classmethod
    def of(cls, table: Rows, unseen: Rows, output: int, limit: float) -> Self:
        """`unseen` has out-of-fold predictions. Failing a common floor, use `limit`."""
        y = table.y[:, output]
        value = np.quantile(y, _MOST_BELOW, weights=table.weight, method="inverted_cdf")
        is_common = np.average(y == value, weights=table.weight) >= _LEAST_SHARE
        if not is_common or np.sum(y == value) < _LEAST_ROWS:
            return cls(limit, -np.inf, predictions=np.zeros(1), shares=np.zeros(1))
        start = value if y.min() < value else -np.inf
        is_at_floor = unseen.y[:, output] <= value
        steps = _falling_steps(unseen.X[:, output], is_at_floor, unseen.weight)
        return cls(float(value), float(start), *steps)

    def applied(self, quantiles: Array, predicted: Array, levels: Array) -> Array:
        """For quantiles of shape (n_rows, n_levels), and predictions in a column."""
        is_at_floor = levels <= np.interp(predicted, self.predictions, self.shares)
        floored = np.where(is_at_floor, self.value, quantiles.clip(self.value))
        return np.where(predicted < self.start, quantiles, floored)


def _falling_steps(x: Array, is_marked: Array, weight: Array) -> tuple[Array, Array]:
    """The falling share of marked rows along x, at both ends of each of its steps."""
    values, places = np.unique(x, return_inverse=True)
    mass = np.bincount(places, weight)
    shares = np.bincount(places, weight * is_marked) / mass
    fit = isotonic_regression(shares, weights=mass, increasing=False)
    firsts = fit.blocks[:-1]
    lasts = fit.blocks[1:] - 1
    heights = fit.x[firsts]
    # The first step is short and at 1 by chance, so it gets one row that is not marked.
    heights[0] *= fit.weights[0] / (fit.weights[0] + weight.mean())
    heights = np.maximum.accumulate(heights[::-1])[::-1]
    return np.c_[values[firsts], values[lasts]].ravel(), heights.repeat(2)
