"""Training a wide table in the few directions that its rows span."""

from dataclasses import replace

import numpy as np

from .._data import Rows
from .._utils import Array

# A narrower table is cheap as it is, and a rotation would hide its irrelevant columns.
_MIN_WIDTH = 500


class RowSpace:
    """Maps rows, and weights on (bias, inputs, units), to a basis of the rows.

    The variance of all columns is kept, so that each direction of the basis has on
    average `variance_ratio` times that of a column.
    """

    def __init__(self, X: Array) -> None:
        is_wide = X.shape[1] > max(_MIN_WIDTH, len(X))
        self._basis = _basis_of(X) if is_wide else None
        n_directions = X.shape[1] if self._basis is None else len(self._basis)
        self.variance_ratio = X.shape[1] / n_directions if is_wide else 1.0

    def rows(self, rows: Rows) -> Rows:
        return rows if self._basis is None else replace(rows, X=rows.X @ self._basis.T)

    def reduce(self, weights: Array) -> Array:
        return weights if self._basis is None else _map_inputs(self._basis, weights)

    def restore(self, weights: Array) -> Array:
        return weights if self._basis is None else _map_inputs(self._basis.T, weights)


def _basis_of(X: Array) -> Array:
    """The directions in which the rows differ from zero by more than rounding."""
    _, singular_values, directions = np.linalg.svd(X, full_matrices=False)
    rounding = singular_values[0] * max(X.shape) * np.finfo(X.dtype).eps
    return directions[singular_values >= rounding]


def _map_inputs(matrix: Array, weights: Array) -> Array:
    bias, inputs, units = np.split(weights, [1, 1 + matrix.shape[1]])
    return np.concatenate([bias, matrix @ inputs, units])
