"""The output layer, retrained each time the cascade gains a unit.

A design has a row for each of the bias, the inputs and the units, and a column for each
sample. Costs are negative log-likelihoods, so that one decay suits any noise level.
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
# The first fit alternates this many times between the weights and the noise.
_NOISE_ROUNDS = 3

# Without any penalty, the weights of separable classes would grow without limit.
_MIN_PRECISION = 1e-6
# Newton's method for the softmax: its steps when thorough, the conjugate gradients in
# each step, and its tolerance.
_THOROUGH_STEPS = 10
_CG_STEPS = 6
_TOLERANCE = 1e-4
# Added to the curvature, so that a new unit does not upset rows that are already right.
_CURVATURE_FLOOR = 0.02


class Readout(NamedTuple):
    """The output weights, their mean cost, and the error that a goal is set on."""

    coef: Array
    cost: float
    error: float


class _Output:
    _rows: Rows
    # The precision of the Gaussian prior on a weight from an input, and from a unit.
    precisions: tuple[float, float]
    _on_bias = 0.0
    # Defaults with early stopping: this layer's decay, the candidates', and their kind.
    default_alpha: float
    default_decay: float
    smooth_activation: str
    # The least drop in validation cost, summed over the outputs, that counts.
    resolution: float

    def penalty(self, n_columns: int) -> Array:
        """The precision of the prior on the weights of each row of a design."""
        n_inputs = self._rows.X.shape[1]
        counts = [1, n_inputs, n_columns - 1 - n_inputs]
        return np.repeat([self._on_bias, *self.precisions], counts)


class LeastSquaresOutput(_Output):
    """A linear output. Its cost and error are the unexplained share of the variance."""

    dtype: type = np.float64
    default_alpha = 2.0
    default_decay = 4.0
    smooth_activation = "tanh"
    resolution = 0.0

    def __init__(self, rows: Rows, alpha: float) -> None:
        self._rows = rows
        self._gram = np.empty((0, 0))
        self._moments = np.empty((0, rows.y.shape[1]))
        if alpha:
            ridge, input_precision = most_probable_penalty(rows)
            self.precisions = (input_precision, alpha)
            self._noise = ridge / input_precision
        else:
            self.precisions = (0.0, 0.0)
            self._noise = 0.0

    def as_cost(self) -> Cost:
        return SquaredError(0.5 / self._noise)

    def refit(self, design: Array, last: Readout | None, thorough: bool) -> Readout:
        """Solve for the weights, and estimate the noise from their errors."""
        rows = self._rows
        self._extend_normal_equations(design)
        penalty = self.penalty(len(design))
        # The prior on the weights counts for less as the noise turns out smaller.
        noise = last.cost if last else self._noise
        for _ in range(1 if last else _NOISE_ROUNDS):
            coef = solve_ridge(self._gram, self._moments, noise * penalty)
            self._errors = rows.y - design.T @ coef
            noise = max(_mean_square(self._errors, rows.weight), _LEAST_NOISE)
        self._noise = noise
        return Readout(coef, cost=noise, error=noise)

    def _extend_normal_equations(self, design: Array) -> None:
        """Add the rows of the design that are new since the last fit."""
        n_known = len(self._gram)
        weighted = design[n_known:] * self._rows.weight
        border = weighted @ design.T
        self._gram = np.block([[self._gram, border[:, :n_known].T], [border]])
        self._moments = np.vstack([self._moments, weighted @ self._rows.y])

    def derivatives(self, window: slice) -> tuple[Array, Array]:
        """The negative gradient and the curvature of each row's cost."""
        precision = self._rows.weight[window] / self._noise
        return self._errors[window] * precision[:, None], precision

    @staticmethod
    def cost(outputs: Array, rows: Rows) -> float:
        return _mean_square(rows.y - outputs, rows.weight)


class SoftmaxOutput(_Output):
    """A softmax output. Its cost is the cross-entropy, and its error the error rate."""

    dtype: type = np.float32
    _on_bias = _MIN_PRECISION
    default_alpha = 0.3
    default_decay = 2.0
    smooth_activation = "gaussian"
    resolution = 2e-4

    def __init__(self, rows: Rows, alpha: float) -> None:
        self._rows = rows
        alpha = max(alpha, _MIN_PRECISION)
        self.precisions = (alpha * np.sqrt(rows.X.shape[1]), alpha)
        self._counts: Array = (rows.y * rows.weight[:, None]).astype(self.dtype)
        self._labels = rows.labels

    def as_cost(self) -> Cost:
        return CrossEntropy()

    def refit(self, design: Array, last: Readout | None, thorough: bool) -> Readout:
        """Take Newton steps from the last weights; a new unit needs few."""
        start = np.zeros((len(design), self._counts.shape[1]))
        if last:
            start[: len(last.coef)] = last.coef
        coef, self._probabilities = fit_softmax(
            design.T,
            self._counts,
            self.penalty(len(design)),
            start,
            n_steps=_THOROUGH_STEPS if thorough else 1,
            n_inner=_CG_STEPS,
            tol=_TOLERANCE,
        )
        weight = self._rows.weight
        likelihoods = self._probabilities[np.arange(len(weight)), self._labels]
        is_missed = self._probabilities.argmax(axis=1) != self._labels
        return Readout(
            coef.astype(np.float64),
            cost=float(np.average(-np.log(likelihoods), weights=weight)),
            error=float(np.average(is_missed, weights=weight)),
        )

    def derivatives(self, window: slice) -> tuple[Array, Array]:
        """The negative gradient and the curvature of each row's cost."""
        weight = self._rows.weight[window]
        probabilities = self._probabilities[window]
        errors = self._counts[window] - weight[:, None] * probabilities
        floor = _CURVATURE_FLOOR / (probabilities.shape[1] - 1)
        return errors, weight * (curvature(probabilities) + floor)

    @staticmethod
    def cost(outputs: Array, rows: Rows) -> float:
        # Brier's score: unlike the cross-entropy, no single row can dominate it.
        return _mean_square(rows.y - softmax(outputs), rows.weight)


Output = LeastSquaresOutput | SoftmaxOutput


def _mean_square(errors: Array, weight: Array) -> float:
    return float(weight @ np.vecdot(errors, errors) / (weight.sum() * errors.shape[1]))
