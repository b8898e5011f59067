"""Splits into training and validation rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._utils import Array
from .blocks import map_blocks
from .encoder import Encoder
from .rows import Rows, Source
from .scaling import Scaling

# More splits are made until together they validate on this many observations; for
# classes, on this many outside the commonest class.
_ENOUGH = 75
_ENOUGH_OF_CLASSES = 100
# They also validate on that many groups, unless the table is too large to repeat.
_MOST_ROWS_FOR_GROUPS = 30_000
_TAIL_ROWS = 5000
_MOST_TAIL_FACTOR = 10
_LEAST_MINORITY = 0.02
# A table of at most this many observations is too small to split.
_TOO_FEW = 8
_NEVER_VALIDATED = -1


class Split(NamedTuple):
    """The two sides of a split, and the encoder that was fitted on the first.

    `source` is that of the training rows, where their `groups` do not tell it.
    """

    training: Rows
    validation: Rows
    encoder: Encoder
    source: Source | None = None


def is_too_small_to_split(rows: Rows) -> bool:
    return len(rows) <= _TOO_FEW


def n_splits_for(rows: Rows, fraction: float) -> int:
    """How many disjoint splits give enough validation rows."""
    needed: float = _ENOUGH
    if rows.has_classes:
        mass = rows.class_mass
        minority = max(1 - mass.max() / mass.sum(), _LEAST_MINORITY)
        needed = max(needed, _ENOUGH_OF_CLASSES / minority)
    elif rows.y.shape[1]:
        needed *= _tail_factor(rows.y[:_TAIL_ROWS])
    n_needed = np.ceil(needed / (fraction * rows.n_observations))
    if rows.subjects is not None and len(rows) <= _MOST_ROWS_FOR_GROUPS:
        n_groups = len(np.unique(rows.subjects))
        n_needed = max(n_needed, np.ceil(_ENOUGH / (fraction * n_groups)))
    return int(min(n_needed, 1 / fraction + 0.5))


def _tail_factor(y: Array) -> float:
    """How many times as many rows as a normal target's it takes to measure an error.

    The variance of a mean square is in proportion to the kurtosis less one.
    """
    squares = Scaling.of(y, np.ones(len(y))).apply(y) ** 2
    return float(np.clip(squares.var(axis=0).mean() / 2, 1, _MOST_TAIL_FACTOR))


def validation_masks(rows: Rows, fraction: float, n_splits: int) -> list[Array]:
    """For each split, which of the shuffled rows validate it.

    Whole groups go to one side, evenly from each class.
    """
    if is_too_small_to_split(rows):
        return []
    fraction = min(fraction, 1 / n_splits)
    _, groups = np.unique(rows.groups, return_inverse=True)
    strata, is_only_one = _strata(rows, groups)
    ranks = np.argsort(np.argsort(strata, kind="stable"))
    folds = np.floor(((ranks + 0.5) * fraction) % 1 / fraction)
    if rows.has_classes:
        folds[_of_missed_classes(rows, strata, folds < n_splits, fraction)] = 0
    folds[is_only_one] = _NEVER_VALIDATED
    masks = (folds[groups] == fold for fold in range(n_splits))
    return [mask for mask in masks if mask.any() and not mask.all()]


def _of_missed_classes(
    rows: Rows, strata: Array, is_validated: Array, fraction: float
) -> Array:
    """One group of each class that no split has, though its weight calls for one.

    Validation without a class of a few heavy rows would favour models that ignore it.
    """
    classes, firsts = np.unique(strata, return_index=True)
    mass = rows.class_mass
    n_deserved = fraction * len(strata) * mass[classes] / mass.sum()
    is_missed = ~np.isin(classes, strata[is_validated])
    return np.asarray(firsts[is_missed & (n_deserved > 1)])


def _strata(rows: Rows, groups: Array) -> tuple[Array, Array]:
    """Each group's rarest class, and whether no other group has that class."""
    n_groups = groups.max() + 1
    if not rows.has_classes:
        return np.zeros(n_groups, np.intp), np.zeros(n_groups, bool)
    pairs = np.unique(rows.labels * n_groups + groups)
    labels, groups = np.divmod(pairs, n_groups)
    n_holders = np.bincount(labels)
    # The last assignment to a group stands.
    order = np.argsort(-n_holders[labels], kind="stable")
    strata = np.empty(n_groups, np.intp)
    strata[groups[order]] = labels[order]
    return strata, n_holders[strata] == 1


def with_chunk_groups(rows: Rows, has_repeats: bool) -> Rows:
    """The rows with groups that a sample of a Dask collection shares with its chunks.

    Their positions in their chunks keep equal rows apart, if such rows are separate
    observations.
    """
    if rows.subjects is not None:
        return replace(rows, groups=rows.subjects)

    def hashes(X: Array, positions: Array) -> Array:
        columns = np.column_stack([X + 0.0, positions * has_repeats])
        bits = np.nan_to_num(columns, nan=np.pi).view(np.uint64)
        rng = np.random.default_rng(0)
        factors = 2 * rng.integers(2**63, size=bits.shape[1], dtype=np.uint64) + 1
        return ((bits ^ bits >> 32) @ factors >> 32).astype(np.intp)

    return replace(rows, groups=map_blocks(hashes, rows.X, rows.positions))
