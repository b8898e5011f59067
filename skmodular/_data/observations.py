"""From the rows as given to observations, whatever the order that they came in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._utils import Array, Rng
from .counts import are_whole, is_aggregated, n_pieces_for
from .encoder import Encoder
from .merging import distinct_labelled_rows, number_inputs, number_targets
from .near_copies import near_copy_labels
from .repeats import Repeats, copies_per_observation, log_combinations
from .rows import Rows, Source
from .sampling import sample_size
from .schema import Schema
from .splits import is_too_small_to_split
from .weights import to_mean_one

# The priors would hide all of a table such as XOR, and no validation could relax them.
# Its rows count as this many each, and calibration keeps the probabilities modest.
_TRUTH_TABLE_WEIGHT = 250


@dataclass(frozen=True)
class Observations:
    """Shuffled rows, in which copies are merged and counts are divided.

    Attributes
    ----------
    rows : Rows
        Their weights count observations.
    source : Source
        The given rows behind them. Its `groups` are places in `rows`.
    has_repeats : bool
        Whether some equal rows are separate observations.
    has_shares : bool
        Whether rows with equal columns are one case, whose weights are the shares of
        its outcomes.
    """

    rows: Rows
    source: Source
    has_repeats: bool
    has_shares: bool

    @classmethod
    def of(
        cls,
        given: Rows,
        schema: Schema,
        rng: Rng,
        merges_copies: bool,
        divides_counts: bool,
    ) -> Self:
        """Without `merges_copies`, each given row is one observation."""
        index, _, inverse = distinct_labelled_rows(given, rng)
        # The copies of each distinct row come together, the lightest first.
        positions = np.flatnonzero(inverse >= 0)
        positions = positions[np.lexsort([given.weight[positions], inverse[positions]])]
        weight = given.weight[positions]
        counts = np.bincount(inverse[positions])
        sizes = np.ones(len(index), np.intp)
        is_summed = False
        if merges_copies and (counts.max() > 1 or given.is_weighted):
            distinct = given.subset(index)
            repeats = Repeats(counts, number_inputs(distinct), number_targets(distinct))
            is_summed = given.is_weighted and is_aggregated(repeats)
            if counts.max() > 1 and not is_summed:
                sizes = copies_per_observation(repeats, distinct, schema)
        is_counts = divides_counts and is_summed and are_whole(weight)
        if is_counts:
            positions, weight = _divided(positions, weight, given.X.shape[1])
            counts = np.bincount(inverse[positions])

        numbers = _observation_numbers(counts, sizes)
        has_repeats = bool(numbers[-1] >= len(index))
        if has_repeats:
            numbers = rng.permutation(numbers[-1] + 1)[numbers]
        order = np.argsort(numbers, kind="stable")
        chosen = replace(given.subset(positions[order]), weight=weight[order])
        rows = _merged(chosen, numbers[order])
        if not is_counts:
            rows = replace(rows, weight=_as_observations(rows.weight))
        source = Source(chosen.positions, chosen.weight, numbers[order])
        return cls(rows, source, has_repeats, has_shares=is_summed and not is_counts)

    def grouped(self, encoder: Encoder) -> tuple[Rows, Source]:
        """The rows with the groups that no split may divide, and their source.

        Those are the user's groups, or else near copies. Near copies also count as one
        observation between them.
        """
        rows = self.rows
        labels = rows.groups
        if self.has_shares:
            labels = number_inputs(rows)
        elif rows.y.shape[1]:
            labels = near_copy_labels(rows, encoder)
            rows = replace(rows, weight=_counted_once(rows.weight, labels))
        if _is_tiny_truth_table(rows):
            rows = replace(rows, weight=rows.weight * _TRUTH_TABLE_WEIGHT)
        if rows.subjects is not None:
            labels = rows.subjects
        # Numbered in the order of the shuffled rows.
        _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
        groups = np.argsort(np.argsort(firsts))[inverse]
        return replace(rows, groups=groups), self.source_in(groups)

    def source_in(self, groups: Array) -> Source:
        """The source, given a group for each of the rows."""
        return self.source._replace(groups=groups[self.source.groups])


def _merged(rows: Rows, numbers: Array) -> Rows:
    """One row for each run of equal `numbers`, with the total weight of the run."""
    weight = np.bincount(numbers, rows.weight)
    if len(weight) < len(rows):
        rows = rows.subset(np.flatnonzero(np.diff(numbers, prepend=-1)))
    return replace(rows, weight=weight, groups=np.arange(len(weight)))


def _divided(positions: Array, counts: Array, width: int) -> tuple[Array, Array]:
    """Each row as often as its count says, or as near to that as a sample's size."""
    counts = np.rint(counts)
    n_pieces = n_pieces_for(counts, sample_size(width))
    sizes, remainders = np.divmod(counts, n_pieces)
    is_larger = _ranks(n_pieces) < remainders.repeat(n_pieces)
    return positions.repeat(n_pieces), sizes.repeat(n_pieces) + is_larger


def _is_tiny_truth_table(rows: Rows) -> bool:
    """Whether a table that is too small to split has a class for every combination."""
    if not (is_too_small_to_split(rows) and rows.y.shape[1]):
        return False
    has_classes = rows.has_classes or number_targets(rows).max() == 1
    is_complete = np.isclose(log_combinations(rows.X[:]), np.log(len(rows)))
    return bool(has_classes and is_complete and rows.X.shape[1] > 1)


def _counted_once(weight: Array, labels: Array) -> Array:
    is_any_copied = np.bincount(labels).max() > 1
    return _as_observations(weight, labels) if is_any_copied else weight


def _observation_numbers(counts: Array, sizes: Array) -> Array:
    """Number the repeats of the distinct rows, `sizes` of them at a time."""
    return np.cumsum(_ranks(counts) % sizes.repeat(counts) == 0) - 1


def _ranks(lengths: Array) -> Array:
    """Count from 0 within each of some runs."""
    starts = np.cumsum(lengths) - lengths
    return np.arange(lengths.sum()) - starts.repeat(lengths)


def _as_observations(weight: Array, labels: Array | None = None) -> Array:
    """Weights that sum to the number of observations. Equal `labels` make one."""
    weight = to_mean_one(weight)
    mass = weight if labels is None else np.bincount(labels, weight)
    mass = mass[mass > 0]
    # However heavy some rows are, the typical one still counts in full.
    total = max(len(mass), len(weight) / np.median(mass))
    return weight * (total / len(weight))
