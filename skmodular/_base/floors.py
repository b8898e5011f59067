"""Quantiles of a target that has a least value, as claims have zero.

Where many rows have that value, errors alone put a quantile just beside it, and so miss
all those rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from .._data import Record
from .._utils import Array

_LEAST_SHARE = 0.05
_LEAST_ROWS = 5
_N_KNOTS = 32


@dataclass(frozen=True, eq=False)
class Floor(Record):
    """One output's least `value`, and the `shares` of rows at it, by prediction."""

    value: float
    predictions: Array
    shares: Array

    @classmethod
    def of(cls, predicted: Array, y: Array, weight: Array, limit: float) -> Self:
        """From out-of-fold predictions. Unless the least y is common, it is `limit`."""
        is_least = y == y.min()
        is_common = np.average(is_least, weights=weight) >= _LEAST_SHARE
        if not is_common or is_least.sum() < _LEAST_ROWS:
            return cls(limit, predictions=np.zeros(1), shares=np.zeros(1))
        values, places = np.unique(predicted, return_inverse=True)
        mass = np.bincount(places, weight)
        shares = np.bincount(places, weight * is_least) / mass
        falling = isotonic_regression(shares, weights=mass, increasing=False).x
        # The middles of equal bins, since the ends rest on very few rows.
        knots = np.quantile(predicted, (np.arange(_N_KNOTS) + 0.5) / _N_KNOTS)
        return cls(float(y.min()), knots, np.interp(knots, values, falling))

    def applied(self, quantiles: Array, predicted: Array, levels: Array) -> Array:
        """For quantiles of shape (n_rows, n_levels), and predictions in a column."""
        is_at_floor = levels <= np.interp(predicted, self.predictions, self.shares)
        return np.where(is_at_floor, self.value, quantiles.clip(self.value))
