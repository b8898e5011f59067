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
        """Measure the columns of `X`."""
        lowest, highest = X.min(axis=0), X.max(axis=0)
        # Dividing by a power of two is exact, and keeps the squares in range.
        size = np.ldexp(0.5, np.frexp(np.maximum(-lowest, highest))[1])
        share, width = weight / weight.sum(), X.shape[1]
        origin = X[0] / size
        (shift,) = sum_blocks(
            lambda X, share: (share @ (X / size - origin),), X, share, width=width
        )
        mean = origin + shift
        (variance,) = sum_blocks(
            lambda X, share: (share @ (X / size - mean) ** 2,), X, share, width=width
        )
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
        if scaled.size and not -FARTHEST <= scaled.min() <= scaled.max() <= FARTHEST:
            column = np.argmin((np.abs(scaled) <= FARTHEST).all(axis=0))
            raise ValueError(
                f"Column {column} holds a value more than {FARTHEST:g} times its "
                "scale away from its centre. Check its units, and replace any "
                "placeholder for missing values."
            )
        return scaled

    def undo(self, scaled: Array) -> Array:
        """Take `scaled` back to the user's units."""
        return scaled * self.scale + self.mean
