"""Experts that predict a mean, with Gaussian noise around it."""

import numpy as np

from .._core.ridge import normal_equations, slopes_only, solve_ridge, with_ones
from .._core.rows import Rows
from .._core.types import Array
from ..modules._graph import TARGET, Graph, plain_step
from ..modules._linear import Linear, linear_weights
from ..modules._mixture import MIN_NOISE, GaussianLogDensity
from ._layout import EXPERT_INPUT, Layout

# The prior on a variance is `alpha` imaginary rows with this squared error.
_PRIOR_VARIANCE = 1e-3


class LinearExperts:
    """Linear regressions. `coef` has shape (n_columns + 1, n_experts, n_outputs)."""

    def __init__(self, rows: Rows, layout: Layout, alpha: float) -> None:
        self._y, self._alpha = rows.y, alpha
        # By column, so that weighting the rows runs along memory.
        self._design = np.asfortranarray(with_ones(rows.X[:, layout.expert_columns]))
        self._penalty = slopes_only(alpha, self._design.shape[1])
        self.coef = np.zeros((len(self._penalty), layout.n_experts, rows.y.shape[1]))
        self.log_noise = np.zeros(self.coef.shape[1:])
        self.min_rows = 1 if alpha else len(self._penalty) + 1

    def improve(self, counts: Array) -> Array:
        """Fit each expert to its share of the rows; give the targets' log densities."""
        for k, weight in enumerate(counts.T.copy()):
            equations = normal_equations(self._design, self._y, weight)
            self.coef[:, k] = solve_ridge(*equations, self._penalty)
        means = self._design @ self.coef.reshape(len(self.coef), -1)
        self.log_noise = fit_log_noise(
            means, self._y, counts, self._prior_squares(), self._alpha
        )
        return log_densities(means, self._y, self.log_noise)

    def log_prior(self) -> float:
        squares = self._prior_squares() * np.exp(-2 * self.log_noise)
        return -float((0.5 * squares + self._alpha * self.log_noise).sum())

    def has_collapsed(self) -> bool:
        """Whether some expert, but not all, passes exactly through its rows."""
        at_floor = self.log_noise <= np.log(MIN_NOISE)
        return bool((at_floor.any(axis=0) & ~at_floor.all(axis=0)).any())

    def graph(self) -> Graph:
        coef = self.coef.reshape(len(self.coef), -1)
        steps = [plain_step("experts", Linear(coef.shape[1]), EXPERT_INPUT)]
        experts = Graph(steps, "experts", {"experts": linear_weights(coef)})
        return with_noise(experts, self.log_noise)

    def _prior_squares(self) -> Array:
        return self._alpha * ((self.coef[:-1] ** 2).sum(axis=0) + _PRIOR_VARIANCE)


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
