"""What one pass over all rows shows of each column."""

from typing import NamedTuple

import numpy as np

from .._utils import Array
from .blocks import Sums, map_blocks, sum_blocks
from .categories import level_mass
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
    n_levels = [len(schema.levels[j]) for j in categorical]

    def numbers(part: Rows) -> Readable:
        if not categorical:
            return part.X
        return derived(lambda X: X[:, numeric], part.X, width=len(numeric))

    def statistics(part: Rows) -> Sums:
        part = drop_zero_weights(part)
        if not part:
            return ()
        X = numbers(part)
        columns = map_blocks(lambda X: X[:, categorical], part.X).T
        masses = [
            level_mass(cells, part.weight, n)
            for cells, n in zip(columns, n_levels, strict=True)
        ]
        (gaps,) = sum_blocks(lambda X, weight: (weight @ np.isnan(X),), X, part.weight)
        return [column_bounds(X)], gaps, part.weight.sum(), *masses

    part_bounds, gaps, total, *masses = rows.total(statistics)
    bounds = np.nan_to_num(column_bounds(np.vstack(part_bounds)))
    mean, scale = fit_scaling(rows, numbers)
    scaling = Scaling(mean, scale * ~_is_constant_in_float32(bounds))
    return Summary(bounds, gaps / total, scaling, masses)


def _is_constant_in_float32(bounds: Array) -> Array:
    """Whether each column came in single precision and varies only by its rounding."""
    with np.errstate(over="ignore"):
        fits_float32 = (bounds.astype(np.float32) == bounds).all(axis=0)
        has_fraction = (bounds % 1).any(axis=0)
    lowest, highest = bounds
    is_narrow = highest - lowest <= _FLOAT32_ROUNDING * np.abs(lowest)
    return fits_float32 & has_fraction & is_narrow
