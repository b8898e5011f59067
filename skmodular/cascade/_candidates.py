"""The candidate pool: units that compete to explain the network's residual error."""

from typing import NamedTuple

import numpy as np

from .._numerics import activate, normal_equations, solve_ridge
from .._utils import Array, kernel

# More inputs than this could mimic any candidate on a window of rows, by chance.
_MAX_PROJECTED = 500
# Single precision cannot tell apart directions that are weaker than this share.
_DAMPING = 1e-5

# Rprop's step sizes. The first is divided by the root of the number of weights.
_FIRST_STEP = 0.3
_MAX_STEP = 1.0
_STEP_GROWTH = 1.2
_STEP_SHRINKAGE = 0.5


class Residual(NamedTuple):
    """What the network leaves unexplained, on the rows that train the pool.

    `design` has a row for each of the bias, the inputs and the frozen units. `errors`
    is the cost's negative gradient at each output, and `curvature` its second
    derivative, so that a drop in cost is a gain in log-likelihood.
    """

    design: Array
    errors: Array
    curvature: Array
    n_inputs: int = 0


class Covariance:
    """The book's equation 16.1, ``S = sum |sum (V - mean V)(E - mean E)|``."""

    def __init__(self, residual: Residual, penalty: Array) -> None:
        share = residual.curvature / residual.curvature.sum()
        self._errors = residual.errors - np.outer(share, residual.errors.sum(axis=0))

    def __call__(self, outputs: Array) -> tuple[Array, Array]:
        """Each candidate's score, and its gradient at the candidate's outputs."""
        covariances = outputs @ self._errors
        scores = np.abs(covariances).sum(axis=1)
        gradient = np.dot(np.sign(covariances), self._errors.T)
        return scores, gradient


class Projection:
    """The drop in cost that installing a candidate would bring.

    That is ``(V' . E) ** 2 / |V'| ** 2``, where ``V'`` is the part of its output that
    the present units cannot produce. Unlike the covariance it gives no credit for
    repeating them. `penalty` is the output layer's, on its present weights and last on
    the one that the candidate would get.
    """

    def __init__(self, residual: Residual, penalty: Array) -> None:
        design = residual.design
        errors = residual.errors
        self._curvature = residual.curvature
        if residual.n_inputs > _MAX_PROJECTED:
            inputs = slice(1, 1 + residual.n_inputs)
            design = np.delete(design, inputs, axis=0)
            penalty = np.delete(penalty, inputs)
        gram, _ = normal_equations(design.T, errors, self._curvature)
        damping = penalty[:-1] + _DAMPING * gram.diagonal()
        inverse = solve_ridge(gram.astype(np.float64), np.eye(len(gram)), damping)
        self._inverse = inverse.astype(design.dtype)
        self._weighted = design * self._curvature
        self._errors = errors - self._weighted.T @ (self._inverse @ (design @ errors))
        self._floor = float(penalty[-1] + _DAMPING * self._curvature.sum())

    def __call__(self, outputs: Array) -> tuple[Array, Array]:
        """Each candidate's score, and its gradient at the candidate's outputs."""
        novel = outputs * self._curvature
        novel -= (outputs @ self._weighted.T) @ self._inverse @ self._weighted
        norms = np.maximum(np.vecdot(novel, outputs), 0) + self._floor
        covariances = outputs @ self._errors
        output_weights = covariances / norms[:, None]
        scores = 0.5 * np.vecdot(covariances, output_weights)
        gradient = novel  # computed in place, to save an array
        gradient *= -np.vecdot(output_weights, output_weights)[:, None]
        gradient += np.dot(output_weights, self._errors.T)
        return scores, gradient


CRITERIA: dict[str, type[Covariance | Projection]] = {
    "covariance": Covariance,
    "projection": Projection,
}


def train_pool(
    pool: Array,
    codes: Array,
    design: Array,
    criterion: Covariance | Projection,
    decay: Array,
    n_steps: int,
) -> Array:
    """Raise the score of every candidate, a row of `pool`; return the scores."""
    slopes = np.empty((len(pool), design.shape[1]), design.dtype)
    step_sizes = np.full_like(pool, _FIRST_STEP / np.sqrt(pool.shape[1]))
    last_gradient = np.zeros_like(pool)
    for step in range(n_steps + 1):
        outputs = pool @ design
        activate(outputs, codes, slopes)
        scores, at_outputs = criterion(outputs)
        if step < n_steps:
            slopes *= at_outputs
            gradient = slopes @ design.T - decay * pool
            _rprop_ascent(pool, gradient, last_gradient, step_sizes)
    return scores


@kernel
def _rprop_ascent(
    weights: Array, gradient: Array, last_gradient: Array, step_sizes: Array
) -> None:
    """Igel and Huesken's iRprop-: steps grow while the gradient keeps its sign."""
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            direction = np.sign(gradient[i, j])
            agreement = direction * last_gradient[i, j]
            if agreement > 0:
                step_sizes[i, j] = min(_STEP_GROWTH * step_sizes[i, j], _MAX_STEP)
            elif agreement < 0:
                step_sizes[i, j] *= _STEP_SHRINKAGE
                direction = 0
            weights[i, j] += direction * step_sizes[i, j]
            last_gradient[i, j] = direction
