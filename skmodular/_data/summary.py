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

_FLOAT32_ROUNDING = 4 * np.finfo(np.float32).eps
_FLOAT64_ROUNDING = 1e-12


class Summary(NamedTuple):
    """Statistics of the numeric columns, and the weight of each categorical level."""

    bounds: Array
    gap_share: Array
    scaling: Scaling
    level_mass: list[Array]

    @property
    def limits(self) -> Array:
        """The bounds, with room for new rows to extrapolate."""
        rounding = _FLOAT32_ROUNDING * np.abs(self.bounds).max(axis=0)
        margin = MARGIN * np.ptp(self.bounds, axis=0) + rounding
        return self.bounds + np.outer([-1, 1], margin)

    @property
    def is_binary(self) -> Array:
        """Only with two values is the variance (mean - lowest) * (highest - mean)."""
        greatest = np.sqrt(np.abs(self.bounds - self.scaling.mean)).prod(axis=0)
        return self.scaling.scale > (1 - _FLOAT64_ROUNDING) * greatest


def summarize(
    schema: Schema, rows: AllRows, numeric: Array, categorical: list[int]
) -> Summary:
    # Gaps and unseen levels have an entry each.
    sizes = [len(schema.levels[j]) + 2 for j in categorical]

    def numbers(part: Rows) -> Readable:
        if not categorical:
            return part.X
        return derived(lambda X: X[:, numeric], part.X, width=len(numeric))

    def statistics(part: Rows) -> Sums:
        part = drop_zero_weights(part)
        if not part:
            return ()
        X = numbers(part)
        codes = map_blocks(lambda X: positions(X[:, categorical]), part.X)
        level_mass = [
            np.bincount(column % size, part.weight, size)
            for column, size in zip(codes.T, sizes, strict=True)
        ]
        (gaps,) = sum_blocks(lambda X, weight: (weight @ np.isnan(X),), X, part.weight)
        return [column_bounds(X)], gaps, part.weight.sum(), *level_mass

    part_bounds, gaps, total, *level_mass = rows.total(statistics)
    bounds = np.nan_to_num(column_bounds(np.vstack(part_bounds)))
    mean, scale = fit_scaling(rows, numbers)
    scaling = Scaling(mean, scale * ~_is_constant_in_float32(bounds))
    return Summary(bounds, gaps / total, scaling, level_mass)


def _is_constant_in_float32(bounds: Array) -> Array:
    """Whether each column came in single precision and varies only by its rounding."""
    with np.errstate(over="ignore"):
        fits_float32 = (bounds.astype(np.float32) == bounds).all(axis=0)
        has_fraction = (bounds % 1).any(axis=0)
    lowest, highest = bounds
    is_narrow = highest - lowest <= _FLOAT32_ROUNDING * np.abs(lowest)
    return fits_float32 & has_fraction & is_narrow
