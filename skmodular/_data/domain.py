"""The applicability domain: which new cells resemble those of the training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._utils import Array
from .blocks import map_blocks
from .categories import GAP, level_mass
from .curves import quantiles_of
from .imputing import Imputer, fit_imputer
from .kinds import DATE, NUMBER_COLUMN
from .record import Record
from .rows import Rows
from .sampling import sample_size
from .scaling import column_bounds
from .schema import Schema
from .views import Readable

_SAMPLE_ROWS = 5000
_SAMPLE_COPIES = 16
# A range is extended by the width of its tail: this share of the rows, or this many.
_TAIL_SHARE = 0.1
_TAIL_ROWS = 20
# This share of a column's values, or one in enough rows, may be errors at each end.
_LONE_VALUES = 0.002
_ROWS_FOR_LONE_VALUES = 200
_OUTWARDS = np.array([[-1], [1]])
# A new level is ordinary if this share of the rows have a level of their own (Good and
# Turing), unless the levels are few and have this many rows each on average.
_LONE_SHARE = 0.005
_FEW_LEVELS = 20
_ROWS_PER_LEVEL = 5
# A row may always lack this share of its cells.
_MIN_GAP_LIMIT = 0.5
_USUAL = 0.99
# A cell may be this many times as far from its expected value as is usual.
_RESIDUAL_FACTOR = 3
# In standard deviations. Columns that are exact sums still differ by their rounding.
_LEAST_RESIDUAL = 1e-4
_MOST_HELD_OUT = 500


@dataclass(frozen=True, eq=False)
class Domain(Record):
    """Limits for each column, for a row's share of gaps, and for its residuals.

    The residuals are those from a model of common `factors`, as in a Q statistic. An
    unseen level's cell is -1, which a `lower` limit of 0 rules out. `level_mass` is
    for the importances.
    """

    lower: Array
    upper: Array
    gap_limit: float
    factors: Imputer | None
    residual_limit: float
    level_mass: dict[int, Array]

    def contains(self, cells: Array) -> Array:
        """For each cell, whether it is in the domain."""
        is_gap = np.isnan(cells)
        gap_shares = is_gap.mean(axis=1, keepdims=True)
        lacks_too_much = (gap_shares > self.gap_limit) | (gap_shares == 1)
        is_beyond = (cells < self.lower) | (cells > self.upper)
        is_outside = is_beyond | (is_gap & lacks_too_much)
        if self.factors:
            # A value that is out of range must not put the blame on other columns.
            residuals = self.factors.residuals(np.where(is_beyond, np.nan, cells))
            is_outside[:, self.factors.columns] |= abs(residuals) > self.residual_limit
        return ~is_outside

    def after_batch(self, schema: Schema, rows: Rows) -> Self:
        """The domain with room for a stream's batch, whose columns may relate anew."""
        lowest, highest = column_bounds(rows.X)
        lowest[list(schema.levels)] = 0  # one unseen level must not admit them all
        masses = _level_masses(schema, rows.X, rows.weight / rows.weight.mean())
        for j in masses.keys() & self.level_mass.keys():
            of_levels, of_others = np.split(self.level_mass[j], [GAP])
            masses[j][: len(of_levels)] += of_levels
            masses[j][GAP:] += of_others
        return replace(
            self,
            lower=np.fmin(self.lower, lowest),
            upper=np.fmax(self.upper, highest),
            factors=None,
            level_mass=masses,
        )


def fit_domain(schema: Schema, rows: Rows) -> Domain:
    size = sample_size(_SAMPLE_COPIES * schema.n_columns, _SAMPLE_ROWS)
    order = np.random.default_rng(0).permutation(len(rows))
    sample = rows.X[np.sort(order[:size])]
    lower, upper = _limits(column_bounds(rows.X), np.sort(sample, axis=0))
    upper[np.equal(schema.kinds, DATE)] = np.inf
    for j, mass in _level_masses(schema, rows.X, np.ones(len(rows))).items():
        counts = mass[:GAP]
        is_open = j in schema.ids or _expects_new_levels(counts, rows.n_observations)
        lower[j] = -np.inf if is_open else 0
        upper[j] = np.inf
    usual_gaps = float(np.quantile(np.isnan(sample).mean(axis=1), _USUAL))
    numbers = np.where(np.equal(schema.kinds, NUMBER_COLUMN), sample, np.nan)
    gap_limit = max(usual_gaps, _MIN_GAP_LIMIT)
    factors, residual_limit = _factors_and_limit(numbers)
    masses = _level_masses(schema, rows.X, rows.weight)
    return Domain(lower, upper, gap_limit, factors, residual_limit, masses)


def _level_masses(schema: Schema, X: Readable, weight: Array) -> dict[int, Array]:
    columns = map_blocks(lambda X: X[:, list(schema.levels)], X).T
    return {
        j: level_mass(cells, weight, len(levels))
        for (j, levels), cells in zip(schema.levels.items(), columns, strict=True)
    }


def _limits(bounds: Array, ordered: Array) -> tuple[Array, Array]:
    """Beyond the `bounds`, unless those are lone values far from all others."""
    n_lone_rows = 1 if len(ordered) >= _ROWS_FOR_LONE_VALUES else 0
    bulk_ends = _ends_without(ordered, _LONE_VALUES, n_lone_rows)
    tail_starts = _ends_without(ordered, _TAIL_SHARE, _TAIL_ROWS)
    bulk_limits = _extended(bulk_ends, tail_starts)
    excess = _OUTWARDS * (bounds - bulk_limits)
    # A tail that is all one value has no width, so the bulk's width takes its place.
    # Where that is none too, the few other values are not far but merely rare.
    bulk_width = np.ptp(bulk_ends, axis=0)
    room = np.where(bulk_width > 0, bulk_width, np.inf)
    is_lone = excess > np.where(bulk_ends == tail_starts, room, 0)
    limits = np.where(is_lone, bulk_limits, _extended(bounds, tail_starts))
    # The same values may come back in single precision.
    rounding = np.finfo(np.float32).eps * np.abs(limits)
    lower, upper = limits + _OUTWARDS * rounding
    return lower, upper


def _ends_without(ordered: Array, share: float, n_rows: int) -> Array:
    """Each column's ends, less this share or this many rows, whichever is more."""
    share = np.clip(n_rows / len(ordered), share, 0.5)
    return quantiles_of(ordered, np.array([share, 1 - share]))


def _extended(ends: Array, tails: Array) -> Array:
    """A long tail leaves much room for new values, and a sharp end leaves little."""
    lowest, highest = ends
    low, high = tails
    with np.errstate(all="ignore"):
        # A tail of amounts is measured in ratios, so that it stops at zero.
        by_ratio = np.where(lowest > 0, lowest * (lowest / low), 0)
        lower = np.where(lowest >= 0, by_ratio, lowest - (low - lowest))
        upper = 2 * highest - high
    return np.array([np.fmin(lower, lowest), np.fmax(upper, highest)])


def _expects_new_levels(counts: Array, n_rows: int) -> bool:
    has_few = len(counts) <= min(_FEW_LEVELS, n_rows / _ROWS_PER_LEVEL)
    return not has_few and np.sum(counts == 1) > _LONE_SHARE * n_rows


def _factors_and_limit(numbers: Array) -> tuple[Imputer | None, float]:
    """The limit needs held-out rows, so the encoder's factors cannot serve."""
    numbers = np.random.default_rng(0).permutation(numbers)
    n_held_out = min(len(numbers) // 3, _MOST_HELD_OUT)
    factors = fit_imputer(numbers[n_held_out:])
    if factors is None:
        return None, np.inf
    largest = np.abs(factors.residuals(numbers[:n_held_out])).max(axis=1)
    usual = float(np.quantile(largest, _USUAL))
    return factors, max(_RESIDUAL_FACTOR * usual, _LEAST_RESIDUAL)
