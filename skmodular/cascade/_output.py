"""The output layer, retrained each time the cascade gains a unit."""

import numpy as np

from .._core.ridge import most_probable_penalty, solve_ridge
from .._core.rows import Rows
from .._core.types import Array


class LeastSquaresOutput:
    """A linear output layer. `units` has a row per column of its design.

    Attributes
    ----------
    coef : ndarray of shape (n_columns, n_outputs)
    penalty : ndarray of shape (n_columns,)
        The factor of half the squared coefficients in the cost.
    error : float
        The share of the targets' variance that is left unexplained.
    """

    def __init__(self, rows: Rows, alpha: float) -> None:
        self._rows, self._alpha = rows, alpha
        self._input_penalty = alpha and most_probable_penalty(rows)
        self._gram = np.empty((0, 0))
        self._moments = np.empty((0, rows.y.shape[1]))
        self._linear_error: float | None = None
        self.error = 1.0

    def refit(self, units: Array) -> None:
        """Solve for the coefficients, extending the normal equations by what is new."""
        rows, n_known = self._rows, len(self._gram)
        units = units[:, : len(rows)]
        weighted = units[n_known:] * rows.weight
        border = weighted @ units.T
        self._gram = np.block([[self._gram, border[:, :n_known].T], [border]])
        self._moments = np.vstack([self._moments, weighted @ rows.y])

        # A prior on the coefficients weighs less as the noise turns out smaller.
        self._ridge = np.full(len(units), self._alpha * self.error)
        input_penalty = self._input_penalty * self.error / (self._linear_error or 1)
        self._ridge[: rows.X.shape[1] + 1] = input_penalty
        self._ridge[0] = 0
        self.coef = solve_ridge(self._gram, self._moments, self._ridge)
        self._errors = rows.y - units.T @ self.coef
        self.error = max(_mean_square(self._errors, rows.weight), 1e-30)
        self._linear_error = self._linear_error or self.error

    @property
    def penalty(self) -> Array:
        return np.append(self._ridge / self.error, self._alpha)

    def derivatives(self, window: slice) -> tuple[Array, Array]:
        """The negative gradient and the curvature of each row's cost."""
        precision = self._rows.weight[window] / self.error
        return self._errors[window] * precision[:, None], precision

    def cost(self, units: Array, rows: Rows) -> float:
        return _mean_square(rows.y - units.T @ self.coef, rows.weight)


def _mean_square(errors: Array, weight: Array) -> float:
    return float(weight @ (errors**2).mean(axis=1) / weight.sum())
