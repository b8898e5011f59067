"""How much evidence weighted rows hold, and which rows share an expert."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from .._base import Job
from .._data import Rows, Source, Sums
from .._numerics import above_zero, cell_sums
from .._utils import Array


class Evidence(NamedTuple):
    """What a job's rows count for in inference, which never guesses.

    Each given row is one observation, unless the weights are said to be frequencies.
    The job's weights may sum to fewer, since exact copies count once against the prior.

    Attributes
    ----------
    n_observations : float
    per_weight : float
        The observations for each unit of weight in the job's `table`.
    is_survey : bool
        Whether the rows have unequal weights that are no frequencies.
    """

    n_observations: float
    per_weight: float
    is_survey: bool

    @classmethod
    def of(cls, job: Job, are_frequencies: bool) -> Self:
        given = job.source.weight
        total = len(job.full) if job.full else job.rows.weight.sum()
        if are_frequencies:
            return cls(given.sum(), given.sum() / total, is_survey=False)
        if not job.full:
            return cls(len(given), len(given) / total, is_survey=bool(np.ptp(given)))
        (n_unequal,) = job.full.total(_count_unequal_weights)
        return cls(total, 1.0, is_survey=bool(n_unequal))


def _count_unequal_weights(rows: Rows) -> tuple[int]:
    """Among rows whose mean weight is one."""
    return (int(np.count_nonzero(~np.isclose(rows.weight, 1))),)


def require_one_weight_per_group(source: Source) -> None:
    _, firsts, groups = np.unique(source.groups, return_index=True, return_inverse=True)
    if not np.allclose(source.weight, source.weight[firsts][groups], atol=0):
        raise ValueError(
            "With groups, a frequency weight says how often the whole group was "
            "observed, so its rows need equal weights. To count a row several times "
            "within its group, repeat the row."
        )


class Grouping(NamedTuple):
    """The groups of rows that each follow one expert. By default each row is one.

    A group's `weight` is the mean of its rows'. Within the group, a row's density
    counts by its weight over that mean.
    """

    weight: Array
    row_weight: Array
    of_row: Array | None = None

    @classmethod
    def of(cls, weight: Array, groups: Array | None = None) -> Self:
        if groups is None:
            return cls(weight, weight)
        index = np.unique(groups, return_inverse=True)[1]
        n_rows = np.maximum(np.bincount(index, weight > 0), 1)
        return cls(np.bincount(index, weight) / n_rows, weight, index)

    def totals(self, values: Array) -> Array:
        """For each group, the sum of a quantity that adds up as log densities do."""
        if self.of_row is None:
            return values
        values = np.ascontiguousarray(values)
        sums, _ = cell_sums(values, self.row_weight, self.of_row, len(self.weight))
        return sums / above_zero(self.weight)[:, None]

    def means(self, values: Array) -> Array:
        if self.of_row is None or not values.shape[1]:
            return values[: len(self.weight)]
        return self.totals(values) / above_zero(self.sizes())[:, None]

    def sizes(self) -> Array:
        """The number of row densities that each group's log-likelihood adds up."""
        return self.totals(np.ones((len(self.row_weight), 1)))[:, 0]

    def by_row(self, values: Array) -> Array:
        return values if self.of_row is None else values[self.of_row]


def sum_by_groups(
    job: Job, statistics: Callable[[Rows, Grouping], Sums], width: int
) -> Sums:
    """Add up some statistics over all rows, in blocks unless they are in groups."""
    rows = job.rows
    if rows.subjects is not None:
        return statistics(rows[:], Grouping.of(rows.weight, rows.subjects))

    def of_block(X: Array, y: Array, weight: Array) -> Sums:
        return statistics(Rows(X, y, weight), Grouping.of(weight))

    return job.table.sum(of_block, width)
