"""The gates' part of EM: a softmax regression at every node of the tree."""

import numpy as np

from .._numerics import (
    fit_softmax,
    levels,
    n_branches,
    sibling_sums,
    slopes_only,
    with_ones,
)
from .._utils import Array
from ._layout import Layout

# Clusters that a gate can separate exactly would drive its weights to infinity.
MIN_PENALTY = 1e-6


class Gate:
    """Linear softmax gates. `coef` has a column per branch, and the intercept last."""

    def __init__(self, X: Array, layout: Layout, alpha: float) -> None:
        self._layout = layout
        self._design = with_ones(X[:, layout.gate_columns])
        self.penalty = slopes_only(alpha, self._design.shape[1]) + MIN_PENALTY
        self.coef = np.zeros((self._design.shape[1], n_branches(layout.branching)))

    def improve(self, counts: Array) -> Array:
        """Step towards `counts`, each row's weight on each expert; give the gates."""
        for n_children, columns in reversed(list(levels(self._layout.branching))):
            level = self.coef[:, columns]
            for start in range(0, level.shape[1], n_children):
                node = slice(start, start + n_children)
                level[:, node], probabilities = fit_softmax(
                    self._design,
                    np.ascontiguousarray(counts[:, node]),
                    self.penalty,
                    level[:, node],
                    n_steps=1,
                    n_inner=5,
                    tol=1e-12,
                )
            counts = sibling_sums(counts, n_children)
        if len(self._layout.branching) == 1:
            return probabilities
        return self._layout.gate.forward({}, self._design @ self.coef)

    def log_prior(self) -> float:
        return -0.5 * float(self.penalty @ (self.coef**2).sum(axis=1))
