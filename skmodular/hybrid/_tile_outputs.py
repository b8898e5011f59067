"""What each unit of a competitive layer answers: its tile's mean, smoothed.

A tile of few rows is drawn towards what a linear model predicts for those rows, and
that model towards the overall mean. Validation rows say how far.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from .._base import first_best
from .._data import AllRows, Rows, Split, first_rows, stratified_head
from .._numerics import (
    above_zero,
    cell_sums,
    fit_softmax,
    nearest,
    normal_equations,
    slopes_only,
    softmax,
    solve_ridge,
    with_ones,
)
from .._utils import Array

# The linear model counts as one of these numbers of rows in each tile.
_PRIOR_ROWS = (0, *2.0 ** np.arange(-2, 9))
_LINEAR_SHARES = (1.0, 0.75, 0.5, 0.25, 0.0)
# Even unsmoothed, no class is impossible, and a class weight can decide a tile.
_LEAST_PRIOR = 1e-5
_LINEAR_ROWS = 10_000


class Tiles(NamedTuple):
    """Each tile's weight and sum of targets, and the linear model's mean in it."""

    mass: Array
    sums: Array
    linear: Array
    # For a unit that wins no row, the nearest that does.
    donors: Array
    has_classes: bool

    @classmethod
    def of(
        cls, table: AllRows, rows: Rows, centers: Array, is_smoothed: bool = False
    ) -> Self:
        """`rows` are some of `table`."""
        sums, mass = table.total(
            lambda part: cell_sums(
                part.y, part.weight, nearest(part.X, centers), len(centers)
            )
        )
        donors, occupied = np.arange(len(centers)), np.flatnonzero(mass)
        if len(occupied) < len(centers):
            donors[mass == 0] = occupied[nearest(centers[mass == 0], centers[occupied])]
        linear = _linear_means(rows, centers) if is_smoothed else 0 * sums
        return cls(mass, sums, linear, donors, rows.has_classes)

    def outputs(self, n_prior: float = 0, linear_share: float = 0) -> Array:
        overall = self.sums.sum(axis=0) / self.mass.sum()
        prior = overall + linear_share * (self.linear - overall)
        n_prior += _LEAST_PRIOR * self.has_classes
        sums, mass = self.sums + n_prior * prior, self.mass[:, None] + n_prior
        outputs = sums[self.donors] / mass[self.donors]
        if self.has_classes:
            return outputs / outputs.sum(axis=1, keepdims=True)
        return outputs + (overall - self.mass @ outputs / self.mass.sum()) * bool(
            n_prior
        )


def best_smoothing(
    splits: Sequence[Split], centers: list[Array]
) -> tuple[float, float]:
    """The arguments of `Tiles.outputs` that validate best on the splits' centres."""
    trials = []
    for (training, validation, _), own in zip(splits, centers, strict=True):
        validation = stratified_head(validation, _LINEAR_ROWS)
        tiles = Tiles.of(training, training, own, is_smoothed=True)
        trials.append((tiles, Tiles.of(validation, validation, own)))

    def score(smoothing: tuple[float, float]) -> float:
        total = 0.0
        for tiles, unseen in trials:
            outputs = tiles.outputs(*smoothing)
            if tiles.has_classes:  # with Laplace's allowance for a class yet to be seen
                total += np.vdot(
                    unseen.sums + 1 / outputs.size, np.log(above_zero(outputs))
                )
            else:
                total += np.vdot(
                    outputs, 2 * unseen.sums - unseen.mass[:, None] * outputs
                )
        return total

    return first_best(product(_PRIOR_ROWS, _LINEAR_SHARES), score)


def _linear_means(rows: Rows, centers: Array) -> Array:
    rows = first_rows(rows, _LINEAR_ROWS)
    labels = nearest(rows.X, centers)
    # The centres are there for the tiles that this sample misses.
    design = with_ones(np.vstack([np.nan_to_num(rows.X), centers]))
    own, width = design[: len(rows)], design.shape[1]
    penalty = slopes_only(np.sqrt(width), width) + 1e-6
    if rows.has_classes:
        counts, start = (
            rows.y * rows.weight[:, None],
            np.zeros((width, rows.y.shape[1])),
        )
        predicted = softmax(
            design @ fit_softmax(own, counts, penalty, start, 8, tol=1e-4)[0]
        )
    else:
        predicted = design @ solve_ridge(
            *normal_equations(own, rows.y, rows.weight), penalty
        )
    weight = np.r_[rows.weight, np.full(len(centers), 1e-9)]
    sums, mass = cell_sums(
        predicted, weight, np.r_[labels, : len(centers)], len(centers)
    )
    return sums / mass[:, None]
