"""Whether equal rows are copies of one observation, or separate observations.

Equal columns do not make a copy. Rows are copies if their targets are equal too, far
more often than chance would have it.
"""

from typing import NamedTuple

import numpy as np

from .._utils import Array
from .rows import Rows
from .schema import Schema

# Conflicts are few if they are this share of those that chance would give. On a small
# table a handful are few too, unless chance would give little more.
_FEW_OF_CHANCE = 0.05
_HANDFUL = 3
_HANDFUL_OF_CHANCE = 0.25
# A case is seldom measured more often than this.
_FEW_COPIES = 10
# Cases that come up this often among a table's few possible ones will come up again.
_RECURRING = 4
# A table covers the possible cases if there are at most this many times as many.
_COVERED = 2
# In a table of this many distinct rows, regularities are no accident.
_LONG_TABLE = 50
# A fine target has a value of its own in this share of the distinct rows.
_FINE_SHARE = 0.9
# A class of some distinct rows looks oversampled from this factor.
_MIN_OVERSAMPLED = 5
_OVERSAMPLING = 2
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


def copies_per_observation(repeats: Repeats, rows: Rows, schema: Schema) -> Array:
    """For each of the distinct `rows`, how many of its repeats make one observation."""
    counts = repeats.counts
    n_replicates = _n_replicates(repeats)
    has_conflict = repeats.has_conflict
    # How many times as many combinations the columns allow as the table has.
    n_patterns = len(has_conflict)
    log_room = log_combinations(rows.X[:_SAMPLE_ROWS]) - np.log(n_patterns)
    is_few = n_replicates <= _FEW_COPIES
    # A short table may have been written down in round numbers.
    is_plausible = is_few or len(counts) >= _LONG_TABLE
    is_copy = _have_fine_targets(repeats) | _are_oversampled(repeats, rows)
    if _rarely_conflict(repeats, log_room):
        if _cases_recur(repeats, log_room, schema):
            return np.full(len(counts), n_replicates if is_few else 1)
        is_copy |= ~has_conflict[repeats.patterns]
    return np.where(is_copy, counts, n_replicates if is_plausible else 1)


def _n_replicates(repeats: Repeats) -> int:
    """The number of times that the table holds nearly every observation."""
    usual = np.bincount(repeats.counts).argmax()
    candidates = np.arange(usual, 1, -1)
    for size in candidates[usual % candidates == 0]:
        if repeats.are_few(repeats.in_pattern(repeats.counts % size != 0)):
            return int(size)
    return 1


def _rarely_conflict(repeats: Repeats, log_room: float) -> bool:
    """Whether there are few conflicts, beside those of cases that meet by accident."""
    has_conflict = repeats.has_conflict
    n_meetings = len(has_conflict) * np.exp(-log_room)
    n_excused = min(n_meetings, _HANDFUL_OF_CHANCE * repeats.conflicts_by_chance)
    is_sparse = log_room > np.log(_COVERED)
    is_excused = bool(is_sparse and has_conflict.sum() <= n_excused)
    return is_excused or repeats.are_few(has_conflict)


def _have_fine_targets(repeats: Repeats) -> Array:
    """Whether each row's target is too fine for a separate row to match by chance."""
    is_unique = np.bincount(repeats.values)[repeats.values] == 1
    is_fine = is_unique.sum() >= max(_FINE_SHARE * len(is_unique), _LONG_TABLE)
    return is_unique & is_fine


def _cases_recur(repeats: Repeats, log_room: float, schema: Schema) -> bool:
    """Whether new rows will repeat these, as in a price list or a truth table.

    That is so if the rows cover most of the combinations that their columns allow, or
    if one category all but tells them apart.
    """
    n_patterns = repeats.patterns.max() + 1
    n_levels = max(map(len, schema.levels.values()), default=0)
    is_covered = log_room < np.log(_COVERED)
    usual = np.median(repeats.counts)
    # One column covers its own values whatever they are, and an ID may be a specimen's.
    if is_covered and schema.n_columns > 1:
        return bool(usual > 1)
    is_listed = is_covered or _COVERED * n_levels >= n_patterns
    return bool(is_listed and usual >= _RECURRING)


def _are_oversampled(repeats: Repeats, rows: Rows) -> Array:
    """Whether each row's class has far fewer distinct rows, yet repeats them more."""
    if not rows.has_classes:
        return np.zeros(len(rows), bool)
    n_distinct = np.bincount(repeats.values)
    classes = range(len(n_distinct))
    usual = np.array([np.median(repeats.counts[repeats.values == k]) for k in classes])
    widest = n_distinct.argmax()
    # Where most rows meet other targets, a class repeats because its cases are common.
    in_conflict = repeats.counts * repeats.has_conflict[repeats.patterns]
    sizes = np.bincount(repeats.values, repeats.counts)
    is_contested = 2 * np.bincount(repeats.values, in_conflict) > sizes
    is_oversampled = (
        ~(is_contested | is_contested[widest])
        & (n_distinct >= _MIN_OVERSAMPLED)
        & (_OVERSAMPLING * n_distinct <= n_distinct[widest])
        & (usual >= _OVERSAMPLING * usual[widest])
    )
    return is_oversampled[repeats.values]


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
