"""The gates' part of EM: a softmax regression at every node of the tree."""

import numpy as np

from .._numerics import (
    above_zero,
    column_sums,
    fit_softmax,
    levels,
    n_branches,
    sibling_sums,
    slopes_only,
    with_ones,
)
from .._utils import Array
from ._evidence import Grouping
from ._layout import Layout

# Clusters that a gate can separate exactly would drive its weights to infinity.
MIN_PENALTY = 1e-6
# The prior on a column's weights is Cauchy's: like a ridge up to about this sum of
# squares, and much weaker beyond, so that a clean border can be sharp.
_PRIOR_SQUARE = 2.0
# EM judges convergence itself, so an M-step is taken however little it gains.
SOFTMAX_TOL = 1e-12


def gate_penalty(coef: Array, alpha: float) -> Array:
    """The ridge on each row of `coef` that has the prior's slope there."""
    squares = (coef**2).sum(axis=1)
    return slopes_only(alpha, len(coef)) / (1 + squares / _PRIOR_SQUARE) + MIN_PENALTY


class Gate:
    """Linear softmax gates. `coef` has a column per branch, and the intercept last."""

    def __init__(
        self, X: Array, layout: Layout, alpha: float, grouping: Grouping
    ) -> None:
        self._layout = layout
        self._design = with_ones(grouping.means(X[:, layout.gate_columns]))
        self._alpha = alpha
        self.coef = np.zeros((self._design.shape[1], n_branches(layout.branching)))

    def improve(self, counts: Array) -> Array:
        """Step towards `counts`, each group's weight on each expert; give the gates."""
        is_flat = len(self._layout.branching) == 1
        is_constant = self._design.shape[1] == 1
        if is_flat and is_constant:
            shares = above_zero(column_sums(counts) / counts.sum())
            self.coef[0] = np.log(shares) - np.log(shares).mean()
            return np.tile(shares, (len(counts), 1))
        penalty = gate_penalty(self.coef, self._alpha)
        for n_children, columns in reversed(list(levels(self._layout.branching))):
            level = self.coef[:, columns]
            for start in range(0, level.shape[1], n_children):
                node = slice(start, start + n_children)
                level[:, node], probabilities = fit_softmax(
                    self._design,
                    np.ascontiguousarray(counts[:, node]),
                    penalty,
                    level[:, node],
                    n_steps=1,
                    n_inner=5,
                    tol=SOFTMAX_TOL,
                )
            counts = sibling_sums(counts, n_children)
        if is_flat:
            return probabilities
        return self._layout.gate.forward({}, self._design @ self.coef)

    def log_prior(self) -> float:
        squares = (self.coef**2).sum(axis=1)
        log_terms = np.log1p(squares[:-1] / _PRIOR_SQUARE)
        on_slopes = self._alpha * _PRIOR_SQUARE * log_terms.sum()
        return -0.5 * float(on_slopes + MIN_PENALTY * squares.sum())
