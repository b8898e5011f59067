"""Standardisation that is exact for columns of any size."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from .._utils import Array, exact_kernel
from .blocks import Sums, sum_blocks
from .chunks import AllRows
from .rows import Rows
from .views import Readable
from .weights import drop_zero_weights

# Squares of standardised values must stay finite through every layer.
FARTHEST = 1e30

# A column that varies by less than this share of its size holds only rounding.
_ROUNDING = 8 * np.finfo(np.float64).eps

_NO_BOUNDS = np.empty((2, 0))


class Scaling(NamedTuple):
    """Each column's mean and standard deviation.

    A constant column has a scale of zero and standardises to zero whatever its
    later values are, because nothing was learned about it.
    """

    mean: Array
    scale: Array

    @classmethod
    def of(cls, X: Readable, weight: Array) -> Self:
        """Measure the columns of `X`, leaving out missing cells."""
        lowest, highest = np.nan_to_num(column_bounds(X))
        # Dividing by a power of two is exact, and keeps the squares in range.
        _, exponents = np.frexp(np.maximum(-lowest, highest))
        size = np.ldexp(0.5, exponents)

        def mean_power(origin: Array, power: int) -> Array:
            def sums(X: Array, weight: Array) -> tuple[Array, Array]:
                values = (X / size - origin) ** power
                is_missing = np.isnan(X)
                if not is_missing.any():
                    return weight @ values, np.full(len(size), weight.sum())
                return weight @ np.where(is_missing, 0, values), weight @ ~is_missing

            total, mass = sum_blocks(sums, X, weight / weight.max())
            return total / np.where(mass, mass, 1)

        mean = lowest / size + mean_power(lowest / size, power=1)
        variance = mean_power(mean, power=2)
        varies = highest / size - lowest / size > _ROUNDING
        return cls(mean * size, np.sqrt(variance) * size * varies)

    @classmethod
    def pooled(cls, parts: list[Self], masses: list[Array]) -> Self:
        """The scaling of a table, from its parts' and their weight in each column."""
        means = np.array([part.mean for part in parts])
        scales = np.array([part.scale for part in parts])
        mass = np.sum(masses, axis=0)
        shares = masses / np.where(mass, mass, 1)
        # Offsets from the heaviest part's mean keep a constant column's mean exact.
        origin = means[shares.argmax(axis=0), np.arange(len(mass))]
        mean = origin + (shares * (means - origin)).sum(axis=0)
        scale = np.hypot.reduce(np.sqrt(shares) * np.hypot(scales, means - mean))
        return cls(mean, scale * (scale > _ROUNDING * np.abs(mean)))

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls(np.zeros(width), np.ones(width))

    def isotropic(self) -> "Scaling":
        """The same means and one scale for all columns, which keeps the geometry."""
        scale = np.hypot.reduce(self.scale, initial=0) / np.sqrt(len(self.scale) or 1)
        return Scaling(self.mean, np.full_like(self.scale, scale or 1.0))

    def open_ended(self) -> "Scaling":
        """For the first batch of a stream, whose constant columns may yet vary."""
        fallback = np.where(self.mean == 0, 1, np.abs(self.mean))
        return Scaling(self.mean, np.where(self.scale > 0, self.scale, fallback))

    @property
    def divisor(self) -> Array:
        """The scale, but infinite for a constant column."""
        return np.where(self.scale > 0, self.scale, np.inf)

    def apply(self, X: Array, bounds: Array = _NO_BOUNDS) -> Array:
        """Clip the first columns of `X` to `bounds`, and standardise."""
        scaled = np.array(X, np.float64, order="C")
        bounds = np.array(bounds, order="C")
        n_far = _standardize(scaled, self.mean.copy(), self.divisor, bounds)
        if n_far and not bounds.size:
            column = np.argmax((np.abs(scaled) > FARTHEST).any(axis=0))
            raise ValueError(
                f"Column {column} holds a value more than {FARTHEST:g} times its scale "
                "away from its centre. Check its units, and replace any placeholder "
                "for missing values."
            )
        return scaled

    def undo(self, scaled: Array) -> Array:
        """Take `scaled` back to the user's scale."""
        return scaled * self.scale + self.mean


@exact_kernel
def _standardize(X: Array, mean: Array, divisor: Array, bounds: Array) -> int:
    """Scale `X` in place, and count the values that are too far out."""
    n_far = 0
    for i in range(len(X)):
        row = X[i]
        for j in range(bounds.shape[1]):
            row[j] = bounds[0, j] if row[j] < bounds[0, j] else row[j]
            row[j] = bounds[1, j] if row[j] > bounds[1, j] else row[j]
        for j in range(len(row)):
            row[j] = (row[j] - mean[j]) / divisor[j]
            n_far += abs(row[j]) > FARTHEST
    return n_far


def column_bounds(X: Readable) -> Array:
    """The least and the greatest value of each column, missing cells aside."""

    def extremes(X: Array) -> Sums:
        return [np.fmin.reduce(X)], [np.fmax.reduce(X)]

    lowest, highest = sum_blocks(extremes, X)
    return np.array([np.fmin.reduce(lowest), np.fmax.reduce(highest)])


def column_mass(X: Readable, weight: Array) -> Array:
    """The weight of the cells of each column that are not missing."""
    (mass,) = sum_blocks(lambda X, weight: (weight @ ~np.isnan(X),), X, weight)
    return mass


def is_one_row(X: Readable) -> bool:
    """Whether all rows are equal, missing cells aside."""
    lowest, highest = column_bounds(X)
    return not (highest > lowest).any()


def fit_scaling(rows: AllRows, values: Callable[[Rows], Readable]) -> Scaling:
    """Measure ``values(part)`` over all the rows, wherever they are."""
    if isinstance(rows, Rows):
        return Scaling.of(values(rows), rows.weight)

    def measure(part: Rows) -> Sums:
        table = values(part)
        return [Scaling.of(table, part.weight)], [column_mass(table, part.weight)]

    return Scaling.pooled(*rows.map(drop_zero_weights).total(measure))
