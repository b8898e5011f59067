"""Experts that give each class a probability."""

import numpy as np

from .._data import Rows
from .._engine import TARGET, Graph, plain_step
from .._numerics import fit_softmax, slopes_only, with_ones
from .._utils import Array
from ..modules import ClassLogDensity, Linear, Softmax
from ._gate import MIN_PENALTY, SOFTMAX_TOL
from ._layout import EXPERT_INPUT, SCORES, Layout


class SoftmaxExperts:
    """Softmax regressions. `coef` has shape (n_columns + 1, n_experts, n_classes)."""

    min_rows = 1

    def __init__(self, rows: Rows, layout: Layout, alpha: float) -> None:
        self._y = rows.y
        self._design = with_ones(rows.X[:, layout.expert_columns])
        self.penalty = slopes_only(alpha, self._design.shape[1]) + MIN_PENALTY
        self.coef = np.zeros((len(self.penalty), layout.n_experts, rows.y.shape[1]))

    def improve(self, counts: Array) -> Array:
        """Step each expert towards its share of the rows; give the log densities."""
        densities = np.empty_like(counts)
        for k, weight in enumerate(counts.T):
            self.coef[:, k], probabilities = fit_softmax(
                self._design,
                weight[:, None] * self._y,
                self.penalty,
                self.coef[:, k],
                n_steps=1,
                tol=SOFTMAX_TOL,
            )
            densities[:, k] = np.vecdot(probabilities, self._y)
        return np.log(densities)

    def log_prior(self) -> float:
        return -0.5 * float(self.penalty @ (self.coef**2).sum(axis=(1, 2)))

    def are_exact(self) -> Array:
        return np.zeros(1, dtype=bool)

    def graph(self) -> Graph:
        coef = self.coef.reshape(len(self.coef), -1)
        steps = [
            plain_step(SCORES, Linear(coef.shape[1]), EXPERT_INPUT),
            plain_step("experts", Softmax(n_groups=self.coef.shape[1]), SCORES),
        ]
        weights = {SCORES: Linear.weights_from(coef)}
        return with_class_densities(Graph(steps, "experts", weights))


def with_class_densities(experts: Graph) -> Graph:
    return experts.extended(
        plain_step("densities", ClassLogDensity(), "experts", TARGET)
    )
