"""The output of each unit of a competitive layer: its tile's mean, smoothed.

The mean of a tile with few rows is shrunk towards a linear model's predictions for
those rows, and these towards the overall mean. Validation rows choose how far.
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

# The linear model: its sample, its penalty on the intercept, and its Newton steps.
_LINEAR_ROWS = 10_000
_INTERCEPT_PENALTY = 1e-6
_NEWTON_STEPS = 8
_TOLERANCE = 1e-4
# Each centre counts as a row of this weight, for the tiles that the sample misses.
_CENTER_WEIGHT = 1e-9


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
        """Sum over the whole `table`, and fit the linear model to its sample `rows`."""

        def statistics(part: Rows) -> tuple[Array, Array]:
            labels = nearest(part.X, centers)
            return cell_sums(part.y, part.weight, labels, len(centers))

        sums, mass = table.total(statistics)
        donors = np.arange(len(centers))
        occupied = np.flatnonzero(mass)
        if len(occupied) < len(centers):
            donors[mass == 0] = occupied[nearest(centers[mass == 0], centers[occupied])]
        linear = _linear_means(rows, centers) if is_smoothed else 0 * sums
        return cls(mass, sums, linear, donors, rows.has_classes)

    def outputs(self, n_prior: float = 0, linear_share: float = 0) -> Array:
        """Each tile's mean, shrunk towards a prior that counts as `n_prior` rows."""
        overall = self.sums.sum(axis=0) / self.mass.sum()
        prior = overall + linear_share * (self.linear - overall)
        n_prior += _LEAST_PRIOR * self.has_classes
        sums = self.sums + n_prior * prior
        mass = self.mass[:, None] + n_prior
        outputs = sums[self.donors] / mass[self.donors]
        if self.has_classes:
            return outputs / outputs.sum(axis=1, keepdims=True)
        if not n_prior:
            return outputs
        # Shrinkage must not move the mean prediction.
        bias = overall - self.mass @ outputs / self.mass.sum()
        return outputs + bias

    def score(self, outputs: Array) -> float:
        """How well `outputs` predict these rows, up to a constant. Higher is better."""
        if self.has_classes:
            # Laplace smoothing allows for a class that is yet to be seen.
            counts = self.sums + 1 / outputs.size
            return float(np.vdot(counts, np.log(above_zero(outputs))))
        return float(np.vdot(outputs, 2 * self.sums - self.mass[:, None] * outputs))


def best_smoothing(
    splits: Sequence[Split], centers: list[Array]
) -> tuple[float, float]:
    """The arguments of `Tiles.outputs` that validate best on the splits' centres."""
    trials = []
    for split, split_centers in zip(splits, centers, strict=True):
        training = split.training
        validation = stratified_head(split.validation, _LINEAR_ROWS)
        fitted = Tiles.of(training, training, split_centers, is_smoothed=True)
        held_out = Tiles.of(validation, validation, split_centers)
        trials.append((fitted, held_out))

    def score(smoothing: tuple[float, float]) -> float:
        total = 0.0
        for fitted, held_out in trials:
            total += held_out.score(fitted.outputs(*smoothing))
        return total

    return first_best(product(_PRIOR_ROWS, _LINEAR_SHARES), score)


def _linear_means(rows: Rows, centers: Array) -> Array:
    """The mean of a linear model's predictions in each tile."""
    rows = first_rows(rows, _LINEAR_ROWS)
    n_tiles = len(centers)
    design = with_ones(np.vstack([np.nan_to_num(rows.X), centers]))
    labels = np.r_[nearest(rows.X, centers), np.arange(n_tiles)]
    weight = np.r_[rows.weight, np.full(n_tiles, _CENTER_WEIGHT)]
    sums, mass = cell_sums(_linear_predictions(design, rows), weight, labels, n_tiles)
    return sums / mass[:, None]


def _linear_predictions(design: Array, rows: Rows) -> Array:
    """Fit to the first rows of `design`, which are `rows`, and predict for all."""
    training = design[: len(rows)]
    width = design.shape[1]
    penalty = slopes_only(np.sqrt(width), width) + _INTERCEPT_PENALTY
    if not rows.has_classes:
        gram, moments = normal_equations(training, rows.y, rows.weight)
        return design @ solve_ridge(gram, moments, penalty)
    counts = rows.y * rows.weight[:, None]
    start = np.zeros((width, rows.y.shape[1]))
    coef, _ = fit_softmax(
        training, counts, penalty, start, n_steps=_NEWTON_STEPS, tol=_TOLERANCE
    )
    return softmax(design @ coef)
