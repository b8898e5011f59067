"""Experts that predict a mean, with Gaussian noise around it."""

from typing import Any

import numpy as np

from .._data import Rows
from .._engine import TARGET, Graph, plain_step
from .._numerics import MIN_NOISE, normal_equations, slopes_only, solve_ridge, with_ones
from .._utils import Array
from ..modules import GaussianLogDensity, Linear
from ._layout import EXPERT_INPUT, Layout

# Noise below this share of the target's spread is none at all.
_EXACT = 1e-6
# With fewer rows than coefficients, errors vanish whatever the noise. The penalty then
# assumes at least this share of the target's variance.
_LEAST_VARIANCE = 1e-3


class LinearExperts:
    """Linear regressions. `coef` has shape (n_columns + 1, n_experts, n_outputs)."""

    def __init__(self, rows: Rows, layout: Layout, alpha: float) -> None:
        self._y, self._alpha, self._variance = rows.y, alpha, rows.y.var(axis=0)
        # By column, so that weighting the rows runs along memory.
        self._design = np.asfortranarray(with_ones(rows.X[:, layout.expert_columns]))
        # The more columns there are, the less is to be expected of each.
        width = self._design.shape[1]
        self.penalty = slopes_only(alpha * max(1, width / 5), width)
        self.coef = np.zeros((width, layout.n_experts, rows.y.shape[1]))
        self.log_noise = np.zeros(self.coef.shape[1:])
        self.min_rows = 2 if alpha else width + 1
        self._counts: Array | None = None

    def improve(self, counts: Array) -> Array:
        """Fit each expert to its share of the rows; give the targets' log densities."""
        is_underdetermined = counts.sum(axis=0) <= len(self.coef)
        least = np.outer(is_underdetermined, _LEAST_VARIANCE * self._variance)
        variances = np.maximum(np.exp(2 * self.log_noise), least)
        self._counts, self._ridges = counts, variances[..., None] * self.penalty
        for k, weight in enumerate(counts.T.copy()):
            gram, moments = normal_equations(self._design, self._y, weight)
            for m, ridge in enumerate(self._ridges[k]):
                self.coef[:, k, m] = solve_ridge(gram, moments[:, m], ridge)
        means = self._design @ self.coef.reshape(len(self.coef), -1)
        self.log_noise = fit_log_noise(means, self._y, counts, 0, 1e-12)
        return log_densities(means, self._y, self.log_noise)

    def log_prior(self) -> float:
        return -0.5 * float(self.penalty @ (self.coef**2).sum(axis=(1, 2)))

    def are_exact(self) -> Array:
        return (self.log_noise <= np.log(_EXACT)).any(axis=1)

    def graph(self) -> Graph:
        coef = self.coef.reshape(len(self.coef), -1)
        steps = [plain_step("experts", Linear(coef.shape[1]), EXPERT_INPUT)]
        experts = Graph(steps, "experts", {"experts": Linear.weights_from(coef)})
        is_fitted = self._counts is not None
        return with_noise(
            experts,
            self._left_out_noise() if self._alpha and is_fitted else self.log_noise,
        )

    def _left_out_noise(self) -> Array:
        """The log noise of each row's error had it been left out of its expert's fit.

        An expert with few rows for its columns fits them far better than it will
        others.
        """
        counts: Any = self._counts
        means = np.einsum("nd,dkm->nkm", self._design, self.coef)
        for k, weight in enumerate(counts.T):
            gram, _ = normal_equations(self._design, self._y, weight)
            for m, ridge in enumerate(self._ridges[k]):
                solved = self._design @ solve_ridge(gram, np.eye(len(gram)), ridge)
                leverage = np.minimum(weight, 1) * np.vecdot(solved, self._design)
                errors = (means[:, k, m] - self._y[:, m]) / np.maximum(
                    1 - leverage, 1e-12
                )
                means[:, k, m] = self._y[:, m] + errors
        return fit_log_noise(means, self._y, counts, 0, 1e-12)


def with_noise(experts: Graph, log_noise: Array) -> Graph:
    densities = plain_step("densities", GaussianLogDensity(), "experts", TARGET)
    return experts.extended(densities, densities={"log_noise": log_noise.ravel()})


def log_densities(means: Array, y: Array, log_noise: Array) -> Array:
    return GaussianLogDensity().forward({"log_noise": log_noise.ravel()}, means, y)


def fit_log_noise(
    means: Array,
    y: Array,
    counts: Array,
    prior_squares: Array | float,
    prior_rows: float,
) -> Array:
    """The logarithm of each expert's standard deviation on each output."""
    errors = means.reshape(*counts.shape, -1) - y[:, None]
    errors *= errors
    squares = np.einsum("nk,nkm->km", counts, errors) + prior_squares
    n_rows = np.ones(len(counts)) @ counts + prior_rows
    return np.log(np.maximum(np.sqrt(squares / n_rows[:, None]), MIN_NOISE))
