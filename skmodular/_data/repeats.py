"""Whether equal rows are copies of one observation, or separate observations.

Equal columns do not make a copy. Rows are copies if their targets are equal too, far
more often than chance would have it.
"""

from typing import NamedTuple

import numpy as np

from .._utils import Array
from .schema import Schema
from .views import Readable

# Conflicts are few if they are this share of those that chance would give. On a small
# table a handful are few too, unless chance would give little more.
_FEW_OF_CHANCE = 0.05
_HANDFUL = 3
_HANDFUL_OF_CHANCE = 0.25
# A table is seldom measured more often than this.
_MOST_REPLICATES = 10
# Cases that come up this often among a table's few possible ones will come up again.
_RECURRING = 4
_SAMPLE_ROWS = 2000


class Repeats(NamedTuple):
    """For each distinct row, how often it occurs and numbers for its two parts.

    Rows with equal columns share a pattern, and rows with equal targets a value.
    """

    counts: Array
    patterns: Array
    values: Array

    @property
    def chance(self) -> float:
        """The probability that the targets of two unrelated rows are equal."""
        shares = np.bincount(self.values, self.counts) / self.counts.sum()
        return float(shares @ shares)

    @property
    def has_conflict(self) -> Array:
        """For each pattern, whether its rows differ in their targets."""
        some_value = np.empty(self.patterns.max() + 1, np.intp)
        some_value[self.patterns] = self.values
        return self.in_pattern(self.values != some_value[self.patterns])

    def in_pattern(self, is_marked: Array) -> Array:
        """For each pattern, whether any of its rows is marked."""
        return np.bincount(self.patterns, is_marked) > 0

    @property
    def conflicts_by_chance(self) -> float:
        """How many patterns would be in conflict if their rows were unrelated."""
        sizes = np.bincount(self.patterns, self.counts)
        return float(np.sum(1 - self.chance ** (sizes[sizes > 0] - 1)))

    def are_few(self, is_conflict: Array) -> bool:
        """Whether so many patterns in conflict are far fewer than chance would give."""
        by_chance = self.conflicts_by_chance
        handful = min(_HANDFUL, _HANDFUL_OF_CHANCE * by_chance)
        return bool(is_conflict.sum() <= max(_FEW_OF_CHANCE * by_chance, handful))


def copies_per_observation(repeats: Repeats, X: Readable, schema: Schema) -> Array:
    """For each distinct row of `X`, how many of its repeats make one observation."""
    sizes = np.full(len(repeats.counts), _n_replicates(repeats))
    has_conflict = repeats.has_conflict
    if not repeats.are_few(has_conflict) or _cases_recur(repeats, X, schema):
        return sizes
    return np.where(has_conflict[repeats.patterns], sizes, repeats.counts)


def _n_replicates(repeats: Repeats) -> int:
    """The number of times that the table holds nearly every observation."""
    usual = np.bincount(repeats.counts).argmax()
    candidates = np.arange(usual, 1, -1)
    for size in candidates[usual % candidates == 0]:
        if repeats.are_few(repeats.in_pattern(repeats.counts % size != 0)):
            return int(size) if size <= _MOST_REPLICATES else 1
    return 1


def _cases_recur(repeats: Repeats, X: Readable, schema: Schema) -> bool:
    """Whether new rows will repeat these, as in a price list or a truth table.

    That is so if the rows cover most of the combinations that their columns allow, or
    if one category all but tells them apart.
    """
    if np.median(repeats.counts) < _RECURRING:
        return False
    n_patterns = repeats.patterns.max() + 1
    if any(2 * len(levels) >= n_patterns for levels in schema.levels.values()):
        return True
    return log_combinations(X[:_SAMPLE_ROWS]) < np.log(2 * n_patterns)


def log_combinations(X: Array) -> float:
    """How many rows the columns' values allow. A run of one-hot columns is one."""
    ordered = np.sort(np.nan_to_num(X, nan=np.inf), axis=0)
    n_values = 1 + (ordered[1:] != ordered[:-1]).sum(axis=0)
    sizes: list[int] = []
    # The rows that have their 1 in the current run already.
    is_taken = np.ones(len(X), bool)
    for column, size in zip(X.T[n_values > 1], n_values[n_values > 1], strict=True):
        is_high = column > column.min() if size == 2 else np.ones(len(X), bool)
        if (is_high & is_taken).any():
            sizes.append(size)
            is_taken = is_high
        else:
            is_taken = is_taken | is_high
            sizes[-1] += not is_taken.all()
    return float(np.log(sizes).sum())
