"""The output layer, retrained each time the cascade gains a unit.

A design has a row for each of the bias, the inputs and the units, and a column for each
sample. Costs are in units of log-likelihood, so that one decay suits any noise level.
"""

from typing import NamedTuple

import numpy as np

from .._data import Rows
from .._engine import Cost
from .._numerics import (
    curvature,
    fit_softmax,
    most_probable_penalty,
    softmax,
    solve_ridge,
)
from .._utils import Array
from ..modules import CrossEntropy, SquaredError

# Candidates train in single precision, on errors that are divided by the noise.
_LEAST_NOISE = 1e-14


class Readout(NamedTuple):
    """The output weights, their mean cost, and the error that a goal is set on."""

    coef: Array
    cost: float
    error: float


class _Output:
    _rows: Rows
    # The factor of half of a squared weight in the total cost: an input's and a unit's.
    precisions: tuple[float, float]
    _on_bias = 0.0
    # With early stopping: this layer's weight decay, and the candidates' decay and
    # kind.
    default_alpha: float
    default_decay: float
    smooth_activation: str
    # A validation cost, summed over the outputs, that gains less has not improved.
    resolution: float

    def penalty(self, n_columns: int) -> Array:
        """That factor for each row of a design."""
        n_inputs = self._rows.X.shape[1]
        counts = [1, n_inputs, n_columns - 1 - n_inputs]
        return np.repeat([self._on_bias, *self.precisions], counts)


class LeastSquaresOutput(_Output):
    """A linear output. Its cost and error are the unexplained share of the variance."""

    dtype: type = np.float64
    default_alpha, default_decay, smooth_activation, resolution = 2.0, 4.0, "tanh", 0.0

    def __init__(self, rows: Rows, alpha: float) -> None:
        self._rows = rows
        self._gram, self._moments = np.empty((0, 0)), np.empty((0, rows.y.shape[1]))
        ridge, precision = most_probable_penalty(rows) if alpha else (0.0, 1.0)
        self.precisions, self._noise = (
            (precision * bool(alpha), alpha),
            ridge / precision,
        )

    def as_cost(self) -> Cost:
        return SquaredError(0.5 / self._noise)

    def refit(self, design: Array, last: Readout | None, thorough: bool) -> Readout:
        """Solve for the weights, extending the normal equations by what is new."""
        rows, n_known = self._rows, len(self._gram)
        weighted = design[n_known:] * rows.weight
        border = weighted @ design.T
        self._gram = np.block([[self._gram, border[:, :n_known].T], [border]])
        self._moments = np.vstack([self._moments, weighted @ rows.y])
        # The prior on the weights counts for less as the noise turns out smaller.
        noise = last.cost if last else self._noise
        for _ in range(1 if last else 3):
            coef = solve_ridge(
                self._gram, self._moments, noise * self.penalty(len(design))
            )
            self._errors = rows.y - design.T @ coef
            noise = self._noise = max(
                _mean_square(self._errors, rows.weight), _LEAST_NOISE
            )
        return Readout(coef, noise, noise)

    def derivatives(self, window: slice) -> tuple[Array, Array]:
        """The negative gradient and the curvature of each row's cost."""
        precision = self._rows.weight[window] / self._noise
        return self._errors[window] * precision[:, None], precision

    @staticmethod
    def cost(outputs: Array, rows: Rows) -> float:
        return _mean_square(rows.y - outputs, rows.weight)


class SoftmaxOutput(_Output):
    """A softmax output. Its cost is the cross-entropy, and its error the misses."""

    dtype: type = np.float32
    _on_bias = 1e-6
    default_alpha, default_decay = 0.3, 2.0
    smooth_activation, resolution = "gaussian", 2e-4

    def __init__(self, rows: Rows, alpha: float) -> None:
        self._rows, alpha = rows, max(alpha, 1e-6)
        self.precisions = alpha * np.sqrt(rows.X.shape[1]), alpha
        self._counts: Array = (rows.y * rows.weight[:, None]).astype(self.dtype)
        self._labels = rows.labels

    def as_cost(self) -> Cost:
        return CrossEntropy()

    def refit(self, design: Array, last: Readout | None, thorough: bool) -> Readout:
        """Take Newton steps from the last weights; a new unit needs few."""
        start = np.zeros((len(design), self._counts.shape[1]))
        if last:
            start[: len(last.coef)] = last.coef
        n_steps = 10 if thorough else 1
        coef, self._probabilities = fit_softmax(
            design.T,
            self._counts,
            self.penalty(len(design)),
            start,
            n_steps,
            n_inner=6,
            tol=1e-4,
        )
        weight = self._rows.weight
        own = self._probabilities[np.arange(len(weight)), self._labels]
        is_missed = self._probabilities.argmax(axis=1) != self._labels
        return Readout(
            coef.astype(np.float64),
            float(np.average(-np.log(own), weights=weight)),
            float(np.average(is_missed, weights=weight)),
        )

    def derivatives(self, window: slice) -> tuple[Array, Array]:
        """The negative gradient and the curvature of each row's cost."""
        weight, probabilities = self._rows.weight[window], self._probabilities[window]
        errors = self._counts[window] - weight[:, None] * probabilities
        # The floor keeps a unit from upsetting rows that are already right.
        floor = 0.02 / (probabilities.shape[1] - 1)
        return errors, weight * (curvature(probabilities) + floor)

    @staticmethod
    def cost(outputs: Array, rows: Rows) -> float:
        # Brier's score: unlike the cross-entropy, no single row can dominate it.
        return _mean_square(rows.y - softmax(outputs), rows.weight)


Output = LeastSquaresOutput | SoftmaxOutput


def _mean_square(errors: Array, weight: Array) -> float:
    return float(weight @ np.vecdot(errors, errors) / (weight.sum() * errors.shape[1]))
