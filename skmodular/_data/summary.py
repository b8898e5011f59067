"""What one pass over all rows shows of each column."""

from typing import NamedTuple

import numpy as np

from .._utils import Array
from .blocks import Sums, map_blocks, sum_blocks
from .categories import positions
from .chunks import AllRows
from .curves import MARGIN
from .rows import Rows
from .scaling import Scaling, column_bounds, fit_scaling
from .schema import Schema
from .views import Readable, derived
from .weights import drop_zero_weights

FLOAT32_ROUNDING = 4 * np.finfo(np.float32).eps


class Summary(NamedTuple):
    """Of each numeric column over all rows, and the weight of each level."""

    bounds: Array
    gap_share: Array
    scaling: Scaling
    level_mass: list[Array]

    @property
    def limits(self) -> Array:
        """The bounds, with room for new rows to extrapolate."""
        rounding = FLOAT32_ROUNDING * np.abs(self.bounds).max(axis=0)
        margin = MARGIN * np.ptp(self.bounds, axis=0) + rounding
        return self.bounds + np.outer([-1, 1], margin)

    @property
    def is_binary(self) -> Array:
        """Only with two values is the variance (mean - lowest) * (highest - mean)."""
        greatest = np.sqrt(np.abs(self.bounds - self.scaling.mean)).prod(axis=0)
        return self.scaling.scale > (1 - 1e-12) * greatest


def summarize(
    schema: Schema, rows: AllRows, numeric: Array, categorical: list[int]
) -> Summary:
    def numbers(part: Rows) -> Readable:
        return (
            derived(lambda X: X[:, numeric], part.X, width=len(numeric))
            if categorical
            else part.X
        )

    def statistics(part: Rows) -> Sums:
        part = drop_zero_weights(part)
        if not part:
            return ()
        X, codes = (
            numbers(part),
            map_blocks(lambda X: positions(X[:, categorical]), part.X),
        )
        sizes = (len(schema.levels[j]) + 2 for j in categorical)
        mass = (
            np.bincount(c % n, part.weight, n)
            for c, n in zip(codes.T, sizes, strict=True)
        )
        (gaps,) = sum_blocks(lambda X, weight: (weight @ np.isnan(X),), X, part.weight)
        return [column_bounds(X)], gaps, part.weight.sum(), *mass

    bounds, gaps, total, *level_mass = rows.total(statistics)
    bounds = np.nan_to_num(column_bounds(np.vstack(bounds)))
    mean, scale = fit_scaling(rows, numbers)
    # Two neighbouring float32 numbers are the same number, rounded twice.
    with np.errstate(over="ignore"):
        is_single = (bounds.astype(np.float32) == bounds).all(axis=0) & (
            bounds % 1
        ).any(axis=0)
    is_rounding = np.ptp(bounds, axis=0) <= FLOAT32_ROUNDING * np.abs(bounds[0])
    return Summary(
        bounds,
        gaps / total,
        Scaling(mean, scale * ~(is_single & is_rounding)),
        level_mass,
    )
