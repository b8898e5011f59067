"""How much evidence weighted rows hold, and which rows share an expert."""

from dataclasses import replace
from typing import NamedTuple, Self, cast

import numpy as np

from .._base import RawJob
from .._data import (
    Rows,
    count_values,
    drop_zero_weights,
    first_rows,
    to_mean_one,
    weigh_classes,
)
from .._numerics import above_zero, cell_sums
from .._utils import Array

# Duplicates are occasional if they add at most this share to the distinct rows.
_OCCASIONAL = 0.5


def with_evidence(job: RawJob, are_counts: bool) -> RawJob:
    """The job for EM, with weights whose sum is the number of observations.

    Unless they `are_counts`, weights only say how the rows compare. Rows that repeat
    by chance count in full: now and then, or often where every column has few values.
    """
    rows, multiples = job.rows, job.rows.weight / job.rows.weight.min()
    if are_counts:
        return _rescaled(job, rows, job.source.total, is_survey=False)
    sample = first_rows(rows, 2000).X
    if not job.full and count_values(sample).max() <= len(sample) / 2:
        given = drop_zero_weights(cast(Rows, job.given.rows))
        if np.ptp(given.weight) == 0:
            return _rescaled(job, rows, len(given), is_survey=False)
        rows = weigh_classes(
            given.subset(job.rng.permutation(len(given))), job.given.class_factors
        )
        return _rescaled(
            job, replace(rows, groups=np.arange(len(rows))), len(rows), is_survey=True
        )
    is_whole = np.allclose(multiples, np.rint(multiples), rtol=1e-9, atol=0)
    if is_whole and multiples.mean() <= 1 + _OCCASIONAL and np.median(multiples) < 1.5:
        return _rescaled(job, rows, multiples.sum(), is_survey=False)
    return _rescaled(job, rows, len(rows), is_survey=True)


def _rescaled(job: RawJob, rows: Rows, total: float, is_survey: bool) -> RawJob:
    rows = replace(rows, weight=to_mean_one(rows.weight) * (total / len(rows)))
    return replace(job, rows=rows, source=job.source._replace(is_survey=is_survey))


class Grouping(NamedTuple):
    """The groups of rows that each follow one expert. By default each row is one.

    A group counts `weight` times. Within it, a row's density counts `row_weight` times.
    """

    weight: Array
    row_weight: Array
    of_row: Array | None = None

    @classmethod
    def of(cls, weight: Array, groups: Array | None = None) -> Self:
        if groups is None:
            return cls(weight, weight)
        index = np.unique(groups, return_inverse=True)[1]
        return cls(np.ones(index.max() + 1), weight, index)

    def totals(self, values: Array) -> Array:
        """For each group, the sum of a quantity that adds up as log densities do."""
        if self.of_row is None:
            return values
        values = np.ascontiguousarray(values)
        return cell_sums(values, self.row_weight, self.of_row, len(self.weight))[0]

    def means(self, values: Array) -> Array:
        if self.of_row is None or not values.shape[1]:
            return values[: len(self.weight)]
        group_weights = np.bincount(self.of_row, self.row_weight)
        return self.totals(values) / above_zero(group_weights)[:, None]

    def sizes(self) -> Array:
        """The number of row densities that each group's log-likelihood adds up."""
        return self.totals(np.ones((len(self.row_weight), 1)))[:, 0]

    def by_row(self, values: Array) -> Array:
        return values if self.of_row is None else values[self.of_row]
