"""Standardisation that is exact for columns of any size."""

from typing import NamedTuple, Self

import numpy as np

from .blocks import sum_blocks
from .types import Array

# Squares of standardised values must stay finite through every layer.
FARTHEST = 1e30

# A column that varies by less than this share of its size holds only rounding.
_ROUNDING = 8 * np.finfo(np.float64).eps


class Scaling(NamedTuple):
    """Each column's mean and standard deviation.

    A constant column has a scale of zero and standardises to zero whatever its
    later values are, because nothing was learned about it.
    """

    mean: Array
    scale: Array

    @classmethod
    def of(cls, X: Array, weight: Array) -> Self:
        """Measure the columns of `X`, leaving out missing cells."""
        lowest, highest = np.nan_to_num([np.fmin.reduce(X), np.fmax.reduce(X)])
        # Dividing by a power of two is exact, and keeps the squares in range.
        size = np.ldexp(0.5, np.frexp(np.maximum(-lowest, highest))[1])

        def mean_power(origin: Array, power: int) -> Array:
            def sums(X: Array, weight: Array) -> tuple[Array, Array]:
                values, is_missing = (X / size - origin) ** power, np.isnan(X)
                if not is_missing.any():
                    return weight @ values, np.full(len(size), weight.sum())
                return weight @ np.where(is_missing, 0, values), weight @ ~is_missing

            total, mass = sum_blocks(sums, X, weight / weight.max(), width=X.shape[1])
            return total / np.where(mass, mass, 1)

        mean = lowest / size + mean_power(lowest / size, 1)
        variance = mean_power(mean, 2)
        varies = highest / size - lowest / size > _ROUNDING
        return cls(mean * size, np.sqrt(variance) * size * varies)

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls(np.zeros(width), np.ones(width))

    def isotropic(self) -> "Scaling":
        """The same means and one scale for all columns, which keeps the geometry."""
        scale = np.hypot.reduce(self.scale) / np.sqrt(len(self.scale))
        return Scaling(self.mean, np.full_like(self.scale, scale or 1.0))

    def open_ended(self) -> "Scaling":
        """For the first batch of a stream, whose constant columns may yet vary."""
        fallback = np.where(self.mean == 0, 1, np.abs(self.mean))
        return Scaling(self.mean, np.where(self.scale > 0, self.scale, fallback))

    @property
    def divisor(self) -> Array:
        """The scale, but infinite for a constant column."""
        return np.where(self.scale > 0, self.scale, np.inf)

    def apply(self, X: Array) -> Array:
        """Take `X` from the user's units to standard deviations."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.subtract(X, self.mean, order="C")
            scaled /= self.divisor
        lowest, highest = (
            f.reduce(scaled, None, initial=0) for f in (np.fmin, np.fmax)
        )
        if max(-lowest, highest) > FARTHEST:
            column = np.argmax((np.abs(scaled) > FARTHEST).any(axis=0))
            raise ValueError(
                f"Column {column} holds a value more than {FARTHEST:g} times its "
                "scale away from its centre. Check its units, and replace any "
                "placeholder for missing values."
            )
        return scaled

    def undo(self, scaled: Array) -> Array:
        """Take `scaled` back to the user's units."""
        return scaled * self.scale + self.mean
