"""Experts that predict a mean, with Gaussian noise around it."""

import numpy as np

from .._data import Rows
from .._engine import TARGET, Graph, plain_step
from .._numerics import MIN_NOISE, normal_equations, slopes_only, with_ones
from .._utils import Array
from ..modules import GaussianLogDensity, Linear
from ._layout import EXPERT_INPUT, Layout
from ._tying import solve_tied, tied_inverses

# Noise below this share of the target's spread is none at all.
_EXACT = 1e-6
# With fewer rows than coefficients, errors vanish whatever the noise. The penalty then
# assumes at least this share of the target's variance.
_LEAST_VARIANCE = 1e-3
# The penalty grows with the width of the design matrix beyond this.
_PLAIN_WIDTH = 5
_TINY = 1e-12  # keeps a divisor above zero


class LinearExperts:
    """Linear regressions. `coef` has shape (n_columns + 1, n_experts, n_outputs)."""

    def __init__(self, rows: Rows, layout: Layout, alpha: float) -> None:
        self._y = rows.y
        self._alpha = alpha
        self._variance = rows.y.var(axis=0)
        self._design = design_matrix(rows, layout)
        width = self._design.shape[1]
        self.penalty = regression_penalty(alpha, layout)
        self._is_shared = layout.is_shared
        self.coef = np.zeros((width, layout.n_experts, rows.y.shape[1]))
        self.log_noise = np.zeros(self.coef.shape[1:])
        self.min_rows = fewest_rows(alpha, layout)
        self._counts: Array | None = None

    def improve(self, counts: Array) -> Array:
        """Fit each expert to its share of the rows; give the targets' log densities."""
        is_underdetermined = counts.sum(axis=0) <= np.sum(~self._is_shared)
        least = np.outer(is_underdetermined, _LEAST_VARIANCE * self._variance)
        self._variances = np.maximum(np.exp(2 * self.log_noise), least)
        self._counts = counts
        equations = [
            normal_equations(self._design, self._y, w) for w in counts.T.copy()
        ]
        self._grams, moments = map(np.array, zip(*equations, strict=True))
        for m, variances in enumerate(self._variances.T):
            self.coef[..., m] = solve_tied(
                self._grams / variances[:, None, None],
                moments[..., m] / variances[:, None],
                self.penalty,
                self._is_shared,
            ).T
        means = self._design @ self.coef.reshape(len(self.coef), -1)
        self.log_noise = fit_log_noise(means, self._y, counts)
        return log_densities(means, self._y, self.log_noise)

    def log_prior(self) -> float:
        return -0.5 * float(self.penalty @ (self.coef**2).sum(axis=(1, 2)))

    def are_exact(self) -> Array:
        return (self.log_noise <= np.log(_EXACT)).any(axis=1)

    def graph(self) -> Graph:
        coef = self.coef.reshape(len(self.coef), -1)
        steps = [plain_step("experts", Linear(coef.shape[1]), EXPERT_INPUT)]
        experts = Graph(steps, "experts", {"experts": Linear.weights_from(coef)})
        if self._alpha and self._counts is not None:
            return with_noise(experts, self._left_out_noise(self._counts))
        return with_noise(experts, self.log_noise)

    def _left_out_noise(self, counts: Array) -> Array:
        """The log noise of the leave-one-out errors.

        An expert with few rows for its columns fits them far better than new rows.
        """
        means = np.einsum("nd,dkm->nkm", self._design, self.coef)
        for m, variances in enumerate(self._variances.T[..., None, None]):
            grams = self._grams / variances
            inverses = tied_inverses(grams, self.penalty, self._is_shared) / variances
            for k, weight in enumerate(counts.T):
                spreads = np.vecdot(self._design @ inverses[k], self._design)
                leverage = np.minimum(weight, 1) * spreads
                errors = means[:, k, m] - self._y[:, m]
                left_out_errors = errors / np.maximum(1 - leverage, _TINY)
                means[:, k, m] = self._y[:, m] + left_out_errors
        return fit_log_noise(means, self._y, counts)


def design_matrix(rows: Rows, layout: Layout) -> Array:
    """The experts' columns and ones, in Fortran order for fast weighting of rows."""
    return np.asfortranarray(with_ones(rows.X[:, layout.expert_columns]))


def regression_penalty(alpha: float, layout: Layout) -> Array:
    """The more columns there are, the less is to be expected of each."""
    width = len(layout.is_shared)
    penalty = slopes_only(alpha * max(1, width / _PLAIN_WIDTH), width)
    # Each expert has a copy of a shared coefficient, and the copies count as one.
    return np.where(layout.is_shared, penalty / layout.n_experts, penalty)


def fewest_rows(alpha: float, layout: Layout) -> int:
    """Without a penalty, an expert needs more rows than it has free coefficients."""
    return 2 if alpha else int(np.sum(~layout.is_shared)) + 1


def with_noise(experts: Graph, log_noise: Array) -> Graph:
    densities = plain_step("densities", GaussianLogDensity(), "experts", TARGET)
    return experts.extended(densities, densities={"log_noise": log_noise.ravel()})


def log_densities(means: Array, y: Array, log_noise: Array) -> Array:
    return GaussianLogDensity().forward({"log_noise": log_noise.ravel()}, means, y)


def fit_log_noise(means: Array, y: Array, counts: Array) -> Array:
    """The logarithm of each expert's standard deviation on each output."""
    errors = means.reshape(*counts.shape, -1) - y[:, None]
    errors *= errors
    squares = np.einsum("nk,nkm->km", counts, errors)
    n_rows = np.ones(len(counts)) @ counts + _TINY
    return np.log(np.maximum(np.sqrt(squares / n_rows[:, None]), MIN_NOISE))
